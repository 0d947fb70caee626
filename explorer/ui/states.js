// What a page shows in place of content: while loading, after a failure, or when there is none.

import { showAgain } from "../router.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {import("./icons.js").IconName} iconName
 * @param {string} title
 * @param {...Child} body
 */
export function placeholder(iconName, title, ...body) {
  return h(
    "div",
    { class: "card placeholder" },
    h("span", { class: "emblem" }, icon(iconName)),
    h("h2", {}, title),
    body,
  );
}

/** @param {number} rows */
export function skeleton(rows) {
  const bars = Array.from({ length: rows }, () => h("div", { class: "card" }));
  return h("div", { class: "skeleton", role: "progressbar", "aria-label": "Loading" }, bars);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {unknown} error
 * @param {Child} [otherWay] Something to do besides trying again.
 */
export function failure(error, otherWay) {
  const message = h("p", { role: "alert" }, messageOf(error));
  return placeholder(
    "alert",
    "That did not load",
    message,
    h("button", { class: "button", "data-focus": "retry", onclick: showAgain }, "Try again"),
    otherWay,
  );
}
