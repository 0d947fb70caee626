// The search page. Controls only change the address; `show` then brings everything in line with it.

import { ENDPOINT, graphql, usesKey } from "../api.js";
import { navigate, showAgain } from "../router.js";
import { copyButton } from "../ui/copy.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { poll } from "../ui/polling.js";
import { failure, skeleton } from "../ui/states.js";
import { filterPanel } from "./filter-panel.js";
import { readIdentity } from "./identity.js";
import { curlCommand, resultsQuery, shareableQuery } from "./query.js";
import { firstPageLink, resultsView } from "./results.js";
import { searchBox } from "./search-box.js";
import { FIRST_PAGE, SORTS, readSearch, searchHref, sortOf } from "./state.js";

/** Another search's rows stay for this long, so that a quick answer replaces them without a flicker. */
const STALE_ROWS_MS = 1000;
const EMPTY_POLL_MS = 3000;

/** @returns {import("../app.js").Page} */
export function searchPage() {
  let search = readSearch(new URLSearchParams());
  /** @type {import("./identity.js").Identity | undefined} */
  let identity;
  /** @type {string | undefined} The address of the search whose rows are on show. */
  let shownHref;

  /** @type {(changes: Partial<typeof search>, replace?: boolean) => void} */
  const change = (changes, replace) =>
    navigate(searchHref({ ...search, text: box.text(), ...FIRST_PAGE, ...changes }), { replace });

  // One run of typing is one entry in the history.
  const box = searchBox((text, continuesEdit) => change({ text }, continuesEdit));
  const filters = filterPanel(change);
  const total = h("h2", { "aria-live": "polite", tabindex: "-1" }, "Agents");
  const sort = h("select", { "aria-label": "Sort by", onchange: (event) => change({ sort: event.target.value }) });
  const results = h("div", { class: "results" }, skeleton(6));
  const asGraphql = () => shareableQuery(search, identity);
  const exports = h(
    "div",
    { class: "exports" },
    copyButton("Copy as GraphQL", asGraphql),
    copyButton("Copy as curl", () => curlCommand(asGraphql(), { endpoint: ENDPOINT, needsKey: usesKey() }), "terminal"),
  );
  const matches = h(
    "section",
    { class: "matches", "aria-label": "Results", tabindex: "-1", onfocusin: filters.close },
    h("div", { class: "toolbar" }, total, exports, sort),
    filters.chips,
    results,
  );
  const element = h(
    "div",
    { class: "search-page" },
    h("h1", {}, "Which agents can do this?"),
    box.element,
    h("button", { class: "button skip", onclick: () => total.focus() }, "Skip to the results"),
    filters.opener,
    filters.element,
    matches,
  );

  /** @param {HTMLElement} standIn */
  function showInPlaceOfRows(standIn) {
    shownHref = undefined;
    total.textContent = "Agents";
    fill(results, standIn);
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const isAnotherSearch = shownHref !== searchHref(search);
    const dropStaleRows = () => isAnotherSearch && !signal.aborted && showInPlaceOfRows(skeleton(6));
    const timer = setTimeout(dropStaleRows, STALE_ROWS_MS);
    results.ariaBusy = String(isAnotherSearch);
    try {
      identity = await readIdentity(search.text, signal).catch((error) => {
        if (!signal.aborted) filters.showFailure(error);
        throw error;
      });
      signal.throwIfAborted();
      filters.loadCounts(identity, signal);
      const answer = await graphql(resultsQuery(search, identity), { signal });
      shownHref = searchHref(search);
      total.textContent = counted(answer.unfolded.total, "agent");
      fill(results, resultsView(search, identity, answer));
      filters.noteResults(answer);
      if (answer.everyone.total === 0) awaitFirstAgent(signal);
    } catch (error) {
      if (signal.aborted) return;
      showInPlaceOfRows(failure(error, search.after !== "" && firstPageLink(search)));
    } finally {
      clearTimeout(timer);
    }
    results.ariaBusy = "false";
  }

  return {
    element,
    show(params, signal) {
      search = readSearch(params);
      document.title = search.text ? `${search.text} · agentdex` : "agentdex";
      box.show(search.text);
      const sorts = Object.entries(SORTS).filter(([value]) => value !== "relevance" || search.text.trim());
      fill(
        sort,
        sorts.map(([value, { label }]) => h("option", { value, selected: value === sortOf(search) }, label)),
      );
      filters.show(search);
      load(signal);
    },
  };
}

/**
 * A failed poll is only tried again: the server may be restarting with the flags that the page suggests.
 * @param {AbortSignal} signal
 */
function awaitFirstAgent(signal) {
  poll(EMPTY_POLL_MS, signal, async () => {
    const answer = await graphql("{ countAgents }", { signal }).catch(() => undefined);
    if (answer?.countAgents > 0) showAgain();
  });
}
