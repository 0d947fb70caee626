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
 * @property {string} publisher Empty for any.
 */

/**
 * @typedef {object} View
 * @property {string} text
 * @property {boolean} listsSkills In place of agents.
 * @property {boolean} usableOnly Leaves out the agents that can be neither called nor installed.
 * @property {boolean} onePerHost
 * @property {boolean} [hasOneHost] No part of the address: the catalogue is one host's own, as a company's is.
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
  publisher: "",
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
  const listsSkills = params.get("list") === "skills";
  const after = single("after", /^[\w-]+$/);
  const search = {
    text: params.get("q") ?? "",
    listsSkills,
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
    publisher: params.get("publisher") ?? "",
    unfolded: params.get("fold") === "no",
    sort: choices("sort", SORTS)[0] ?? "",
    // Only a cursor leads to a later page of skills.
    page: listsSkills && !after ? 1 : Number(single("page", /^[1-9]\d{0,6}$/) || 1),
    after,
  };
  const isNarrow = startsNarrow(search);
  /** @type {(name: string, on: string, off: string) => boolean} */
  const narrowing = (name, on, off) => params.get(name) === on || (params.get(name) !== off && isNarrow);
  return { ...search, usableOnly: narrowing("usable", "yes", "no"), onePerHost: narrowing("hosts", "one", "all") };
}

/** @param {Search} search */
export function searchHref(search) {
  const params = new URLSearchParams();
  if (search.text) params.set("q", search.text);
  if (search.listsSkills) params.set("list", "skills");
  const isNarrow = startsNarrow(search);
  if (search.usableOnly !== isNarrow) params.set("usable", search.usableOnly ? "yes" : "no");
  if (search.onePerHost !== isNarrow) params.set("hosts", search.onePerHost ? "one" : "all");
  for (const [name, value] of refinements(search)) params.append(name, value);
  return hrefOf(params);
}

/**
 * A bare address, or one with only a text, starts with usable agents, one for each host. Any other must ask for that,
 * so a saved link keeps its agents, and a link from a count leads to as many as it promised.
 * @param {Omit<Search, "usableOnly" | "onePerHost">} search
 */
const startsNarrow = (search) => refinements(search).size === 0;

/** @param {Omit<Search, "usableOnly" | "onePerHost">} search */
function refinements(search) {
  const params = new URLSearchParams();
  for (const name of LISTS) search[name].forEach((value) => params.append(name, value));
  if (search.matchAll) params.set("match", "all");
  if (search.a2aOnly) params.set("source", "a2a");
  if (search.callable) params.set("callable", "yes");
  if (search.rating) params.set("rating", search.rating);
  if (search.copies) params.set("copies", search.copies);
  if (search.publisher) params.set("publisher", search.publisher);
  if (search.unfolded) params.set("fold", "no");
  if (search.sort) params.set("sort", search.sort);
  if (search.page > 1) params.set("page", String(search.page));
  if (search.after) params.set("after", search.after);
  return params;
}

/**
 * The first page of a changed search.
 * @type {(search: Search, changes: Partial<Search>) => string}
 */
export const changedHref = (search, changes) => searchHref({ ...search, ...FIRST_PAGE, ...changes });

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

/**
 * What the spellings of one skill share, such as `get_price` and `getPrice`. `suggestSkills` groups them likewise.
 * @param {string} id
 */
export const skillKey = (id) => fold(id).normalize("NFD").replace(/[\u0300-\u036f]|[^\p{L}\p{M}\p{N}+#]/gu, "") || id;

/**
 * @param {string[]} ids
 * @returns {string[][]} The spellings of each skill.
 */
export function bySkill(ids) {
  /** @type {Map<string, string[]>} */
  const skills = new Map();
  for (const id of ids) skills.set(skillKey(id), [...(skills.get(skillKey(id)) ?? []), id]);
  return [...skills.values()];
}

/** @type {(values: string[], value: string) => boolean} */
export const includes = (values, value) => values.some((other) => fold(other) === fold(value));

/** @type {(id: string, path: string) => boolean} */
export const isAtOrBelow = (id, path) => `${fold(id)}/`.startsWith(`${fold(path)}/`);

/** @type {(values: string[], value: string) => string[]} */
export const toggled = (values, value) =>
  includes(values, value) ? values.filter((other) => fold(other) !== fold(value)) : [...values, value];
