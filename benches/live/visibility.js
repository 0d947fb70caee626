// How long changes take to become searchable.

import { setTimeout as sleep } from "node:timers/promises";

import { send } from "../support/http.js";

/** The sample is taken by count, so a stall weighs as much as the changes that it holds up. */
const SAMPLED_ONE_IN = 50;
const POLL_MS = 25;
const GIVE_UP_MS = 120_000;
const MOST_ASKED = 200;
const QUERY = `query ($ids: [String!]) {
  searchAgentsGraph(where: { agentId_in: $ids }, first: ${MOST_ASKED}) { agents { agentId updatedAtTime } } }`;

export class Visibility {
  /** @type {number[]} */
  delaysMs = [];
  /** @type {Set<import("../support/updates.js").Update & { sentAt: number }>} */
  #awaited = new Set();
  /** @type {Promise<void> | undefined} */
  #polling;
  #seen = 0;

  /** @param {import("../support/catalogue.js").Agentdex} agentdex */
  constructor(agentdex) {
    this.agentdex = agentdex;
  }

  /** @param {import("../support/updates.js").Update} update One that has just been sent. */
  note({ agentId, updatedAtTime }) {
    if (this.#seen++ % SAMPLED_ONE_IN !== 0) return;
    this.#awaited.add({ agentId, updatedAtTime, sentAt: performance.now() });
    this.#polling ??= this.#poll();
  }

  /** Waits until every sampled change is searchable. */
  async caughtUp() {
    await this.#polling;
  }

  /** One request asks for all that are awaited, so watching adds little load. */
  async #poll() {
    const { url, headers } = this.agentdex;
    while (this.#awaited.size > 0) {
      await sleep(POLL_MS);
      const asked = [...this.#awaited].slice(0, MOST_ASKED);
      const variables = { ids: asked.map(({ agentId }) => agentId) };
      const { answer } = await send("POST", `${url}/graphql`, headers, { query: QUERY, variables });
      /** @type {import("../support/updates.js").Update[]} */
      const found = answer.data.searchAgentsGraph.agents;
      const shown = new Map(found.map(({ agentId, updatedAtTime }) => [agentId, updatedAtTime]));
      for (const change of asked) {
        const delayMs = performance.now() - change.sentAt;
        if (Number(shown.get(change.agentId)) === change.updatedAtTime) {
          this.delaysMs.push(delayMs);
          this.#awaited.delete(change);
        } else if (delayMs > GIVE_UP_MS) {
          throw new Error(`the change to agent ${change.agentId} is not searchable after ${GIVE_UP_MS} ms`);
        }
      }
    }
    this.#polling = undefined;
  }
}
