// Each workload's rate in both systems, in alternating rounds under a trickle of writes.

import { send } from "../support/http.js";
import { pace } from "../support/pace.js";
import { table, verdict, whole } from "../support/report.js";
import { alternate, median, medianRatio } from "../support/rounds.js";
import { CONNECTIONS, WARM_UP_SECONDS, wrk } from "../support/wrk.js";

/**
 * @import { Answer, SkilledAgents, Workload } from "./workloads.js"
 * @typedef {(skills: number[], workload: Workload) => object} Form One way to ask a system. It gives the body.
 * @typedef {{ scan: SkilledAgents, seconds: number, rounds: number }} Contest
 */

/**
 * @typedef {object} Entrant
 * @property {string} name
 * @property {string} url
 * @property {Form[]} forms The answers to the first are checked.
 * @property {(answer: any) => Answer} readAnswer
 * @property {() => void} write Sends the next update.
 * @property {() => Promise<void>} caughtUp Waits until the updates leave it no work.
 * @property {() => Promise<void>} close
 */

export const WRITES_PER_SECOND = 10;
/** Requests in flight at the end of a round are not counted, which would wrong a slow system in a short round. */
const FEWEST_REQUESTS = 200;
const LONGEST_ROUND_SECONDS = 5;
/** A round is given bodies for this rate, or for twice the best so far. */
const FIRST_RATE = 25_000;

/**
 * Returns what measures one round. Each round goes on in the workload where the last one stopped.
 *
 * @param {Entrant} entrant
 * @param {Workload} workload
 * @returns {(form: Form, seconds: number) => Promise<number>}
 */
function roundsOf({ name, url, write, caughtUp }, workload) {
  let asked = 0;
  let bestRate = 0;
  return async (form, seconds) => {
    const length = Math.min(workload.size - asked, Math.ceil(seconds * Math.max(FIRST_RATE, 2 * bestRate)));
    const bodies = Array.from({ length }, (_, at) => form(workload.skillsOf(asked + at), workload));
    // Only the system that is measured gets writes, so that its indexing never slows the other.
    const stopWriting = pace(WRITES_PER_SECOND, write);
    const { rate, requests } = await wrk(url, bodies, { seconds });
    stopWriting();
    await caughtUp();
    // wrk takes one body to check its script, and each connection has one in flight.
    const used = requests + CONNECTIONS + 1;
    if (used >= length) throw new Error(`${name} used up the filters of "${workload.name}"; give more agents or fewer rounds`);
    asked += used;
    bestRate = Math.max(bestRate, rate || 0);
    return rate;
  };
}

/**
 * Each system's rate in every round, for its form with the best median.
 *
 * @type {(entrants: Entrant[], workload: Workload, contest: Contest) => Promise<number[][]>}
 */
async function race(entrants, workload, { seconds, rounds }) {
  const sides = [];
  for (const entrant of entrants) {
    const measure = roundsOf(entrant, workload);
    const rate = await measure(entrant.forms[0], WARM_UP_SECONDS);
    const needed = Math.min(Math.ceil(FEWEST_REQUESTS / (rate || 1)), LONGEST_ROUND_SECONDS);
    for (const form of entrant.forms) sides.push({ entrant, round: () => measure(form, Math.max(seconds, needed)) });
  }
  const owners = sides.map(({ entrant }) => entrant);
  const results = await alternate(
    rounds,
    sides.map(({ round }) => round),
  );
  return entrants.map((entrant) =>
    results.filter((_, side) => owners[side] === entrant).reduce((best, rates) => (median(rates) > median(best) ? rates : best)),
  );
}

/**
 * @param {Entrant[]} entrants agentdex first, if both take part.
 * @param {Contest} contest
 */
export async function compareRates(entrants, contest) {
  const isCompared = entrants.length > 1;
  const row = table("Requests/s", "Matches", ...entrants.map(({ name }) => name), ...(isCompared ? ["Ratio", "Target"] : []));
  for (const workload of contest.scan.workloads()) {
    let matches = 0;
    for (const { name, url, forms, readAnswer } of entrants) {
      matches = await contest.scan.verify(name, workload, async (skills) => {
        const { answer } = await send("POST", url, { "content-type": "application/json" }, forms[0](skills, workload));
        return readAnswer(answer);
      });
    }
    const rates = await race(entrants, workload, contest);
    const cells = [workload.name, `about ${whole(matches)}`, ...rates.map((side) => whole(median(side)))];
    if (isCompared) {
      const { ratio, text } = medianRatio(rates[0], rates[1]);
      cells.push(text, verdict(`${workload.target}×`, ratio >= workload.target));
    }
    row(...cells);
  }
}
