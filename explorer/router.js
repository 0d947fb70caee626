// Keeps the page and the address bar in step. All state is in the query string.

import { focusKeyOf, seekFocus } from "./ui/focus.js";
import { ignoreSecondClick } from "./ui/pointer.js";

/** @type {(params: URLSearchParams) => void} */
let render = () => {};

/** @type {Map<string, string | undefined>} The control by which the visitor left each address. */
const leftBy = new Map();

/** @param {typeof render} onChange Called now, and whenever the address changes. */
export function startRouter(onChange) {
  render = onChange;
  addEventListener("popstate", () => {
    renderCurrent();
    seekFocus(leftBy.get(location.href));
  });
  addEventListener("click", followOwnLink);
  renderCurrent();
}

/**
 * @param {string} href
 * @param {{ replace?: boolean, control?: Element | null }} [options] Going back gives `control` the focus.
 */
export function navigate(href, { replace = false, control = document.activeElement } = {}) {
  const isCurrent = new URL(href, location.href).href === location.href;
  leftBy.set(location.href, focusKeyOf(control));
  seekFocus(undefined);
  history[replace || isCurrent ? "replaceState" : "pushState"](null, "", href);
  renderCurrent();
}

/** Loads the page's data again. Reloading the whole page would forget the API key. */
export const showAgain = () => navigate(location.href);

/** @param {URLSearchParams | Record<string, string>} params */
export function hrefOf(params) {
  // Both characters are legal in a query, and ids are full of them.
  const query = new URLSearchParams(params).toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  return query ? `?${query}` : "./";
}

/** @param {string} id */
export const agentHref = (id) => hrefOf({ agent: id });

/** @param {string} id */
export const skillHref = (id) => hrefOf({ skill: id });

function renderCurrent() {
  render(new URLSearchParams(location.search));
}

/**
 * A full page load would forget the API key.
 * @param {MouseEvent} event
 */
function followOwnLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || link.target || opensElsewhere) return;
  event.preventDefault();
  ignoreSecondClick();
  navigate(link.href, { control: link });
  scrollTo(0, 0);
}
