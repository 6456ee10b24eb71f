// Gives each state a shape of its own, so that none is told by its colour alone. style.css has the colours.
import { byId, element, svgElement } from "./dom.js";

const ring = "M8 2a6 6 0 1 0 0 12A6 6 0 1 0 8 2";
const tick = "M3 8.5l3.5 3.5L13 4.5";
const dash = "M5 8h6";
const question = "M5 5.5a3 3 0 1 1 4.3 2.7C8.4 8.7 8 9.2 8 10M8 13.5v0";

/** Lines on a square of 16. Any other state, such as skipped, stopped or imported, gets a dash. */
const shapes = {
  in_sync: tick,
  converged: tick,
  applied: tick,
  failed: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  blocked: `${ring}${dash}`,
  fighting: "M2 5h11L10.5 2.5M14 11H3l2.5 2.5",
  stale: "M8 2.5v7M8 13.5v0",
  drifted: "M2 9.5C4 3 7 6.5 8 8s4 5 6-1.5",
  paused: "M5.5 3v10M10.5 3v10",
  waiting: `${ring}M8 5v3h2`,
  converging: "M3 8v0M8 8v0M13 8v0",
  trial: "M5 14V2M5 10c0-4 7-2 7-7",
  silent: question,
  unknown: question,
};

/** @type {(state: string) => string} */
export const spaced = (state) => state.replaceAll("_", " ");

/** @type {(state: string) => Element} */
export function mark(state) {
  const shape = Object.hasOwn(shapes, state) ? shapes[state] : dash;
  return svgElement("svg", { class: "mark", viewBox: "0 0 16 16", "aria-hidden": "true" },
    svgElement("path", { d: shape, fill: "none", "stroke-width": "2", "stroke-linecap": "round", "stroke-linejoin": "round" }));
}

/** A state's shape and its word. @type {(state: string, text?: string) => Element} */
export const badge = (state, text = spaced(state)) => element("span", { class: "badge", "data-state": state }, mark(state), text);

/** Puts a state's shape on the tab. @type {(state: string, colour: string) => void} */
export function showIcon(state, colour) {
  const icon = mark(state);
  icon.setAttribute("stroke", colour);
  const address = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(icon))}`;
  if (byId("icon").href !== address) byId("icon").href = address;
}
