// Shows the page that the query string names.

import { agentPage } from "./agent/page.js";
import { connectPage } from "./connect/page.js";
import { startRouter } from "./router.js";
import { searchPage } from "./search/page.js";
import { failuresPage } from "./status/failures-page.js";
import { statusPage } from "./status/page.js";
import { byId } from "./ui/dom.js";

/**
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(params: URLSearchParams, signal: AbortSignal) => void} show The signal ends the visit.
 */

// Pages outlive a visit, so that going back finds the results, scroll position and open branches.
const pages = {
  search: searchPage(),
  agent: agentPage(),
  connect: connectPage(),
  status: statusPage(),
  failures: failuresPage(),
};
let visit = new AbortController();

/** @param {URLSearchParams} params */
function pageName(params) {
  if (params.has("agent")) return "agent";
  const view = params.get("view");
  return view === "connect" || view === "status" || view === "failures" ? view : "search";
}

startRouter((params) => {
  const name = pageName(params);
  const { element, show } = pages[name];
  visit.abort();
  visit = new AbortController();
  if (!element.isConnected) {
    const isFirstPage = !byId("page").hasChildNodes();
    byId("page").replaceChildren(element);
    // The link that led here is gone, and keyboard focus with it.
    element.tabIndex = -1;
    if (!isFirstPage) element.focus({ preventScroll: true });
  }
  for (const linked of ["search", "connect", "status"]) {
    byId(`${linked}-link`).setAttribute("aria-current", name === linked ? "page" : "false");
  }
  show(params, visit.signal);
});

// An operator may have turned GraphiQL off.
const graphiql = await fetch("graphiql", { method: "HEAD" }).catch(() => undefined);
byId("graphiql-link").hidden = !graphiql?.ok;
