// The heaviest kinds of work that are within every limit.

import { FILLER_WORDS } from "../corpus/vocabulary.js";
import { Updates } from "../support/updates.js";
import { CHAINS, COMMON_LONG_SKILL, longSkillsRecord, SKILLS_PER_AGENT } from "./agents.js";
import { call } from "./callers.js";
import { aborted, subscribe } from "./subscribers.js";

/**
 * @typedef {object} Run
 * @property {string} url
 * @property {import("./tally.js").Tally} tally
 * @property {AbortSignal} ended No work is begun after it.
 * @property {AbortSignal} givenUp No answer is awaited after it.
 */

/** @typedef {{ name: string, act: (run: Run) => Promise<unknown> }} Scenario */

const CALLERS = 4;
const LISTS = 24;
const CHANGES_PER_SECOND = 2;
const HANG_UP_MS = 200;

/** @type {<T>(length: number, make: (place: number) => T) => T[]} */
const several = (length, make) => Array.from({ length }, (_, place) => make(place));

/** @type {(run: Run, queries: string[], callers?: number) => Promise<unknown>} */
const crowd = (run, queries, callers = CALLERS) => Promise.all(several(callers, (first) => call(run, queries, { first })));

const ALIASES = `{ searchAgentsGraph(where: { not: { chainId_in: [${Object.values(CHAINS)}] } }, first: 10000) {
  agents { ${several(140, (place) => `a${place}: agentId`).join(" ")} } } }`;

const LONG_AGENTS = `{ agents(chainId: ${CHAINS.longSkills}, limit: 600) { id } }`;

const METADATA_KEYS = `{ agent(chainId: ${CHAINS.records}, agentId: "0") { metadata { key } } }`;

const LONG_TEXT = `{ semanticAgentSearch(input: { text: "${FILLER_WORDS.join(" ").slice(0, 4000)}", topK: 1000 }) {
  matches { score agent { id } } } }`;

/**
 * Everyone's, that of the agent that has it all, and that of an agent with none.
 *
 * @param {number} feedback
 */
function lastFeedback(feedback) {
  const owners = ["", ...["0", "1"].map((agentId) => `chainId: ${CHAINS.records}, agentId: "${agentId}", `)];
  return owners.map((owner) => {
    const field = `feedbacks(${owner}limit: 1, orderBy: "score", offset: ${Math.max(0, feedback - 20)}) { id }`;
    return `{ ${several(70, (place) => `f${place}: ${field}`).join(" ")} }`;
  });
}

/**
 * No two have the same lists, and only the very last skill matches.
 *
 * @param {number} serial
 */
function subscription(serial) {
  const lists = several(LISTS, (list) => several(SKILLS_PER_AGENT, (place) => `wanted/${serial}/${list}/${place}`));
  lists[LISTS - 1][SKILLS_PER_AGENT - 1] = COMMON_LONG_SKILL;
  const query = "subscription ($where: AgentWhereInput) { agentChanges(where: $where) { kind agentKey } }";
  return JSON.stringify({ query, variables: { where: { or: lists.map((skills) => ({ skills_in: skills })) } } });
}

/**
 * @param {{ agentdex: import("./catalogue.js").Agentdex, host: import("./catalogue.js").CardHost }} catalogue
 * @param {import("./agents.js").Sizes} sizes
 */
export function prepareScenarios({ agentdex, host }, sizes) {
  const updates = new Updates(agentdex, sizes.longSkills, longSkillsRecord);
  const subscriptions = several(104, subscription);

  /** @param {Run} run */
  async function followChanges(run) {
    const stop = updates.flow(CHANGES_PER_SECOND);
    await Promise.all([aborted(run.ended).then(stop), ...subscriptions.slice(0, 4).map((payload) => subscribe(run, [payload]))]);
  }

  /** @param {Run} run */
  async function changeCard({ tally, ended }) {
    const before = host.revision;
    host.changesLeft = Infinity;
    await aborted(ended);
    host.changesLeft = 0;
    tally.changes = host.revision - before;
  }

  /** @type {Scenario[]} */
  const scenarios = [
    { name: "16 callers: 10,000 agents with 140 aliases", act: (run) => crowd(run, [ALIASES], 16) },
    { name: `${CALLERS} callers: the ids of the agents with long skills`, act: (run) => crowd(run, [LONG_AGENTS]) },
    { name: `${CALLERS} callers: the keys of the large metadata`, act: (run) => crowd(run, [METADATA_KEYS]) },
    { name: `4 subscriptions of ${LISTS} lists, with ${CHANGES_PER_SECOND} changes a second to long skills`, act: followChanges },
    { name: "One socket with 100 such subscriptions", act: (run) => subscribe(run, subscriptions.slice(4)) },
    {
      name: `${CALLERS} callers, and one that hangs up: 4 KB of words for the top 1,000`,
      act: (run) => Promise.all([crowd(run, [LONG_TEXT]), call(run, [LONG_TEXT], { hangUpMs: HANG_UP_MS })]),
    },
    { name: `${CALLERS} callers: 70 aliases of the last feedback by score`, act: (run) => crowd(run, lastFeedback(sizes.feedback)) },
    { name: "The shared card changes on each fetch", act: changeCard },
  ];
  return { scenarios, close: () => updates.close() };
}
