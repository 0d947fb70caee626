// The three things that the page can list: agents, the skills that match a text, and without one the commonest skills.

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { noMatches, notes } from "./advice.js";
import { folding, wordsOf } from "./conditions.js";
import { agentRow, skillRow } from "./hit.js";
import { pager, pastTheEnd } from "./pager.js";
import { nextPage, rowCount, walked } from "./paging.js";
import {
  LISTED_SUGGESTIONS,
  agentsQuery,
  shareableAgentsQuery,
  shareableSkillsQuery,
  shareableSuggestionsQuery,
  skillsQuery,
  suggestionsQuery,
} from "./query.js";
import { foundWords } from "./reasons.js";
import { changedHref } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Identity } from "./identity.js" */
/** @import { AgentsAnswer, Query, SkillsAnswer, Suggestion, SuggestionsAnswer } from "./query.js" */
/** @import { Search } from "./state.js" */

/**
 * @template Answer
 * @typedef {object} Listing
 * @property {Query} query
 * @property {Query} shareableQuery
 * @property {(search: Search, answer: Answer) => string} heading
 * @property {(search: Search, identity: Identity | undefined, answer: Answer) => Child[]} view
 */

/** @type {Listing<AgentsAnswer>} */
export const AGENTS = {
  query: agentsQuery,
  shareableQuery: shareableAgentsQuery,
  // The first number is that of the rows. The second is the one that the filters count.
  heading(search, { results, unfolded }) {
    const rows = rowCount(search, results);
    const agents = counted(unfolded.total, "agent");
    return rows < unfolded.total ? `${number(rows)} of ${agents}` : agents;
  },
  view(search, identity, answer) {
    const { results, unfolded, widened, everyone } = answer;
    const outcome = { noun: "agent", found: unfolded, widened, notice: results.notice };
    if (unfolded.total === 0) return noMatches(search, identity, outcome);
    const total = rowCount(search, results);
    if (results.matches.length === 0) return [pastTheEnd(search, total)];

    const hasWords = wordsOf(search, identity) !== "";
    const context = { search, hasWords, folding: folding(search, identity), chains: everyone.chainCounts };
    const rows = results.matches.map((match) => agentRow(match, context));
    return [
      ...notes(search, identity, outcome),
      h("ol", { class: "card hits", "aria-label": "Agents" }, rows),
      pager(search, nextPage(search, results, walked(search, context.folding, answer)), total),
    ];
  },
};

/** @type {Listing<SkillsAnswer>} */
export const SKILLS = {
  query: skillsQuery,
  shareableQuery: shareableSkillsQuery,
  heading: (_search, { results }) => counted(results.total, "skill"),
  view(search, identity, { results, reasons, widened, everyone }) {
    const found = { total: results.total, isWeak: search.page === 1 && results.isWeak };
    const outcome = { noun: "skill", found, widened, notice: results.notice };
    if (results.total === 0) return noMatches(search, identity, outcome);
    if (results.matches.length === 0) return [pastTheEnd(search, results.total)];

    const words = foundWords(reasons.matches.flatMap(({ matchReasons }) => matchReasons ?? []));
    const rows = results.matches.map((match) => skillRow(match, { words, chains: everyone.chainCounts }));
    return [
      ...notes(search, identity, outcome),
      h("ol", { class: "card hits", "aria-label": "Matching skills" }, rows),
      pager(search, nextPage(search, results), results.total),
    ];
  },
};

/** @type {Listing<SuggestionsAnswer>} */
export const SUGGESTIONS = {
  query: suggestionsQuery,
  shareableQuery: shareableSuggestionsQuery,
  heading: (_search, { results }) =>
    counted(results.length, results.length < LISTED_SUGGESTIONS ? "skill" : "common skill"),
  view(search, identity, { results, unfolded, widened }) {
    const outcome = { noun: "agent", found: unfolded, widened, notice: null };
    if (unfolded.total === 0) return noMatches(search, identity, outcome);
    const rows = results.map((suggestion) => suggestionRow(suggestion, search));
    const order = "Skills that many publishers offer come first. Describe a need above to search them all.";
    return [
      ...notes(search, identity, outcome),
      h("p", { class: "results-note" }, rows.length > 0 ? order : "These agents name no skills."),
      rows.length > 0 && h("ol", { class: "card hits", "aria-label": "Common skills" }, rows),
    ];
  },
};

/** @type {(suggestion: Suggestion, search: Search) => HTMLElement} */
function suggestionRow({ label, skillIds, count }, search) {
  const href = changedHref(search, { listsSkills: false, skill: skillIds, under: [], a2aOnly: false });
  // The link replaces the chosen skills, and so would find more agents than were counted under them.
  const countFits = search.skill.length + search.under.length === 0;
  return h(
    "li",
    { class: "hit suggestion" },
    h(
      "div",
      { class: "hit-body" },
      h("h3", {}, h("a", { href, dir: "auto" }, label)),
      skillIds.length > 1 && h("p", { class: "small" }, `In ${number(skillIds.length)} spellings`),
    ),
    countFits && h("span", { class: "count" }, counted(count, "agent")),
  );
}
