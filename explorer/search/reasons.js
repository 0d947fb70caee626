// Shows why an agent matched a text.

import { h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";

/** @import { Child } from "../ui/dom.js" */

/** A shorter word matches only itself: "add" must not mark "address". */
const SHORTEST_STEM = 4;
const LONGEST_ENDING = 4;

/** @param {string} word */
const plain = (word) => word.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** @param {string[]} reasons Such as `skills: add, member`. */
export function reasonsLine(reasons) {
  if (reasons.length === 0) return undefined;
  const parts = reasons.map((reason) => {
    const [place, ...what] = reason.split(": ");
    return h("span", {}, `${place}: `, h("b", {}, shortened(what.join(": "), 200)));
  });
  return h(
    "div",
    { class: "reasons" },
    "Matched",
    parts.flatMap((part) => [" ", part]),
  );
}

/**
 * The words of the text that the server found, without filler and with typos put right.
 * @param {string[]} reasons
 */
export function foundWords(reasons) {
  const byWords = reasons.filter((reason) => !reason.startsWith("close in meaning"));
  // A forgiven typo reads "weather (for wether)".
  const entries = byWords.flatMap((reason) => reason.split(": ")[1]?.split(", ") ?? []);
  return [...new Set(entries.map((entry) => entry.split(" ")[0]))];
}

/**
 * Marks the words in the forms that are plain to see, also as parts of a name such as `getTokenPrice`.
 * @param {string} text
 * @param {string[]} words
 * @returns {Child[]}
 */
export function marked(text, words) {
  if (words.length === 0) return [text];
  /** @param {string} piece */
  const isFound = (piece) => words.some((word) => areAlike(plain(piece), word));
  const pieces = text
    .split(/([\p{L}\p{M}\p{N}]+)/u)
    .flatMap((piece) => (words.includes(plain(piece)) ? [piece] : piece.split(/(?<=\p{Ll})(?=\p{Lu})/u)));
  return pieces.map((piece) => (isFound(piece) ? h("mark", {}, piece) : piece));
}

/** @type {(text: string, words: string[]) => boolean} */
export const hasMark = (text, words) => marked(text, words).some((piece) => piece instanceof Node);

/** @type {(left: string, right: string) => boolean} */
function areAlike(left, right) {
  const [shorter, longer] = left.length < right.length ? [left, right] : [right, left];
  if (longer === shorter || longer === `${shorter}s`) return shorter !== "";
  // An ending may take the place of the last vowel, as in "translation" and "queries".
  const stem = shorter.length > SHORTEST_STEM ? shorter.replace(/[ey]$/, "") : shorter;
  return stem.length >= SHORTEST_STEM && longer.length - shorter.length <= LONGEST_ENDING && longer.startsWith(stem);
}
