// An agent's description. A long one is cut at first, so that how to call the agent stays in view.

import { h } from "../ui/dom.js";
import { focusAround } from "../ui/focus.js";
import { remembered } from "../ui/folding.js";
import { shortened } from "../ui/format.js";

const FIRST_CHARS = 280;

/** @param {string} text */
export function description(text) {
  const oneParagraph = text.replace(/\s+/g, " ");
  const isWhole = remembered("description", false);
  const shown = isWhole.value ? text : shortened(oneParagraph, FIRST_CHARS);
  const paragraph = h("p", { class: "description", dir: "auto" }, shown);
  const showAll = () => {
    isWhole.value = true;
    paragraph.textContent = text;
    focusAround(button);
    button.remove();
  };
  const button = h("button", { class: "link", onclick: showAll }, "Show the whole description");
  const isCut = !isWhole.value && oneParagraph.length > FIRST_CHARS;
  return h("div", { class: "about", tabindex: "-1" }, paragraph, isCut && button);
}
