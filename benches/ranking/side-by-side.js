// Rates of agentdex and Meilisearch in alternating rounds, so that a change in the machine's speed affects both.

import { settle } from "../support/machine.js";
import { percentile, progress, times, verdict, whole } from "../support/report.js";
import { WARM_UP_SECONDS, wrk } from "../support/wrk.js";
import { agentdexRequest, meilisearchRequest } from "./searches.js";

/**
 * @typedef {object} Rivals
 * @property {import("../support/catalogue.js").Agentdex} agentdex
 * @property {import("../peers/meilisearch-server.js").Meilisearch} meilisearch
 */

export const ROUNDS = 3;
export const COLUMNS = [
  "Requests/s",
  "Connections",
  "agentdex",
  "Meilisearch",
  "Median ratio",
  "Target",
  "Meilisearch, estimated total",
];

/** Requests in flight at the end of a round are not counted, which would wrong a slow system in a short round. */
const FEWEST_REQUESTS = 60;
const LONGEST_ROUND_SECONDS = 5;

/** One system's form of a workload. */
class Contender {
  /** @type {number[]} */
  rates = [];
  #sent = 0;

  /**
   * @param {{ name: string, pid: number }} server
   * @param {string} url
   * @param {object[]} bodies
   */
  constructor(server, url, bodies) {
    this.server = server;
    this.url = url;
    this.bodies = bodies;
  }

  /**
   * Goes on where the last run stopped, so that short runs do not keep asking what is cached.
   *
   * @param {number} seconds
   * @param {number} connections
   */
  async run(seconds, connections) {
    const start = this.#sent % this.bodies.length;
    const bodies = [...this.bodies.slice(start), ...this.bodies.slice(0, start)];
    const { requests, rate } = await wrk(this.url, bodies, { seconds, connections });
    this.#sent += requests;
    // Abandoned requests must not take the cores from the next contender.
    await settle(this.server);
    return rate;
  }
}

/** @param {number[]} rates */
function medianRate(rates) {
  const rate = percentile(rates, 0.5);
  return rate < 100 ? rate.toFixed(1) : whole(rate);
}

/**
 * Measures a workload, and returns its row under `COLUMNS`.
 *
 * @param {Rivals} rivals
 * @param {{ name: string, searches: import("./searches.js").Search[], connections: number }} workload
 * @param {number} seconds
 */
export async function compare({ agentdex, meilisearch }, { name, searches, connections }, seconds) {
  progress(`measuring: ${name}`);
  const ours = new Contender(agentdex.server, `${agentdex.url}/graphql`, searches.map(agentdexRequest));
  const [exact, estimated] = /** @type {const} */ (["page", "offset"]).map((paging) => {
    const bodies = searches.map((search) => meilisearchRequest(search, paging));
    return new Contender(meilisearch.server, meilisearch.searchUrl, bodies);
  });
  const warmRates = [await ours.run(WARM_UP_SECONDS, connections), await exact.run(WARM_UP_SECONDS, connections)];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, contender] of [ours, exact].entries()) {
      const needed = Math.ceil(FEWEST_REQUESTS / ((contender.rates.at(-1) ?? warmRates[at]) || 1));
      contender.rates.push(await contender.run(Math.max(seconds, Math.min(needed, LONGEST_ROUND_SECONDS)), connections));
    }
  }
  const estimatedRate = await estimated.run(seconds, connections);
  const ratios = ours.rates.map((rate, round) => rate / exact.rates[round]);
  const ratio = percentile(ratios, 0.5);
  const target = verdict("1× Meilisearch", ratio >= 1);
  return [
    name,
    String(connections),
    medianRate(ours.rates),
    medianRate(exact.rates),
    times(ratio),
    target,
    medianRate([estimatedRate]),
  ];
}
