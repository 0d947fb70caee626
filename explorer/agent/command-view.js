// A command to copy, with what it does and the variables to set first.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";
import { snippet } from "../ui/snippet.js";

/** @import { Child } from "../ui/dom.js" */

/**
 * @param {string} noun What the command is, such as "request".
 * @param {import("./request.js").Command | { whyNone: string }} offer
 * @param {...Child} otherButtons
 * @returns {Child[]}
 */
export function commandView(noun, offer, ...otherButtons) {
  /** @type {(note: string, button?: Child) => HTMLElement} */
  const actions = (note, button) =>
    h("div", { class: "request-actions" }, h("p", { class: "small" }, note), button, otherButtons);
  if ("whyNone" in offer) return [actions(offer.whyNone)];
  const { command, purpose, inputs } = offer;
  const settings = inputs.flatMap(({ variable, meaning }, index) => [
    index > 0 && "; ",
    h("code", {}, variable),
    ` to ${shortened(meaning, 200)}`,
  ]);
  return [
    snippet(`The ${noun}`, command),
    inputs.length > 0 && h("p", { class: "small" }, "Set ", settings, "."),
    actions(
      purpose,
      copyButton(`Copy the ${noun}`, () => command, "terminal"),
    ),
  ];
}
