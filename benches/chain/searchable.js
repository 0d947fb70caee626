// Is a generated chain's every agent in the catalogue?

import assert from "node:assert/strict";

import { agentRecord, agentTraits } from "../corpus/agents.js";
import { COMMON_SKILLS } from "../corpus/vocabulary.js";
import { countAgents, PATIENT } from "../support/catalogue.js";
import { graphqlRequest, PAGE_SIZE } from "../support/questions.js";
import { stopwatch } from "../support/report.js";

/** @typedef {import("../../checks/support/agentdex.js").Agentdex} Agentdex */

const STALL_SECONDS = 60;
const CHECKED_SKILLS = COMMON_SKILLS.slice(0, 4);

/**
 * Waits for as long as the count keeps rising.
 *
 * @param {Agentdex} agentdex
 * @param {number} agents
 */
export async function untilSearchable(agentdex, agents) {
  const elapsed = stopwatch();
  let [found, foundAt] = [0, 0];
  const hasAll = async () => {
    const count = await countAgents(agentdex);
    if (count > found) [found, foundAt] = [count, elapsed()];
    if (elapsed() - foundAt > STALL_SECONDS) throw new Error(`the sync stalled at ${count} agents:\n${agentdex.server.stderr}`);
    return count === agents;
  };
  await agentdex.server.until("all agents are searchable", hasAll, { ...PATIENT, intervalMs: 100 });
}

/**
 * Compares some searches with a plain scan. The chain gives agents its own times and accounts, so only ids and names count.
 *
 * @param {Agentdex} agentdex
 * @param {{ agents: number, seed: number }} corpus
 */
export async function verifySearches(agentdex, { agents, seed }) {
  const highestFirst = Array.from({ length: agents }, (_, index) => agentTraits(index, { seed })).reverse();
  for (const skill of CHECKED_SKILLS) {
    const matches = highestFirst.filter(({ skills }) => skills.includes(skill));
    const page = matches.slice(0, PAGE_SIZE).map(({ index }) => agentRecord(index, { seed }));
    const { query } = graphqlRequest({ skills: [skill], orderBy: "agentId", fields: ["agentId", "agentName"] });
    assert.deepEqual((await agentdex.graphql(query)).searchAgentsGraph, {
      agents: page.map(({ agentId, rawJson }) => ({ agentId, agentName: rawJson.name })),
      hasMore: matches.length > PAGE_SIZE,
      total: matches.length,
    });
  }
}
