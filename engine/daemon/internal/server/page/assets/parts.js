// The small parts that several panels use, and what the reader has chosen. main.js acts on each data-action.
import { element } from "./dom.js";
import { mark, spaced } from "./marks.js";

/** @typedef {import("./daemon.js").Item} Item */
/** @typedef {import("./dom.js").Child} Child */

export const chosen = {
  /** The selected reference. */
  ref: "",
  /** In lower case. */
  filter: "",
  /** Whether each class that was opened or closed by hand is open. @type {Map<string, boolean>} */
  classes: new Map(),
  /** The lists that are shown in full. @type {Set<string>} */
  lists: new Set(),
};

/** @type {(ref: string) => string} */
export const addressOf = (ref) => `#${new URLSearchParams({ ref })}`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(...children: Child[]) => Element} */
export const quiet = (...children) => element("span", { class: "quiet" }, children);

/** Lets a path wrap after each slash. @type {(text: string) => Child} */
export const wrapped = (text) => text.split(/(?<=\w\/)/).map((part, i) => [i > 0 && element("wbr", {}), part]);

/** Only a name as long as a script is cut, and then in the middle, since paths differ at their ends. @type {(text: string) => Child} */
const shortened = (text) => wrapped(text.length > 240 ? `${text.slice(0, 80)}…${text.slice(-140)}` : text);

/** @type {(text: string, action: string, value?: string) => Element} */
export const button = (text, action, value) =>
  element("button", { type: "button", class: "link", "data-action": action, "data-value": value }, text);

/** @type {(ref: string, text?: string) => Element} */
export const link = (ref, text = ref) =>
  element("a", { href: addressOf(ref), draggable: "false", "data-action": "select", "data-value": ref }, shortened(text));

/** A link that shows how the item stands. @type {(item: Item) => Element} */
export function chip({ ref, state = "" }) {
  const attributes = {
    class: "chip",
    href: addressOf(ref),
    draggable: "false",
    title: spaced(state),
    "aria-current": ref === chosen.ref && "true",
    "data-key": ref,
    "data-state": state,
    "data-action": "select",
    "data-value": ref,
  };
  return element("a", attributes, mark(state), element("span", {}, shortened(ref)), stateWord(state));
}

/** The word for a state that is news. @type {(state: string) => Child} */
export function stateWord(state) {
  return !["", "in_sync", "unknown"].includes(state) && element("span", { class: "word" }, spaced(state));
}

/**
 * Draws the first few of a list, and a button for the rest. The name tells it from other lists.
 * @template T
 * @param {string} name
 * @param {T[]} list
 * @param {number} most
 * @param {(one: T) => Child} draw
 * @returns {Child}
 */
export function firstFew(name, list, most, draw) {
  if (list.length <= most + 1) return list.map(draw);
  if (chosen.lists.has(name)) return [list.map(draw), button("Show fewer", "unfold", name)];
  return [list.slice(0, most).map(draw), button(`Show all ${list.length}`, "unfold", name)];
}
