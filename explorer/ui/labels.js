// What the API's values are called on the page.

/** @type {Record<string, string>} */
export const ORIGINS = {
  CHAIN: "Followed chain",
  IMPORT: "Imported or pulled",
  STATIC: "Settings",
  REST: "REST",
  RTFS: "RTFS",
  AGENTCHAT: "AgentChat",
  ANNOUNCE: "Announced",
};

/** @type {Record<string, string>} */
export const HEALTHS = { ONLINE: "Online", DEGRADED: "Degraded", OFFLINE: "Offline", UNKNOWN: "Health unknown" };

/** @type {Record<string, string>} */
export const CHECKS = { BACK_REFERENCE: "Back-reference", DOMAIN: "Domain", CARD_SIGNATURE: "Card signature" };

/** @type {Record<string, string>} What each check shows when it passes. */
export const CHECK_CLAIMS = {
  BACK_REFERENCE: "The registration names this very agent",
  DOMAIN: "Each domain that you would call vouches for the agent",
  CARD_SIGNATURE: "The card and its address to call are signed with a key from its own origin",
};

/** @typedef {{ chainId: string, name: string }} NamedChain */
/** @typedef {NamedChain & { count: number }} ChainCount */

/** The chain id of agents that are on none. */
export const OFF_CHAIN = "0";

/**
 * @param {string} chainId
 * @param {NamedChain[]} known
 */
export function chainName(chainId, known) {
  const name = known.find((chain) => chain.chainId === chainId)?.name;
  return name ?? (chainId === OFF_CHAIN ? "Off-chain" : `Chain ${chainId}`);
}
