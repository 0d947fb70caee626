// What the search page asks the server, and the shape of the answers.

import { SUMMARY_FIELDS } from "../ui/agent-parts.js";
import { fields } from "../ui/literals.js";
import { command, quoted, quotedJson } from "../ui/shell.js";
import { conditions, isFolded } from "./conditions.js";
import { PAGE_SIZE, addressedStart, pageStart } from "./paging.js";
import { SORTS, sortOf } from "./state.js";

/** @import { Identity } from "./identity.js" */
/** @import { Search } from "./state.js" */

/** @typedef {import("../ui/agent-parts.js").AgentSummary & { skills: { skillId: string }[], a2aSkills: string[] }} Hit */
/** @typedef {{ agent: Hit, matchReasons: string[] | null }} Match */

/**
 * @typedef {object} Results
 * @property {number} total
 * @property {boolean} hasMore
 * @property {string | null} endCursor
 * @property {string} rankedBy
 * @property {string | null} notice
 * @property {Match[]} matches
 */

/**
 * @typedef {object} ResultsAnswer
 * @property {Results} results
 * @property {{ total: number }} unfolded
 * @property {{ total: number }} callable
 * @property {{ total: number, agents: { createdAtTime: number }[], chainCounts: import("../ui/labels.js").NamedChain[] }} everyone
 */

/**
 * @typedef {object} Counts
 * @property {import("./skill-tree.js").SkillCount[]} skills
 * @property {import("../ui/labels.js").ChainCount[]} chains
 * @property {{ value: string, count: number }[]} healths
 * @property {{ value: string, count: number }[]} protocols
 */

/** The most that the server gives. */
export const MAX_SKILLS = 10_000;
const MAX_SUGGESTIONS = 500;

/**
 * Under "all", each further skill narrows the search, so only there do the chosen skills count.
 * @type {(search: Search) => Partial<Search>}
 */
const ignoredBySkills = (search) => (search.matchAll ? {} : { skill: [], under: [] });

/** @param {object} searchArguments */
const searchField = (searchArguments) => `searchAgentsGraph(${fields(searchArguments).join(", ")})`;

/** @type {(search: Search, identity: Identity | undefined) => string} */
export function resultsQuery(search, identity) {
  const { start, conditions: ofWalk } = pageStart(search, isFolded(search, identity));
  return `{
    results: ${searchField({ ...conditions(search, identity, ofWalk), ...arrangement(search, identity), ...start })} {
      total hasMore endCursor rankedBy notice
      matches { matchReasons agent { ${SUMMARY_FIELDS} a2aSkills skills { skillId } } }
    }
    unfolded: ${searchField({ ...conditions(search, identity), first: 0 })} { total }
    callable: ${searchField({ ...conditions({ ...search, callable: true }, identity), first: 0 })} { total }
    everyone: searchAgentsGraph(orderBy: createdAtTime, first: 1) {
      total agents { createdAtTime } chainCounts { chainId name }
    }
  }`;
}

/**
 * A filter's counts ignore that filter's own choices, or choosing one value would hide the others.
 * The answer's parts, merged, are the `Counts`. They count agents, whether or not copies are folded.
 * @type {(search: Search, identity: Identity | undefined) => string}
 */
export function countsQuery(search, identity) {
  const skillCounts = search.a2aOnly ? "a2aSkillCounts" : "skillCounts";
  /** @type {[ignored: Partial<Search>, selection: string][]} */
  const counts = [
    [ignoredBySkills(search), `skills: ${skillCounts}(first: ${MAX_SKILLS}) { skillId count }`],
    [{ chain: [] }, "chains: chainCounts { chainId name count }"],
    [{ health: [] }, "healths: healthCounts { value: health count }"],
    [{ protocol: [] }, "protocols: protocolCounts { value: protocol count }"],
  ];
  /** @type {Map<string, string>} Counts over the same agents share one search. */
  const selections = new Map();
  for (const [ignored, selection] of counts) {
    const field = searchField({ ...conditions({ ...search, ...ignored }, identity), first: 0 });
    selections.set(field, `${selections.get(field) ?? ""} ${selection}`);
  }
  return `{ ${[...selections].map(([field, selection], index) => `part${index}: ${field} {${selection} }`).join(" ")} }`;
}

/** @type {(text: string, search: Search, identity: Identity | undefined) => string} */
export function suggestionsQuery(text, search, identity) {
  const { where } = conditions({ ...search, ...ignoredBySkills(search) }, identity);
  return `{ suggestSkills(${fields({ text, where, first: MAX_SUGGESTIONS }).join(", ")}) { skillIds } }`;
}

/** @type {(search: Search, identity: Identity | undefined) => string} */
export function shareableQuery(search, identity) {
  const pageArguments = {
    ...conditions(search, identity),
    ...arrangement(search, identity),
    ...addressedStart(search),
  };
  return `{
  searchAgentsGraph(
    ${fields(pageArguments).join("\n    ")}
  ) {
    total
    hasMore
    endCursor
    agents {
      id agentName description copyCount
      interfaces { protocol url transport }
      ${search.a2aOnly ? "a2aSkills" : "skills { skillId }"}
    }
  }
}`;
}

/**
 * @param {string} query
 * @param {{ endpoint: string, needsKey: boolean }} server The key itself is never copied.
 */
export function curlCommand(query, { endpoint, needsKey }) {
  return command([
    `curl ${quoted(endpoint)}`,
    "-H 'Content-Type: application/json'",
    ...(needsKey ? ['-H "Authorization: Bearer $API_KEY"'] : []),
    `-d ${quotedJson({ query: query.replace(/\n */g, " ") })}`,
  ]);
}

/** @type {(search: Search, identity: Identity | undefined) => object} */
function arrangement(search, identity) {
  const { orderBy, orderDirection } = SORTS[sortOf(search)];
  return { collapseCopies: isFolded(search, identity) || undefined, orderBy, orderDirection, first: PAGE_SIZE };
}
