// Turns a search's text and filters into the arguments of `searchAgentsGraph`.

import { ERC_8004, bySkill } from "./state.js";

/** @import { Identity } from "./identity.js" */
/** @import { Search } from "./state.js" */
/** @typedef {object | false | undefined} Condition A missing one holds for every agent. */

/** @type {Record<string, object>} */
const PROTOCOL_CONDITIONS = { a2a: { hasA2aEndpoint: true }, mcp: { mcp: true }, x402: { x402support: true } };

const USABLE = { or: [{ callable: true }, { installable: true }] };

/**
 * The text is matched in the same way under every sort, so sorting changes neither the agents nor the counts.
 * @param {Search} search
 * @param {Identity | undefined} identity What the text names, if it is not words.
 * @param {Condition[]} [further]
 */
export function conditions(search, identity, further = []) {
  const text = wordsOf(search, identity);
  const where = allOf([
    identity?.where,
    isNarrowed(search, identity) && USABLE,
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
    search.publisher !== "" && { publisher: search.publisher },
    ...further,
  ]);
  return text ? { text, textMode: "BEST_MATCH", where } : { where };
}

/**
 * The text to rank by; empty if there is none.
 * @type {(search: Search, identity: Identity | undefined) => string}
 */
export const wordsOf = (search, identity) => (identity ? "" : search.text.trim());

/**
 * Which of the ways to thin out a list have a bearing on this search. Someone who asks for an id, an owner, a group
 * or a host wants to see each of its agents, and so does the visitor of one host's own catalogue. The server does not
 * fold skills by host.
 * @param {Search} search
 * @param {Identity | undefined} identity
 */
export const applicable = (search, identity) => ({
  usable: !identity,
  hosts: !identity && !search.copies && !search.publisher && !search.hasOneHost && !search.listsSkills,
  copies: !identity && !search.copies && (!search.listsSkills || wordsOf(search, identity) !== ""),
});

/** @type {(search: Search, identity: Identity | undefined) => boolean} */
export const isNarrowed = (search, identity) => search.usableOnly && applicable(search, identity).usable;

/** @typedef {{ collapseCopies: true | undefined, collapseHosts: true | undefined }} Folding */

/** @type {(search: Search, identity: Identity | undefined) => Folding} */
export function folding(search, identity) {
  const { hosts, copies } = applicable(search, identity);
  return {
    collapseCopies: (copies && !search.unfolded) || undefined,
    collapseHosts: (hosts && search.onePerHost) || undefined,
  };
}

/** @param {Folding} folding */
export const isFolded = ({ collapseCopies, collapseHosts }) => Boolean(collapseCopies || collapseHosts);

/** @param {Pick<Search, "skill" | "under" | "matchAll" | "a2aOnly">} choice */
export function skillCondition({ skill, under, matchAll, a2aOnly }) {
  const field = a2aOnly ? "a2aSkills" : "skills";
  const branches = under.map((path) => ({ [`${field}_under`]: [path] }));
  if (!matchAll) return anyOf([listed(`${field}_in`, skill), ...branches]);
  // Of each skill, one spelling is enough.
  return allOf([...bySkill(skill).map((ids) => listed(`${field}_in`, ids)), ...branches]);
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
