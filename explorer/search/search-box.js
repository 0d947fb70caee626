// The text field that searches as one types.

import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

const PAUSE_MS = 150;

/** @param {(continuesEdit: boolean) => void} onText Called when typing pauses. */
export function searchBox(onText) {
  /** @type {number | undefined} */
  let timer;
  /** @type {string | undefined} The text on its way from this box to the address bar. */
  let reported;

  const input = h("input", {
    type: "search",
    placeholder: "A need, skill, name, id or owner",
    "aria-label": "Search agents",
    "data-focus": "search",
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => {
      clearTimeout(timer);
      timer = window.setTimeout(report, PAUSE_MS);
    },
  });

  let continuesEdit = false;
  function report() {
    clearTimeout(timer);
    if (!input.isConnected) return;
    reported = input.value;
    onText(continuesEdit);
    continuesEdit = true;
  }

  addEventListener("keydown", (event) => {
    const isTyping =
      event.target instanceof Element && event.target.matches("[type=search], [type=password], textarea");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || !input.isConnected) return;
    event.preventDefault();
    input.select();
    input.focus();
  });

  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    report();
    continuesEdit = false;
  };
  return {
    element: h(
      "form",
      { class: "search-box", role: "search", onsubmit },
      icon("search"),
      input,
      h("kbd", { "aria-hidden": "true" }, "/"),
    ),
    text: () => input.value,
    /** @param {string} text */
    show(text) {
      const isOwnReport = text === reported;
      reported = undefined;
      if (isOwnReport) return;
      clearTimeout(timer);
      continuesEdit = false;
      input.value = text;
    },
  };
}
