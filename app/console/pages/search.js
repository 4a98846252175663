import { curlLine, get, outlines, pathOf, post } from "../api.js";
import { button, card, field, form, h, href, into, link, note, row, select, submit, table, watchLeaving } from "../dom.js";
import { filterEditor } from "../filters.js";
import { INK, colour, escaped, extent, plot, positions, sparkline, zNormalised } from "../plots.js";
import { sketchPad } from "../sketch.js";

const POINTS = 600;

export async function search(collection, parameters) {
  const { name: c, channels } = collection;
  const left = watchLeaving();
  const examples = (await get(pathOf(c, "/series"), { limit: 20 })).items;
  const id = h("input", { value: parameters.id, oninput: () => (values.value = "") });
  const values = h("input", { value: parameters.values, placeholder: "1, 3, 2, 5", oninput: () => (id.value = "") });
  const k = h("input", { type: "number", min: 1, max: 50, value: parameters.k ?? 8, required: true });
  const channel = select(channels, parameters.channel, { onchange: () => controls.requestSubmit() });
  const filters = filterEditor(JSON.parse(parameters.filter ?? "[]"), new Set(examples.flatMap((one) => Object.keys(one.metadata))));
  const only = () => (channels.length ? { channels: [channel.value] } : {});
  const shown = h("div");

  async function drawn(levels) {
    // Where levels count, the drawing spans those of the collection.
    const usual = await outlines(c, examples.map((one) => one.id), { points: 20, ...only() });
    const [low, high] = extent([...usual.values()].flatMap((one) => one.outlines[0]?.values ?? []));
    const scaled = (level) => (high > low && collection.normalize !== "series" ? low + level * (high - low) : level);
    [id.value, values.value] = ["", levels.map((level) => +scaled(level).toPrecision(5)).join(", ")];
    run();
  }

  function run() {
    if (left() || !(id.value || values.value.trim())) return;
    const [filter, query] = [filters.read(), id.value ? { id: id.value } : { values: values.value }];
    const kept = { c, k: k.value, ...(filter.length && { filter: JSON.stringify(filter) }), ...(channels.length > 1 && { channel: channel.value }) };
    history.replaceState(null, "", href("search", { ...kept, ...query }));
    const options = { k: +k.value, ...(filter.length && { filter }) };
    into(shown, async () => neighbours(collection, { ...queryOf(query, channels, channel.value), ...options }, only(), kept));
  }

  const pad = h("details", { open: !parameters.id }, h("summary", {}, "Draw a shape"), sketchPad(drawn));
  const choice = channels.length > 1 && field("Channel shown or drawn", channel);
  const inputs = row(field("Series id", id), field("Or values", values, "wide"), choice, field("Neighbours", k), filters.adder, submit("Search"));
  const controls = form(run, inputs, filters.element, pad);
  run();
  return [card("", controls), shown];
}

function queryOf({ id, values }, channels, name) {
  if (id) return { query: { id } };
  const numbers = values.split(/[\s,;[\]]+/).filter(Boolean).map((text) => {
    if (text !== "null" && !Number.isFinite(+text)) throw new Error(`“${text}” is not a number.`);
    return text === "null" ? null : +text;
  });
  if (channels.length < 2) return { query: { values: numbers } };
  return { query: { channels: [{ name, values: numbers }] }, channels: [name] };
}

async function neighbours(collection, body, only, kept) {
  const [c, { query }, path] = [collection.name, body, pathOf(collection.name, "/search")];
  const reranks = collection.reranker.method !== "none" && !body.channels;
  const asked = reranks ? [[`Re-ranked by ${collection.reranker.method.toUpperCase()}`, body], ["By distance alone", { ...body, rerank: false }]] : [["By distance", body]];
  const lists = await Promise.all(asked.map(async ([, one]) => (await post(path, one)).hits));
  const ids = [...new Set([query.id, ...lists.flat().map((hit) => hit.id)])].filter(Boolean);
  const drawn = await outlines(c, ids, { points: POINTS, ...only });
  const own = query.id ? drawn.get(query.id)?.outlines[0] : (query.channels?.[0] ?? query);
  const levels = collection.normalize === "series" ? zNormalised : (values) => values;
  const trace = (outline, name, line) => ({ x: positions(outline), y: levels(outline.values), text: escaped(name), hoverinfo: "text", mode: "lines", line });

  function panel([title], number) {
    const hits = lists[number].map((hit) => ({ ...hit, outline: drawn.get(hit.id)?.outlines[0], shade: ids.indexOf(hit.id) - !!query.id }));
    if (!hits.length) return card(title, note("No series matches."));
    const traces = hits.filter((hit) => hit.outline).map((hit) => trace(hit.outline, hit.id, { width: 1.1, color: colour(hit.shade) }));
    if (own) traces.push(trace(own, "query", { width: 2.6, color: INK }));
    const columns = {
      Series: (hit) => link(hit.id, "search", { ...kept, id: hit.id }),
      Shape: (hit) => hit.outline && sparkline([hit.outline], hit.shade),
      Label: (hit) => hit.label,
      Score: (hit) => hit.score,
      Distance: (hit) => hit.distance,
    };
    const layout = { xaxis: { tickformat: ".0%" }, yaxis: { title: { text: collection.normalize === "series" ? "z-normalised" : "" } } };
    return card(title, plot(`The query and its neighbours: ${title}`, traces, layout), table(hits, columns));
  }

  const label = query.id && drawn.get(query.id)?.label;
  return [
    note("The dark line is the query", label && `, labelled ${label}`, ". ", query.id && link("Open it, with its images and persistence", "series", { c, id: query.id })),
    h("div", { class: "columns" }, asked.map(panel)),
    curlCard(path, body),
  ];
}

export function curlCard(path, body) {
  const line = curlLine(path, body);
  const copy = navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(line));
  return card("This search from a shell", h("pre", { tabindex: 0 }, line), copy);
}
