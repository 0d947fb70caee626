// A running agentdex that holds the live corpus, and the writes that it gets.

import { rmSync } from "node:fs";
import { join } from "node:path";

import { Agentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { importUntilSearchable, PATIENT } from "../support/catalogue.js";
import { settle, watchHeap } from "../support/machine.js";
import { progress, whole } from "../support/report.js";
import { Updates } from "../support/updates.js";
import { liveRecord } from "./corpus.js";

/** @import { Workspace } from "./workspace.js" */

/** No agent has this time from its import, nor from an earlier run on a kept catalogue. */
const A_YEAR_AGO = Math.floor(Date.now() / 1000) - 365 * 86_400;

/**
 * An update changes only the agent's time. The index replaces the whole agent all the same,
 * and the right answers stay those of the corpus.
 *
 * @param {number} revision
 */
export const updateTime = (revision) => A_YEAR_AGO + revision;

/** @type {(agentdex: Agentdex, workspace: Workspace) => Updates} */
export function startUpdates(agentdex, { agents, seed }) {
  return new Updates(agentdex, agents, (index, revision) => ({
    ...liveRecord(index, seed),
    updatedAtTime: updateTime(revision),
  }));
}

/**
 * @param {Agentdex} agentdex
 * @param {Workspace} workspace
 */
async function importCorpus(agentdex, { agents, seed, folder }) {
  progress(`generating ${whole(agents)} agents`);
  const file = join(folder, "corpus.jsonl");
  await writeCorpus(file, agents, (index) => liveRecord(index, seed));
  await settle(agentdex.server);
  const heap = watchHeap(agentdex.server.pid);
  const imported = await importUntilSearchable(agentdex, file, agents);
  rmSync(file);
  await settle(agentdex.server);
  return { ...imported, serverHeap: heap.peak() };
}

/**
 * Starts it, and imports the corpus unless an earlier run has.
 *
 * @param {Workspace} workspace
 */
export async function openCatalogue(workspace) {
  const { path, fillOnce } = workspace.item("agentdex");
  const agentdex = new Agentdex();
  agentdex.data = path;
  await agentdex.start(PATIENT);
  const imported = await fillOnce(() => importCorpus(agentdex, workspace));
  // Another binary may rebuild a kept index.
  const hasCaughtUp = async () => (await agentdex.graphql("{ status { indexLag } }")).status.indexLag === 0;
  await agentdex.server.until("the index has caught up", hasCaughtUp, PATIENT);
  await settle(agentdex.server);
  return { agentdex, imported };
}
