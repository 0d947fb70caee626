// Filling a running agentdex, and asking it questions.

import { join } from "node:path";

import { agentRecord, writeCorpus } from "../corpus/agents.js";
import { watchHeap } from "./machine.js";
import { progress, stopwatch, whole } from "./report.js";

/** @typedef {import("../../checks/support/agentdex.js").Agentdex} Agentdex */

/** For waits that grow with the corpus. */
export const PATIENT = { timeoutMs: 3_600_000, intervalMs: 50 };

/**
 * @param {Agentdex} agentdex
 * @param {object} [where]
 * @returns {Promise<number>}
 */
export async function countAgents(agentdex, where) {
  const query = "query ($where: AgentWhereInput) { searchAgentsGraph(where: $where, first: 0) { total } }";
  return (await agentdex.graphql(query, { where })).searchAgentsGraph.total;
}

/**
 * Runs `import` beside the server, and times it until a search counts every agent.
 *
 * @param {Agentdex} agentdex
 * @param {string} file
 * @param {number} agents
 */
export async function importUntilSearchable(agentdex, file, agents) {
  progress(`agentdex: importing ${whole(agents)} agents`);
  const elapsed = stopwatch();
  const importer = agentdex.spawn("import", [file]);
  const heap = watchHeap(importer.pid);
  await importer.succeeded();
  const storedSeconds = elapsed();
  await agentdex.server.until("all agents are searchable", async () => (await countAgents(agentdex)) === agents, PATIENT);
  const seconds = elapsed();
  return { storedSeconds, seconds, rate: agents / seconds, importerHeap: heap.peak() };
}

/**
 * Generates a corpus, which is not timed, and imports it.
 *
 * @param {Agentdex} agentdex
 * @param {{ agents: number, seed: number }} corpus
 * @param {(index: number) => object} [recordOf]
 */
export async function fill(agentdex, { agents, seed }, recordOf = (index) => agentRecord(index, { seed })) {
  const file = join(agentdex.folder, "corpus.jsonl");
  await writeCorpus(file, agents, recordOf);
  return importUntilSearchable(agentdex, file, agents);
}
