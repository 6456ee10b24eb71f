// Draws all that is known of the selected resource or container.
import { byId, element, show } from "./dom.js";
import { badge } from "./marks.js";
import { button, chip, chosen, firstFew, quiet, wrapped } from "./parts.js";
import { fullTime } from "./time.js";

/** @typedef {import("./daemon.js").Overview} Overview */
/** @typedef {import("./dom.js").Child} Child */

/** @type {(report: import("./daemon.js").Report) => void} */
export function drawDetail({ overview }) {
  byId("detail").hidden = !chosen.ref;
  const place = overview.items.findIndex((item) => item.ref === chosen.ref);
  show("detail", chosen.ref && element("div", { "data-key": chosen.ref },
    element("div", { class: "toolbar" }, element("h3", {}, wrapped(chosen.ref)), button("Close", "close")),
    place < 0 ? quiet("It is not in the catalog.") : [standing(overview.items[place]), relations(overview, place)]));
}

/** @type {(item: import("./daemon.js").Item) => Child} */
function standing({ ref, state, container, reason, retry_at }) {
  const command = `taut why '${ref.replaceAll("'", "'\\''")}'`;
  return [
    element("p", {}, state ? badge(state) : quiet("It holds no resources."), " ", reason),
    retry_at && element("p", { class: "quiet" }, `Next try: ${fullTime(retry_at)}`),
    !container && ["failed", "waiting", "drifted"].includes(state) &&
      element("p", {}, quiet("For the details, run this on the node:"), element("code", { class: "command" }, command)),
  ];
}

/** @type {(overview: Overview, place: number) => Child} */
function relations({ items, edges, causes, counts }, place) {
  const list = (heading, places) => places.length > 0 && element("div", { class: "relation", "data-key": heading },
    element("h4", {}, heading),
    element("div", { class: "chips" }, firstFew(`${heading} ${chosen.ref}`, [...new Set(places)].map((other) => items[other]), 8, chip)));

  // What a container waits for, all that it holds waits for. A Set goes on to what is added while it is read.
  const enclosing = new Set([place]);
  for (const inner of enclosing) items[inner].within?.forEach((container) => enclosing.add(container));
  const incoming = edges.filter((edge) => enclosing.has(edge.to));
  const outgoing = edges.filter((edge) => enclosing.has(edge.from));

  const byUrgency = [...counts.map((count) => count.state), undefined];
  const urgency = (other) => byUrgency.indexOf(items[other].state);
  const members = [...items.keys()].filter((other) => items[other].within?.includes(place));
  return [
    list("Blocked by", causes.filter((cause) => cause.blocks.includes(place)).map((cause) => cause.item)),
    list("Blocks", causes.find((cause) => cause.item === place)?.blocks ?? []),
    list("Holds", members.sort((a, b) => urgency(a) - urgency(b))),
    list("Includes", items[place].includes ?? []),
    list("Comes after", incoming.map((edge) => edge.from)),
    list("Refreshes", outgoing.filter((edge) => edge.notifies).map((edge) => edge.to)),
    list("Comes before", outgoing.filter((edge) => !edge.notifies).map((edge) => edge.to)),
    list("Inside", [...enclosing].slice(1)),
  ];
}
