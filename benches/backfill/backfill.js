// Catching up with a chain: the rate, and whether memory grows with the chain's length.

import { Agentdex } from "../../checks/support/agentdex.js";
import { ask, countAgents, PATIENT } from "../support/catalogue.js";
import { cpuSeconds, watchHeap } from "../support/machine.js";
import { startMock } from "../support/mock.js";
import { DROPDOWN } from "../support/questions.js";
import { mib, paragraph, progress, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";
import { Scan } from "../support/scan.js";
import { AGENTS_PER_BLOCK, CHAIN_ID, IDENTITY_REGISTRY } from "./chain.js";

const LONGER = 3;
const STALL_SECONDS = 60;

/** The chain gives agents its own times and accounts, so only ids and names are compared. */
const CHECKED = {
  ...DROPDOWN,
  questions: DROPDOWN.questions.map(({ skills }) => ({
    skills,
    orderBy: /** @type {const} */ ("agentId"),
    fields: ["agentId", "agentName"],
  })),
};

/**
 * @param {string} rpcUrl
 * @param {{ agents: number, seed: number }} corpus
 */
async function follow(rpcUrl, corpus) {
  const settings = `[[chain]]\nid = ${CHAIN_ID}\nrpc_url = "${rpcUrl}"\nidentity_registry = "${IDENTITY_REGISTRY}"\n`;
  const agentdex = new Agentdex({ settings });
  const elapsed = stopwatch();
  await agentdex.start(PATIENT);
  const heap = watchHeap(agentdex.server.pid);
  let [found, foundAt] = [0, 0];
  const hasAll = async () => {
    const count = await countAgents(agentdex);
    if (count > found) [found, foundAt] = [count, elapsed()];
    if (elapsed() - foundAt > STALL_SECONDS)
      throw new Error(`the backfill stalled at ${count} agents:\n${agentdex.server.stderr}`);
    return count === corpus.agents;
  };
  await agentdex.server.until("all agents are searchable", hasAll, { ...PATIENT, intervalMs: 100 });
  const measured = { seconds: elapsed(), heap: heap.peak() };
  await new Scan(corpus).verify("agentdex", CHECKED, (question) => ask(agentdex, question));
  await agentdex.close();
  return measured;
}

/** @param {import("../run.js").Options} options */
export async function backfill({ agents = 100_000, seed }) {
  const shortBlocks = Math.ceil(agents / AGENTS_PER_BLOCK);
  progress("generating the chain");
  const { program: node, urls } = await startMock(new URL("rpc-node.js", import.meta.url), [LONGER * shortBlocks, seed]);
  paragraph(`${AGENTS_PER_BLOCK} inline registrations a block, timed from the launch of \`serve\` until all are searchable.`);
  const row = table("Agents", "Time", "Agents/s", "Peak heap", "Mock node's CPU time", "Target");
  const heaps = [];
  for (const blocks of [shortBlocks, LONGER * shortBlocks]) {
    const [count, cpuBefore] = [blocks * AGENTS_PER_BLOCK, cpuSeconds(node.pid)];
    const { seconds, heap } = await follow(`${urls[0]}/${blocks}`, { agents: count, seed });
    const [rate, mockCpu] = [count / seconds, cpuSeconds(node.pid) - cpuBefore];
    row(whole(count), secs(seconds), whole(rate), mib(heap), secs(mockCpu), verdict("5,000 agents/s", rate >= 5000));
    heaps.push(heap);
  }
  paragraph(`A chain ${LONGER} times as long takes ${times(heaps[1] / heaps[0])} the heap.`);
  await node.stop();
}
