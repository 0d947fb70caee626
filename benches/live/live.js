// The work that a live catalogue gets, at several sizes: its import, a front end's requests between writes, and updates.

import { setTimeout as sleep } from "node:timers/promises";

import { send } from "../support/http.js";
import { watchHeap } from "../support/machine.js";
import { mib, ms, paragraph, percentile, secs, table, times, verdict, whole } from "../support/report.js";
import { alternate, median } from "../support/rounds.js";
import { openCatalogue, startUpdates } from "./catalogue.js";
import { usualRequests } from "./requests.js";
import { takeCensus } from "./scan.js";
import { Visibility } from "./visibility.js";
import { Workspace } from "./workspace.js";

/**
 * @import { Agentdex } from "../support/catalogue.js"
 * @import { Updates } from "../support/updates.js"
 * @import { Request } from "./requests.js"
 */

const UPDATES_PER_SECOND = 1000;
const MOST_TIMES_PLAIN = 5;
/** Ten times the agents may take twelve times as long to import. */
const IMPORT_ALLOWANCE = 1.2;

/**
 * Writes one agent, waits until searches show it, and then times the request.
 *
 * @type {(agentdex: Agentdex, updates: Updates, request: Request) => Promise<number>}
 */
async function timeAfterWrite(agentdex, updates, { next, check }) {
  const visibility = new Visibility(agentdex);
  visibility.note(updates.sendNext());
  await visibility.caughtUp();
  const query = next();
  const { answer, elapsedMs } = await send("POST", `${agentdex.url}/graphql`, agentdex.headers, { query });
  try {
    if (answer.errors) throw new Error(JSON.stringify(answer.errors));
    check(answer.data.searchAgentsGraph);
  } catch (cause) {
    throw new Error(`agentdex gave a wrong answer to ${query}`, { cause });
  }
  return elapsedMs;
}

/** @type {(agentdex: Agentdex, updates: Updates, requests: Request[], rounds: number) => Promise<void>} */
async function measureRequests(agentdex, updates, requests, rounds) {
  const measurements = requests.map((request) => () => timeAfterWrite(agentdex, updates, request));
  const firsts = await alternate(1, measurements);
  const samples = await alternate(rounds, measurements);
  const row = table("Request", "First time", "Median", "Slowest", "Against a plain page", "Target");
  for (const [at, { name }] of requests.entries()) {
    const ratio = median(samples[at]) / median(samples[0]);
    const target = at === 0 ? "" : verdict(`at most ${MOST_TIMES_PLAIN}×`, ratio <= MOST_TIMES_PLAIN);
    row(name, ms(firsts[at][0]), ms(median(samples[at])), ms(Math.max(...samples[at])), times(ratio), target);
  }
}

/** @type {(agentdex: Agentdex, updates: Updates, seconds: number) => Promise<string[]>} */
async function measureVisibility(agentdex, updates, seconds) {
  const visibility = new Visibility(agentdex);
  const sentBefore = updates.sent;
  const stop = updates.flow(UPDATES_PER_SECOND, (update) => visibility.note(update));
  await sleep(seconds * 1000);
  stop();
  await visibility.caughtUp();
  const rate = (updates.sent - sentBefore) / seconds;
  const [middle, p99, worst] = [0.5, 0.99, 1].map((fraction) => percentile(visibility.delaysMs, fraction));
  return [
    `Time until a change is searchable, at ${whole(rate)} updates/s`,
    `median ${ms(middle)}, p99 ${ms(p99)}, worst of ${whole(visibility.delaysMs.length)} sampled ${ms(worst)}`,
    // The flow slows down if the importer cannot keep up, and that is a miss too.
    verdict("99% within 1 s", p99 <= 1000 && rate >= 0.95 * UPDATES_PER_SECOND),
  ];
}

/**
 * @param {number} agents
 * @param {import("../run.js").Options} options
 * @returns {Promise<number>} The seconds of the import.
 */
async function measureSize(agents, { seed, keep, rounds = 15, seconds = 20, requestsOnly }) {
  paragraph(`### ${whole(agents)} agents`);
  const workspace = new Workspace({ agents, seed, keep });
  const requests = usualRequests(takeCensus(workspace));
  const { agentdex, imported } = await openCatalogue(workspace);
  const heap = watchHeap(agentdex.server.pid);
  const updates = startUpdates(agentdex, workspace);
  await measureRequests(agentdex, updates, requests, rounds);

  const row = table("Measure", "Result", "Target");
  /** @type {(name: string, bytes: number) => void} */
  const heapRow = (name, bytes) => row(`Peak heap of ${name}`, mib(bytes), verdict("under 1 GiB", bytes < 2 ** 30));
  heapRow("`serve` during the requests", heap.peak());
  if (!requestsOnly) {
    row(...(await measureVisibility(agentdex, updates, seconds)));
    heapRow("`serve` during the updates", heap.peak());
    row("Import until searchable", `${secs(imported.seconds)}, ${whole(imported.rate)} agents/s`, "");
    heapRow("`import`", imported.importerHeap);
    heapRow("`serve` during the import", imported.serverHeap);
  }
  await updates.close();
  await agentdex.close();
  workspace.close();
  return imported.seconds;
}

/** @param {import("../run.js").Options} options */
export async function live(options) {
  const sizes = options.sizes ?? (options.agents ? [options.agents] : [500_000, 5_000_000]);
  paragraph(
    "The requests take turns on one connection, each after another write has become visible, and select exact totals. " +
      "No sentence repeats. Every answer is checked against a scan of the corpus; a sentence's, only for distinct groups.",
  );
  const importSeconds = [];
  for (const agents of sizes) importSeconds.push(await measureSize(agents, options));
  if (options.requestsOnly) return;
  for (let at = 1; at < sizes.length; at++) {
    const ratio = importSeconds[at] / importSeconds[0];
    const allowed = (IMPORT_ALLOWANCE * sizes[at]) / sizes[0];
    const target = verdict(`at most ${times(allowed)}`, ratio <= allowed);
    paragraph(`Importing ${whole(sizes[at])} agents takes ${times(ratio)} as long as ${whole(sizes[0])}; ${target}.`);
  }
}
