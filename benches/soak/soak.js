// Whether memory stays flat under lasting reads, writes, fetches and a subscription.
// A slow machine lowers the rates, which are reported, and fails nothing.

import { startAgentdex } from "../../checks/support/agentdex.js";
import { FILLER_WORDS, SKILLS } from "../corpus/vocabulary.js";
import { ALLOW_LOOPBACK, HAS_CARD, startCardHosts } from "../crawl/cards.js";
import { countAgents, fill, PATIENT } from "../support/catalogue.js";
import { watchHeap } from "../support/machine.js";
import { BRIEF_FIELDS, FILTERS, graphqlRequest, graphqlRequests, RICHER } from "../support/questions.js";
import { mib, ms, paragraph, percentile, stopwatch, table, verdict, whole } from "../support/report.js";
import { Updates } from "../support/updates.js";
import { wrk } from "../support/wrk.js";
import { subscribe } from "./subscriber.js";
import { LEASE_SECONDS, sendVisitors } from "./visitors.js";

const KEY = "benchmark-write-key";
const PER_SECOND = { updates: 200, leases: 20, fetches: 100 };
const READERS = 2;
const PERIODS_PER_THIRD = 4;
const PERIODS = 3 * PERIODS_PER_THIRD;
/** Memory counts as flat while the last third exceeds the middle one by no more than this. */
const FLAT = 1.03;

/** The usual workloads, and thousands of different words and skills to churn the caches. */
const READS = [
  ...[...FILTERS, ...RICHER].flatMap(graphqlRequests),
  ...SKILLS.map((skill, index) => graphqlRequest({ skills: [skill], text: FILLER_WORDS[index], fields: BRIEF_FIELDS })),
];

const RATES = ["Reads/s", "Imported/s", "Leases/s", "Cards/s", "Changes heard/s"];

/** @typedef {{ seconds: number, counts: number[] }} Totals So far, in the order of `RATES`. */

/** @type {(from: Totals, to: Totals) => string[]} */
const ratesBetween = (from, to) => to.counts.map((count, at) => whole((count - from.counts[at]) / (to.seconds - from.seconds)));

/**
 * The first third fills the caches, and is left out.
 *
 * @param {number[][]} periods The samples of the heap in each.
 */
function reportFlatness(periods) {
  const [middle, last] = [1, 2].map((third) =>
    percentile(periods.slice(third * PERIODS_PER_THIRD, (third + 1) * PERIODS_PER_THIRD).flat(), 0.5),
  );
  const result = `${mib(last)} in the last third, ${(last / middle).toFixed(3)}× the ${mib(middle)} of the middle third`;
  paragraph(`The median heap is ${result}; ${verdict(`at most ${FLAT}×`, last <= FLAT * middle)}.`);
}

/** @param {{ agents: number, seed: number }} corpus */
async function startCatalogue({ agents, seed }) {
  const hosts = await startCardHosts({ hanging: 0, seed });
  const refresh = Math.ceil(agents / PER_SECOND.fetches);
  const settings = `[fetch]\nrefresh_seconds = ${refresh}\nmin_refresh_seconds = 1\n`;
  const agentdex = await startAgentdex({ flags: [...ALLOW_LOOPBACK, "--write-key", KEY], key: KEY, settings, fetches: true });
  await fill(agentdex, { agents, seed }, hosts.recordOf);
  const hasAllCards = async () => (await countAgents(agentdex, HAS_CARD)) === agents;
  await agentdex.server.until("all cards are searchable", hasAllCards, PATIENT);
  return { agentdex, hosts };
}

/** @param {import("../run.js").Options} options */
export async function soak({ agents = 20_000, seconds = 3600, seed }) {
  paragraph(
    `${whole(agents)} agents, read without pause on ${READERS} connections, with one subscriber. Each second should bring ` +
      `${PER_SECOND.updates} imported changes, ${PER_SECOND.leases} new ${LEASE_SECONDS}-second leases and about ` +
      `${PER_SECOND.fetches} changed cards and as many probes; the table has the rates that were reached.`,
  );
  const { agentdex, hosts } = await startCatalogue({ agents, seed });

  let [reads, readOverloads, failures] = [0, 0, 0];
  /** @param {unknown} error */
  const failed = (error) => {
    if (failures++ === 0) console.error("The first failure:", error);
    process.exitCode = 1;
  };
  const subscriber = subscribe(agentdex.url, failed);
  const updates = new Updates(agentdex, agents, hosts.recordOf);
  const stopUpdating = updates.flow(PER_SECOND.updates);
  /** @param {number} serial */
  const endpointOf = (serial) => hosts.recordOf(serial).rawJson.services[0].endpoint;
  const visitors = sendVisitors(agentdex, { perSecond: PER_SECOND.leases, endpointOf }, failed);

  const elapsed = stopwatch();
  const totals = async () => {
    const cards = await hosts.served();
    return { seconds: elapsed(), counts: [reads, updates.sent, visitors.leases, cards, subscriber.changes] };
  };
  const start = await totals();
  const heap = watchHeap(agentdex.server.pid);
  const load = { seconds: Math.ceil(seconds / PERIODS), connections: READERS, mayOverload: true };
  const row = table("Until", "Median heap", "Peak heap", "Read p99", ...RATES);
  /** @type {(name: string, samples: number[], p99: string, rates: string[]) => void} */
  const report = (name, samples, p99, rates) => row(name, mib(percentile(samples, 0.5)), mib(percentile(samples, 1)), p99, ...rates);
  const periods = [];
  let before = start;
  while (periods.length < PERIODS) {
    const measured = await wrk(`${agentdex.url}/graphql`, READS, load);
    reads += measured.requests - measured.overloads;
    readOverloads += measured.overloads;
    failures += measured.failures;
    const [samples, now] = [heap.take(), await totals()];
    report(`${whole(now.seconds)} s`, samples, ms(measured.p99Ms), ratesBetween(before, now));
    periods.push(samples);
    before = now;
  }
  report("Whole run", periods.flat(), "", ratesBetween(start, before));
  reportFlatness(periods);

  stopUpdating();
  await Promise.all([updates.close(), visitors.stop()]);
  const overloads = `${whole(readOverloads)} reads, ${whole(visitors.overloads)} leases and ${subscriber.overloads} subscriptions`;
  paragraph(`${whole(failures)} failures. Overload turned away or timed out ${overloads}.`);
  await subscriber.stop();
  await agentdex.close();
  await hosts.program.stop();
}
