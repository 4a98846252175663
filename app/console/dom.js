// Builds elements. Text only ever becomes text nodes, so users' text cannot become markup.

const SVG_TAGS = new Set(["svg", "path"]);

export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", {}, title), children);
export const row = (...children) => h("div", { class: "row" }, children);
export const note = (...children) => h("p", { class: "soft" }, children);
export const field = (text, control, kind) => h("label", { class: kind }, text, control);
export const button = (text, onclick) => h("button", { type: "button", onclick }, text);
export const submit = (text) => h("button", { class: "primary" }, text);
export const problem = (error) => h("p", { class: "error", role: "alert" }, error.message, error.remedy && [" ", error.remedy]);

export function select(choices, chosen, attributes = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, pairs.map(option));
}

/** A form that shows what goes wrong in `work`, and is not sent twice at once. */
export function form(work, ...children) {
  const report = h("div");
  let busy = false;
  const mark = (state) => element.querySelector(".primary")?.setAttribute("aria-disabled", (busy = state));
  const element = h("form", {}, children, report);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    mark(true);
    await into(report, async () => void (await work()));
    mark(false);
  });
  return element;
}

/** Fills an element with what `make` gives, or with its error. A later call wins. */
export async function into(element, make) {
  const turn = (element.turn = Symbol());
  element.setAttribute("aria-busy", true);
  const content = await make().catch(problem);
  if (element.turn !== turn) return;
  element.removeAttribute("aria-busy");
  fill(element, content);
}

/** Gives a function that says whether the user has since gone to another page. */
export function watchLeaving() {
  let left = false;
  addEventListener("hashchange", () => (left = true), { once: true });
  return () => left;
}

export function later(make) {
  const element = h("div", {}, note("Loading…"));
  into(element, make);
  return element;
}

export function spelt(value) {
  if (value == null) return "";
  if (Array.isArray(value)) return value.map(spelt).join(", ");
  if (typeof value === "object") return Object.entries(value).map(([name, item]) => `${name}: ${spelt(item)}`).join("; ");
  if (typeof value !== "number") return String(value);
  if (Number.isInteger(value)) return value.toLocaleString("en");
  return Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toFixed(3);
}

export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => spelt(value) !== "");
  return h("dl", {}, known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, spelt(value)))));
}

/** `columns` maps each title to a function of a row. Those that are empty throughout are left out. */
export function table(rows, columns) {
  const filled = Object.entries(columns)
    .map(([title, of]) => [title, rows.map(of)])
    .filter(([, cells]) => cells.some((cell) => cell != null && cell !== ""));
  const kind = (cells) => ({ class: cells.some((cell) => typeof cell === "number") && "number" });
  const shown = (cell) => (cell instanceof Node ? cell : spelt(cell));
  const head = h("tr", {}, filled.map(([title, cells]) => h("th", kind(cells), title)));
  const body = rows.map((_, n) => h("tr", {}, filled.map(([, cells]) => h("td", kind(cells), shown(cells[n])))));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export function progressBar() {
  const [text, bar] = [h("span"), h("progress")];
  const element = h("label", { role: "status", hidden: true }, text, bar);
  element.show = (title, share) => {
    [element.hidden, text.textContent] = [!title, title];
    if (share == null) bar.removeAttribute("value");
    else bar.value = share;
  };
  return element;
}

export const href = (page, parameters = {}) => `#/${page}?${new URLSearchParams(parameters)}`;
export const link = (text, page, parameters) => h("a", { href: href(page, parameters) }, text);
