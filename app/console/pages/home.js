import { get } from "../api.js";
import { card, h, link, note, table } from "../dom.js";

export async function home() {
  const { items } = await get("collections");
  const start = h("a", { class: "button primary", href: "#/import" }, "Import a file");
  if (!items.length) {
    return h(
      "section",
      { class: "card empty" },
      h("h1", {}, "Find the time series that look like this one"),
      note("There are no collections yet. Bring a CSV, Parquet, NumPy or WAV file, and see how it is read before anything is stored."),
      h("p", {}, start),
      note("No data at hand? ", h("code", {}, "rhyme demo"), " loads some."),
    );
  }
  const columns = {
    Name: (one) => link(one.name, "browse", { c: one.name }),
    Series: (one) => one.count,
    Channels: (one) => one.channels.length || 1,
    Preset: (one) => one.preset,
    State: (one) => one.build_error ?? (one.ready ? "ready" : "indexing"),
  };
  return [h("h1", {}, "Collections"), card("", table(items, columns)), start];
}
