// The pieces of an agent that several pages show.

import { hrefOf } from "../router.js";
import { h } from "./dom.js";
import { counted, shortened } from "./format.js";
import { CHECK_CLAIMS, HEALTHS, OFF_CHAIN, chainName } from "./labels.js";

/**
 * @typedef {object} AgentSummary
 * @property {string} id
 * @property {string} chainId
 * @property {string} agentId
 * @property {string} agentName
 * @property {string | null} description
 * @property {string} health
 * @property {string} origin
 * @property {string | null} a2aEndpoint
 * @property {boolean | null} mcp
 * @property {boolean | null} x402support
 * @property {boolean} callable
 * @property {boolean} installable
 * @property {boolean} deprecated
 * @property {string | null} publisher
 * @property {string} copyGroup
 * @property {number} copyCount
 * @property {number} createdAtTime
 * @property {number | null} feedbackAverageScore
 * @property {{ rating: number | null, reviewerCount: number }} reputation
 * @property {{ check: string, state: string }[]} checks
 */

export const SUMMARY_FIELDS = `id chainId agentId agentName description health origin a2aEndpoint mcp x402support
  callable installable deprecated publisher copyGroup copyCount createdAtTime feedbackAverageScore
  reputation { rating reviewerCount } checks { check state }`;

/** @param {{ agentName: string }} agent */
export const displayName = (agent) => shortened(agent.agentName.trim(), 120) || "Unnamed agent";

/**
 * Initials on a colour that the id decides. It needs no request to the agent's host.
 * @param {AgentSummary} agent
 */
export function avatar(agent) {
  const initials = agent.agentName.slice(0, 120).match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? ["?"];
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
  return [
    ...protocols.map((name) => name && h("span", { class: "badge" }, name)),
    agent.installable && h("span", { class: "badge" }, "Installable"),
    !agent.callable && !agent.installable && h("span", { class: "badge warn" }, "Not callable"),
    agent.deprecated && h("span", { class: "badge warn" }, "Deprecated"),
  ];
}

/** @type {Record<string, string>} A back-reference has no badge: anyone can write one into a registration. */
const CHECK_BADGES = { DOMAIN: "Domain confirmed", CARD_SIGNATURE: "Card signed" };

/**
 * They are plain facts and never green, since no check says that an agent is any good.
 * @param {AgentSummary} agent
 */
export function passedCheckBadges({ checks }) {
  const passed = checks.filter(({ check, state }) => state === "PASSED" && check in CHECK_BADGES);
  return passed.map(({ check }) => h("span", { class: "badge", title: CHECK_CLAIMS[check] }, CHECK_BADGES[check]));
}

/**
 * "and 222 copies", which opens the group.
 * @param {AgentSummary} agent
 */
export function copiesLink({ id, agentName, description, copyGroup, copyCount }) {
  if (copyCount < 2) return undefined;
  // Agents that say nothing share a group, though nobody copied anything.
  const isBlank = !agentName && !description;
  const others = isBlank ? counted(copyCount - 1, "other unnamed agent") : counted(copyCount - 1, "copy", "copies");
  return h(
    "a",
    { class: "copies", href: hrefOf({ copies: copyGroup }), "data-focus": `copies:${id}` },
    `and ${others}`,
  );
}

/**
 * "Base #17", or the id alone for an off-chain agent.
 * @param {{ chainId: string, agentId: string }} agent
 * @param {import("./labels.js").NamedChain[]} chains
 */
export const whereRegistered = ({ chainId, agentId }, chains) =>
  chainId === OFF_CHAIN ? agentId : `${chainName(chainId, chains)} #${agentId}`;
