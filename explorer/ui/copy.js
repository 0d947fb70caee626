// Buttons that put text on the clipboard.

import { byId, h } from "./dom.js";
import { icon } from "./icons.js";

const CONFIRMATION_MS = 2000;

/**
 * The button itself confirms the copy, so that nothing is laid over the page.
 * @param {string} label
 * @param {() => string} text
 * @param {import("./icons.js").IconName} [iconName]
 */
export function copyButton(label, text, iconName = "copy") {
  /** @type {number | undefined} */
  let timer;

  /** @param {boolean} isShown */
  function showConfirmation(isShown) {
    button.classList.toggle("copied", isShown);
    byId("announcement").textContent = isShown ? "Copied to the clipboard" : "";
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      // Browsers keep the clipboard from pages that are served over plain HTTP.
      return offerToCopy(text());
    }
    showConfirmation(true);
    clearTimeout(timer);
    timer = window.setTimeout(() => showConfirmation(false), CONFIRMATION_MS);
  }

  const button = h("button", { class: "button quiet", onclick: copy }, icon(iconName), label);
  return button;
}

/** @param {string} text */
function offerToCopy(text) {
  const area = h("textarea", { readonly: true, rows: "12", "aria-labelledby": "copy-title" }, text);
  const dialog = h(
    "dialog",
    { class: "card", "aria-labelledby": "copy-title", onclose: (event) => event.target.remove() },
    h("h2", { id: "copy-title" }, "Copy this text"),
    area,
    h("button", { class: "button", onclick: (event) => event.target.closest("dialog").close() }, "Close"),
  );
  document.body.append(dialog);
  dialog.showModal();
  area.select();
}
