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
 * Marks the words that the server found in this part of the agent, in the forms that are plain to see.
 * @param {string} text
 * @param {"name" | "description"} part
 * @param {string[]} reasons
 * @returns {Child[]}
 */
export function marked(text, part, reasons) {
  const reason = reasons.find((candidate) => candidate.startsWith(`${part}: `));
  if (!reason) return [text];
  // A forgiven typo reads "weather (for wether)".
  const found = reason
    .slice(`${part}: `.length)
    .split(", ")
    .map((entry) => entry.split(" ")[0]);
  const pieces = text.split(/([\p{L}\p{M}\p{N}]+)/u);
  return pieces.map((piece) => (found.some((word) => areAlike(plain(piece), word)) ? h("mark", {}, piece) : piece));
}

/** @type {(left: string, right: string) => boolean} */
function areAlike(left, right) {
  const [shorter, longer] = left.length < right.length ? [left, right] : [right, left];
  if (longer === shorter || longer === `${shorter}s`) return shorter !== "";
  return (
    shorter.length >= SHORTEST_STEM && longer.length - shorter.length <= LONGEST_ENDING && longer.startsWith(shorter)
  );
}
