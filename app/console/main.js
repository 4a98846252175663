// Chooses the page by the address, so that every view can be bookmarked and Back works.

import { get, pathOf } from "./api.js";
import { h, href, into, note, spelt, watchLeaving } from "./dom.js";
import { browse } from "./pages/browse.js";
import { home } from "./pages/home.js";
import { importing } from "./pages/import.js";
import { jobs } from "./pages/jobs.js";
import { result } from "./pages/result.js";
import { search } from "./pages/search.js";
import { series } from "./pages/series.js";

const OF_COLLECTION = { browse, search, series, jobs, result };
const TABS = { browse: "Series", search: "Search", jobs: "Analyses" };
const TAB_OF = { series: "browse", result: "jobs" };
const main = document.querySelector("main");

async function page() {
  const [, name, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const parameters = Object.fromEntries(new URLSearchParams(query));
  document.title = [parameters.c, "Rhyme"].filter(Boolean).join(" · ");
  if (!Object.hasOwn(OF_COLLECTION, name)) return name === "import" ? importing(parameters) : home();
  const left = watchLeaving();
  const collection = await get(pathOf(parameters.c));
  if (left()) return null;
  const tab = ([to, text]) =>
    h("a", { href: href(to, { c: collection.name }), "aria-current": to === (TAB_OF[name] ?? name) && "page" }, text);
  // Of a moving group's many channels, these say the most at a glance.
  collection.channels.sort((a, b) => b.startsWith("spread") - a.startsWith("spread"));
  const { count, preset, channels, pending, failed } = collection;
  const about = [
    `${spelt(count)} series`,
    channels.length > 1 && `${channels.length} channels`,
    `preset ${preset}`,
    pending && `${spelt(pending)} not yet searchable`,
    failed && `${spelt(failed)} could not be embedded`,
    collection.build_error,
  ];
  return [
    h("h1", {}, collection.name),
    note(about.filter(Boolean).join(" · ")),
    h("nav", { class: "tabs", "aria-label": "Collection" }, Object.entries(TABS).map(tab)),
    await OF_COLLECTION[name](collection, parameters),
  ];
}

async function show() {
  await into(main, page);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();
