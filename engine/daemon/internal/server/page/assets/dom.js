// Makes elements, and brings the page into line with them. Each drawing starts from nothing, so none can keep
// an old state by mistake; `show` then changes only what differs, so focus and selected text stay where they are.

/** @typedef {Record<string, string | false | undefined>} Attributes  Those that are not text are left out. */
/** @typedef {Node | string | false | undefined | Child[]} Child  Strings become text nodes, and never markup. */

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
export const svgElement = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(made: Element, attributes: Attributes, children: Child[]) => Element} */
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") made.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) made.append(child);
  }
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => document.getElementById(id);

/**
 * Gives an element these children. One with a data-key takes over the present element with that key, wherever
 * it stands among its siblings.
 * @type {(id: string, ...children: Child[]) => void}
 */
export function show(id, ...children) {
  updateChildren(byId(id), element("div", {}, children));
}

/** @type {(node: Node) => string} */
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** @type {(parent: Node, model: Node) => void} */
function updateChildren(parent, model) {
  const present = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((fresh) => {
    const old = present.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const unwanted of [...present.values()].flat()) unwanted.remove();

  let next = parent.firstChild;
  for (const node of wanted) {
    // Moving an element drops its focus and selection, so the others go round it.
    while (node !== next && isInUse(node)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(old: Node, fresh: Node) => Node} */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof Text) {
    old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  updateChildren(old, fresh);
  return old;
}

/** @type {(node: Node) => boolean} */
const isInUse = (node) => node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
