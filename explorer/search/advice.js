// What the page says about a search: how its text was read, what is left out, and what to try when nothing matches.

import { agentHref } from "../router.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { placeholder } from "../ui/states.js";
import { wordsOf } from "./conditions.js";
import { agentIdIn } from "./identity.js";
import { NO_FILTERS, changedHref, sortOf } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Identity } from "./identity.js" */
/** @import { Summary } from "./query.js" */
/** @import { Search } from "./state.js" */

/**
 * @typedef {object} Outcome
 * @property {string} noun What was counted.
 * @property {Summary} found
 * @property {Summary | undefined} widened With the agents that are not usable, where those are left out.
 * @property {string | null} notice The server's.
 */

/** @type {(...parts: Child[]) => HTMLElement} */
const note = (...parts) => h("p", { class: "results-note" }, parts);

/** @type {(search: Search, changes: Partial<Search>, label: string, style?: string) => HTMLElement} */
const link = (search, changes, label, style) => h("a", { class: style, href: changedHref(search, changes) }, label);

/** @type {(search: Search, identity: Identity | undefined, outcome: Outcome) => Child[]} */
export function notes(search, identity, outcome) {
  const hasWords = wordsOf(search, identity) !== "";
  const isOutOfOrder = hasWords && !search.listsSkills && sortOf(search) !== "relevance";
  return [
    serverNotice(outcome),
    identity ? lookupNote(search, identity) : unknownIdNote(search),
    isOutOfOrder &&
      note("In this order, weak matches may come first. ", link(search, { sort: "" }, "Sort by best match")),
    leftOutNote(search, outcome),
    hasWords && outcome.found.isWeak && weakNotice(search, outcome),
  ];
}

/** @type {(search: Search, identity: Identity | undefined, outcome: Outcome) => Child[]} */
export function noMatches(search, identity, outcome) {
  const { noun, widened } = outcome;
  const card = widened?.total ? allLeftOut(search, noun, widened.total) : nothingFound(search, identity, noun);
  return [serverNotice(outcome), identity ? lookupNote(search, identity) : unknownIdNote(search), card];
}

/** @param {Outcome} outcome */
const serverNotice = ({ notice }) => notice && h("p", { class: "notice warn" }, `These are ${notice}`);

/**
 * Quotes make the text no id, and a search by words ignores them.
 * @type {(search: Search, identity: Identity) => HTMLElement}
 */
const lookupNote = (search, { meaning }) =>
  note(
    `Looked up as ${meaning}, callable or not. `,
    link(search, { text: `"${search.text.trim()}"` }, "Search for the words instead"),
  );

/**
 * For a text that reads like an id, but is no agent's. With a slash, as in 24/7, it hardly was meant as one.
 * @param {Search} search
 */
function unknownIdNote({ text }) {
  const id = !text.includes("/") && agentIdIn(text.trim());
  return id && note(`No agent has the id ${id}, so it was searched as words. `, whyMissing(id));
}

/** @param {string} id */
const whyMissing = (id) => h("a", { href: agentHref(id) }, "Why is it missing?");

/** @type {(search: Search, outcome: Outcome) => Child} */
function leftOutNote(search, { noun, found, widened }) {
  const count = (widened?.total ?? 0) - found.total;
  if (count <= 0) return undefined;
  const what = counted(count, noun) + (noun === "agent" ? "" : " of agents");
  return note(
    `Left out: ${what} that cannot be called or installed. `,
    link(search, { usableOnly: false }, count === 1 ? "Include it" : "Include them"),
  );
}

/** @type {(search: Search, outcome: Outcome) => HTMLElement} */
function weakNotice(search, { widened }) {
  const advice =
    widened && !widened.isWeak
      ? ["An agent that cannot be called or installed has more. ", link(search, { usableOnly: false }, "Show it")]
      : [hasFilters(search) ? "Try other words or fewer filters." : "Try other words."];
  return h(
    "p",
    { class: "notice warn weak" },
    h("strong", {}, "No close match."),
    " Even the best has little of your text. ",
    advice,
  );
}

/** @type {(search: Search, noun: string, count: number) => HTMLElement} */
const allLeftOut = (search, noun, count) =>
  placeholder(
    "filter",
    "Nothing here can be called or installed",
    h("p", {}, "The search found only agents that are inactive, or that have neither a reachable address nor a package."),
    link(
      search,
      { usableOnly: false, onePerHost: false, listsSkills: noun === "skill" },
      `Show the ${counted(count, noun)}`,
      "button",
    ),
  );

/** @type {(search: Search, identity: Identity | undefined, noun: string) => HTMLElement} */
function nothingFound(search, identity, noun) {
  const hasText = search.text.trim() !== "";
  const id = identity && agentIdIn(search.text.trim());
  /** @type {(advice: Child[], action: HTMLElement) => HTMLElement} */
  const card = (advice, action) => placeholder("search", `No ${noun}s match`, h("p", {}, advice), action);

  if (hasFilters(search)) {
    const advice = hasText ? "The filters may hide what you are looking for." : "No agent passes all the filters.";
    const action = hasText ? "Search without the filters" : "Lift the filters";
    return card([advice], link(search, NO_FILTERS, action, "button"));
  }
  const startOver = h("a", { class: "button", href: "./" }, "Start over");
  if (identity) return card(["This catalogue has no such agent. ", id && whyMissing(id)], startOver);
  const advice = [`No ${noun} has any of these words. Try others for the same need.`];
  if (!search.listsSkills) return card(advice, startOver);
  return card(advice, link(search, { listsSkills: false }, "Search agents instead", "button"));
}

/**
 * "All" and "A2A skills only" hide nothing by themselves.
 * @param {Search} search
 */
const hasFilters = (search) =>
  changedHref(search, NO_FILTERS) !== changedHref(search, { matchAll: false, a2aOnly: false });
