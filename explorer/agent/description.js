// An agent's description. A long one is cut at first, so that how to call the agent stays in view.

import { h } from "../ui/dom.js";
import { focusAround } from "../ui/focus.js";
import { shortened } from "../ui/format.js";

const FIRST_CHARS = 280;
const MOST_CHARS = 10_000;

/** @param {string} text */
export function description(text) {
  const oneParagraph = text.replace(/\s+/g, " ");
  const paragraph = h("p", { class: "description", dir: "auto" }, shortened(oneParagraph, FIRST_CHARS));
  const showAll = () => {
    paragraph.textContent = shortened(text, MOST_CHARS);
    focusAround(button);
    button.remove();
  };
  const button = h("button", { class: "link", onclick: showAll }, "Show the whole description");
  return h("div", { class: "about", tabindex: "-1" }, paragraph, oneParagraph.length > FIRST_CHARS && button);
}
