// Draws the nodes on the bus, by environment.
import { byId, element, show } from "./dom.js";
import { mark } from "./marks.js";
import { counted, firstFew, quiet } from "./parts.js";
import { fullTime } from "./time.js";

const mostInEnvironment = 8;

/** @type {(report: import("./daemon.js").Report) => void} */
export function drawFleet({ fleet, unknownSince }) {
  byId("fleet-section").hidden = !fleet;
  byId("fleet-link").hidden = !fleet;
  if (!fleet) return;
  const { nodes, reading, unknown_since, confined, unreadable } = fleet;
  const note = (text) => element("p", { class: "quiet" }, text);
  show("fleet",
    reading && note("Reading the bus…"),
    unknown_since && element("p", { class: "lost" },
      !unknownSince && "The bus cannot be read. ",
      `Unknown since ${fullTime(unknown_since)}`),
    !reading && !unknown_since && !confined && nodes.length === 0 && note("The bus lists no nodes."),
    [...Map.groupBy(nodes, (node) => node.environment)].map(environment),
    confined && note("Only the environments that this node may read are listed."),
    unreadable > 0 && note(`${counted(unreadable, "record")} cannot be read, so nodes may be missing.`));
}

/** @type {(group: [string, import("./daemon.js").FleetNode[]]) => Element} */
function environment([name, nodes]) {
  const counts = [...Map.groupBy(nodes, (node) => node.state)].map(([state, alike]) => `${alike.length} ${state}`);
  return element("div", { "data-key": name },
    element("h4", {}, name || "no known environment", nodes.length > mostInEnvironment && quiet(`: ${counts.join(", ")}`)),
    firstFew(`nodes of ${name}`, nodes, mostInEnvironment, row));
}

/** @type {(node: import("./daemon.js").FleetNode) => Element} */
function row({ name, state, noop, heard }) {
  return element("div", { class: "node", "data-key": `${name} ${noop}`, "data-state": state },
    mark(state),
    element("span", {}, name, noop && quiet(" noop")),
    element("span", { class: "word" }, state),
    heard && element("span", { class: "heard quiet" }, `last heard ${fullTime(heard)}`));
}
