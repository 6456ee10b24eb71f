// @ts-check
// Draws a lane for each module, with its classes in the order of application. A class opens to its resources.
import { button, byId, element, spaced } from "./dom.js";

/**
 * @typedef {{id: string, ref: string, class?: string, container?: boolean, resources?: number, state?: string}} GraphNode
 * @typedef {{from: string, to: string, kind: "before" | "notifies" | "contains"}} GraphEdge
 * @typedef {{nodes: GraphNode[], edges: GraphEdge[]}} Drawing
 */

const svg = "http://www.w3.org/2000/svg";
// Past this many, a filter leaves classes closed and only the selection's edges are drawn.
const mostShown = 600;

/** @type {(node: GraphNode) => string} */
const className = (node) => (node.ref.startsWith("Class[") ? node.ref.slice(6, -1).toLowerCase() : node.ref);

export class Graph {
  /** @type {Drawing} */ drawing = { nodes: [], edges: [] };
  /** @type {Map<string, GraphNode>} */ byId = new Map();
  /** @type {Map<string, GraphNode>} */ byRef = new Map();
  /** The element of each node that is on the page, by ID. @type {Map<string, HTMLElement>} */ shown = new Map();
  /** The references of the open classes. @type {Set<string>} */ open = new Set();
  selected = "";
  filter = "";
  shape = "";

  /** @param {() => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    new ResizeObserver(() => this.drawEdges()).observe(byId("lanes"));
  }

  /** @param {Drawing} drawing */
  update(drawing) {
    this.drawing = drawing;
    this.byId = new Map(drawing.nodes.map((node) => [node.id, node]));
    this.byRef = new Map(drawing.nodes.map((node) => [node.ref, node]));
    // Leaving the elements in place keeps the focus, and lets a flash finish.
    const shape = JSON.stringify([drawing.nodes.filter((node) => this.matches(node)).map((node) => [node.ref, node.class]), drawing.edges]);
    if (shape !== this.shape) this.render();
    this.shape = shape;
    this.paint();
  }

  /** @param {GraphNode} node */
  matches(node) {
    return node.ref.toLowerCase().includes(this.filter) || spaced(node.state ?? "") === this.filter;
  }

  /** @param {string} text */
  setFilter(text) {
    this.filter = text.trim().toLowerCase();
    this.render();
  }

  /** Shows a node, opening its class. @param {string} ref */
  reveal(ref) {
    const node = this.byRef.get(ref);
    if (!node) return;
    this.open.add(this.byId.get(node.class ?? "")?.ref ?? "");
    this.select(node);
    this.shown.get(node.id)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {GraphNode} node */
  select(node) {
    this.selected = node.ref;
    this.render();
    const chosen = this.shown.get(node.id);
    (chosen?.querySelector("button") ?? chosen)?.focus({ preventScroll: true });
    this.onSelect();
  }

  /** @param {string} ref */
  flash(ref) {
    const shown = this.standIn(this.byRef.get(ref)?.id ?? "");
    shown?.classList.add("flash");
    shown?.addEventListener("animationend", () => shown.classList.remove("flash"), { once: true });
  }

  /** Returns a node's element, or that of its class while that is closed. @param {string} id */
  standIn(id) {
    return this.shown.get(id) ?? this.shown.get(this.byId.get(id)?.class ?? "");
  }

  render() {
    this.shown.clear();
    const members = Map.groupBy(this.drawing.nodes.filter((node) => this.matches(node)), (node) => node.class ?? "");
    const unfold = this.filter !== "" && [...members.values()].flat().length <= mostShown;
    const heads = this.drawing.nodes.filter((node) => !node.class && (members.has(node.id) || this.matches(node)));
    const lanes = Map.groupBy(heads, (node) => (node.ref.startsWith("Class[") ? className(node).split("::")[0] : node.ref.split("[")[0]));
    byId("lanes").replaceChildren(...[...lanes].map(([name, nodes]) => element("div", { class: "lane" },
      element("h2", {}, name),
      element("div", { class: "boxes" }, ...nodes.map((node) => this.box(node, members.get(node.id) ?? [], unfold))))));
    this.paint();
    this.drawEdges();
  }

  /** @param {GraphNode} node @param {GraphNode[]} members @param {boolean} unfold */
  box(node, members, unfold) {
    const isOpen = members.length > 0 && (unfold || this.open.has(node.ref));
    const head = button(className(node), () => {
      if (!this.open.delete(node.ref)) this.open.add(node.ref);
      this.select(node);
    });
    head.setAttribute("aria-expanded", String(isOpen));
    if (node.resources) head.append(element("span", { class: "note" }, String(node.resources)));
    const box = element("div", { class: isOpen ? "box open" : "box" }, head);
    if (isOpen) box.append(element("div", { class: "members" }, ...members.map((member) => this.chip(member))));
    this.shown.set(node.id, box);
    return box;
  }

  /** @param {GraphNode} node */
  chip(node) {
    const chip = button(node.ref, () => this.select(node));
    chip.className = "chip";
    this.shown.set(node.id, chip);
    return chip;
  }

  paint() {
    for (const [id, shown] of this.shown) {
      const node = /** @type {GraphNode} */ (this.byId.get(id));
      shown.dataset.state = node.state ?? "";
      shown.title = node.state ? `${node.ref}: ${spaced(node.state)}` : node.ref;
      shown.classList.toggle("selected", node.ref === this.selected);
    }
  }

  drawEdges() {
    const origin = byId("graph").getBoundingClientRect();
    const selected = this.standIn(this.byRef.get(this.selected)?.id ?? "");
    /** @type {Map<string, Element>} */
    const paths = new Map();
    for (const edge of this.drawing.edges) {
      const from = this.standIn(edge.from), to = this.standIn(edge.to);
      if (!from || !to || from.contains(to) || to.contains(from)) continue;
      const lit = from === selected || to === selected;
      if (!lit && (edge.kind === "contains" || paths.size > mostShown)) continue;
      const line = curve(anchor(from), anchor(to), origin);
      const path = paths.get(line) ?? document.createElementNS(svg, "path");
      path.setAttribute("d", line);
      path.setAttribute("marker-end", "url(#arrow)");
      path.classList.add(edge.kind, ...(lit ? ["lit"] : []));
      paths.set(line, path);
    }
    byId("edges").replaceChildren(arrowhead(), ...paths.values());
  }
}

/** @type {(shown: HTMLElement) => DOMRect} */
const anchor = (shown) => (shown.classList.contains("open") ? shown.children[0] : shown).getBoundingClientRect();

/** @type {(from: DOMRect, to: DOMRect, origin: DOMRect) => string} */
function curve(from, to, origin) {
  const x1 = from.right - origin.left, y1 = from.top + from.height / 2 - origin.top;
  const x2 = to.left - origin.left, y2 = to.top + to.height / 2 - origin.top;
  const bend = Math.min(60, Math.max(8, Math.hypot(x2 - x1, y2 - y1) / 3));
  return `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`;
}

/** @returns {Element} */
function arrowhead() {
  const marker = document.createElementNS(svg, "marker");
  const attributes = { id: "arrow", refX: "7", refY: "3.5", markerWidth: "7", markerHeight: "7", markerUnits: "userSpaceOnUse", orient: "auto" };
  for (const [name, value] of Object.entries(attributes)) marker.setAttribute(name, value);
  marker.appendChild(document.createElementNS(svg, "path")).setAttribute("d", "M0 0 7 3.5 0 7z");
  return marker;
}
