// What the checks on anvil register, and how they read it back.

import { inlineUri } from "../../support/abi.js";
import { registration } from "../records.js";
import { CHAIN_ID } from "./node.js";

export const ALICE = `0x${"a1".repeat(20)}`;
export const BOB = `0x${"b0".repeat(20)}`;

/** All that a catalogue takes from the chain's logs. */
export const STATE = `{
  agents(limit: 1000) {
    agentId agentName agentUri rawJson a2aSkills agentAccount agentIdentityOwnerAccount createdAtBlock createdAtTime updatedAtTime
    feedbackCount feedbackAverageScore validationRequestedCount validationCompletedCount validationPendingCount
    metadata { key value }
  }
  feedbacks { id agentId clientAddress score txHash blockNumber timestamp isRevoked responseCount }
  validationRequests { id agentId validatorAddress requestHash txHash blockNumber timestamp }
}`;

/** @type {(name: string, skills: string[]) => Buffer} */
export const uri = (name, skills) => inlineUri(registration(name, skills));

/** @param {string} address */
export const account = (address) => `${CHAIN_ID}:${address}`;

/**
 * The names of the agents that a search for the skill finds.
 *
 * @param {import("../../support/agentdex.js").Agentdex} agentdex
 * @param {string} skill
 * @returns {Promise<string[]>}
 */
export async function holdersOf(agentdex, skill) {
  const query = "query ($skill: String!) { searchAgentsGraph(where: { a2aSkills_in: [$skill] }) { agents { agentName } } }";
  return (await agentdex.graphql(query, { skill })).searchAgentsGraph.agents.map(({ agentName }) => agentName);
}
