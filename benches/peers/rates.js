// Each workload's rate in every system, in alternating rounds.

import { setTimeout as sleep } from "node:timers/promises";

import { FILTERS, RICHER, SKILL_COUNTS } from "../support/questions.js";
import { table, verdict, whole } from "../support/report.js";
import { alternate, median, medianRatio } from "../support/rounds.js";
import { WARM_UP_SECONDS } from "../support/wrk.js";

/**
 * @typedef {import("../support/questions.js").Workload} Workload
 * @typedef {(seconds: number) => Promise<number>} Form One way to ask a system for a workload. It gives the rate.
 * @typedef {(workload: Workload) => Promise<Form[]>} Entrant Checks the answers, and gives every form that it has.
 */

/** Requests in flight at the end of a round are not counted, which would wrong a slow system in a short round. */
const FEWEST_REQUESTS = 200;
const LONGEST_ROUND_SECONDS = 3;
/** Lets those requests end before the next system's turn. */
const GAP_MS = 100;

/** @param {Workload} workload */
function targetFactor(workload) {
  if (FILTERS.includes(workload)) return 6;
  return workload === SKILL_COUNTS ? 10 : 1;
}

/**
 * Warms a form up, and returns what measures one round of it.
 *
 * @param {Form} form
 * @param {number} seconds
 */
async function warmedUp(form, seconds) {
  let rate = await form(WARM_UP_SECONDS);
  return async () => {
    await sleep(GAP_MS);
    const needed = Math.min(Math.ceil(FEWEST_REQUESTS / (rate || 1)), LONGEST_ROUND_SECONDS);
    rate = await form(Math.max(seconds, needed));
    return rate;
  };
}

/**
 * Each system's rate in every round, for its form with the best median.
 *
 * @param {Map<string, Entrant>} entrants
 * @param {Workload} workload
 * @param {import("./peers.js").Contest} contest
 */
async function race(entrants, workload, { seconds, rounds }) {
  const [systems, measurements] = [/** @type {string[]} */ ([]), /** @type {(() => Promise<number>)[]} */ ([])];
  for (const [system, formsOf] of entrants) {
    for (const form of await formsOf(workload)) {
      systems.push(system);
      measurements.push(await warmedUp(form, seconds));
    }
  }
  /** @type {Map<string, number[]>} */
  const best = new Map();
  for (const [side, rates] of (await alternate(rounds, measurements)).entries()) {
    const other = best.get(systems[side]);
    if (!other || median(rates) > median(other)) best.set(systems[side], rates);
  }
  return best;
}

/**
 * @param {Map<string, Entrant>} entrants By their names in `SYSTEMS`.
 * @param {import("./peers.js").Contest} contest
 */
export async function compareRates(entrants, contest) {
  const systems = ["agentdex", "Meilisearch (its faster form)", "PostgreSQL (SQL only)"];
  const row = table("Requests/s", ...systems, "Against Meilisearch", "Target");
  for (const workload of [...FILTERS, ...RICHER]) {
    const rates = await race(entrants, workload, contest);
    const [ours, meilisearch, postgresql] = ["agentdex", "meilisearch", "postgresql"].map((system) => rates.get(system));
    const against = ours && meilisearch && medianRatio(ours, meilisearch);
    const factor = targetFactor(workload);
    const targets = [];
    if (against) targets.push(verdict(`${factor}× Meilisearch`, against.ratio >= factor));
    if (ours && postgresql) targets.push(verdict("ahead of PostgreSQL", medianRatio(ours, postgresql).ratio > 1));
    const medians = [ours, meilisearch, postgresql].map((side) => (side ? whole(median(side)) : ""));
    row(workload.name, ...medians, against?.text ?? "", targets.join("; "));
  }
}
