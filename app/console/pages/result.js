import { call, ended, get, outlines, pathOf, picture, post, save } from "../api.js";
import { card, facts, field, fill, form, h, href, into, later, link, note, progressBar, row, select, submit, table, watchLeaving } from "../dom.js";
import { INK, colour, escaped, plot, sparkline } from "../plots.js";
import { importReport } from "./import.js";

const [SAMPLE, ROWS, MOST_MEDOIDS] = [3000, 15, 60];
const VIEWS = { cluster, classify, evaluate, cocluster, map, import: (found) => card("Import", importReport(found)) };

export async function result(collection, { job }) {
  const [bar, path] = [progressBar(), `jobs/${encodeURIComponent(job)}`];
  const shown = card("", bar, form(() => post(`${path}/cancel`), row(submit("Cancel"))));
  const element = h("div", {}, shown);
  into(element, async () => {
    await ended(watchLeaving(), job, (share) => bar.show("Working", share));
    const found = await get(`${path}/result`, { sample: SAMPLE });
    const download = () => save(`${path}/export`, { format: "csv" }, `${collection.name}-${found.kind}.csv`);
    return [await VIEWS[found.kind]?.(found, collection, path), form(download, submit("Download all rows as CSV"))];
  });
  return element;
}

const seriesLink = (c, id) => link(id, "search", { c, id });
const jobPicture = (path, alt, query = {}) => later(() => picture(`${path}/picture`, query, alt));

async function cluster(found, { name: c, channels }, path) {
  const listed = found.clusters.slice(0, MOST_MEDOIDS);
  const some = channels.length ? { channels: channels.slice(0, 1) } : {};
  const medoids = await outlines(c, listed.map((one) => one.medoid), { points: 120, ...some });
  const points = (rows, idOf, marker) => ({
    x: rows.map((one) => one.x),
    y: rows.map((one) => one.y),
    customdata: rows.map(idOf),
    hovertext: rows.map((one) => `${escaped(idOf(one))}<br>${one.cluster == null ? "noise" : `cluster ${one.cluster}`}`),
    hoverinfo: "text",
    mode: "markers",
    marker: { color: rows.map((one) => (one.cluster == null ? "#c9cfd9" : colour(one.cluster))), ...marker },
  });
  const members = points(found.items, (one) => one.id, { size: 6, opacity: 0.6, line: { width: 0 } });
  const centres = points(listed, (one) => one.medoid, { size: 22, line: { width: 2, color: INK } });
  const numbered = { ...centres, mode: "markers+text", text: listed.map((one) => one.cluster), textfont: { color: "#fff", weight: 700 } };
  const ready = (element) => element.on("plotly_click", (event) => (location.hash = href("search", { c, id: event.points[0].customdata })));
  const bare = { showticklabels: false, fixedrange: true };
  const scatter = plot("The series by cluster", [members, numbered], { xaxis: bare, yaxis: bare, margin: { t: 4, r: 4, b: 4, l: 4 } }, { tall: true, ready });
  const total = found.clusters.reduce((sum, one) => sum + one.size, found.noise);
  const columns = {
    Cluster: (one) => one.cluster,
    Series: (one) => one.size,
    Medoid: (one) => seriesLink(c, one.medoid),
    Shape: (one) => sparkline(medoids.get(one.medoid)?.outlines ?? [], one.cluster),
  };
  const scores = { Clusters: found.clusters.length, Noise: found.noise || null, Silhouette: found.silhouette, "Agreement with labels (ARI)": found.ari };
  const thinned = total > found.items.length && ` ${found.items.length.toLocaleString("en")} of the series are shown.`;
  return [
    h("div", { class: "columns" }, card("Clusters", scatter, note("Numbered points are the medoids.", thinned)), card("Medoids", facts(scores), table(listed, columns))),
    found.indicators.length > 0 && card("What sets them apart", jobPicture(path, "Metadata by cluster")),
  ];
}

function classify({ estimate, labels, methods, labelled, items }, { name: c }) {
  const scores = { Method: methods, Labelled: labelled, Accuracy: estimate?.accuracy, "Balanced accuracy": estimate?.balanced_accuracy };
  const axis = (text) => ({ title: { text }, tickvals: [...labels.keys()], ticktext: labels.map((label) => escaped(label.slice(0, 24))), showgrid: false });
  const matrix = { type: "heatmap", z: estimate?.confusion, colorscale: [[0, "#f5f7fa"], [1, "#1f4e9c"]], showscale: false, xgap: 2, ygap: 2, hoverinfo: "z", texttemplate: labels.length <= 20 ? "%{z}" : "" };
  const layout = { xaxis: axis("predicted"), yaxis: { ...axis("true"), autorange: "reversed" } };
  const unsure = items.toSorted((a, b) => a.confidence - b.confidence).slice(0, ROWS);
  const columns = { Series: (one) => seriesLink(c, one.id), Label: (one) => one.label, Confidence: (one) => one.confidence };
  return h(
    "div",
    { class: "columns" },
    card("On labelled series that it had not seen", facts(scores), estimate && plot("Confusion matrix", [matrix], layout, { tall: true })),
    card(items.length < SAMPLE ? "The least certain predictions" : "The least certain of a sample", items.length ? table(unsure, columns) : note("Every series already has a label.")),
  );
}

function evaluate({ items, series, queries, k, best }, { name }) {
  const columns = {
    Views: (one) => one.name,
    "Re-ranker": (one) => one.reranker,
    mAP: (one) => one.map,
    [`Precision at ${k}`]: (one) => one.precision,
    "First hit": (one) => one.first_hit,
    Gain: (one) => one.gain || null,
  };
  const done = note();
  const apply = async () => (await call("PATCH", pathOf(name), best), fill(done, "The collection is being rebuilt with them."));
  return card("Evaluation", facts({ Series: series, Queries: queries }), table(items, columns), form(apply, row(submit("Use the best settings")), done));
}

function cocluster({ clusters, channel_clusters: groups, icl }, _, path) {
  const best = icl.toSorted((a, b) => b.icl - a.icl).slice(0, 5);
  const choices = { "Series clusters": (one) => one.clusters, "Channel clusters": (one) => one.channel_clusters, ICL: (one) => Math.round(one.icl) };
  return [
    card(`${clusters.length} × ${groups.length} blocks`, jobPicture(path, "Typical curves of each block")),
    h("div", { class: "columns" }, card("Channels", table(groups, { Cluster: (one) => one.cluster, Channels: (one) => one.channels })), card("The best choices", table(best, choices))),
  ];
}

function map(found, _, path) {
  const shown = h("div");
  const channel = select(found.channels, null, { onchange: () => draw() });
  const draw = () => fill(shown, jobPicture(path, "The map's cells", channel.value ? { channel: channel.value } : {}));
  const scores = { Cells: `${found.rows} × ${found.columns}`, "Quantisation error": found.quantisation_error, "Topographic error": found.topographic_error };
  return card("Prototype map", facts(scores), found.channels.length > 1 && row(field("Channel", channel)), draw());
}
