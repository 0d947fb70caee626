// Callers that repeat a heavy request. Answers are thrown away unparsed, to leave the cores to the server.

import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { retryAfterMs } from "./tally.js";

/** GraphQL reports errors with status 200. */
const ERRORS = Buffer.from('"errors":[');
const NOTHING = Buffer.alloc(0);

/**
 * @typedef {import("./scenarios.js").Run} Run
 * @typedef {{ retryAfterMs?: number, failure?: string }} Outcome Empty for a good answer.
 */

/**
 * @param {import("node:http").IncomingMessage} response
 * @returns {Promise<Outcome>}
 */
async function discard(response) {
  let [last, errors] = [NOTHING, ""];
  for await (const chunk of response) {
    const seam = Buffer.concat([last.subarray(-ERRORS.length), chunk.subarray(0, 500)]);
    const holder = [seam, chunk].find((bytes) => bytes.includes(ERRORS));
    if (holder) errors ||= holder.subarray(holder.indexOf(ERRORS)).toString("utf8", 0, 500);
    last = chunk;
  }
  if (response.statusCode === 200) return errors ? { failure: errors } : {};
  const pause = retryAfterMs(response);
  return pause === undefined ? { failure: `HTTP ${response.statusCode}: ${last}` } : { retryAfterMs: pause };
}

/**
 * @param {string} url
 * @param {string} body
 * @param {{ agent: Agent, signal: AbortSignal }} options
 * @returns {Promise<Outcome>}
 */
function post(url, body, options) {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { ...options, method: "POST", headers: { "content-type": "application/json" } });
    outgoing.on("response", (response) => discard(response).then(resolve, reject));
    outgoing.on("error", reject).end(body);
  });
}

/**
 * One caller, which asks the queries in turn until the run ends.
 *
 * @param {Run} run
 * @param {string[]} queries
 * @param {{ first?: number, hangUpMs?: number }} [habits]
 */
export async function call({ url, tally, ended, givenUp }, queries, { first = 0, hangUpMs } = {}) {
  const agent = new Agent({ keepAlive: true, timeout: 2000 });
  const bodies = queries.map((query) => JSON.stringify({ query }));
  for (let turn = first; !ended.aborted; turn++) {
    const signal = hangUpMs === undefined ? givenUp : AbortSignal.timeout(hangUpMs);
    try {
      const outcome = await post(url, bodies[turn % bodies.length], { agent, signal });
      if (outcome.failure !== undefined) {
        tally.fail(outcome.failure);
        break;
      }
      if (outcome.retryAfterMs === undefined) {
        tally.answered++;
      } else {
        tally.turnedAway++;
        await sleep(outcome.retryAfterMs, undefined, { signal: ended }).catch(() => {});
      }
    } catch (error) {
      if (!signal.aborted) {
        tally.fail(String(error));
        break;
      }
      if (signal === givenUp) tally.unanswered++;
    }
  }
  agent.destroy();
}
