// Builds the crowded catalogue, and measures on the way what its large documents take on disk.

import { appendFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { startNode } from "../chain/node.js";
import { writeCorpus } from "../corpus/agents.js";
import { ALLOW_LOOPBACK, IS_ONLINE } from "../crawl/cards.js";
import { countAgents, PATIENT } from "../support/catalogue.js";
import { settle, watchHeap } from "../support/machine.js";
import { mib, progress, secs, stopwatch, table, whole } from "../support/report.js";
import { CHAINS, longSkillsRecord, ordinaryRecord, sharedCardRecord } from "./agents.js";
import { startCardHost } from "./card-host.js";

/**
 * @typedef {import("../support/catalogue.js").Agentdex} Agentdex
 * @typedef {Awaited<ReturnType<typeof startCardHost>>} CardHost
 * @typedef {import("./agents.js").Sizes} Sizes
 */

const METADATA_BYTES = 100_000;
const MEASURED_FETCHES = 3;
const WAIT = { timeoutMs: 600_000, intervalMs: 250 };

/**
 * Waits until the index has every change, and its merges are over.
 *
 * @param {Agentdex} agentdex
 */
export async function quiet(agentdex) {
  const hasCaughtUp = async () => (await agentdex.graphql("{ status { indexLag } }")).status.indexLag === 0;
  await agentdex.server.until("the index has caught up", hasCaughtUp, WAIT);
  await settle(agentdex.server);
}

/**
 * @param {Agentdex} agentdex
 * @param {number} count
 * @param {(index: number) => object} recordOf
 */
async function add(agentdex, count, recordOf) {
  const file = join(agentdex.folder, "corpus.jsonl");
  await writeCorpus(file, count, recordOf);
  await agentdex.run("import", [file]);
  await quiet(agentdex);
}

/** @param {Agentdex} agentdex */
function indexBytes({ data }) {
  const names = readdirSync(data, { recursive: true, encoding: "utf8" }).filter((name) => !name.startsWith("catalogue.sqlite"));
  return names.reduce((sum, name) => sum + (statSync(join(data, name), { throwIfNoEntry: false })?.size ?? 0), 0);
}

/**
 * The size of a backup. The file's own would be blurred by its write-ahead log and its free pages.
 *
 * @param {Agentdex} agentdex
 */
async function storeBytes(agentdex) {
  const file = join(agentdex.folder, "backup.sqlite");
  await agentdex.run("backup", [file]);
  const { size } = statSync(file);
  rmSync(file);
  return size;
}

/**
 * @param {Agentdex} agentdex
 * @param {CardHost} host
 * @param {number} agents
 */
export function untilCardIsSearchable(agentdex, host, agents) {
  const allHaveIt = async () => host.changesLeft === 0 && (await countAgents(agentdex, { a2aSkills_in: [host.newestSkill()] })) === agents;
  return agentdex.server.until("all its agents have the newest card", allHaveIt, WAIT);
}

/**
 * Returns the store's growth for each fetch of a changed card.
 *
 * @param {Agentdex} agentdex
 * @param {CardHost} host
 * @param {number} agents
 */
async function addSharedCard(agentdex, host, agents) {
  await add(agentdex, agents, (index) => sharedCardRecord(index, host.endpoint));
  await untilCardIsSearchable(agentdex, host, agents);
  // The first probe changes every agent, which must not count as the card's cost.
  await agentdex.server.until("all its agents are online", async () => (await countAgents(agentdex, IS_ONLINE)) === agents, WAIT);
  const before = await storeBytes(agentdex);
  host.changesLeft = MEASURED_FETCHES;
  await untilCardIsSearchable(agentdex, host, agents);
  return ((await storeBytes(agentdex)) - before) / MEASURED_FETCHES;
}

/** @param {Agentdex} agentdex */
async function untilChainIsCurrent(agentdex) {
  const isCurrent = async () => {
    const [chain] = (await agentdex.graphql("{ status { chains { state error skippedLogs } } }")).status.chains;
    if (chain?.skippedLogs > 0 || chain?.state === "INCOMPLETE") throw new Error(`logs were lost: ${JSON.stringify(chain)}`);
    return chain?.state === "CURRENT";
  };
  await agentdex.server.until("the chain is current", isCurrent, WAIT);
  await quiet(agentdex);
}

/**
 * @param {Agentdex} agentdex
 * @param {Sizes} sizes
 */
async function verifyRecords(agentdex, { metadata, feedback }) {
  const found = await agentdex.graphql("{ agentMetadata(first: 0) { total } searchFeedbacksGraph(first: 0) { total } }");
  if (found.agentMetadata.total < metadata || found.searchFeedbacksGraph.total !== feedback) {
    throw new Error(`the chain has ${metadata} metadata and ${feedback} feedback entries, but ${JSON.stringify(found)}`);
  }
}

/** @param {Agentdex} agentdex */
async function restart(agentdex) {
  await agentdex.stop();
  await agentdex.start(PATIENT);
}

/**
 * @param {Sizes} sizes
 * @param {number} seed
 */
export async function buildCatalogue(sizes, seed) {
  const host = await startCardHost();
  const records = { metadata: sizes.metadata, metadataBytes: METADATA_BYTES, feedback: sizes.feedback };
  const node = await startNode({ chainId: CHAINS.records, seed, agents: 2, blocks: 1, blockMs: 2000, records });
  const agentdex = await startAgentdex({ flags: ALLOW_LOOPBACK, settings: "[fetch]\nmin_refresh_seconds = 1\n", fetches: true });

  const row = table("Loaded", "Time", "Peak heap", "On disk");
  /** @type {(name: string, load: () => Promise<string | void>) => Promise<void>} */
  const step = async (name, load) => {
    progress(`loading: ${name}`);
    const [elapsed, heap] = [stopwatch(), watchHeap(agentdex.server.pid)];
    const disk = await load();
    row(name, secs(elapsed()), mib(heap.peak()), disk ?? "");
  };
  // First, so that the index holds nothing else.
  await step(`${whole(sizes.longSkills)} agents of 1,000 long skills`, async () => {
    await add(agentdex, sizes.longSkills, longSkillsRecord);
    return `${mib(indexBytes(agentdex))} of index`;
  });
  await step(`${whole(sizes.sharedCard)} agents that name one card of 200 KB`, async () => {
    const growth = await addSharedCard(agentdex, host, sizes.sharedCard);
    return `the store grows ${whole(growth / 1024)} KiB each time that it changes`;
  });
  await step(`${whole(sizes.ordinary)} ordinary agents`, () => add(agentdex, sizes.ordinary, (index) => ordinaryRecord(index, seed)));
  appendFileSync(agentdex.settingsFile, `${node.settings}\nstall_seconds = 0\n`);
  await restart(agentdex);
  const chainAgent = `One agent with ${whole(sizes.metadata)} metadata entries of 100 KB and ${whole(sizes.feedback)} feedback entries`;
  await step(chainAgent, () => untilChainIsCurrent(agentdex));
  await verifyRecords(agentdex, sizes);
  // What loading left on the heap must not count against the first requests.
  await restart(agentdex);

  async function close() {
    await agentdex.close();
    await node.program.stop();
    host.close();
  }
  return { agentdex, host, close };
}
