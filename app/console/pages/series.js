import { get, outlines, pathOf, picture } from "../api.js";
import { card, facts, field, h, into, later, link, note, row, select } from "../dom.js";
import { colour, plot } from "../plots.js";
import { recording } from "../recording.js";

const USUAL_IMAGES = ["recurrence_plot", "angular_field", "transition_field"];

export async function series(collection, parameters) {
  const [c, { id }] = [collection.name, parameters];
  const found = (await outlines(c, [id], { points: 2 })).get(id);
  if (!found) return card("", note(`There is no series “${id}” in this collection.`));
  const metadata = Object.entries(found.metadata).map(([name, value]) => [name, typeof value === "number" ? String(value) : value]);
  const about = [facts({ Label: found.label, Points: found.length }), facts(Object.fromEntries(metadata))];
  const head = card(id, about, link("See its neighbours", "search", { c, id }));
  if (!found.outlines.length) return head;
  const own = collection.views.filter((view) => view.backbone).map((view) => view.kind);
  const image = (view) => {
    const name = view.replace("_", " ");
    return h("div", { class: "tile" }, later(() => picture(pathOf(c, "/image"), { id, view }, name)), h("b", {}, name), own.includes(view) && h("small", {}, "used for search"));
  };
  const images = h("div", { class: "tiles" }, [...new Set([...own, ...USUAL_IMAGES])].map(image));
  return [
    head,
    own.includes("rhythm") && card("Visual rhythm", later(() => picture(pathOf(c, "/rhythm"), { id }, "Graph measures by entity and time"))),
    recording(collection, found, parameters),
    h("div", { class: "columns" }, card("As a network sees it", images), card("Persistence diagram", later(() => persistence(c, id)))),
  ];
}

async function persistence(c, id) {
  const { channels } = await get(pathOf(c, "/persistence"), { id, landscapes: 1 });
  const shown = h("div");
  const choice = select(channels.map((channel) => channel.name), null, { onchange: draw });
  function draw() {
    const bars = channels[choice.selectedIndex].diagram;
    const points = {
      x: bars.map((bar) => bar.birth),
      y: bars.map((bar) => bar.death),
      text: bars.map((bar) => `${bar.count} times`),
      mode: "markers",
      marker: { color: colour(0), opacity: 0.7, size: bars.map((bar) => 6 + Math.log2(bar.count)) },
    };
    const diagonal = { x: [0, 102], y: [0, 102], mode: "lines", hoverinfo: "skip", line: { color: "#b6bfcd", width: 1 } };
    const layout = { xaxis: { title: { text: "level of a dip" } }, yaxis: { title: { text: "level at which it fills" } } };
    into(shown, async () => plot("Persistence diagram", [diagonal, { ...points, name: "" }], layout));
  }
  draw();
  return [channels.length > 1 && row(field("Diagram of", choice)), shown, note("Each point is a dip. The further above the line, the deeper it is.")];
}
