// Draws what is read first: the tab, the header, the notices and the root causes.
import { byId, element, show } from "./dom.js";
import { badge, mark, showIcon } from "./marks.js";
import { chip, counted, firstFew, link, quiet } from "./parts.js";
import { fullTime, timeOfDay } from "./time.js";

/** @typedef {import("./daemon.js").Item} Item */
/** @typedef {import("./daemon.js").Report} Report */

/** @type {(report: Report) => void} */
export function drawHeader({ overview, unknownSince }) {
  const { node, state, noop, catalog } = overview;
  document.title = unknownSince ? `unknown since ${timeOfDay(unknownSince)}: ${node}` : `${state}: ${node}`;
  show("node", node);
  show("state", badge(state), noop && element("span", { class: "badge" }, "noop"));
  showIcon(state, getComputedStyle(byId("state").firstElementChild).color);
  show("catalog", catalog && [
    catalog.environment, " · revision ", element("code", {}, catalog.revision), ` · compiled ${fullTime(catalog.compiled_at)}`,
  ]);
}

/** @type {(report: Report) => void} */
export function drawNotices({ overview, unknownSince }) {
  const notices = unknownSince
    ? [{ state: "unknown", text: `The daemon does not answer. Every state is unknown since ${fullTime(unknownSince)}` }]
    : overview.notices;
  show("notices", firstFew("notices", notices, 5, ({ state, ref, text, until, reason, note }) =>
    element("p", { "data-state": state, "data-key": `${state} ${ref} ${until}` },
      mark(state),
      element("span", {},
        ref && [link(ref), " "],
        withCommands(text),
        until && ` until ${fullTime(until)}`,
        reason && `: ${reason}`,
        note && quiet(` (${note})`)))));
}

/** Sets what is between backquotes as code. */
const withCommands = (text) => text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));

/** @type {(report: Report) => void} */
export function drawCauses({ overview: { causes, items }, unknownSince }) {
  byId("causes").hidden = causes.length === 0;
  const heading = causes.length === 1 ? "Root cause" : `${causes.length} root causes`;
  const mostBlocked = causes.length === 1 ? 6 : 2; // the causes matter more, and should fit on one screen
  show("causes",
    element("h2", {}, heading, unknownSince && ", as last known"),
    firstFew("causes", causes, 5, (cause) => causeCard(items[cause.item], cause.blocks.map((place) => items[place]), mostBlocked)));
}

/** @type {(item: Item, blocked: Item[], mostBlocked: number) => Element} */
function causeCard(item, blocked, mostBlocked) {
  return element("article", { class: "cause", "data-key": item.ref, "data-state": item.state },
    element("h3", {}, badge(item.state), link(item.ref)),
    quiet([
      blocked.length > 0 && `blocks ${counted(blocked.length, "resource")}`,
      item.state !== "paused" && item.reason,
      item.retry_at && `next try at ${timeOfDay(item.retry_at)}`,
    ].filter(Boolean).join(" · ")),
    blocked.length > 0 && element("div", { class: "chips" }, firstFew(`behind ${item.ref}`, blocked, mostBlocked, chip)));
}
