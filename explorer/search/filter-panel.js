// Holds the filters and their counts. On a narrow screen it is a sheet that a button opens, with
// the results in view above it.

import { graphql } from "../api.js";
import { showAgain } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { clickFinished, ignoreSecondClick } from "../ui/pointer.js";
import { messageOf } from "../ui/states.js";
import { choiceChips, choicesOf } from "./chosen.js";
import { filterGroups } from "./filters.js";
import { countsQuery } from "./query.js";
import { skillPicker } from "./skill-picker.js";
import { skillSource } from "./skill-source.js";

/** @import { ChangeSearch, Search } from "./state.js" */

/** Paging and sorting reuse the counts for this long. */
const COUNTS_FRESH_MS = 10_000;

/** @param {ChangeSearch} change */
export function filterPanel(change) {
  /** @type {Search} */
  let search;
  /** @type {import("./query.js").Counts | undefined} */
  let counts;
  let countsOrigin = { key: "", loadedAt: 0 };
  /** @type {import("../ui/labels.js").NamedChain[]} */
  let knownChains = [];

  const picker = skillPicker(change);
  const problem = h("div");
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
    { id: "filters", class: "filters", tabindex: "-1" },
    problem,
    picker.element,
    groups,
    h("div", { class: "filters-done" }, closer),
  );

  // After a tap, the focus is on the button or nowhere, and so not in the sheet.
  addEventListener("keydown", (event) => event.key === "Escape" && element.isConnected && closeAndReturn());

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
    // The counts are of agents, and would not agree with a list of skills.
    element.classList.toggle("uncounted", search.listsSkills);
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
    countsOrigin = { key: "", loadedAt: 0 };
    const retry = h("button", { class: "link", onclick: showAgain }, "Count again");
    fill(problem, h("p", { class: "notice warn", title: messageOf(error) }, "The counts did not load. ", retry));
    element.ariaBusy = "false";
    picker.read(undefined);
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
      fill(closer, "Show the results");
      picker.show(search);
      draw();
    },

    /** @type {(heading: string, chains: import("../ui/labels.js").NamedChain[]) => Promise<void>} */
    async noteResults(heading, chains) {
      fill(closer, `Show ${heading}`);
      const hasNews = chains.length !== knownChains.length;
      knownChains = chains;
      if (!hasNews || search.chain.length === 0) return;
      await clickFinished();
      draw();
    },

    /** @type {(identity: import("./identity.js").Identity | undefined, signal: AbortSignal) => Promise<void>} */
    async loadCounts(identity, signal) {
      const query = countsQuery(search, identity);
      // These two change what the picker counts, even when they change no agent.
      const key = JSON.stringify([query, search.a2aOnly, search.matchAll]);
      const areFresh = countsOrigin.key === key && Date.now() - countsOrigin.loadedAt < COUNTS_FRESH_MS;
      element.ariaBusy = String(countsOrigin.key !== key);
      if (areFresh) return;
      try {
        const { best, ...parts } = await graphql(query, { signal });
        counts = Object.assign({ best }, ...Object.values(parts));
      } catch (error) {
        if (!signal.aborted) showFailure(error);
        return;
      }
      // An empty catalogue may fill at any moment.
      countsOrigin = { key, loadedAt: counts?.chains.length ? Date.now() : 0 };
      element.ariaBusy = "false";
      picker.read(skillSource(search, identity, counts?.best));
      await clickFinished();
      draw();
    },
  };
}
