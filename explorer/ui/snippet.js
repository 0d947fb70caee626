// Text that is meant to be pasted somewhere else: a command, a file's content or a document.

import { h } from "./dom.js";

/**
 * It may scroll, so the keyboard has to reach it.
 * @param {string} label
 * @param {string} text
 */
export const snippet = (label, text) =>
  h("pre", { class: "snippet", tabindex: "0", role: "group", "aria-label": label }, text);

/**
 * Characters that cannot be seen are escaped, so that what is shown is what is sent.
 * @param {unknown} value
 * @param {number} [indent]
 */
export function visibleJson(value, indent) {
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const unseen = /(?!\n)[\p{C}\p{Zl}\p{Zp}]/gu;
  return JSON.stringify(value, null, indent).replace(unseen, (character) => character.split("").map(escaped).join(""));
}
