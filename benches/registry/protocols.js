// Registering and searching through the three registry protocols that use HTTP. Any refusal throws.

import { send } from "../support/http.js";

/**
 * @typedef {import("../support/catalogue.js").Agentdex} Agentdex
 * @typedef {{ id: string, capability: string, ttl: number, endpoint?: string }} Lease
 * @typedef {{ rows: number, total: number, elapsedMs: number }} Found
 * @typedef {(capability: string, limit?: number) => Promise<Found>} Search
 */

/** @param {Agentdex} agentdex */
export function registryClient({ url, headers }) {
  /** @type {(method: string, params: object) => Promise<{ result: any, elapsedMs: number }>} */
  const rtfs = async (method, params) => {
    const { answer, elapsedMs } = await send("POST", `${url}/rpc`, headers, {
      jsonrpc: "2.0",
      id: "1",
      method: `rtfs.registry.${method}`,
      params,
    });
    if (answer.error) throw new Error(`RTFS refused ${method}: ${JSON.stringify(answer.error)}`);
    return { result: answer.result, elapsedMs };
  };
  /** @type {(action: string, payload: object) => ReturnType<typeof send>} */
  const discovery = (action, payload) => send("POST", `${url}/discovery`, headers, { type: "registry", action, payload });

  /** @type {Record<string, Search>} */
  const searches = {
    async REST(capability, limit) {
      const query = new URLSearchParams({ capability_name: capability, ...(limit && { limit: String(limit) }) });
      const { answer, elapsedMs } = await send("GET", `${url}/api/v1/agents/discover?${query}`, headers);
      return { rows: answer.agents.length, total: answer.total, elapsedMs };
    },
    async RTFS(capability, limit) {
      const { result, elapsedMs } = await rtfs("discover", { capabilities: [capability], max_results: limit });
      return { rows: result.agents.length, total: result.total_count, elapsedMs };
    },
    async "Announce/query"(capability, limit) {
      const { answer, elapsedMs } = await discovery("query", { capabilities: [capability], limit });
      return { rows: answer.payload.agents.length, total: answer.payload.total, elapsedMs };
    },
  };

  return {
    searches,
    /**
     * Takes or renews a lease: through RTFS for an even `turn`, else through announce/query.
     *
     * @param {number} turn
     * @param {Lease} lease
     */
    lease(turn, { id, capability, ttl, endpoint = `https://${id}.invalid` }) {
      if (turn % 2 === 1)
        return discovery("register", {
          agentId: id,
          agentName: id,
          endpoints: { http: endpoint },
          capabilities: [capability],
          ttl,
        });
      const card = { name: id, version: "1.0.0", capabilities: [{ name: capability }] };
      return rtfs("register", { agent_card: card, endpoint_url: endpoint, ttl_seconds: ttl });
    },
  };
}
