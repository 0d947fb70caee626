// A search, to and from the query string. Values that mean nothing are dropped.

import { hrefOf } from "../router.js";
import { CHECKS, HEALTHS, ORIGINS } from "../ui/labels.js";

/**
 * @typedef {object} Filters
 * @property {string[]} skill Whole skill ids.
 * @property {string[]} under Paths in the skill tree.
 * @property {boolean} matchAll Of the skills and paths; otherwise any one is enough.
 * @property {boolean} a2aOnly Leaves out MCP tools, OASF and other declared skills.
 * @property {boolean} callable
 * @property {string[]} check All of them must have passed. In the other lists, one value is enough.
 * @property {string} rating The lowest; empty for any.
 * @property {string[]} chain
 * @property {string[]} origin
 * @property {string[]} health
 * @property {string[]} protocol
 * @property {string[]} from Other catalogues, by name.
 * @property {string} copies A copy group; empty for any.
 */

/**
 * @typedef {object} View
 * @property {string} text
 * @property {boolean} unfolded Gives each copy a row of its own.
 * @property {string} sort Empty for the default.
 * @property {number} page From 1.
 * @property {string} after The cursor at which the page starts. Without one, the page is counted from the top.
 */

/** @typedef {Filters & View} Search */
/** @typedef {(typeof LISTS)[number]} ListName */
/** @typedef {(change: Partial<Search>) => void} ChangeSearch */

export const LISTS = /** @type {const} */ ([
  "skill",
  "under",
  "protocol",
  "health",
  "check",
  "chain",
  "origin",
  "from",
]);

export const FIRST_PAGE = { page: 1, after: "" };

/** @type {Filters} */
export const NO_FILTERS = {
  skill: [],
  under: [],
  matchAll: false,
  a2aOnly: false,
  callable: false,
  check: [],
  rating: "",
  chain: [],
  origin: [],
  health: [],
  protocol: [],
  from: [],
  copies: "",
};

/** @type {Record<string, string>} */
export const PROTOCOLS = { a2a: "A2A", mcp: "MCP", x402: "x402" };

/** No origin of the API's: every agent with a token, however it came here. */
export const ERC_8004 = "ERC8004";

/** @type {Record<string, string>} */
export const ORIGIN_CHOICES = { [ERC_8004]: "ERC-8004", ...ORIGINS };

/** @type {Record<string, { label: string, orderBy?: string, orderDirection?: string }>} */
export const SORTS = {
  relevance: { label: "Best match" },
  complete: { label: "Most complete", orderBy: "completeness", orderDirection: "DESC" },
  rating: { label: "Best rated", orderBy: "rating", orderDirection: "DESC" },
  newest: { label: "Newest first", orderBy: "createdAtTime", orderDirection: "DESC" },
  oldest: { label: "Oldest first", orderBy: "createdAtTime", orderDirection: "ASC" },
  name: { label: "Name, A to Z", orderBy: "alphabetical", orderDirection: "ASC" },
  id: { label: "Highest id", orderBy: "agentId", orderDirection: "DESC" },
};

/** @param {string} text */
export const isChainId = (text) => /^(0|[1-9]\d{0,18})$/.test(text) && BigInt(text) < 2n ** 63n;

/**
 * @param {URLSearchParams} params
 * @returns {Search}
 */
export function readSearch(params) {
  /** @type {(name: string, isValid: (value: string) => boolean) => string[]} */
  const list = (name, isValid) => [...new Set(params.getAll(name))].filter(isValid);
  /** @type {(name: string, allowed: object) => string[]} */
  const choices = (name, allowed) => list(name, (value) => Object.hasOwn(allowed, value));
  /** @type {(name: string, form: RegExp) => string} */
  const single = (name, form) => list(name, (value) => form.test(value))[0] ?? "";
  return {
    text: params.get("q") ?? "",
    skill: list("skill", Boolean),
    under: list("under", Boolean),
    matchAll: params.get("match") === "all",
    a2aOnly: params.get("source") === "a2a",
    callable: params.get("callable") === "yes",
    check: choices("check", CHECKS),
    rating: single("rating", /^(100|[1-9]?\d)$/),
    chain: list("chain", isChainId),
    origin: choices("origin", ORIGIN_CHOICES),
    health: choices("health", HEALTHS),
    protocol: choices("protocol", PROTOCOLS),
    from: list("from", Boolean),
    copies: single("copies", /^[\da-f]{16}$/),
    unfolded: params.get("fold") === "no",
    sort: choices("sort", SORTS)[0] ?? "",
    page: Number(single("page", /^[1-9]\d{0,6}$/) || 1),
    after: single("after", /^[\w-]+$/),
  };
}

/** @param {Search} search */
export function searchHref(search) {
  const params = new URLSearchParams();
  if (search.text) params.set("q", search.text);
  for (const name of LISTS) search[name].forEach((value) => params.append(name, value));
  if (search.matchAll) params.set("match", "all");
  if (search.a2aOnly) params.set("source", "a2a");
  if (search.callable) params.set("callable", "yes");
  if (search.rating) params.set("rating", search.rating);
  if (search.copies) params.set("copies", search.copies);
  if (search.unfolded) params.set("fold", "no");
  if (search.sort) params.set("sort", search.sort);
  if (search.page > 1) params.set("page", String(search.page));
  if (search.after) params.set("after", search.after);
  return hrefOf(params);
}

/** @param {Search} search */
export function sortOf({ sort, text }) {
  if (sort && sort !== "relevance") return sort;
  return text.trim() ? "relevance" : "complete";
}

/**
 * The server compares skill ids in much the same way.
 * @param {string} value
 */
export const fold = (value) => value.normalize().toLowerCase();

/** @type {(values: string[], value: string) => boolean} */
export const includes = (values, value) => values.some((other) => fold(other) === fold(value));

/** @type {(id: string, path: string) => boolean} */
export const isAtOrBelow = (id, path) => `${fold(id)}/`.startsWith(`${fold(path)}/`);

/** @type {(values: string[], value: string) => string[]} */
export const toggled = (values, value) =>
  includes(values, value) ? values.filter((other) => fold(other) !== fold(value)) : [...values, value];
