// What a first sync costs, in calls to a node that gives logs for only a few blocks at a time.

import assert from "node:assert/strict";

import { Agentdex } from "../../checks/support/agentdex.js";
import { PATIENT } from "../support/catalogue.js";
import { paragraph, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { CAP_BLOCKS, startNode } from "./node.js";
import { untilSearchable, verifySearches } from "./searchable.js";

/** Base, from the registry's deployment on. */
const BASE = { chainId: 8453, firstBlock: 41_663_783, blocks: 14_000_000, blockMs: 2000 };
const BASE_AGENTS = 100_000;
/** All of Base's logs would take 1.4 million calls, so a whole backfill is measured on a part of it. */
const SHORTER = 100;

/** @param {import("./node.js").Tally} tally */
const byMethod = (tally) =>
  Object.entries(tally.byMethod)
    .sort(([, left], [, right]) => right - left)
    .map(([method, calls]) => `${whole(calls)} \`${method}\``)
    .join(", ");

/** @param {{ agents: number, seed: number }} corpus */
async function callsUntilSearchable(corpus) {
  const size = `${whole(corpus.agents)} agents in ${whole(BASE.blocks)} blocks`;
  paragraph(`${size}, from the launch of \`serve\` until all are searchable.`);
  const node = await startNode({ ...BASE, ...corpus, maxRange: CAP_BLOCKS });
  const agentdex = new Agentdex({ settings: node.settings });
  const elapsed = stopwatch();
  await agentdex.start(PATIENT);
  await untilSearchable(agentdex, corpus.agents);
  const [seconds, tally] = [elapsed(), await node.tally()];
  await verifySearches(agentdex, corpus);
  await agentdex.close();
  await node.program.stop();

  const row = table("Time", "Calls", "By method", "Target");
  row(secs(seconds), whole(tally.calls), byMethod(tally), verdict("at most 3,000 calls", tally.calls <= 3000));
  const readIn = whole(tally.callsToLastAgent ?? tally.calls);
  paragraph(`The first ${readIn} calls read every agent. The others went on with the logs while the index caught up.`);
}

/** @param {{ agents: number, seed: number }} corpus */
async function callsPerRange(corpus) {
  const blocks = (corpus.agents * BASE.blocks) / BASE_AGENTS;
  paragraph(`${whole(corpus.agents)} agents in ${whole(blocks)} blocks, with every call of an \`index\` that reads all logs.`);
  const node = await startNode({ ...BASE, ...corpus, blocks, maxRange: CAP_BLOCKS });
  const agentdex = new Agentdex({ settings: node.settings });
  const elapsed = stopwatch();
  const { agents, chains } = JSON.parse(await agentdex.run("index", ["--no-fetch", "--json"]));
  const [seconds, tally] = [elapsed(), await node.tally()];
  assert.deepEqual([agents, chains[0].indexedBlock], [corpus.agents, BASE.firstBlock + blocks - 1]);
  await agentdex.close();
  await node.program.stop();

  const ranges = Math.ceil(blocks / CAP_BLOCKS);
  const each = tally.calls / ranges;
  const row = table("Time", "Ranges", "Calls", "By method", "Calls a range", "Target");
  row(secs(seconds), whole(ranges), whole(tally.calls), byMethod(tally), each.toFixed(3), verdict("at most 1.1", each <= 1.1));
}

/** @param {import("../run.js").Options} options */
export async function capped({ agents = BASE_AGENTS, seed }) {
  paragraph(`The mock node has Multicall3, gives logs for ${CAP_BLOCKS} blocks at a time, and counts each call of a batch.`);
  await callsUntilSearchable({ agents, seed });
  await callsPerRange({ agents: Math.ceil(agents / SHORTER), seed });
}
