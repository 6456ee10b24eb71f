// Draws relationships over the graph: those between neighbours, and those of the selection. All of them at once
// would hide the graph.
import { byId, show, svgElement } from "./dom.js";
import { standIns } from "./graph.js";
import { chosen } from "./parts.js";

/** The details list the rest of the selection's. */
const mostLit = 30;
// In pixels: the widest gap between neighbours, and how far below its top an arrow meets a chip or a box.
const widestGap = 30;
const halfLine = 13;

/** @type {(report: import("./daemon.js").Report) => void} */
export function drawArrows({ overview: { items, edges } }) {
  const standIn = standIns();
  const selected = standIn(items.find((item) => item.ref === chosen.ref));
  const origin = byId("graph").getBoundingClientRect();
  const paths = new Map();
  let litCount = 0;
  for (const edge of edges) {
    const ends = [standIn(items[edge.from]), standIn(items[edge.to])];
    if (ends.includes(undefined) || ends[0] === ends[1]) continue;
    const [from, to] = ends.map((end) => outline(end, origin));
    const isLit = ends.includes(selected) && litCount++ < mostLit;
    const d = straight(from, to) ?? (isLit && curve(from, to));
    if (!d) continue;
    const path = paths.get(d) ?? svgElement("path", { d });
    if (edge.notifies) path.classList.add("notifies");
    if (isLit) path.classList.add("lit");
    paths.set(d, path);
  }
  show("edges", [...paths.values()]);
}

/** @type {(shown: Element, origin: DOMRect) => DOMRect} */
function outline(shown, origin) {
  const { x, y, width, height } = (shown.matches(".chip") ? shown : shown.parentElement).getBoundingClientRect();
  return new DOMRect(x - origin.x, y - origin.y, width, height);
}

/** Joins neighbours in a row or a column, and gives nothing for any others. @type {(from: DOMRect, to: DOMRect) => string | undefined} */
function straight(from, to) {
  const isNear = (gap) => gap > 0 && gap < widestGap;
  if (from.top === to.top && isNear(to.left - from.right)) return `M${from.right} ${from.top + halfLine}H${to.left}`;
  if (from.left === to.left && isNear(to.top - from.bottom)) return `M${from.left + 2 * halfLine} ${from.bottom}V${to.top}`;
}

/** @type {(from: DOMRect, to: DOMRect) => string} */
function curve(from, to) {
  const [x1, x2] = [from, to].map(({ left, width }) => left + Math.min(width / 2, 120));
  const areInOneRow = from.top < to.bottom && to.top < from.bottom;
  if (areInOneRow) {
    return `M${x1} ${from.bottom}C${x1} ${from.bottom + halfLine} ${x2} ${to.bottom + halfLine} ${x2} ${to.bottom}`;
  }
  const [y1, y2] = from.top < to.top ? [from.bottom, to.top] : [from.top, to.bottom];
  const middle = (y1 + y2) / 2;
  return `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`;
}
