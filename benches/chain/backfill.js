// Catching up with a chain: the rate, and whether memory grows with the chain's length.

import { Agentdex } from "../../checks/support/agentdex.js";
import { PATIENT } from "../support/catalogue.js";
import { cpuSeconds, watchHeap } from "../support/machine.js";
import { mib, paragraph, progress, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";
import { startNode } from "./node.js";
import { untilSearchable, verifySearches } from "./searchable.js";

const AGENTS_PER_BLOCK = 5;
const LONGER = 3;

/**
 * @param {number} blocks
 * @param {number} seed
 */
async function follow(blocks, seed) {
  const corpus = { agents: blocks * AGENTS_PER_BLOCK, seed };
  progress("generating the chain");
  const node = await startNode({ ...corpus, chainId: 31337, blocks, blockMs: 2000, preparesLogs: true });
  const agentdex = new Agentdex({ settings: node.settings });
  const [elapsed, cpuBefore] = [stopwatch(), cpuSeconds(node.program.pid)];
  await agentdex.start(PATIENT);
  const heap = watchHeap(agentdex.server.pid);
  await untilSearchable(agentdex, corpus.agents);
  const measured = { seconds: elapsed(), heap: heap.peak(), mockCpu: cpuSeconds(node.program.pid) - cpuBefore };
  await verifySearches(agentdex, corpus);
  await agentdex.close();
  await node.program.stop();
  return measured;
}

/** @param {import("../run.js").Options} options */
export async function backfill({ agents = 100_000, seed }) {
  const shortBlocks = Math.ceil(agents / AGENTS_PER_BLOCK);
  paragraph(`${AGENTS_PER_BLOCK} inline registrations a block, timed from the launch of \`serve\` until all are searchable.`);
  const row = table("Agents", "Time", "Agents/s", "Peak heap", "Mock node's CPU time", "Target");
  const heaps = [];
  for (const blocks of [shortBlocks, LONGER * shortBlocks]) {
    const count = blocks * AGENTS_PER_BLOCK;
    const { seconds, heap, mockCpu } = await follow(blocks, seed);
    const rate = count / seconds;
    row(whole(count), secs(seconds), whole(rate), mib(heap), secs(mockCpu), verdict("5,000 agents/s", rate >= 5000));
    heaps.push(heap);
  }
  paragraph(`A chain ${LONGER} times as long takes ${times(heaps[1] / heaps[0])} the heap.`);
}
