// Commands to paste into a POSIX shell. Much of their text comes from agents, so all of it is quoted.

import { visibleJson } from "./snippet.js";

/**
 * The fish shell reads `\\` and `\'` as escapes even between quotes, so such a backslash goes outside them too.
 * @param {string} text
 */
export const quoted = (text) => `'${text.replace(/'|\\(?=['\\]|$)/g, (character) => `'\\${character}'`)}'`;

/** @typedef {string | { variable: string }} Part Text, or a variable whose name is the explorer's own. */

/**
 * Text and variables as one word.
 * @param {Part[]} parts
 */
export function word(parts) {
  /** @type {Part[]} */
  const merged = [];
  for (const part of parts.filter(Boolean)) {
    const continuesText = typeof part === "string" && typeof merged.at(-1) === "string";
    merged.push(continuesText ? `${merged.pop()}${part}` : part);
  }
  return merged.map((part) => (typeof part === "string" ? quoted(part) : `"$${part.variable}"`)).join("");
}

/**
 * Whether it can name a header or a parameter. Quotes are not enough there: curl reads `-H @name` from a file.
 * @param {string | null} name
 */
export const isPlainName = (name) => /^\w[\w.-]{0,99}$/.test(name ?? "");

/**
 * A line break would start another header, and a terminal acts on control characters even between quotes.
 * @param {string} text
 */
export const isPrintable = (text) => /^[ -~]*$/.test(text);

/** @param {unknown} value */
export const quotedJson = (value) => quoted(visibleJson(value));

/** @param {string[]} lines */
export const command = (lines) => lines.join(" \\\n  ");
