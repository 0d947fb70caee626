// One page of agents, or the reason why there is none.

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { emptyCatalogue, placeholder } from "../ui/states.js";
import { isFolded, mayFold } from "./conditions.js";
import { hitRow } from "./hit.js";
import { PAGE_SIZE, nextPage, previousPage, rowCount } from "./paging.js";
import { FIRST_PAGE, NO_FILTERS, searchHref } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Identity } from "./identity.js" */
/** @import { ResultsAnswer } from "./query.js" */
/** @import { Search } from "./state.js" */

/** @type {(search: Search, identity: Identity | undefined, answer: ResultsAnswer) => Child[]} */
export function resultsView(search, identity, answer) {
  const { results, unfolded, everyone } = answer;
  if (everyone.total === 0) return [emptyCatalogue()];
  const notes = [
    identity && identityNote(search, identity),
    results.notice && h("p", { class: "notice warn" }, `These are ${results.notice}`),
  ];
  if (unfolded.total === 0) return [...notes, noMatches(search)];
  const pages = Math.ceil(rowCount(search, results) / PAGE_SIZE);
  if (results.matches.length === 0) return [pastTheEnd(search, pages)];

  const context = { search, isFolded: isFolded(search, identity), chains: everyone.chainCounts };
  const rows = results.matches.map((match) => hitRow(match, context));
  return [
    ...notes,
    mayFold(search, identity) && foldingNote(search, rowCount(search, results), unfolded.total),
    callableNote(search, answer),
    h("ol", { class: "card hits", "aria-label": "Agents" }, rows),
    pager(search, nextPage(search, context.isFolded, answer), pages),
  ];
}

/** @param {Search} search */
export const firstPageLink = (search) =>
  h("a", { class: "button", href: searchHref({ ...search, ...FIRST_PAGE }) }, "Go to the first page");

/** @type {(search: Search, identity: Identity) => HTMLElement} */
function identityNote(search, { meaning, mayBeWords }) {
  // Quotes make it no id, and a search by words ignores them.
  const asWords = searchHref({ ...search, ...FIRST_PAGE, text: `"${search.text.trim()}"` });
  return h(
    "p",
    { class: "results-note" },
    `Looked up as ${meaning}. `,
    mayBeWords && h("a", { href: asWords }, "Search for the words instead"),
  );
}

/** @type {(search: Search, rows: number, agents: number) => Child} */
function foldingNote(search, rows, agents) {
  const href = searchHref({ ...search, ...FIRST_PAGE, unfolded: !search.unfolded });
  const [note, action] = search.unfolded
    ? ["Each copy has its own row. ", "Fold copies"]
    : [`Copies are folded, which leaves ${counted(rows, "row")}. `, "Unfold copies"];
  const matters = search.unfolded || rows < agents;
  return matters && h("p", { class: "results-note" }, note, h("a", { href, "data-focus": "fold" }, action));
}

/**
 * Most real agents name no address, so they can fill a page while those that do are further down.
 * @type {(search: Search, answer: ResultsAnswer) => Child}
 */
function callableNote(search, { results, callable }) {
  const callableRows = results.matches.filter(({ agent }) => agent.callable).length;
  const areCrowdedOut = callableRows < results.matches.length / 2 && callable.total > callableRows;
  if (!areCrowdedOut) return undefined;
  const href = searchHref({ ...search, ...FIRST_PAGE, callable: true });
  return h(
    "p",
    { class: "results-note" },
    "Most agents on this page are not callable. ",
    h("a", { href }, `Show the ${counted(callable.total, "callable agent")}`),
  );
}

/** @type {(search: Search, next: Search | undefined, pages: number) => Child} */
function pager(search, next, pages) {
  const previous = previousPage(search);
  if (!previous && !next) return undefined;
  /** @type {(target: Search | undefined, ...label: Child[]) => HTMLElement} */
  const step = (target, ...label) =>
    target ? h("a", { class: "button", href: searchHref(target) }, label) : h("span");
  // Agents may have come or gone in front of this page, so the total gives only an estimate.
  const last = next ? Math.max(pages, next.page) : search.page;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    step(previous, icon("previous"), "Previous"),
    h("span", { class: "muted" }, `Page ${number(search.page)} of ${number(last)}`),
    step(next, "Next", icon("next")),
  );
}

/** @type {(search: Search, pages: number) => HTMLElement} */
function pastTheEnd(search, pages) {
  if (search.after) return placeholder("search", "No agents are left after the last page", firstPageLink(search));
  const lastPage = h("a", { class: "button", href: searchHref({ ...search, page: pages }) }, "Go to the last page");
  return placeholder("search", `This search has only ${counted(pages, "page")}`, lastPage);
}

/** @param {Search} search */
function noMatches(search) {
  const unfiltered = searchHref({ ...search, ...NO_FILTERS });
  const mayLiftFilters = search.text.trim() !== "" && unfiltered !== searchHref(search);
  return placeholder(
    "search",
    "No agents match",
    h("p", {}, "Try other words or fewer filters."),
    h(
      "p",
      {},
      "Looking for your own agent? Search for its id, as in ",
      h("code", {}, "8453:17"),
      ", or for its owner's address. Its page says what was indexed and what to change.",
    ),
    mayLiftFilters
      ? h("a", { class: "button", href: unfiltered }, "Search without the filters")
      : h("a", { class: "button", href: "./" }, "Show all agents"),
  );
}
