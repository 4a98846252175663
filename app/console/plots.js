// Small plots are plain SVG, of which a page can hold many. Those that can be explored are Plotly's.

import { h, problem, spelt } from "./dom.js";

export const INK = "#1b2330";
const COLOURS = ["#2563c9", "#e0812b", "#2f9e68", "#d1495b", "#8559c7", "#17a2b8", "#b08900", "#d166a8", "#7a8699", "#6b4f3a"];
let loading = null;

export const colour = (number) => COLOURS[number % COLOURS.length];

/** Plotly reads tags in text, so users' text must be escaped for it. */
export const escaped = (text) => String(text).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export function plot(label, traces, layout = {}, { tall, ready } = {}) {
  const element = h("div", { class: tall ? "plot tall" : "plot", role: "img", "aria-label": label });
  const axis = { gridcolor: "#edf0f5", zeroline: false, automargin: true };
  const whole = {
    margin: { t: 8, r: 8, b: 30, l: 40 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#586274" },
    showlegend: false,
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  // Its size is known only once it is on the page.
  const placed = new ResizeObserver(async () => {
    if (!element.clientWidth) return;
    try {
      await plotly();
    } catch (error) {
      return element.replaceWith(problem(error));
    }
    if (element.drawn) return element.isConnected && Plotly.Plots.resize(element);
    element.drawn = true;
    await Plotly.newPlot(element, traces, whole, { displayModeBar: false, doubleClick: ready ? false : "reset" });
    ready?.(element);
  });
  placed.observe(element);
  return element;
}

function plotly() {
  return (loading ??= new Promise((onload, reject) => {
    const onerror = () => reject(new Error("The plotting library could not be loaded. Reload the page."));
    document.head.append(h("script", { src: "console/vendor/plotly.min.js", onload, onerror }));
  }));
}

export function extent(values) {
  const seen = values.filter((value) => value != null);
  return [seen.reduce((a, b) => Math.min(a, b), Infinity), seen.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/** From 0 to 1, by time if there are times. */
export function positions({ offsets, times, values }) {
  const along = times ?? offsets ?? [...values.keys()];
  const [first, last] = extent(along);
  return along.map((x) => (x == null ? null : (x - first) / (last - first || 1)));
}

export function zNormalised(values) {
  const seen = values.filter((value) => value != null);
  const mean = seen.reduce((sum, value) => sum + value, 0) / seen.length;
  const deviation = Math.sqrt(seen.reduce((sum, value) => sum + (value - mean) ** 2, 0) / seen.length);
  return values.map((value) => (value == null ? null : (value - mean) / (deviation || 1)));
}

export function sparkline(channels, firstColour = 0) {
  const paths = channels.slice(0, 4).map((channel, number) => {
    const [xs, [low, high]] = [positions(channel), extent(channel.values)];
    const level = (value) => (high > low ? 96 - (92 * (value - low)) / (high - low) : 50);
    const steps = channel.values.map((value, n) =>
      value == null ? "" : `${channel.values[n - 1] == null ? "M" : "L"}${100 * xs[n]},${level(value)}h0`,
    );
    return h("path", { d: steps.join(""), stroke: colour(firstColour + number) });
  });
  return h("svg", { class: "spark", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }, paths);
}

export function tile(series, href) {
  const about = [series.label && `“${series.label}”`, `${spelt(series.length)} points`].filter(Boolean).join(" · ");
  const parts = [sparkline(series.outlines), h("b", {}, series.id), h("small", {}, about)];
  return h(href ? "a" : "div", { class: "tile", href, title: series.id }, parts);
}
