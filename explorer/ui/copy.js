// Buttons that put text on the clipboard.

import { byId, h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 2000;

/** @type {number | undefined} */
let toastTimer;

/**
 * @param {string} label
 * @param {() => string} text
 * @param {import("./icons.js").IconName} [iconName]
 */
export function copyButton(label, text, iconName = "copy") {
  return h("button", { class: "button quiet", onclick: () => copy(text()) }, icon(iconName), label);
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers keep the clipboard from pages that are served over plain HTTP.
    return offerToCopy(text);
  }
  byId("toast").textContent = "Copied to the clipboard";
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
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
