// Commands to paste into a POSIX shell. Much of their text comes from agents, so all of it is quoted.

/** @param {string} text */
export const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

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
