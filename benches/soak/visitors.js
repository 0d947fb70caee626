// Agents that take a short lease and never come back.

import { registryClient } from "../registry/protocols.js";
import { StatusError } from "../support/http.js";
import { pace } from "../support/pace.js";

export const LEASE_SECONDS = 5;
/** On a slow machine fewer visitors come, and they do not pile up. */
const MOST_WAITING = 50;

/**
 * @param {import("../support/catalogue.js").Agentdex} agentdex
 * @param {{ perSecond: number, endpointOf: (serial: number) => string }} stream
 * @param {(error: unknown) => void} failed
 */
export function sendVisitors(agentdex, { perSecond, endpointOf }, failed) {
  const client = registryClient(agentdex);
  /** @type {Set<Promise<void>>} */
  const waiting = new Set();
  const visitors = {
    leases: 0,
    overloads: 0,
    async stop() {
      stopSending();
      await Promise.all(waiting);
    },
  };

  /** @param {number} serial */
  async function visit(serial) {
    const lease = { id: `visitor-${serial}`, capability: `visits_${serial}`, ttl: LEASE_SECONDS, endpoint: endpointOf(serial) };
    try {
      await client.lease(serial, lease);
      visitors.leases++;
    } catch (error) {
      if (error instanceof StatusError && error.status === 503) visitors.overloads++;
      else failed(error);
    }
  }

  const stopSending = pace(perSecond, (serial) => {
    if (waiting.size >= MOST_WAITING) return;
    const visiting = visit(serial).then(() => void waiting.delete(visiting));
    waiting.add(visiting);
  });
  return visitors;
}
