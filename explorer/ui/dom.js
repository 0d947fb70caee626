// Builds elements. Strings always become text nodes, so nothing that an agent supplied is ever markup.

import { keepingFocus } from "./focus.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: any) => unknown)>} [attributes]
 *   A function listens to the event (`onclick`); `false` and `undefined` leave the attribute out.
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/**
 * Replaces an element's children, without losing keyboard focus.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  keepingFocus(parent, () => parent.replaceChildren(...present(children)));
}

/** @param {string} id Of an element in index.html. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {(Child | Child[])[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));
