// Zooms through one channel of a series, and finds where else a stretch of it occurs.

import { outlines, pathOf, post } from "./api.js";
import { button, card, field, form, h, href, into, note, row, select, submit, table } from "./dom.js";
import { curlCard } from "./pages/search.js";
import { INK, colour, escaped, plot, sparkline, zNormalised } from "./plots.js";

const [POINTS, NARROWEST, TICKS] = [2000, 8, 5];

export function recording({ name: c }, series, parameters) {
  const { id, length } = series;
  const names = series.outlines.map((outline) => outline.name);
  const channel = select(names, parameters.channel, { onchange: () => (look(...view), into(matches, async () => null)) });
  const only = () => (names[0] ? { channels: [channel.value] } : {});
  const [start, end] = ["start", "end"].map((side) =>
    h("input", { type: "number", min: 0, max: length, required: true, value: parameters[side], onchange: () => look(...view) }),
  );
  const drag = select([["select", "marks a stretch"], ["zoom", "zooms"]], "select", { onchange: () => look(...view) });
  const [shown, matches, range] = [h("div", { class: "plot" }), h("div"), note()];
  let view;

  function look(from, to) {
    const width = Math.min(Math.max(Math.round(to - from), NARROWEST), length);
    const first = Math.min(Math.max(Math.round((from + to - width) / 2), 0), length - width);
    view = [first, first + width];
    range.textContent = `Points ${view.map((n) => n.toLocaleString("en")).join(" to ")} of ${length.toLocaleString("en")}`;
    into(shown, async () => {
      const found = await outlines(c, [id], { start: view[0], end: view[1], points: POINTS, ...only() });
      if (!found.has(id)) throw new Error("The series has been deleted.");
      return chart(found.get(id).outlines[0]);
    });
  }

  function chart(outline) {
    const moments = outline.times?.map((time) => moment(time, outline.dated));
    const count = Math.min(TICKS, Math.floor(innerWidth / 190));
    const ticks = Array.from({ length: count }, (_, n) => Math.floor(((n + 0.5) * outline.offsets.length) / count));
    const timed = moments && { tickvals: ticks.map((n) => outline.offsets[n]), ticktext: ticks.map((n) => moments[n]) };
    const marked = { type: "rect", x0: +start.value, x1: +end.value - 1, yref: "paper", y0: 0, y1: 1, fillcolor: "#f5b64a55", line: { width: 0 } };
    const layout = {
      dragmode: drag.value,
      selectdirection: "h",
      shapes: start.value && end.value ? [marked] : [],
      xaxis: { range: [view[0], Math.max(view[1] - 1, 1)], ...timed },
      yaxis: { fixedrange: true },
    };
    // Plotly lets users mark only traces that have markers.
    const [mode, opacity] = ["lines+markers", outline.values.length < 100 ? 1 : 0];
    const trace = { x: outline.offsets, y: outline.values, text: moments, mode, line: { width: 1.2, color: colour(0) }, marker: { size: 4, opacity } };
    return plot("The series' values", [trace], layout, { ready: listen });
  }

  function listen(element) {
    element.on("plotly_relayout", (change) => "xaxis.range[0]" in change && look(change["xaxis.range[0]"], change["xaxis.range[1]"]));
    element.on("plotly_selected", (event) => event?.range && mark(Math.ceil(event.range.x[0]), Math.floor(event.range.x[1]) + 1));
  }

  function mark(from, to) {
    [start.value, end.value] = [Math.max(from, 0), Math.min(to, length)];
    look(...view);
    finder.requestSubmit();
  }

  async function find() {
    const [path, query] = [pathOf(c, "/search/subsequences"), { id, start: +start.value, end: +end.value }];
    const body = { query, k: 8, ...only() };
    const { hits } = await post(path, body);
    if (!hits.length) return card("Where else it occurs", note("No other stretch of this length was found."));
    const stretch = async (one) => (await outlines(c, [one.id], { start: one.start, end: one.end, points: 400, ...only() })).get(one.id).outlines[0];
    const [own, ...others] = await Promise.all([query, ...hits].map(stretch));
    const trace = (outline, from, name, line) => ({ x: outline.offsets.map((n) => n - from), y: zNormalised(outline.values), text: escaped(name), hoverinfo: "text", mode: "lines", line });
    const traces = hits.map((hit, n) => trace(others[n], hit.start, `${hit.id} at ${hit.start}`, { width: 1.1, color: colour(n) }));
    const columns = {
      Series: (hit) => h("a", { href: href("series", { c, id: hit.id, start: hit.start, end: hit.end, ...(names[0] && { channel: channel.value }) }) }, hit.id),
      Shape: (_, n) => sparkline([others[n]], n),
      From: (hit) => hit.start,
      Time: (hit) => moment(hit.start_time, hit.start_timestamp),
      Distance: (hit) => hit.distance,
    };
    const overlay = plot("The stretch and its matches", [...traces, trace(own, query.start, "marked", { width: 2.6, color: INK })]);
    return [card("Where else it occurs", h("div", { class: "columns" }, overlay, table(hits, columns))), curlCard(path, body)];
  }

  const move = (left, right) => () => look(view[0] + left * (view[1] - view[0]), view[1] + right * (view[1] - view[0]));
  const moves = { "Zoom in": move(0.375, -0.375), "Zoom out": move(-1.5, 1.5), Earlier: move(-0.5, -0.5), Later: move(0.5, 0.5), All: () => look(0, length) };
  const marks = row(field("Stretch from", start), field("To", end), button("Mark what is shown", () => mark(...view)), submit("Find it elsewhere"));
  const finder = form(() => void into(matches, find), marks);
  const margin = 4 * (parameters.end - parameters.start);
  look(...(margin ? [parameters.start - margin, +parameters.end + margin] : [0, length]));
  const tools = row(names.length > 1 && field("Channel", channel), field("Dragging", drag), Object.entries(moves).map((pair) => button(...pair)));
  return [card("", tools, shown, range, finder), matches];
}

function moment(seconds, dated) {
  if (seconds == null) return null;
  const date = new Date(1000 * seconds);
  return dated && !isNaN(date) ? date.toISOString().replace("T", " ").replace(/(:00)?\.000Z|Z/, "") : `${+seconds.toPrecision(10)} s`;
}
