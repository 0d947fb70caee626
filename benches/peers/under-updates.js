// agentdex while agents change, in rounds that alternate with idle ones.

import { setTimeout as sleep } from "node:timers/promises";

import { agentRecord } from "../corpus/agents.js";
import { settle } from "../support/machine.js";
import { graphqlRequests, NEWEST_FIRST } from "../support/questions.js";
import { ms, percentile, progress, stopwatch, verdict, whole } from "../support/report.js";
import { alternate, median, medianRatio } from "../support/rounds.js";
import { Updates } from "../support/updates.js";
import { CONNECTIONS, WARM_UP_SECONDS, wrk } from "../support/wrk.js";
import { Visibility } from "./visibility.js";

const PER_SECOND = 1000;
const LOADS = [CONNECTIONS, 1];
/** Rounds are this many times as long as others, to take in more index commits and merges. */
const LONGER = 3;
/** Until the first changes reach the index, a round would measure an idle server. */
const LEAD_MS = 1000;

/**
 * @param {import("../support/catalogue.js").Agentdex} agentdex
 * @param {import("./peers.js").Contest} contest
 * @param {(...cells: string[]) => void} row
 */
export async function measureUnderUpdates(agentdex, { workspace: { agents, seed }, seconds, rounds }, row) {
  progress("measuring: searches under updates");
  const url = `${agentdex.url}/graphql`;
  const bodies = NEWEST_FIRST.flatMap(graphqlRequests);
  const updates = new Updates(agentdex, agents, (index, revision) => agentRecord(index, { seed, revision }));
  const visibility = new Visibility(agentdex);
  let flowSeconds = 0;

  async function p99s() {
    const found = [];
    for (const connections of LOADS) found.push((await wrk(url, bodies, { seconds: LONGER * seconds, connections })).p99Ms);
    return found;
  }

  async function whileUpdating() {
    const elapsed = stopwatch();
    const stop = updates.flow(PER_SECOND, (update) => visibility.note(update));
    await sleep(LEAD_MS);
    const found = await p99s();
    stop();
    flowSeconds += elapsed();
    await visibility.caughtUp();
    await settle(agentdex.server);
    return found;
  }

  async function whileIdle() {
    // New segments are cold, which would flatter the ratio.
    await wrk(url, bodies, { seconds: WARM_UP_SECONDS });
    return p99s();
  }

  const sides = await alternate(rounds, [whileIdle, whileUpdating]);
  await updates.close();

  for (const [load, connections] of LOADS.entries()) {
    const [idle, busy] = sides.map((side) => side.map((found) => found[load]));
    const { ratio, text } = medianRatio(busy, idle);
    const name = `p99 during updates, against idle, on ${connections === 1 ? "one connection" : `${connections} connections`}`;
    row(name, `${ms(median(busy))} against ${ms(median(idle))}: ${text}`, verdict("at most 3×", ratio <= 3));
  }
  const { delaysMs } = visibility;
  const [middle, p99, worst] = [0.5, 0.99, 1].map((fraction) => percentile(delaysMs, fraction));
  row(
    `Time until a change is searchable, at ${whole(updates.sent / flowSeconds)} updates/s`,
    `median ${ms(middle)}, p99 ${ms(p99)}, worst of ${whole(delaysMs.length)} sampled ${ms(worst)}`,
    verdict("99% within 1 s", p99 <= 1000),
  );
}
