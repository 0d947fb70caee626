// A search, to and from the query string. Values that mean nothing are dropped.

import { hrefOf } from "../router.js";
import { HEALTHS, ORIGINS } from "../ui/format.js";

/**
 * @typedef {object} Search
 * @property {string} text
 * @property {string[]} skill Whole skill ids.
 * @property {string[]} under Paths in the skill tree.
 * @property {boolean} matchAll Of the skills and paths; otherwise any one is enough.
 * @property {boolean} a2aOnly Leaves out MCP tools, OASF and other declared skills.
 * @property {string[]} chain
 * @property {string[]} origin
 * @property {string[]} health
 * @property {string[]} protocol
 * @property {string} sort Empty for the default.
 * @property {number} page From 1.
 */

/** @typedef {(typeof LISTS)[number]} ListName */
/** @typedef {(change: Partial<Search>) => void} ChangeSearch */

export const LISTS = /** @type {const} */ (["skill", "under", "protocol", "health", "chain", "origin"]);

/** @type {Record<string, string>} */
export const PROTOCOLS = { a2a: "A2A", mcp: "MCP", x402: "x402" };

/** @type {Record<string, { label: string, orderBy?: string, orderDirection?: string }>} */
export const SORTS = {
  relevance: { label: "Best match" },
  newest: { label: "Newest first", orderBy: "createdAtTime", orderDirection: "DESC" },
  oldest: { label: "Oldest first", orderBy: "createdAtTime", orderDirection: "ASC" },
  name: { label: "Name, A to Z", orderBy: "agentName", orderDirection: "ASC" },
  id: { label: "Highest id", orderBy: "agentId", orderDirection: "DESC" },
};

/**
 * @param {URLSearchParams} params
 * @returns {Search}
 */
export function readSearch(params) {
  /** @type {(name: string, isValid: (value: string) => boolean) => string[]} */
  const list = (name, isValid) => [...new Set(params.getAll(name))].filter(isValid);
  /** @type {(name: string, allowed: object) => string[]} */
  const choices = (name, allowed) => list(name, (value) => Object.hasOwn(allowed, value));
  return {
    text: params.get("q") ?? "",
    skill: list("skill", Boolean),
    under: list("under", Boolean),
    matchAll: params.get("match") === "all",
    a2aOnly: params.get("source") === "a2a",
    chain: list("chain", (value) => /^\d{1,16}$/.test(value)),
    origin: choices("origin", ORIGINS),
    health: choices("health", HEALTHS),
    protocol: choices("protocol", PROTOCOLS),
    sort: choices("sort", SORTS)[0] ?? "",
    page: Number(list("page", (value) => /^[1-9]\d{0,6}$/.test(value))[0] ?? 1),
  };
}

/** @param {Search} search */
export function searchHref(search) {
  const params = new URLSearchParams();
  if (search.text) params.set("q", search.text);
  for (const name of LISTS) search[name].forEach((value) => params.append(name, value));
  if (search.matchAll) params.set("match", "all");
  if (search.a2aOnly) params.set("source", "a2a");
  if (search.sort) params.set("sort", search.sort);
  if (search.page > 1) params.set("page", String(search.page));
  return hrefOf(params);
}

/** @param {Search} search */
export function sortOf({ sort, text }) {
  if (sort && sort !== "relevance") return sort;
  return text.trim() ? "relevance" : "newest";
}

/** @param {Search} search */
export const filterCount = (search) => LISTS.reduce((sum, name) => sum + search[name].length, 0);

/**
 * The server compares skill ids in much the same way.
 * @param {string} value
 */
export const fold = (value) => value.normalize().toLowerCase();

/** @type {(values: string[], value: string) => boolean} */
export const includes = (values, value) => values.some((other) => fold(other) === fold(value));

/** @type {(values: string[], value: string) => string[]} */
export const toggled = (values, value) =>
  includes(values, value) ? values.filter((other) => fold(other) !== fold(value)) : [...values, value];
