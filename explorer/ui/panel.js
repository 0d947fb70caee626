import { h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */

/**
 * A titled card.
 * @param {{ title: string, count?: number }} heading
 * @param {...(Child | Child[])} body
 */
export function panel({ title, count }, ...body) {
  const heading = h("h2", {}, title, count ? h("span", { class: "count" }, number(count)) : undefined);
  return h("section", { class: "card panel", "aria-label": title }, heading, ...body);
}

/**
 * An item of a `steps` list: an icon in the colour of its outcome, a headline and an explanation.
 * @param {{ tone: string, iconName: import("./icons.js").IconName, headline: string }} outcome
 * @param {...(Child | Child[])} body
 */
export function step({ tone, iconName, headline }, ...body) {
  const emblem = h("span", { class: "emblem" }, icon(iconName));
  return h("li", { class: tone }, emblem, h("div", {}, h("h3", {}, headline), ...body));
}

/**
 * A list of names and values that leaves out the rows without a value.
 * @param {[string, Child][]} rows
 */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    known.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}
