// Holds the filters and their counts. On a narrow screen it is a sheet that a button opens, with
// the results in view above it.

import { graphql } from "../api.js";
import { showAgain } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { clickFinished, ignoreSecondClick } from "../ui/pointer.js";
import { messageOf } from "../ui/states.js";
import { choiceChips, choicesOf } from "./chosen.js";
import { callableFilter, filterGroups } from "./filters.js";
import { countsQuery, suggestionsQuery } from "./query.js";
import { skillPicker } from "./skill-picker.js";

/** @import { ChangeSearch, Search } from "./state.js" */

/** Paging and sorting reuse the counts for this long. */
const COUNTS_FRESH_MS = 10_000;

/** @param {ChangeSearch} change */
export function filterPanel(change) {
  /** @type {Search} */
  let search;
  /** @type {import("./query.js").Counts | undefined} */
  let counts;
  let countsOrigin = { query: "", loadedAt: 0 };
  /** @type {import("../ui/labels.js").NamedChain[]} */
  let knownChains = [];
  /** @type {import("./identity.js").Identity | undefined} */
  let countedIdentity;

  const picker = skillPicker(change, async (text, signal) => {
    /** @type {{ suggestSkills: { skillIds: string[] }[] }} */
    const { suggestSkills } = await graphql(suggestionsQuery(text, search, countedIdentity), { signal });
    return suggestSkills.flatMap(({ skillIds }) => skillIds);
  });
  const problem = h("div");
  const callable = h("div");
  const groups = h("div", { class: "filter-groups" });
  const chips = h("div", { class: "chips chosen-filters" });
  /** @type {HTMLElement} */
  const opener = h("button", {
    class: "button filters-button",
    "aria-controls": "filters",
    "aria-expanded": "false",
    onclick: () => setOpen(opener.ariaExpanded === "false"),
  });
  const closer = h("button", { class: "button primary", onclick: closeAndReturn });
  const element = h(
    "div",
    {
      id: "filters",
      class: "filters",
      tabindex: "-1",
      onkeydown: (event) => event.key === "Escape" && closeAndReturn(),
    },
    problem,
    callable,
    picker.element,
    groups,
    h("div", { class: "filters-done" }, closer),
  );

  /** @param {boolean} isOpen */
  function setOpen(isOpen) {
    ignoreSecondClick();
    opener.ariaExpanded = String(isOpen);
    if (isOpen) opener.scrollIntoView();
  }

  function closeAndReturn() {
    if (opener.ariaExpanded === "false") return;
    setOpen(false);
    opener.focus();
  }

  function draw() {
    const choices = choicesOf(search, knownChains);
    picker.show(search, counts?.skills);
    fill(callable, callableFilter(search, change));
    fill(groups, filterGroups(search, { counts, knownChains }, change));
    fill(chips, choiceChips(choices, change));
    fill(opener, icon("filter"), "Filters", choices.length > 0 && ` (${choices.length})`);
  }

  /**
   * Another search's counts must not stay.
   * @param {unknown} error
   */
  function showFailure(error) {
    counts = undefined;
    countsOrigin = { query: "", loadedAt: 0 };
    const retry = h("button", { class: "link", onclick: showAgain }, "Count again");
    fill(problem, h("p", { class: "notice warn", title: messageOf(error) }, "The counts did not load. ", retry));
    element.ariaBusy = "false";
    draw();
  }

  return {
    element,
    opener,
    chips,
    showFailure,
    /** The sheet would cover whatever has the focus. */
    close: () => (opener.ariaExpanded = "false"),

    /** @param {Search} newSearch */
    show(newSearch) {
      search = newSearch;
      fill(problem);
      fill(closer, "Show the agents");
      draw();
    },

    /** @param {import("./query.js").ResultsAnswer} answer */
    async noteResults({ unfolded, everyone }) {
      fill(closer, `Show ${counted(unfolded.total, "agent")}`);
      const hasNews = everyone.chainCounts.length !== knownChains.length;
      knownChains = everyone.chainCounts;
      if (!hasNews || search.chain.length === 0) return;
      await clickFinished();
      draw();
    },

    /** @type {(identity: import("./identity.js").Identity | undefined, signal: AbortSignal) => Promise<void>} */
    async loadCounts(identity, signal) {
      countedIdentity = identity;
      const query = countsQuery(search, identity);
      const areFresh = countsOrigin.query === query && Date.now() - countsOrigin.loadedAt < COUNTS_FRESH_MS;
      element.ariaBusy = String(countsOrigin.query !== query);
      if (areFresh) return;
      try {
        counts = Object.assign({}, ...Object.values(await graphql(query, { signal })));
      } catch (error) {
        if (!signal.aborted) showFailure(error);
        return;
      }
      // An empty catalogue may fill at any moment.
      countsOrigin = { query, loadedAt: counts?.chains.length ? Date.now() : 0 };
      element.ariaBusy = "false";
      await clickFinished();
      draw();
    },
  };
}
