// The public API. The key is kept for this tab only, and is sent only in a header.

import { button, field, form, h, note, row, submit } from "./dom.js";

const KEY = "rhyme-key";
const UNREACHABLE = "The server does not answer. Check that it is still running.";
let asking = null;

export const pathOf = (name, rest = "") => `collections/${encodeURIComponent(name)}${rest}`;
export const get = (path, query = {}) => call("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body, progress) => call("POST", path, body, progress);

export async function call(method, path, body, progress) {
  const text = await (await send(method, path, body, progress)).text();
  return text && JSON.parse(text);
}

export async function picture(path, query, alt) {
  const src = URL.createObjectURL(await send("GET", `${path}?${new URLSearchParams(query)}`));
  return h("img", { class: "picture", src, alt, onload: () => URL.revokeObjectURL(src) });
}

export async function save(path, query, download) {
  const href = URL.createObjectURL(await send("GET", `${path}?${new URLSearchParams(query)}`));
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The outlines of series, by id. */
export async function outlines(name, ids, options) {
  const reply = ids.length ? await post(pathOf(name, "/outlines"), { ids, ...options }) : { items: [] };
  return new Map(reply.items.map((item) => [item.id, item]));
}

/** Calls `done` until it gives something, or the user has `left` the page. */
export async function poll(left, done) {
  const started = Date.now();
  while (!left()) {
    const result = await done();
    if (result) return result;
    await new Promise((wake) => setTimeout(wake, Math.min(50 + (Date.now() - started) / 10, 1000)));
  }
  throw new Error("The page was left.");
}

export async function ended(left, id, progress) {
  const job = await poll(left, async () => {
    const state = await get(`jobs/${encodeURIComponent(id)}`);
    progress(state.progress || null);
    return state.ended_at && state;
  });
  if (job.state !== "succeeded") throw new Error(job.error ?? `The job was ${job.state}.`);
}

export function curlLine(path, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = sessionStorage.getItem(KEY) ? ' -H "Authorization: Bearer $RHYME_API_KEY"' : "";
  return `curl ${quoted(new URL(`v1/${path}`, location).href)}${key} --json ${quoted(JSON.stringify(body))}`;
}

async function send(method, path, body, progress) {
  const key = sessionStorage.getItem(KEY);
  // Unlike fetch, this reports an upload's progress.
  const request = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    request.open(method, `v1/${path}`);
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    const asJson = body && !(body instanceof FormData);
    if (asJson) request.setRequestHeader("Content-Type", "application/json");
    if (progress) request.upload.onprogress = (event) => progress(event.loaded / event.total);
    [request.onload, request.onerror] = [resolve, () => reject(new Error(UNREACHABLE))];
    request.send(asJson ? JSON.stringify(body) : body);
  });
  if (request.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await (asking ??= askForKey(key));
    return send(method, path, body, progress);
  }
  if (request.status < 400) return request.response;
  const isProblem = request.response.type === "application/problem+json";
  const { detail, code } = isProblem ? JSON.parse(await request.response.text()) : {};
  if (code === "read_only_key") {
    const change = button("Use another key", () => (asking ??= askForKey()));
    throw Object.assign(new Error(detail), { remedy: change });
  }
  throw new Error(detail ?? `The server answered ${request.status}.`);
}

function askForKey(refused) {
  return new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
    const accept = () => {
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
    const reason = refused ? "That key was not accepted." : "It is kept until this tab is closed.";
    const dialog = h(
      "dialog",
      { class: "card", style: "margin: 20vh auto", onclose: () => dialog.isConnected && dialog.showModal() },
      form(accept, h("h2", {}, "This server needs a key"), note(reason), row(field("API key", input), submit("Continue"))),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}
