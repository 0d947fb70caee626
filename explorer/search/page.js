// The search page. Controls only change the address; `show` then brings everything in line with it.

import { ENDPOINT, graphql, usesKey } from "../api.js";
import { keptHere, navigate } from "../router.js";
import { copyButton } from "../ui/copy.js";
import { fill, h } from "../ui/dom.js";
import { clickFinished } from "../ui/pointer.js";
import { failure, skeleton } from "../ui/states.js";
import { wordsOf } from "./conditions.js";
import { awaitingAgents } from "./empty.js";
import { filterPanel } from "./filter-panel.js";
import { readIdentity } from "./identity.js";
import { AGENTS, SKILLS, SUGGESTIONS } from "./listings.js";
import { firstPageLink } from "./pager.js";
import { curlCommand, hasOneHost } from "./query.js";
import { searchBox } from "./search-box.js";
import { SORTS, changedHref, readSearch, searchHref, sortOf } from "./state.js";
import { listSwitch, scopeChips } from "./switches.js";

/** @import { Identity } from "./identity.js" */

/**
 * @typedef {object} Drawn The results as they are on show.
 * @property {string} href
 * @property {Identity | undefined} identity
 * @property {string} answer As JSON.
 * @property {string} heading
 * @property {import("../ui/dom.js").Child[]} parts
 */

/** Another search's rows stay for this long, so that a quick answer replaces them without a flicker. */
const STALE_ROWS_MS = 1000;

/** @returns {import("../app.js").Page} */
export function searchPage() {
  let search = readSearch(new URLSearchParams());
  /** @type {Identity | undefined} */
  let identity;
  /** @type {Drawn | undefined} */
  let drawn;

  /** @type {(changes: Partial<typeof search>, replace?: boolean) => void} */
  function change(changes, replace) {
    const text = box.text();
    // An order that was chosen for another text would bury this one's best matches.
    const sort = text.trim() === search.text.trim() ? search.sort : "";
    navigate(changedHref(search, { text, sort, ...changes }), { replace });
  }

  function listing() {
    if (!search.listsSkills) return AGENTS;
    return wordsOf(search, identity) ? SKILLS : SUGGESTIONS;
  }

  // One run of typing is one entry in the history.
  const box = searchBox((continuesEdit) => change({}, continuesEdit));
  const filters = filterPanel(change);
  const total = h("h2", { "aria-live": "polite", tabindex: "-1" }, "Agents");
  const sort = h("select", { "aria-label": "Sort by", onchange: (event) => change({ sort: event.target.value }) });
  const results = h("div", { class: "results" }, skeleton(6));
  const lists = listSwitch(change);
  const scope = h("div", { class: "chips scope" });
  const asGraphql = () => listing().shareableQuery(search, identity);
  const exports = h(
    "div",
    { class: "exports" },
    copyButton("Copy as GraphQL", asGraphql),
    copyButton("Copy as curl", () => curlCommand(asGraphql(), { endpoint: ENDPOINT, needsKey: usesKey() }), "terminal"),
  );
  const matches = h(
    "section",
    { class: "matches", "aria-label": "Results", tabindex: "-1", onfocusin: filters.close },
    h("div", { class: "toolbar" }, total, exports, sort, lists.element),
    scope,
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
    drawn = undefined;
    total.textContent = search.listsSkills ? "Skills" : "Agents";
    fill(results, standIn);
  }

  /** @param {Drawn} newlyDrawn */
  function showRows(newlyDrawn) {
    if (drawn === newlyDrawn) return;
    drawn = newlyDrawn;
    total.textContent = drawn.heading;
    fill(results, drawn.parts);
  }

  /**
   * Only an answer tells whether the catalogue is one host's own, so the first may have to be asked for again.
   * @param {AbortSignal} signal
   */
  async function fetchResults(signal) {
    const query = listing().query(search, identity);
    const answer = await graphql(query, { signal });
    if (hasOneHost(answer) === Boolean(search.hasOneHost)) return answer;
    search = { ...search, hasOneHost: hasOneHost(answer) };
    fill(scope, scopeChips(search, identity, change));
    const fitting = listing().query(search, identity);
    return fitting === query ? answer : graphql(fitting, { signal });
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const href = searchHref(search);
    const isAnotherSearch = drawn?.href !== href;
    const dropStaleRows = () => isAnotherSearch && !signal.aborted && showInPlaceOfRows(skeleton(6));
    const timer = setTimeout(dropStaleRows, STALE_ROWS_MS);
    results.ariaBusy = String(isAnotherSearch);
    try {
      const found = await readIdentity(search.text, signal).catch((error) => {
        if (!signal.aborted) filters.showFailure(error);
        throw error;
      });
      signal.throwIfAborted();
      if (found?.meaning !== identity?.meaning) fill(scope, scopeChips(search, found, change));
      identity = found;
      filters.loadCounts(identity, signal);
      const answer = await fetchResults(signal);
      const isEmpty = answer.everyone.total === 0;
      const standIn = isEmpty && (await awaitingAgents(signal));
      clearTimeout(timer);
      if (!isAnotherSearch) await clickFinished();
      signal.throwIfAborted();
      const heading = listing().heading(search, answer);
      const asJson = JSON.stringify(answer);
      // Drawing the same rows again would close what the visitor has opened in them.
      if (isEmpty || drawn?.href !== href || drawn.answer !== asJson) {
        const parts = standIn ? [standIn] : listing().view(search, identity, answer);
        showRows({ href, identity, answer: asJson, heading, parts });
      }
      keptHere().set("results", drawn);
      filters.noteResults(heading, answer.everyone.chainCounts);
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
      search = { ...readSearch(params), hasOneHost: search.hasOneHost };
      document.title = search.text ? `${search.text} · agentdex` : "agentdex";
      box.show(search.text);
      const sorts = Object.entries(SORTS).filter(([value]) => value !== "relevance" || search.text.trim());
      fill(
        sort,
        sorts.map(([value, { label }]) => h("option", { value, selected: value === sortOf(search) }, label)),
      );
      sort.hidden = search.listsSkills;
      lists.show(search);
      // After Back, the rows that were left are there at once, and are then brought up to date.
      const left = /** @type {Drawn | undefined} */ (keptHere().get("results"));
      if (left) {
        identity = left.identity;
        showRows(left);
      }
      fill(scope, scopeChips(search, identity, change));
      filters.show(search);
      load(signal);
    },
  };
}
