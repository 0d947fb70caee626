// Whether memory stays flat under lasting reads, writes, fetches and a subscription.

import { createClient } from "graphql-ws";
import { WebSocket } from "ws";

import { startAgentdex } from "../checks/support/agentdex.js";
import { COMMON_SKILLS, FILLER_WORDS, SKILLS } from "./corpus/vocabulary.js";
import { ALLOW_LOOPBACK, HAS_CARD, startCardHosts } from "./crawl/cards.js";
import { registryClient } from "./registry/protocols.js";
import { countAgents, fill, PATIENT } from "./support/catalogue.js";
import { watchHeap } from "./support/machine.js";
import { pace } from "./support/pace.js";
import { BRIEF_FIELDS, FILTERS, graphqlRequest, graphqlRequests, RICHER } from "./support/questions.js";
import { mib, ms, paragraph, percentile, table, times, verdict, whole } from "./support/report.js";
import { streamUpdates } from "./support/updates.js";
import { wrk } from "./support/wrk.js";

const KEY = "benchmark-write-key";
const PER_SECOND = { updates: 200, leases: 20, fetches: 100 };
const READERS = 2;
const LEASE_SECONDS = 5;
const PERIODS = 10;
/** Memory counts as flat while the last periods exceed the early ones by no more than this. */
const FLAT = 1.1;

/** The usual workloads, and thousands of different words and skills to churn the caches. */
const READS = [
  ...[...FILTERS, ...RICHER].flatMap(graphqlRequests),
  ...SKILLS.map((skill, index) => graphqlRequest({ skills: [skill], text: FILLER_WORDS[index], fields: BRIEF_FIELDS })),
];

/**
 * @param {string} url
 * @param {(error: unknown) => void} failed
 */
function subscribe(url, failed) {
  const client = createClient({ url: `${url.replace("http", "ws")}/graphql`, webSocketImpl: WebSocket, retryAttempts: 0 });
  const subscription = { changes: 0, stop: () => client.dispose() };
  const query = `subscription { agentChanges(where: { a2aSkills_in: ["${COMMON_SKILLS[0]}"] }) { kind agentKey cursor } }`;
  client.subscribe(
    { query },
    { next: ({ errors }) => (errors ? failed(errors) : subscription.changes++), error: failed, complete() {} },
  );
  return subscription;
}

/** @param {import("./run.js").Options} options */
export async function soak({ agents = 20_000, seconds = 600, seed }) {
  const writes = `${PER_SECOND.updates} imported changes, ${PER_SECOND.leases} new ${LEASE_SECONDS}-second leases and about ${PER_SECOND.fetches} changed cards`;
  paragraph(
    `${whole(agents)} agents, read without pause on ${READERS} connections, with one subscriber. Each second brings ${writes}.`,
  );
  const hosts = await startCardHosts({ hanging: 0, seed });
  const refresh = Math.ceil(agents / PER_SECOND.fetches);
  const settings = `[fetch]\nrefresh_seconds = ${refresh}\nmin_refresh_seconds = 1\n`;
  const agentdex = await startAgentdex({ flags: [...ALLOW_LOOPBACK, "--write-key", KEY], key: KEY, settings, fetches: true });
  await fill(agentdex, { agents, seed }, hosts.recordOf);
  await agentdex.server.until(
    "all cards are searchable",
    async () => (await countAgents(agentdex, HAS_CARD)) === agents,
    PATIENT,
  );

  /** @type {unknown[]} */
  const failures = [];
  /** @param {unknown} error */
  const failed = (error) => void failures.push(error);
  const subscription = subscribe(agentdex.url, failed);
  const updates = streamUpdates(agentdex, { agents, perSecond: PER_SECOND.updates }, hosts.recordOf);
  const client = registryClient(agentdex);
  /** @type {Promise<unknown>[]} */
  const leases = [];
  const stopLeasing = pace(PER_SECOND.leases, (serial) => {
    const endpoint = hosts.recordOf(serial).rawJson.services[0].endpoint;
    leases.push(
      client
        .lease(serial, { id: `visitor-${serial}`, capability: `visits_${serial}`, ttl: LEASE_SECONDS, endpoint })
        .catch(failed),
    );
  });

  const heap = watchHeap(agentdex.server.pid);
  const period = Math.ceil(seconds / PERIODS);
  const row = table("Until", "Median heap", "Peak heap", "Reads/s", "Read p99", "Changes heard so far");
  const medians = [];
  for (let done = 1; done <= PERIODS; done++) {
    const { rate, p99Ms } = await wrk(`${agentdex.url}/graphql`, READS, { seconds: period, connections: READERS });
    const samples = heap.take();
    const [median, peak] = [0.5, 1].map((fraction) => percentile(samples, fraction));
    row(`${done * period} s`, mib(median), mib(peak), whole(rate), ms(p99Ms), whole(subscription.changes));
    medians.push(median);
  }

  stopLeasing();
  const [{ sent }] = await Promise.all([updates.stop(), ...leases]);
  // The first two periods fill the caches.
  const growth = percentile(medians.slice(-3), 0.5) / percentile(medians.slice(2, 5), 0.5);
  const flatness = `The heap of the last three periods is ${times(growth)} that of the third to fifth`;
  paragraph(`${flatness}; ${verdict(`flat (${times(FLAT)} or less)`, growth <= FLAT)}.`);
  paragraph(`${whole(sent)} imported changes and ${whole(leases.length)} leases, with ${failures.length} failures.`);
  if (failures.length > 0) {
    console.error("The first failure:", failures[0]);
    process.exitCode = 1;
  }
  await subscription.stop();
  await agentdex.close();
  await hosts.program.stop();
}
