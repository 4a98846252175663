import { call, ended, get, pathOf, poll, post } from "../api.js";
import { card, facts, field, fill, form, h, href, into, note, progressBar, row, select, submit, watchLeaving } from "../dom.js";
import { tile } from "../plots.js";

const PRESETS = [
  ["default", "default: shapes of any kind"],
  ["fast", "fast: the same without a network"],
  ["plain", "plain: Euclidean distance"],
  ["vibration", "vibration: long oscillations"],
  ["irregular", "irregular: sparse observations"],
  ["rhythm", "rhythm: moving groups"],
];
const LAYOUTS = {
  series: "a row per series",
  observations: "a row per observation",
  signals: "a column per signal",
  attributes: "labels and metadata of stored series",
  positions: "positions of moving groups",
  documents: "a document per series",
};

export async function importing({ c }) {
  const left = watchLeaving();
  const schema = (await (await fetch("openapi.json")).json()).components.schemas.Options.properties;
  const existing = (await get("collections")).items.map((one) => one.name);
  const [file, table] = [0, 1].map(() => h("input", { type: "file", onchange: look }));
  const controls = Object.entries(schema).map(([name, spec]) => [name, controlOf(spec.anyOf[0])]);
  const [shown, bar] = [h("div"), progressBar()];
  const optionFields = controls.map(([name, control]) => field(name, control));
  const options = h("details", {}, h("summary", {}, "How to read it"), form(look, row(optionFields, submit("Read again"))));

  function upload() {
    const body = new FormData();
    const given = controls.filter(([, control]) => control.value !== "");
    body.set("options", JSON.stringify(Object.fromEntries(given.map(([name, control]) => [name, control.read()]))));
    body.set("file", file.files[0]);
    if (table.files[0]) body.set("table", table.files[0]);
    return body;
  }

  async function read(path, body, progress) {
    try {
      const job = await post(path, body, (share) => progress.show("Uploading", share));
      await ended(left, job.id, (share) => progress.show("Reading", share));
      return [job, await get(`jobs/${job.id}/result`)];
    } finally {
      progress.show("");
    }
  }

  function look() {
    if (!file.files[0]) return;
    into(fill(shown), async () => {
      const body = upload();
      const [job, report] = await read("imports/preview", body, bar).catch((error) => {
        options.open ||= error.message.includes("`");
        throw error;
      });
      await call("DELETE", `jobs/${job.id}`);
      return [card("Preview", importReport(report)), card("Store it", storing(body, report))];
    });
  }

  function storing(body, report) {
    const stem = body.get("file").name.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[-_]+/, "");
    const name = h("input", { value: c ?? stem.slice(0, 64), required: true, list: "existing", oninput: explain });
    const preset = select(PRESETS, report.read_as.layout === "positions" ? "rhythm" : "default");
    const [progress, warning] = [progressBar(), note()];
    function explain() {
      preset.disabled = existing.includes(name.value);
      fill(warning, preset.disabled && "This collection exists. Series with the same ids will be replaced.");
    }
    async function store() {
      const path = pathOf(name.value);
      if (!existing.includes(name.value)) {
        await post("collections", { name: name.value, preset: preset.value });
        existing.push(name.value);
        preset.disabled = true;
      }
      await read(`${path}/imports`, body, progress);
      await poll(left, async () => {
        const state = await get(path);
        progress.show("Making the series searchable", state.pending ? 1 - state.pending / state.count : null);
        return state.ready || (state.build_error && !state.pending);
      });
      if (!left()) location.hash = href("browse", { c: name.value });
    }
    explain();
    const known = h("datalist", { id: "existing" }, existing.map((value) => h("option", { value })));
    return form(store, row(field("Collection", name), field("Preset", preset), submit("Import")), known, warning, progress);
  }

  const hover = (over) => (event) => (event.preventDefault(), zone.classList.toggle("over", over));
  const ondrop = (event) => {
    hover(false)(event);
    file.files = event.dataTransfer.files;
    look();
  };
  const zone = h("label", { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop }, "Drop a file here, or choose one", file);
  return [
    h("h1", {}, "Import"),
    note("CSV, TSV, Parquet, JSON Lines, .npy, WAV, UCR .tsv or .ts. Nothing is stored until you have seen the preview."),
    card("", zone, row(field("Labels and metadata by id, if they are in a second table", table)), options, bar),
    shown,
  ];
}

export function importReport(report) {
  const { layout, ...rest } = report.read_as;
  const counts = {
    Layout: LAYOUTS[layout],
    Rows: report.rows,
    Series: report.series,
    Points: report.points,
    Channels: report.channels.length || null,
    Labelled: report.labelled || null,
    Created: report.created || null,
    Updated: report.updated || null,
    "Times out of order, sorted": report.unordered_times || null,
    "Repeated times, kept": report.repeated_times || null,
    "Points left out": report.points_left_out || null,
    "Rows of totals, left out": report.skipped_totals || null,
    "Rows that match no series": report.unmatched_rows || null,
  };
  const brief = (value) => JSON.stringify(value.length > 6 && Array.isArray(value) ? [...value.slice(0, 3), "…", value.at(-1)] : value);
  const how = Object.entries(rest).map(([name, value]) => `${name} ${brief(value)}`);
  return [facts(counts), note(`Read with ${how.join(" · ")}`), h("div", { class: "tiles" }, report.items.map((item) => tile(item)))];
}

function controlOf({ type, enum: choices }) {
  const names = { "\t": "tab", " ": "space" };
  const listed = type === "boolean" ? ["true"] : choices;
  const control = listed
    ? select([["", "automatic"], ...listed.map((choice) => [choice, names[choice] ?? choice])])
    : h("input", { type: ["integer", "number"].includes(type) ? "number" : "text", step: "any" });
  const readers = { array: (text) => text.split(",").map((name) => name.trim()), boolean: Boolean, string: String };
  control.read = () => (readers[type] ?? Number)(control.value);
  return control;
}
