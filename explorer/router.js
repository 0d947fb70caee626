// Keeps the page and the address bar in step. All state is in the query string.

import { focusKeyOf, seekFocus } from "./ui/focus.js";
import { ignoreSecondClick } from "./ui/pointer.js";
import { intendedScroll, seekScroll } from "./ui/scroll.js";

/** Browsers keep about as many entries. */
const MOST_PLACES = 50;

/** @type {(params: URLSearchParams) => void} */
let render = () => {};

/**
 * @typedef {object} Place Where the visitor was on one entry of the history.
 * @property {number} scroll
 * @property {string} [focus] The key of the control by which they left.
 * @property {Map<string, unknown>} kept What the page wants back, by a name of its choice.
 */

/** @type {Map<unknown, Place>} By the entry's `history.state`. */
const places = new Map();
/** @type {Place} */
let place = { scroll: 0, kept: new Map() };

/** What is put here is there again when the visitor comes back or forward to this entry of the history. */
export const keptHere = () => place.kept;

/** @param {typeof render} onChange Called now, and whenever the address changes. */
export function startRouter(onChange) {
  render = onChange;
  // Across a reload, only the browser remembers the position.
  addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
  addEventListener("popstate", () => {
    place.scroll = intendedScroll();
    enterPlace();
    renderCurrent();
    seekFocus(place.focus);
    seekScroll(place.scroll);
  });
  addEventListener("click", followOwnLink);
  enterPlace();
  renderCurrent();
}

/**
 * @param {string} href
 * @param {{ replace?: boolean, control?: Element | null }} [options] Going back gives `control` the focus.
 */
export function navigate(href, { replace = false, control = document.activeElement } = {}) {
  const isCurrent = new URL(href, location.href).href === location.href;
  place.focus = focusKeyOf(control);
  place.scroll = intendedScroll();
  seekFocus(undefined);
  seekScroll(undefined);
  // The browser would scroll back before the page has its content.
  history.scrollRestoration = "manual";
  if (!isCurrent) {
    if (replace) places.delete(history.state);
    history[replace ? "replaceState" : "pushState"](null, "", href);
    enterPlace();
  }
  renderCurrent();
}

function enterPlace() {
  if (history.state === null) history.replaceState(Math.random(), "");
  place = places.get(history.state) ?? { scroll: 0, kept: new Map() };
  places.delete(history.state);
  places.set(history.state, place);
  if (places.size > MOST_PLACES) places.delete(places.keys().next().value);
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
