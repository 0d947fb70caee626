// Is a generated chain's every agent in the catalogue?

import { ask, countAgents, PATIENT } from "../support/catalogue.js";
import { DROPDOWN } from "../support/questions.js";
import { stopwatch } from "../support/report.js";
import { Scan } from "../support/scan.js";

/** @typedef {import("../../checks/support/agentdex.js").Agentdex} Agentdex */

const STALL_SECONDS = 60;

/** The chain gives agents its own times and accounts, so only ids and names are compared. */
const CHECKED = {
  ...DROPDOWN,
  questions: DROPDOWN.questions.map(({ skills }) => ({
    skills,
    orderBy: /** @type {const} */ ("agentId"),
    fields: ["agentId", "agentName"],
  })),
};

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
 * @param {Agentdex} agentdex
 * @param {{ agents: number, seed: number }} corpus
 */
export function verifySearches(agentdex, corpus) {
  return new Scan(corpus).verify("agentdex", CHECKED, (question) => ask(agentdex, question));
}
