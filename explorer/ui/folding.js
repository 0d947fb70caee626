// Parts of a page that are folded away at first. What the visitor opens stays open when the page is drawn again.

import { fill, h } from "./dom.js";
import { focusAround } from "./focus.js";
import { number, shortened } from "./format.js";
import { ignoreSecondClick } from "./pointer.js";

/** @import { Child } from "./dom.js" */

const FIRST_ROWS = 10;
const FURTHER_ROWS = 100;

/** @type {Map<string, any>} */
const choices = new Map();

/**
 * A choice of the visitor's, at the present address.
 * @template T
 * @param {string} key
 * @param {T} initial
 * @returns {{ value: T }}
 */
export function remembered(key, initial) {
  const place = `${location.search} ${key}`;
  return {
    get value() {
      return choices.get(place) ?? initial;
    },
    set value(chosen) {
      choices.set(place, chosen);
    },
  };
}

/**
 * The body is built when it is first opened, since a page may have hundreds, and one may hold a megabyte.
 * @param {{ key: string, summary: Child | Child[], className: string, isOpen?: boolean }} look
 * @param {() => (Child | Child[])[]} body
 */
export function disclosure({ key, summary, className, isOpen = false }, body) {
  const choice = remembered(key, isOpen);
  const ontoggle = () => {
    choice.value = details.open;
    buildIfOpen();
  };
  const heading = h("summary", { "data-focus": key }, summary);
  const details = h("details", { class: className, open: choice.value, ontoggle }, heading);
  function buildIfOpen() {
    if (details.open && details.childElementCount === 1) details.append(h("div", {}, ...body()));
  }
  buildIfOpen();
  return details;
}

/**
 * The start of a text, with a button for the rest.
 * @param {string} text
 * @param {number} limit
 */
export function foldedText(text, limit) {
  const isWhole = remembered(`text ${text}`, false);
  if (text.length <= limit) return h("span", {}, text);
  const element = h("span", { class: "folded-text", tabindex: "-1" }, text);
  const showAll = () => {
    isWhole.value = true;
    fill(element, text);
  };
  if (!isWhole.value) {
    fill(
      element,
      shortened(text.replace(/\s+/g, " "), limit),
      " ",
      h("button", { class: "link", onclick: showAll }, "Show all"),
    );
  }
  return element;
}

/**
 * Fills `list` with the first rows, and gives it with a button for more.
 * @template T
 * @param {{ key: string, list?: HTMLElement, first?: number }} look
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 */
export function foldedRows({ key, list = h("ul", { class: "rows" }), first = FIRST_ROWS }, items, row) {
  const wanted = remembered(key, first);
  const button = h("button", { class: "link more-rows", "data-focus": key, onclick: showMore });

  function draw() {
    // Folding away one or two rows would save no room.
    const count = items.length <= wanted.value + 2 ? items.length : wanted.value;
    const rows = items.slice(list.childElementCount, count).map(row);
    list.append(...rows);
    button.textContent = count < items.length ? `Show more (${number(items.length - count)})` : "";
    return rows;
  }

  function showMore() {
    ignoreSecondClick();
    wanted.value += FURTHER_ROWS;
    const [firstNew] = draw();
    firstNew.tabIndex = -1;
    focusAround(firstNew);
    if (!button.textContent) button.remove();
  }

  draw();
  return { list, button: button.textContent ? button : undefined };
}
