// @ts-check

/**
 * Makes an element. Strings become text nodes, so a title can never become markup.
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(word: string) => string} */
export const spaced = (word) => word.replaceAll("_", " ");

/** @type {(state: string, text: string) => HTMLElement} */
export const dot = (state, text) => element("span", { class: "dot", "data-state": state }, text);

/** @type {(text: string, onClick: () => void) => HTMLElement} */
export function button(text, onClick) {
  const made = element("button", { type: "button" }, text);
  made.addEventListener("click", onClick);
  return made;
}
