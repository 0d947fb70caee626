// The pieces of an agent that both a result and the agent page show.

import { h } from "./dom.js";
import { HEALTHS, chainName, shortened } from "./format.js";

/**
 * @typedef {object} AgentSummary
 * @property {string} id
 * @property {number} chainId
 * @property {string} agentId
 * @property {string} agentName
 * @property {string | null} description
 * @property {string} health
 * @property {string} origin
 * @property {string | null} a2aEndpoint
 * @property {boolean | null} mcp
 * @property {boolean | null} x402support
 * @property {number} createdAtTime
 * @property {number | null} feedbackCount
 * @property {number | null} feedbackAverageScore
 */

export const SUMMARY_FIELDS = `id chainId agentId agentName description health origin a2aEndpoint mcp x402support
  createdAtTime feedbackCount feedbackAverageScore`;

/** @param {AgentSummary} agent */
export const displayName = (agent) => shortened(agent.agentName.trim(), 120) || "Unnamed agent";

/**
 * Initials on a colour that the id decides. It needs no request to the agent's host.
 * @param {AgentSummary} agent
 */
export function avatar(agent) {
  const initials = displayName(agent).match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? ["?"];
  const element = h("span", { class: "avatar", "aria-hidden": "true" }, initials.slice(0, 2).join("").toUpperCase());
  const hue = [...agent.id].reduce((hash, character) => (hash * 31 + character.charCodeAt(0) * 137) % 360, 0);
  element.style.setProperty("--hue", String(hue));
  return element;
}

/** @param {AgentSummary} agent */
export const healthBadge = ({ health }) =>
  h("span", { class: `health ${health.toLowerCase()}` }, HEALTHS[health] ?? health);

/** @param {AgentSummary} agent */
export function protocolBadges(agent) {
  const protocols = [agent.a2aEndpoint && "A2A", agent.mcp && "MCP", agent.x402support && "x402"];
  return protocols.map((name) => name && h("span", { class: "badge" }, name));
}

/**
 * "Base #17", or the id alone for an off-chain agent.
 * @param {AgentSummary} agent
 * @param {{ chainId: number, name: string }[]} chains
 */
export function whereRegistered({ chainId, agentId }, chains) {
  const id = shortened(agentId, 32);
  return chainId === 0 ? id : `${chainName(chainId, chains)} #${id}`;
}
