// The ways in which a provider's node lacks logs, as handlers for the proxy.

/**
 * A pruned node keeps old headers, and leaves out old logs without a word.
 *
 * @param {number} oldestBlock The first block whose logs and state it has.
 * @returns {import("./proxy.js").Handler}
 */
export function prunedBefore(oldestBlock) {
  return async ({ method, params }, forward) => {
    const readsOldState = ["eth_call", "eth_getCode"].includes(method) && Number(params[1]) < oldestBlock;
    if (readsOldState) return { error: { code: -32000, message: "missing trie node" } };
    const outcome = await forward();
    if (method !== "eth_getLogs" || outcome.error) return outcome;
    return { result: outcome.result.filter((log) => Number(log.blockNumber) >= oldestBlock) };
  };
}

/**
 * As on BSC's official endpoints, whose refusal sounds like throttling.
 *
 * @type {import("./proxy.js").Handler}
 */
export async function logsDisabled({ method }, forward) {
  return method === "eth_getLogs" ? { error: { code: -32005, message: "limit exceeded" } } : forward();
}
