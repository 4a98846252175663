// A pad to draw a shape on.

import { h } from "./dom.js";

const STEPS = 96;

/** `drawn` gets levels between 0 and 1, at even steps. */
export function sketchPad(drawn) {
  const path = h("path");
  let [levels, last] = [[], null];

  function extend(event) {
    const box = pad.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    const step = Math.round(STEPS * within((event.clientX - box.left) / box.width));
    const level = within((box.bottom - event.clientY) / box.height);
    const [fromStep, fromLevel] = last ?? [step, level];
    for (let n = Math.min(step, fromStep); n <= Math.max(step, fromStep); n++) {
      levels[n] = step === fromStep ? level : fromLevel + ((level - fromLevel) * (n - fromStep)) / (step - fromStep);
    }
    last = [step, level];
    path.setAttribute("d", `M${levels.flatMap((y, x) => `${x},${1 - y}`).join("L")}`);
  }

  function start(event) {
    levels = [];
    pad.setPointerCapture(event.pointerId);
    extend(event);
  }

  function finish() {
    if (last && levels.flat().length > 2) drawn(levels.flat());
    last = null;
  }

  const events = { onpointerdown: start, onpointermove: (event) => last && extend(event), onlostpointercapture: finish };
  const shape = { viewBox: `0 0 ${STEPS} 1`, preserveAspectRatio: "none" };
  const pad = h("svg", { class: "sketch", role: "img", "aria-label": "Drawing pad", ...shape, ...events }, path);
  return pad;
}
