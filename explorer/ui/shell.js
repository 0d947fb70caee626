// Commands to paste into a POSIX shell. Much of their text comes from agents, so all of it is quoted.

/** @param {string} text */
export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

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

/**
 * JSON as one word. Characters that cannot be seen are escaped, so that what is shown is what is sent.
 * @param {unknown} value
 */
export function quotedJson(value) {
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return quoted(
    JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (unseen) => unseen.split("").map(escaped).join("")),
  );
}

/** @param {string[]} lines */
export const command = (lines) => lines.join(" \\\n  ");
