// @ts-check
// Keeps the page in step with the daemon.
import { button, byId, dot, element, spaced } from "./dom.js";
import { Graph } from "./graph.js";

/**
 * @typedef {{node: string, state: string, noop: boolean, counts: Record<string, number>,
 *   catalog: ?{version: string, environment: string, compiled_at: string}, notices: {state: string, text: string}[],
 *   reasons: Record<string, string>, graph: import("./graph.js").Drawing}} Overview
 * @typedef {{time: string, event: string, resource?: string, subject?: string, message: string, cause?: string}} DaemonEvent
 * @typedef {{name: string, environment: string, state: string}} FleetNode
 */

const mostEvents = 200;
const graph = new Graph(showDetail);
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
/** @type {Record<string, string>} */
let reasons = {};
let refreshTimer = 0;

/** @type {(route: string) => Promise<unknown>} */
async function get(route) {
  const response = await fetch(route);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {(state: string) => void} */
function showState(state) {
  byId("state").textContent = byId("state").dataset.state = state;
}

/** @type {(overview: Overview) => void} */
function showOverview({ node, state, noop, counts, catalog, notices, ...rest }) {
  document.title = `${node}: ${state}`;
  byId("node").textContent = node;
  showState(state);
  const compiled = catalog && `${catalog.environment}, version ${catalog.version}, compiled ${new Date(catalog.compiled_at).toLocaleString()}`;
  byId("catalog").textContent = (compiled ?? "no catalog yet") + (noop ? " (noop)" : "");
  byId("counts").replaceChildren(...Object.entries(counts).map(([counted, count]) => {
    const chooser = button("", () => graph.setFilter((filter.value = filter.value === spaced(counted) ? "" : spaced(counted))));
    chooser.append(dot(counted, `${count} ${spaced(counted)}`));
    return chooser;
  }));
  byId("notices").replaceChildren(...notices.map((notice) => element("li", { "data-state": notice.state }, notice.text)));
  reasons = rest.reasons;
  graph.update(rest.graph);
  showDetail();
}

function showDetail() {
  const node = graph.byRef.get(graph.selected);
  byId("detail-section").hidden = !node;
  if (!node) return;
  /** @type {(heading: string, ids: string[]) => HTMLElement[]} */
  const related = (heading, ids) => ids.length === 0 ? [] : [
    element("h3", {}, heading),
    element("ul", {}, ...ids.map((id) => element("li", {}, link(graph.byId.get(id)?.ref ?? "")))),
  ];
  const edges = graph.drawing.edges.filter((edge) => edge.kind !== "contains");
  byId("detail").replaceChildren(
    element("h3", {}, node.ref),
    node.state ? dot(node.state, spaced(node.state)) : "",
    element("div", { class: "note" }, reasons[node.ref] ?? ""),
    ...related("Waits for", edges.filter((edge) => edge.to === node.id).map((edge) => edge.from)),
    ...related("Refreshes", edges.filter((edge) => edge.from === node.id && edge.kind === "notifies").map((edge) => edge.to)),
    ...related("Comes before", edges.filter((edge) => edge.from === node.id && edge.kind === "before").map((edge) => edge.to)));
}

/** @type {(ref: string, text?: string) => HTMLElement} */
const link = (ref, text = ref) => button(text, () => graph.reveal(ref));

/** @type {(event: DaemonEvent) => void} */
function showEvent(event) {
  const events = byId("events");
  events.prepend(element("li", { "data-event": event.event },
    element("time", {}, new Date(event.time).toLocaleTimeString()),
    event.resource ? link(event.resource, event.subject) : "",
    element("div", {}, event.message, element("span", { class: "note" }, event.cause ? ` (${event.cause})` : ""))));
  if (events.children.length > mostEvents) events.lastElementChild?.remove();
  graph.flash(event.resource ?? "");
}

async function refresh() {
  refreshTimer = 0;
  try {
    showOverview(/** @type {Overview} */ (await get("api/overview")));
  } catch {
    showState("unreachable");
  }
}

function refreshSoon() {
  refreshTimer ||= setTimeout(refresh, 300);
}

async function refreshFleet() {
  try {
    const nodes = /** @type {?FleetNode[]} */ (await get("api/fleet"));
    byId("fleet-section").hidden = nodes === null;
    byId("fleet").replaceChildren(...[...Map.groupBy(nodes ?? [], (node) => node.environment || "unknown")].sort().flatMap(([environment, members]) => [
      element("h3", {}, environment),
      element("ul", {}, ...members.map((node) => element("li", {}, dot(node.state, node.name), element("span", { class: "note" }, ` ${node.state}`)))),
    ]));
  } catch (error) {
    byId("fleet").replaceChildren(element("span", { class: "note" }, String(error)));
  }
}

filter.addEventListener("input", () => graph.setFilter(filter.value));
const feed = new EventSource("api/events");
feed.addEventListener("open", () => byId("events").replaceChildren());
feed.addEventListener("error", refreshSoon);
feed.addEventListener("message", (message) => {
  showEvent(JSON.parse(message.data));
  refreshSoon();
});
// Coming to rest makes no event.
setInterval(() => document.hidden || refreshSoon(), 3000);
setInterval(() => document.hidden || refreshFleet(), 10000);
refresh();
refreshFleet();
