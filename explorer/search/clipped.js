// A text that is cut at first, with a button for the rest.

import { fill, h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";
import { ignoreSecondClick } from "../ui/pointer.js";
import { hasMark, marked } from "./reasons.js";

/** The button takes about as much room, so a text that is only this much too long is not cut. */
const SLACK_CHARS = 20;
/** How far into a text a word is sought. */
const SEARCHED_CHARS = 5000;
const LEAD_IN_CHARS = 10;

/**
 * @param {string} text
 * @param {number} limit
 * @param {string[]} words To mark.
 */
export function clipped(text, limit, words) {
  const whole = text.replace(/\s+/g, " ").trim();
  if (whole.length <= limit + SLACK_CHARS) return [h("span", { dir: "auto" }, marked(whole, words))];

  const short = excerpt(whole, limit, words);
  const shown = h("span", { dir: "auto" });
  /** @param {boolean} isOpen */
  function show(isOpen) {
    fill(shown, marked(isOpen ? whole : short, words));
    button.ariaExpanded = String(isOpen);
    button.textContent = isOpen ? "Less" : "More";
  }
  const onclick = () => {
    ignoreSecondClick();
    show(button.ariaExpanded === "false");
  };
  const button = h("button", { class: "link", onclick });
  show(false);
  return [shown, " ", button];
}

/**
 * The start of the text. Where that has none of the words, half of it gives way to the first passage that has one.
 * @type {(text: string, limit: number, words: string[]) => string}
 */
function excerpt(text, limit, words) {
  /** @type {(part: string, length: number) => string} */
  const cut = (part, length) => shortened(part, Math.floor(length)).replace(/[,.;:]? \S{0,20}…$/, "…");
  const start = cut(text, limit);
  if (words.length === 0 || hasMark(start, words)) return start;
  const terms = text.slice(0, SEARCHED_CHARS).split(" ");
  const place = terms.findIndex((term) => hasMark(term, words));
  if (place < 1) return start;
  const from = terms[place - 1].length <= LEAD_IN_CHARS ? place - 1 : place;
  return `${cut(text, limit / 2)} ${cut(terms.slice(from).join(" "), limit / 2)}`;
}
