// Rows of conditions on labels and metadata.

import { button, field, h, row, select } from "./dom.js";

const OPERATORS = [["eq", "is"], ["ne", "is not"], ["lt", "<"], ["lte", "≤"], ["gt", ">"], ["gte", "≥"]];

export function filterEditor(conditions, knownFields) {
  const rows = h("div");
  const known = h("datalist", { id: "fields" }, ["label", ...knownFields].map((value) => h("option", { value })));

  function add({ field: name = "label", ...rest }) {
    const [[operator, value] = ["eq", ""]] = Object.entries(rest);
    const inputs = [
      h("input", { value: name, list: "fields", required: true }),
      select(OPERATORS, operator),
      h("input", { value: typed(name, String(value)) === value ? value : JSON.stringify(value), required: true }),
    ];
    const line = row(["Field", "Condition", "Value"].map((text, n) => field(text, inputs[n])), button("Remove", () => line.remove()));
    line.read = () => ({ field: inputs[0].value, [inputs[1].value]: typed(inputs[0].value, inputs[2].value) });
    rows.append(line);
    return inputs[0];
  }

  conditions.forEach(add);
  return {
    element: [rows, known],
    adder: button("Add a filter", () => add({}).focus()),
    read: () => [...rows.children].map((line) => line.read()),
  };
}

/** Numbers, true, false and null are themselves unless quoted. A label is always text. */
function typed(name, text) {
  try {
    return name === "label" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}
