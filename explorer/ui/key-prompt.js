// Stands in for the page until the visitor enters an API key.

import { byId, h } from "./dom.js";
import { focusAround } from "./focus.js";
import { icon } from "./icons.js";

/** What a header can carry. */
export const KEY_PATTERN = " *[!-~][ -~]*";

/** @type {Promise<string> | undefined} */
let pending;

/**
 * Requests that are refused together share one prompt.
 * @param {{ wasRefused: boolean }} lastAttempt
 */
export function askForKey({ wasRefused }) {
  pending ??= prompt(wasRefused).finally(() => (pending = undefined));
  return pending;
}

/** @param {boolean} wasRefused */
async function prompt(wasRefused) {
  // The field has no name, so no submission can put the key in a URL.
  const input = h("input", {
    id: "api-key",
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: KEY_PATTERN,
  });
  const form = h(
    "form",
    { class: "card placeholder key-prompt", onsubmit: (event) => event.preventDefault() },
    h("span", { class: "emblem" }, icon("key")),
    h("h1", {}, "This catalogue needs a key"),
    h("p", {}, "Enter a read or write key. It is kept in this tab's memory only, so a reload asks again."),
    h("label", { for: input.id }, "API key"),
    input,
    wasRefused && h("p", { class: "notice bad", role: "alert" }, "The server refused that key."),
    h("button", { class: "button primary" }, "Unlock"),
  );
  const page = byId("page");
  page.hidden = true;
  page.before(form);
  input.focus();
  await new Promise((resolve) => form.addEventListener("submit", resolve));
  form.remove();
  page.hidden = false;
  if (page.firstElementChild) focusAround(page.firstElementChild);
  return input.value.trim();
}
