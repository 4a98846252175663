import { get, outlines, pathOf } from "../api.js";
import { button, field, form, h, href, link, note, row, submit } from "../dom.js";
import { tile } from "../plots.js";

const PAGE = 42;
// Longer series are recordings, in which users look for stretches.
export const RECORDING = 2000;

export async function browse({ name: c, channels }, { cursor }) {
  const page = await get(pathOf(c, "/series"), { limit: PAGE, ...(cursor && { cursor }) });
  if (!page.items.length) {
    return h("section", { class: "card empty" }, note("There are no series here yet."), link("Import a file", "import", { c }));
  }
  const some = channels.length ? { channels: channels.slice(0, 4) } : {};
  const drawn = await outlines(c, page.items.map((item) => item.id), { points: 160, ...some });
  const tiles = [...drawn.values()].map((one) => tile(one, href(one.length > RECORDING ? "series" : "search", { c, id: one.id })));
  const id = h("input", { required: true });
  const open = () => (location.hash = href("series", { c, id: id.value }));
  const next = page.next_cursor && h("a", { class: "button", href: href("browse", { c, cursor: page.next_cursor }) }, "Next page");
  return [
    note("Choose a series to see its neighbours."),
    h("div", { class: "tiles" }, tiles),
    row(cursor && button("Back", () => history.back()), next, h("a", { class: "button", href: href("import", { c }) }, "Add a file")),
    form(open, row(field("Go to the id", id), submit("Open"))),
  ];
}
