// Keeps the page and the address bar in step. All state is in the query string.

/** @type {(params: URLSearchParams) => void} */
let render = () => {};

/** @param {typeof render} onChange Called now, and whenever the address changes. */
export function startRouter(onChange) {
  render = onChange;
  addEventListener("popstate", renderCurrent);
  addEventListener("click", followOwnLink);
  renderCurrent();
}

/**
 * @param {string} href
 * @param {{ replace?: boolean }} [options]
 */
export function navigate(href, { replace = false } = {}) {
  const isCurrent = new URL(href, location.href).href === location.href;
  history[replace || isCurrent ? "replaceState" : "pushState"](null, "", href);
  renderCurrent();
}

/** @param {URLSearchParams} params */
export function hrefOf(params) {
  // Both characters are legal in a query, and ids are full of them.
  const query = params.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  return query ? `?${query}` : "./";
}

/** @param {string} id */
export const agentHref = (id) => hrefOf(new URLSearchParams({ agent: id }));

/** @param {string} id */
export const skillHref = (id) => hrefOf(new URLSearchParams({ skill: id }));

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
  navigate(link.href);
  scrollTo(0, 0);
}
