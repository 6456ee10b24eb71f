// Draws a lane for each module, with its classes in the order of application. A class opens to its resources.
import { byId, element, show } from "./dom.js";
import { badge, mark, spaced } from "./marks.js";
import { button, chip, chosen, firstFew, quiet, stateWord } from "./parts.js";
import { fullTime } from "./time.js";

/** @typedef {import("./daemon.js").Item} Item */
/** @typedef {import("./daemon.js").Report} Report */

// Classes start open if no more items than this match.
const fewItems = 40;
const mostInClass = 100;

/** @type {(ref: string) => string} */
const className = (ref) => (ref.startsWith("Class[") ? ref.slice("Class[".length, -1).toLowerCase() : ref);

/** @type {(item: Item) => string} */
const laneName = ({ ref }) => (ref.startsWith("Class[") ? className(ref).split("::")[0] : ref.split("[")[0].toLowerCase());

/** @type {(ref: string | undefined) => boolean} */
const nameMatches = (ref) => ref?.toLowerCase().includes(chosen.filter);

/** @type {(item: Item) => boolean} */
const matches = (item) => nameMatches(item.ref) || nameMatches(item.class) || !item.container && spaced(item.state) === chosen.filter;

/** @type {(report: Report) => void} */
export function drawCounts({ overview: { counts, polled, polling }, unknownSince }) {
  const filterBy = ({ state, count }) => element("button", {
    type: "button",
    "aria-pressed": String(chosen.filter === spaced(state)),
    "data-key": state,
    "data-action": "filter",
    "data-value": spaced(state),
  }, badge(state, `${count} ${spaced(state)}`));
  show("counts",
    counts.map(filterBy),
    polling > 0 && quiet(`${polling} polled every 30 s`),
    polled > 0 && quiet(`${polled} checked only each run interval`),
    unknownSince && badge("unknown", `unknown since ${fullTime(unknownSince)}`));
}

/** @type {(report: Report) => void} */
export function drawGraph({ overview: { items } }) {
  const matching = items.filter(matches);
  // What is selected shows whatever the filter, so that a link always leads somewhere.
  const members = Map.groupBy(items.filter((item) => item.ref === chosen.ref || matches(item)), (item) => item.class);
  const heads = items.filter((item) => !item.class && (item.ref === chosen.ref || matches(item) || members.has(item.ref)));
  const startOpen = matching.filter((item) => item.class).length <= (chosen.filter ? mostInClass : fewItems);

  const drawHead = (item) => (item.container ? box(item, members.get(item.ref) ?? [], startOpen) : chip(item));
  const lane = ([name, inLane]) => element("div", { class: "lane", "data-key": name },
    element("h3", {}, name),
    element("div", { class: "boxes" }, inLane.map(drawHead)));
  show("lanes", matching.length === 0 && nothingToShow(), [...Map.groupBy(heads, laneName)].map(lane));
}

function nothingToShow() {
  if (!chosen.filter) return element("p", { class: "empty" }, "There are no resources to show.");
  return element("p", { class: "empty" }, `No resource or state matches “${chosen.filter}”. `, button("Show everything", "filter", ""));
}

/** @type {(head: Item, members: Item[], startOpen: boolean) => Element} */
function box({ ref, state = "" }, members, startOpen) {
  const isOpen = members.length > 0 && (chosen.classes.get(ref) ?? startOpen);
  const opener = element("button", {
    type: "button",
    title: spaced(state),
    "aria-expanded": String(isOpen),
    "aria-current": ref === chosen.ref && "true",
    "data-action": "open",
    "data-value": ref,
  }, mark(state), element("span", {}, className(ref)), !isOpen && stateWord(state));
  const most = Math.max(mostInClass, members.findIndex((member) => member.ref === chosen.ref) + 1);
  return element("div", { class: "box", "data-key": ref, "data-state": state },
    opener,
    isOpen && element("div", { class: "chips" }, firstFew(`in ${ref}`, members, most, chip)));
}

/** Returns a way to find the element that stands for an item: its own or, failing that, its class's. */
export function standIns() {
  const drawn = new Map([...byId("lanes").querySelectorAll(".chip, .box > button")].map((shown) => [shown.dataset.value, shown]));
  return (/** @type {Item | undefined} */ item) => drawn.get(item?.ref) ?? drawn.get(item?.class);
}
