// Turns a search's text and filters into the arguments of `searchAgentsGraph`.

import { ERC_8004 } from "./state.js";

/** @import { Identity } from "./identity.js" */
/** @import { Search } from "./state.js" */
/** @typedef {object | false | undefined} Condition A missing one holds for every agent. */

/** @type {Record<string, object>} */
const PROTOCOL_CONDITIONS = { a2a: { hasA2aEndpoint: true }, mcp: { mcp: true }, x402: { x402support: true } };

/**
 * The text is matched in the same way under every sort, so sorting changes neither the agents nor the counts.
 * @param {Search} search
 * @param {Identity | undefined} identity What the text names, if it is not words.
 * @param {Condition[]} [further]
 */
export function conditions(search, identity, further = []) {
  const text = search.text.trim();
  const where = allOf([
    identity?.where,
    skillCondition(search),
    search.callable && { callable: true },
    listed("checks_passed", search.check),
    search.rating !== "" && { rating_gte: Number(search.rating) },
    listed("chainId_in", search.chain.map(BigInt)),
    listed("health_in", search.health),
    listed("source_in", search.from),
    anyOf(search.protocol.map((protocol) => PROTOCOL_CONDITIONS[protocol])),
    originCondition(search.origin),
    search.copies !== "" && { copyGroup: search.copies },
    ...further,
  ]);
  return text && !identity ? { text, textMode: "BEST_MATCH", where } : { where };
}

/**
 * Someone who asks for a group, an id or an owner wants to see each of its agents.
 * @type {(search: Search, identity: Identity | undefined) => boolean}
 */
export const mayFold = (search, identity) => !search.copies && !identity;

/** @type {(search: Search, identity: Identity | undefined) => boolean} */
export const isFolded = (search, identity) => mayFold(search, identity) && !search.unfolded;

/** @param {Search} search */
function skillCondition({ skill, under, matchAll, a2aOnly }) {
  const field = a2aOnly ? "a2aSkills" : "skills";
  const parts = [
    listed(`${field}_${matchAll ? "all" : "in"}`, skill),
    ...under.map((path) => ({ [`${field}_under`]: [path] })),
  ];
  return matchAll ? allOf(parts) : anyOf(parts);
}

/** @param {string[]} choices */
function originCondition(choices) {
  const origins = choices.filter((choice) => choice !== ERC_8004);
  return anyOf([listed("origin_in", origins), choices.includes(ERC_8004) && { not: { chainId: 0 } }]);
}

/**
 * An empty list would match nothing.
 * @type {(name: string, values: unknown[]) => Condition}
 */
const listed = (name, values) => values.length > 0 && { [name]: values };

/** @param {Condition[]} parts */
const given = (parts) => /** @type {object[]} */ (parts.filter(Boolean));

/** @type {(parts: Condition[]) => object | undefined} */
function anyOf(parts) {
  const choices = given(parts);
  return choices.length > 1 ? { or: choices } : choices[0];
}

/** @type {(parts: Condition[]) => object | undefined} */
function allOf(parts) {
  const names = given(parts).flatMap(Object.keys);
  if (names.length === 0) return undefined;
  const canShareObject = new Set(names).size === names.length;
  return canShareObject ? Object.assign({}, ...given(parts)) : { and: given(parts) };
}
