// The search page. Controls only change the address; `show` then brings everything in line with it.

import { ENDPOINT, graphql, usesKey } from "../api.js";
import { navigate } from "../router.js";
import { copyButton } from "../ui/copy.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { clickFinished } from "../ui/pointer.js";
import { failure, messageOf, skeleton } from "../ui/states.js";
import { chosenFilters, filterGroups } from "./filters.js";
import { countsQuery, curlCommand, resultsQuery, shareableQuery } from "./query.js";
import { resultsView } from "./results.js";
import { searchBox } from "./search-box.js";
import { skillPicker } from "./skill-picker.js";
import { SORTS, filterCount, readSearch, searchHref, sortOf } from "./state.js";

/**
 * @typedef {object} Counts
 * @property {string} query
 * @property {number} loadedAt
 * @property {import("./skill-tree.js").SkillCount[]} skills
 * @property {import("../ui/format.js").ChainCount[]} chains
 */

/** Paging and sorting reuse the counts for this long. */
const COUNTS_FRESH_MS = 10_000;

/** @returns {import("../app.js").Page} */
export function searchPage() {
  let search = readSearch(new URLSearchParams());
  /** @type {Counts | undefined} */
  let counts;

  /** @type {(changes: Partial<typeof search>, replace?: boolean) => void} */
  const change = (changes, replace) =>
    navigate(searchHref({ ...search, text: box.text(), page: 1, ...changes }), { replace });

  // One run of typing is one entry in the history.
  const box = searchBox((text, continuesEdit) => change({ text }, continuesEdit));
  const picker = skillPicker(change);
  const countsError = h("div");
  const groups = h("div", { class: "filter-groups" });
  const chosen = h("div", { class: "chips chosen-filters" });
  const total = h("h2", { "aria-live": "polite", tabindex: "-1" }, "Agents");
  const sort = h("select", { "aria-label": "Sort by", onchange: (event) => change({ sort: event.target.value }) });
  const results = h("div", { class: "results" }, skeleton(6));
  const filtersButton = h("button", {
    class: "button filters-button",
    "aria-controls": "filters",
    "aria-expanded": "false",
    onclick: ({ currentTarget: button }) => (button.ariaExpanded = String(button.ariaExpanded === "false")),
  });
  const exports = h(
    "div",
    { class: "exports" },
    copyButton("Copy as GraphQL", () => shareableQuery(search)),
    copyButton("Copy as curl", () => curlCommand(search, { endpoint: ENDPOINT, needsKey: usesKey() }), "terminal"),
  );
  const element = h(
    "div",
    { class: "search-page" },
    h("h1", {}, "Which agents can do this?"),
    box.element,
    h("button", { class: "button skip", onclick: () => total.focus() }, "Skip to the results"),
    filtersButton,
    h("div", { id: "filters", class: "filters" }, countsError, picker.element, groups),
    h(
      "section",
      { class: "matches", "aria-label": "Results" },
      h("div", { class: "toolbar" }, total, exports, sort),
      chosen,
      results,
    ),
  );

  /**
   * Focus that was on a control which is now gone, such as "Next", goes to the top of the results.
   * @type {typeof fill}
   */
  function fillMatches(parent, ...children) {
    const hadFocus = parent.contains(document.activeElement);
    fill(parent, ...children);
    if (hadFocus && !parent.contains(document.activeElement)) total.focus({ preventScroll: true });
  }

  function drawControls() {
    const chains = counts?.chains ?? [];
    picker.show(search, counts?.skills);
    fill(groups, filterGroups(search, chains, change));
    fillMatches(chosen, chosenFilters(search, chains, change));
    fill(filtersButton, icon("filter"), "Filters", filterCount(search) > 0 && ` (${filterCount(search)})`);
  }

  /** @param {AbortSignal} signal */
  async function loadResults(signal) {
    results.setAttribute("aria-busy", "true");
    try {
      const answer = await graphql(resultsQuery(search), { signal });
      total.textContent = counted(answer.results.total, "agent");
      fillMatches(results, resultsView(search, answer));
    } catch (error) {
      if (signal.aborted) return;
      total.textContent = "Agents";
      fillMatches(
        results,
        failure(error, () => navigate(location.href)),
      );
    }
    results.setAttribute("aria-busy", "false");
  }

  /** @param {AbortSignal} signal */
  async function loadCounts(signal) {
    const query = countsQuery(search);
    countsError.replaceChildren();
    if (counts?.query === query && Date.now() - counts.loadedAt < COUNTS_FRESH_MS) return;
    try {
      const { skills, chains } = await graphql(query, { signal });
      counts = { query, loadedAt: Date.now(), skills: skills.counts, chains: chains.counts };
      await clickFinished();
      drawControls();
    } catch (error) {
      if (!signal.aborted)
        fill(countsError, h("p", { class: "notice warn", title: messageOf(error) }, "The counts did not load."));
    }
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
      drawControls();
      loadResults(signal);
      loadCounts(signal);
    },
  };
}
