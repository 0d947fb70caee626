// Turns a search into GraphQL. Arguments are written inline, so a copied query runs as it is.

import { SUMMARY_FIELDS } from "../ui/agent-parts.js";
import { SORTS, sortOf } from "./state.js";

/** @import { Search } from "./state.js" */

export const PAGE_SIZE = 20;
/** The most that the server gives. */
export const MAX_SKILLS = 10_000;

const ENUM_ARGUMENTS = new Set(["textMode", "orderBy", "orderDirection", "origin_in", "health_in"]);

/** @param {Search} search */
export function resultsQuery(search) {
  return `{
    results: searchAgentsGraph(${pageArguments(search).join(", ")}) {
      total chainCounts { chainId name } agents { ${SUMMARY_FIELDS} skills { skillId } }
    }
    status { agents }
  }`;
}

/**
 * A filter's counts ignore that filter's own choices, or choosing one value would hide the others.
 * Under "all", each further skill narrows the search, so there the choices do count.
 * @param {Search} search
 */
export function countsQuery(search) {
  /** @param {Search} part */
  const matches = (part) => `searchAgentsGraph(${fields({ ...conditions(part), first: 0 }).join(", ")})`;
  return `{
    skills: ${matches(search.matchAll ? search : { ...search, skill: [], under: [] })} {
      counts: ${search.a2aOnly ? "a2aSkillCounts" : "skillCounts"}(first: ${MAX_SKILLS}) { skillId count }
    }
    chains: ${matches({ ...search, chain: [] })} { counts: chainCounts { chainId name count } }
  }`;
}

/** @param {Search} search */
export function shareableQuery(search) {
  return `{
  searchAgentsGraph(
    ${pageArguments(search).join("\n    ")}
  ) {
    total
    hasMore
    agents { chainId agentId agentName description a2aEndpoint ${search.a2aOnly ? "a2aSkills" : "skills { skillId }"} }
  }
}`;
}

/**
 * @param {Search} search
 * @param {{ endpoint: string, needsKey: boolean }} server The key itself is never copied.
 */
export function curlCommand(search, { endpoint, needsKey }) {
  /** @param {string} text */
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const query = shareableQuery(search).replace(/\n */g, " ");
  return [
    `curl ${quoted(endpoint)}`,
    "-H 'Content-Type: application/json'",
    ...(needsKey ? ['-H "Authorization: Bearer $API_KEY"'] : []),
    `-d ${quoted(JSON.stringify({ query }))}`,
  ].join(" \\\n  ");
}

/** @param {Search} search */
function pageArguments(search) {
  const { orderBy, orderDirection } = SORTS[sortOf(search)];
  const skip = (search.page - 1) * PAGE_SIZE || undefined;
  return fields({ ...conditions(search), orderBy, orderDirection, first: PAGE_SIZE, skip });
}

/**
 * The text is matched in the same way under every sort, so sorting changes neither the agents nor the counts.
 * @param {Search} search
 */
function conditions(search) {
  const text = search.text.trim();
  const identity = identityFilter(text);
  const where = {
    ...identity,
    ...skillFilter(search),
    chainId_in: unlessEmpty(search.chain.map(Number)),
    origin_in: unlessEmpty(search.origin),
    health_in: unlessEmpty(search.health),
    hasA2aEndpoint: search.protocol.includes("a2a") || undefined,
    mcp: search.protocol.includes("mcp") || undefined,
    x402support: search.protocol.includes("x402") || undefined,
  };
  const words = text && !identity ? { text, textMode: "BEST_MATCH" } : {};
  return { ...words, where: fields(where).length ? where : undefined };
}

/**
 * People who look for their own agent paste its id or their address, which are not words.
 * @param {string} text
 */
function identityFilter(text) {
  if (/^(\d+:)?0x[\da-f]{40}$/i.test(text))
    return { or: [{ agentIdentityOwnerAccount: text }, { agentAccount: text }] };
  const [, chainId, agentId] = text.match(/^(?:#|(\d{1,16}):)(\d{1,77})$/) ?? text.match(/^(0):(\w+:.+)$/) ?? [];
  return agentId ? { chainId: chainId && Number(chainId), agentId } : undefined;
}

/** @param {Search} search */
function skillFilter({ skill, under, matchAll, a2aOnly }) {
  const field = a2aOnly ? "a2aSkills" : "skills";
  const parts = [
    ...(skill.length ? [{ [`${field}_${matchAll ? "all" : "in"}`]: skill }] : []),
    ...under.map((path) => ({ [`${field}_under`]: [path] })),
  ];
  if (parts.length <= 1) return parts[0];
  // `or` is nested, since the identity filter may take that name at the top.
  return { and: matchAll ? parts : [{ or: parts }] };
}

/**
 * An empty list would match nothing.
 * @param {unknown[]} values
 */
const unlessEmpty = (values) => (values.length ? values : undefined);

/**
 * @param {object} object
 * @returns {string[]} `name: value` for each value that is defined.
 */
function fields(object) {
  const defined = Object.entries(object).filter(([, value]) => value !== undefined);
  return defined.map(([name, value]) => `${name}: ${literal(value, ENUM_ARGUMENTS.has(name))}`);
}

/** @type {(value: unknown, isEnum: boolean) => string} */
function literal(value, isEnum) {
  if (Array.isArray(value)) return `[${value.map((item) => literal(item, isEnum)).join(", ")}]`;
  if (value instanceof Object) return `{ ${fields(value).join(", ")} }`;
  return isEnum ? String(value) : JSON.stringify(value);
}
