// What the search page asks the server, and the shape of the answers.

import { SUMMARY_FIELDS } from "../ui/agent-parts.js";
import { fields } from "../ui/literals.js";
import { command, quoted, quotedJson } from "../ui/shell.js";
import { conditions, folding, isFolded, isNarrowed, wordsOf } from "./conditions.js";
import { PAGE_SIZE, addressedStart, pageStart } from "./paging.js";
import { SORTS, sortOf } from "./state.js";

/** @import { AgentSummary } from "../ui/agent-parts.js" */
/** @import { Identity } from "./identity.js" */
/** @import { Search } from "./state.js" */

/** @typedef {{ skillId: string, name: string | null, description: string | null }} Skill */
/** @typedef {AgentSummary & { publisherCount: number, skills: { skillId: string }[], a2aSkills: string[] }} Hit */
/** @typedef {{ agent: Hit, isWeak: boolean, matchReasons: string[] | null, matchedSkills: Skill[] }} Match */
/** @typedef {{ agent: AgentSummary, isWeak: boolean, skill: Skill }} SkillMatch */
/** @typedef {{ label: string, skillIds: string[], count: number }} Suggestion */

/** @typedef {{ total: number, isWeak: boolean }} Summary `isWeak` is about the best match. */
/** @typedef {{ total: number, hasMore: boolean, endCursor: string | null, notice: string | null }} Page */

/**
 * @typedef {object} Answer What every list is told.
 * @property {Summary} [widened] The same search with the agents that are not usable, where those are left out.
 * @property {{ total: number, agents: { publisherCount: number }[] }} hosts Those of the callable agents.
 * @property {{ total: number, agents: { createdAtTime: number }[], chainCounts: import("../ui/labels.js").NamedChain[] }} everyone
 */

/** @typedef {Answer & { results: Page & { rankedBy: string, matches: Match[] }, unfolded: Summary }} AgentsAnswer */
/** @typedef {{ matches: { matchReasons: string[] | null }[] }} Reasons */
/** @typedef {Answer & { results: Page & Summary & { matches: SkillMatch[] }, reasons: Reasons }} SkillsAnswer */
/** @typedef {Answer & { results: Suggestion[], unfolded: Summary }} SuggestionsAnswer */

/** @typedef {{ hasMore: boolean, agents: { id: string }[] }} BestAgents */

/**
 * @typedef {object} Counts
 * @property {import("../ui/labels.js").ChainCount[]} chains
 * @property {{ value: string, count: number }[]} healths
 * @property {{ value: string, count: number }[]} protocols
 * @property {BestAgents} [best] Of a search by words, for the skill picker.
 */

/** @typedef {(search: Search, identity: Identity | undefined) => string} Query */

/** The skill picker offers the skills of this many of a text's best matches. */
const BEST_AGENTS = 200;
export const LISTED_SUGGESTIONS = 50;

const SKILL_FIELDS = "skillId name description";
const EVERYONE = `everyone: searchAgentsGraph(orderBy: createdAtTime, first: 1) {
  total agents { createdAtTime } chainCounts { chainId name }
}
hosts: searchAgentsGraph(where: { callable: true }, collapseHosts: true, first: 1) { total agents { publisherCount } }`;

/**
 * Whether one host has every callable agent, and most of the catalogue.
 * @param {Answer} answer
 */
export const hasOneHost = ({ hosts, everyone }) =>
  hosts.total === 1 && hosts.agents[0].publisherCount > everyone.total / 2;

/**
 * Under "all", each further skill narrows the search, so only there do the chosen skills count.
 * @type {(search: Search) => Search}
 */
export const seenByPicker = (search) => (search.matchAll ? search : { ...search, skill: [], under: [] });

/** @type {(name: string, fieldArguments: object) => string} */
export const field = (name, fieldArguments) => `${name}(${fields(fieldArguments).join(", ")})`;

/** @param {object} searchArguments */
const searchField = (searchArguments) => field("searchAgentsGraph", searchArguments);

/** @type {Query} */
const agentSummary = (search, identity) =>
  `${searchField({ ...conditions(search, identity), first: 1 })} { total isWeak }`;

/** @type {(search: Search, identity: Identity | undefined, summary: Query) => string} */
const widened = (search, identity, summary) =>
  isNarrowed(search, identity) ? `widened: ${summary({ ...search, usableOnly: false }, identity)}` : "";

/** @type {Query} */
export function agentsQuery(search, identity) {
  const { start, conditions: ofWalk } = pageStart(search, folding(search, identity));
  return `{
    results: ${searchField({ ...conditions(search, identity, ofWalk), ...arrangement(search, identity), ...start })} {
      total hasMore endCursor rankedBy notice
      matches {
        isWeak matchReasons matchedSkills { ${SKILL_FIELDS} }
        agent { ${SUMMARY_FIELDS} publisherCount a2aSkills skills { skillId } }
      }
    }
    unfolded: ${agentSummary(search, identity)}
    ${widened(search, identity, agentSummary)}
    ${EVERYONE}
  }`;
}

