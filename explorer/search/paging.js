// Leads from one page of results to the next, so that no agent shows twice and none is passed over
// while the catalogue changes. The address holds the cursor; what this tab has seen refines it.

import { isFolded } from "./conditions.js";
import { FIRST_PAGE, searchHref, sortOf } from "./state.js";

/** @import { Folding } from "./conditions.js" */
/** @import { AgentsAnswer, Hit } from "./query.js" */
/** @import { Search } from "./state.js" */

export const PAGE_SIZE = 20;
/** The most values that the server takes in one list. */
const MOST_LEFT_OUT = 1000;

/**
 * @typedef {object} Trail How the visitor came to a page.
 * @property {Search} previous
 * @property {number} [newestAtStart] When the newest agent was added, as the first page found it.
 * @property {object[]} [shown] A condition for each row so far, if the walk goes by those.
 */

/** @type {Map<string, Trail>} By the address of the page. */
const trails = new Map();

/**
 * Where a page starts, by its address alone.
 * @param {Search} search
 */
export const addressedStart = ({ after, page }) => (after ? { after } : { skip: (page - 1) * PAGE_SIZE || undefined });

/**
 * @param {Search} search
 * @param {Folding} folding
 * @returns {{ start: object, conditions: object[] }}
 */
export function pageStart(search, folding) {
  const trail = trails.get(searchHref(search));
  // Any write moves every score a little, so a cursor by relevance loses its place among equal matches.
  if (trail?.shown) return { start: {}, conditions: [{ not: { or: trail.shown } }] };
  // A new member would take its whole group to the top, in front of the cursor.
  const isNewOnTop = isFolded(folding) && ["newest", "id"].includes(sortOf(search));
  return {
    start: addressedStart(search),
    conditions: trail && isNewOnTop ? [{ createdAtTime_lte: trail.newestAtStart }] : [],
  };
}

/**
 * The rows of the whole search, on this page and the others.
 * @type {(search: Search, results: { total: number }) => number}
 */
export const rowCount = (search, results) => results.total + (trails.get(searchHref(search))?.shown?.length ?? 0);

/**
 * Without a trail, as after a reload, the page before is counted from the top. Skills cannot be counted
 * off, so their first page stands in.
 * @param {Search} search
 * @returns {Search | undefined}
 */
export function previousPage(search) {
  if (search.page === 1) return undefined;
  const counted = search.listsSkills ? FIRST_PAGE : { page: search.page - 1, after: "" };
  return trails.get(searchHref(search))?.previous ?? { ...search, ...counted };
}

/**
 * Also lays the trail to that page.
 * @param {Search} search
 * @param {{ hasMore: boolean, endCursor: string | null }} results
 * @param {Omit<Trail, "previous">} [walk]
 * @returns {Search | undefined}
 */
export function nextPage(search, { hasMore, endCursor }, walk) {
  if (!hasMore || !endCursor) return undefined;
  const next = { ...search, page: search.page + 1, after: endCursor };
  trails.set(searchHref(next), { previous: search, ...walk });
  return next;
}

/**
 * What a walk through agents has seen by the end of this page.
 * @type {(search: Search, folding: Folding, answer: AgentsAnswer) => Omit<Trail, "previous">}
 */
export function walked(search, folding, { results, everyone }) {
  const trail = trails.get(searchHref(search));
  const shownBefore = search.page === 1 && !search.after ? [] : trail?.shown;
  // By meaning, leaving agents out would bring in ever more distant ones.
  const goesByRows = sortOf(search) === "relevance" && results.rankedBy === "WORDS";
  const rows = results.matches.map(({ agent }) => rowCondition(agent, folding));
  const shown = goesByRows && shownBefore && shownBefore.length < MOST_LEFT_OUT ? [...shownBefore, ...rows] : undefined;
  return { newestAtStart: trail?.newestAtStart ?? everyone.agents[0].createdAtTime, shown };
}

/**
 * All the agents that a row stands for.
 * @type {(agent: Hit, folding: Folding) => object}
 */
function rowCondition({ id, copyGroup, publisher }, { collapseCopies, collapseHosts }) {
  if (collapseHosts && publisher) return { publisher };
  return collapseCopies ? { copyGroup } : { id_in: [id] };
}
