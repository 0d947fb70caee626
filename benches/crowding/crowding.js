// Whether the heaviest permitted work leaves memory, and a plain search, to the others.

import { setMaxListeners } from "node:events";

import { watchHeap } from "../support/machine.js";
import { DROPDOWN, graphqlRequests } from "../support/questions.js";
import { mib, ms, paragraph, table, times, verdict, whole } from "../support/report.js";
import { WARM_UP_SECONDS, wrk } from "../support/wrk.js";
import { sizesFor } from "./agents.js";
import { REFRESH_SECONDS } from "./card-host.js";
import { buildCatalogue, quiet, untilCardIsSearchable } from "./catalogue.js";
import { prepareScenarios } from "./scenarios.js";
import { Tally } from "./tally.js";

/** How long after the end an answer is still awaited. */
const GRACE_MS = 10_000;
const MOST_SLOWDOWN = 10;
const COUNTS = ["Answered", "Turned away", "Unanswered", "Failed", "Changes"];

/** @param {Tally[]} tallies */
function countsOf(tallies) {
  const keys = /** @type {const} */ (["answered", "turnedAway", "unanswered", "failed", "changes"]);
  return keys.map((key) => whole(tallies.reduce((sum, tally) => sum + tally[key], 0)));
}

/**
 * @param {string} url
 * @param {number} seconds
 */
async function searchPlainly(url, seconds) {
  const measured = await wrk(url, graphqlRequests(DROPDOWN), { seconds, connections: 1 });
  return measured.requests === 0 ? { ...measured, medianMs: Infinity } : measured;
}

/**
 * Runs the scenarios together, beside a plain search.
 *
 * @param {import("./catalogue.js").Agentdex} agentdex
 * @param {import("./scenarios.js").Scenario[]} scenarios
 * @param {number} seconds
 */
async function measureBeside(agentdex, scenarios, seconds) {
  const url = `${agentdex.url}/graphql`;
  // Just before each, so that a change in the machine's speed affects both.
  const idle = await searchPlainly(url, 1);

  const heap = watchHeap(agentdex.server.pid);
  const [end, giveUp] = [new AbortController(), new AbortController()];
  setMaxListeners(Infinity, end.signal, giveUp.signal);
  const tallies = scenarios.map(({ name }) => new Tally(name));
  const acts = scenarios.map(({ act }, at) => act({ url, tally: tallies[at], ended: end.signal, givenUp: giveUp.signal }));
  const crowded = await searchPlainly(url, seconds);
  end.abort();
  const timer = setTimeout(() => giveUp.abort(), GRACE_MS);
  await Promise.all(acts);
  clearTimeout(timer);
  return { idle, crowded, heap, tallies };
}

/** @param {import("../run.js").Options} options */
export async function crowding({ agents = 10_000, seconds = 5, seed }) {
  const sizes = sizesFor(agents);
  const catalogue = await buildCatalogue(sizes, seed);
  const { agentdex, host } = catalogue;
  const { scenarios, close } = prepareScenarios(catalogue, sizes);
  await quiet(agentdex);
  await searchPlainly(`${agentdex.url}/graphql`, WARM_UP_SECONDS);

  paragraph(
    `Each kind of work runs for ${seconds} s beside a plain search on one connection, and then all run for ${2 * seconds} s. ` +
      `A caller that is turned away waits as told. The card is fetched every ${REFRESH_SECONDS} s. The server is not ` +
      `restarted in between, and a peak includes the time to finish. An answer is awaited for ${GRACE_MS / 1000} s after the end.`,
  );
  const row = table("Work", "Peak heap", "Plain search: median, against idle", "Its p99", ...COUNTS, "Targets");
  /** @type {(name: string, chosen: import("./scenarios.js").Scenario[], seconds: number) => Promise<Tally[]>} */
  const report = async (name, chosen, seconds) => {
    const { idle, crowded, heap, tallies } = await measureBeside(agentdex, chosen, seconds);
    await untilCardIsSearchable(agentdex, host, sizes.sharedCard);
    await quiet(agentdex);
    const [peak, slowdown] = [heap.peak(), crowded.medianMs / idle.medianMs];
    const latency = `${ms(crowded.medianMs)} against ${ms(idle.medianMs)}: ${times(slowdown)}`;
    const targets = [verdict("under 1 GiB", peak < 2 ** 30), verdict(`${MOST_SLOWDOWN}×`, slowdown <= MOST_SLOWDOWN)];
    row(name, mib(peak), latency, ms(crowded.p99Ms), ...countsOf(tallies), targets.join("; "));
    return tallies;
  };
  for (const scenario of scenarios) await report(scenario.name, [scenario], seconds);
  const tallies = await report("All at once", scenarios, 2 * seconds);

  const detail = table("All at once", ...COUNTS);
  for (const tally of tallies) detail(tally.name, ...countsOf([tally]));
  await close();
  await catalogue.close();
}
