import { get, pathOf, post } from "../api.js";
import { card, field, fill, form, h, href, link, note, row, select, submit, table } from "../dom.js";

export const KINDS = {
  cluster: ["Cluster", "Groups the series, without using labels."],
  classify: ["Classify", "Labels the unlabelled series from the labelled ones, and estimates how well it does."],
  evaluate: ["Evaluate", "Measures how often neighbours share a label, with each view and re-ranker."],
  cocluster: ["Co-cluster", "Groups series and channels at once."],
  map: ["Map", "Lays the series out on a grid of prototypes."],
};
const METHODS = {
  "Neighbour graph": {},
  "UMAP and HDBSCAN": { reduce: { method: "umap" }, clusterer: { method: "hdbscan" } },
  "UMAP and affinity propagation": { reduce: { method: "umap" }, clusterer: { method: "affinity_propagation" } },
};

export async function jobs({ name: c }) {
  const kind = select(Object.entries(KINDS).map(([name, [title]]) => [name, title]), null, { onchange: explain });
  const method = select(Object.keys(METHODS), null, { onchange: explain });
  const clusters = h("input", { type: "number", min: 1, placeholder: "find it" });
  const more = h("input", { placeholder: '{"seed": 1}' });
  const [about, methodField, countField] = [note(), field("Method", method), field("Clusters", clusters)];

  function explain() {
    methodField.hidden = kind.value !== "cluster";
    countField.hidden = !(kind.value === "cocluster" || (kind.value === "cluster" && !method.selectedIndex));
    fill(about, KINDS[kind.value][1]);
  }

  async function start() {
    let extra;
    try {
      extra = JSON.parse(more.value || "{}");
    } catch {
      throw new Error("The other parameters are not valid JSON.");
    }
    const count = !countField.hidden && clusters.value && { clusters: +clusters.value };
    const body = { kind: kind.value, ...(!methodField.hidden && METHODS[method.value]), ...count, ...extra };
    location.hash = href("result", { c, job: (await post(pathOf(c, "/jobs"), body)).id });
  }

  explain();
  const { items } = await get("jobs", { collection: c, routine: false, limit: 50 });
  const columns = {
    Job: (job) => link(KINDS[job.kind]?.[0] ?? job.kind[0].toUpperCase() + job.kind.slice(1), "result", { c, job: job.id }),
    Started: (job) => new Date(job.created_at).toLocaleString(),
    State: (job) => job.state,
    Why: (job) => job.error,
  };
  const inputs = row(field("Analysis", kind), methodField, countField, field("Other parameters, as JSON", more, "wide"), submit("Start"));
  return [card("Start an analysis", form(start, inputs, about)), items.length > 0 && card("Earlier jobs", table(items, columns))];
}