/**
 * A skill's match does not say which words it has, so the agents' reasons tell what the server made of the text.
 * @type {Query}
 */
export function skillsQuery(search, identity) {
  /** @type {Query} */
  const summary = (wider) =>
    `${field("searchSkills", { ...skillArguments(wider, identity), first: 1, after: undefined })} { total isWeak }`;
  return `{
    results: ${field("searchSkills", skillArguments(search, identity))} {
      total isWeak hasMore endCursor notice
      matches { isWeak skill { ${SKILL_FIELDS} } agent { ${SUMMARY_FIELDS} } }
    }
    reasons: ${searchField({ ...conditions(search, identity), collapseCopies: true })} { matches { matchReasons } }
    ${widened(search, identity, summary)}
    ${EVERYONE}
  }`;
}

/** @type {Query} */
export const suggestionsQuery = (search, identity) => `{
  results: ${field("suggestSkills", suggestionArguments(search, identity))} { label skillIds count }
  unfolded: ${agentSummary(search, identity)}
  ${widened(search, identity, agentSummary)}
  ${EVERYONE}
}`;

/**
 * A filter's counts ignore that filter's own choices, or choosing one value would hide the others.
 * The answer's parts, merged, are the `Counts`. They count agents, however those are folded.
 * @type {Query}
 */
export function countsQuery(search, identity) {
  /** @type {[ignored: Partial<Search>, selection: string][]} */
  const counts = [
    [{ chain: [] }, "chains: chainCounts { chainId name count }"],
    [{ health: [] }, "healths: healthCounts { value: health count }"],
    [{ protocol: [] }, "protocols: protocolCounts { value: protocol count }"],
  ];
  /** @type {Map<string, string>} Counts over the same agents share one search. */
  const selections = new Map();
  for (const [ignored, selection] of counts) {
    const counting = searchField({ ...conditions({ ...search, ...ignored }, identity), first: 0 });
    selections.set(counting, `${selections.get(counting) ?? ""} ${selection}`);
  }
  const parts = [...selections].map(([counting, selection], index) => `part${index}: ${counting} {${selection} }`);
  if (wordsOf(search, identity)) {
    const best = searchField({ ...conditions(seenByPicker(search), identity), first: BEST_AGENTS });
    parts.push(`best: ${best} { hasMore agents { id } }`);
  }
  return `{ ${parts.join(" ")} }`;
}

/** @type {(name: string, fieldArguments: object, selection: string) => string} */
const shareableField = (name, fieldArguments, selection) => `  ${name}(
    ${fields(fieldArguments).join("\n    ")}
  ) {
    ${selection}
  }`;

/**
 * Its totals are the numbers of the page's heading.
 * @type {Query}
 */
export function shareableAgentsQuery(search, identity) {
  const matching = conditions(search, identity);
  const page = shareableField(
    "searchAgentsGraph",
    { ...matching, ...arrangement(search, identity), ...addressedStart(search) },
    `total
    hasMore
    endCursor
    agents {
      id agentName description copyCount
      interfaces { protocol url transport }
      packages { registryType identifier version }
      ${search.a2aOnly ? "a2aSkills" : "skills { skillId }"}
    }`,
  );
  if (!isFolded(folding(search, identity))) return `{\n${page}\n}`;
  return `{\n${page}\n${shareableField("unfolded: searchAgentsGraph", { ...matching, first: 0 }, "total")}\n}`;
}

/** @type {Query} */
export function shareableSkillsQuery(search, identity) {
  const selection = `total
    hasMore
    endCursor
    matches {
      skill { ${SKILL_FIELDS} inputSchema }
      agent { id agentName interfaces { protocol url transport } }
    }`;
  return `{\n${shareableField("searchSkills", skillArguments(search, identity), selection)}\n}`;
}

/** @type {Query} */
export const shareableSuggestionsQuery = (search, identity) =>
  `{\n${shareableField("suggestSkills", suggestionArguments(search, identity), "label skillIds count")}\n}`;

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
  return { ...folding(search, identity), orderBy, orderDirection, first: PAGE_SIZE };
}

/** @type {(search: Search, identity: Identity | undefined) => object} */
function skillArguments(search, identity) {
  const { text, where } = conditions(search, identity);
  return { text, where, ...folding(search, identity), first: PAGE_SIZE, after: search.after || undefined };
}

/** @type {(search: Search, identity: Identity | undefined) => object} */
const suggestionArguments = (search, identity) => ({ ...conditions(search, identity), first: LISTED_SUGGESTIONS });
