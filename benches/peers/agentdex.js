// agentdex's side of the comparison.

import { startAgentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { ask, importUntilSearchable } from "../support/catalogue.js";
import { settle, watchHeap } from "../support/machine.js";
import { graphqlRequests } from "../support/questions.js";
import { paragraph, progress, secs, stopwatch, whole } from "../support/report.js";
import { wrk } from "../support/wrk.js";

/**
 * @typedef {import("./workspace.js").Workspace} Workspace
 * @typedef {Awaited<ReturnType<typeof loadAgentdex>>} Loaded
 */

/** @param {Workspace} workspace */
export async function corpusFile(workspace) {
  const { path, earlier, finish } = workspace.item("corpus.jsonl");
  if (!earlier) {
    progress(`generating ${whole(workspace.agents)} agents`);
    const elapsed = stopwatch();
    await writeCorpus(path, workspace.agents, (index) => workspace.record(index));
    finish(elapsed());
  }
  return path;
}

/**
 * Its catalogue is never kept: the import is one of the measurements, and the updates change it.
 *
 * @param {Workspace} workspace
 */
export async function loadAgentdex(workspace) {
  const file = await corpusFile(workspace);
  const agentdex = await startAgentdex();
  await settle(agentdex.server);
  const heap = watchHeap(agentdex.server.pid);
  const loaded = await importUntilSearchable(agentdex, file, workspace.agents);
  const importingHeap = heap.peak();
  const time = `${secs(loaded.seconds)} (stored after ${secs(loaded.storedSeconds)})`;
  paragraph(`agentdex's import until searchable: ${time}, ${whole(loaded.rate)} agents/s.`);
  await settle(agentdex.server);
  return { agentdex, loaded, heap, importingHeap };
}

/**
 * @param {import("../support/catalogue.js").Agentdex} agentdex
 * @param {import("../support/scan.js").Scan} scan
 * @returns {import("./rates.js").Entrant}
 */
export function agentdexEntrant(agentdex, scan) {
  return async (workload) => {
    await scan.verify("agentdex", workload, (question) => ask(agentdex, question));
    const bodies = graphqlRequests(workload);
    return [async (seconds) => (await wrk(`${agentdex.url}/graphql`, bodies, { seconds })).rate];
  };
}
