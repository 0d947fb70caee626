// Tells "the agent has none" from "this server does not know", so that no panel blames the agent for the second.

import { OFF_CHAIN } from "../ui/labels.js";

/** @import { Agent, ServerStatus } from "./query.js" */

export const DOCUMENT_NAMES = /** @type {const} */ ([
  ["registration", "registration"],
  ["card", "card"],
  ["mcp", "list of tools"],
]);

/** @param {Agent} agent */
export const failingProbes = ({ indexing }) =>
  indexing.probes.filter(({ health }) => health === "OFFLINE" || health === "DEGRADED");

/** @type {(agent: Agent, start: string) => boolean} */
export const hasWarning = (agent, start) => agent.indexing.warnings.some((warning) => warning.startsWith(start));

/**
 * `rawJson` is also given for an imported text that could not be read.
 * @param {Agent} agent
 */
export const hasRegistration = (agent) => agent.rawJson !== null && !hasWarning(agent, "`rawJson` was ignored");

/**
 * The agent has a registration somewhere, and nothing that it says is known.
 * @param {Agent} agent
 */
export const isRegistrationUnread = (agent) =>
  ["PENDING", "FAILED"].includes(agent.indexing.registration.state) && !hasRegistration(agent);

/**
 * The state of the agent's chain, unless this catalogue does not follow it.
 * @type {(chainId: string, status: ServerStatus) => string | undefined}
 */
export function followedState(chainId, status) {
  const state = status.chains.find((chain) => chain.chainId === chainId)?.state;
  return chainId === OFF_CHAIN || state === "NOT_FOLLOWED" ? undefined : state;
}
