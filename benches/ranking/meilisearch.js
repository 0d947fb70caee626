// Meilisearch with the ranking corpus, and with no more settings than its searches need.

import { rmSync } from "node:fs";
import { join } from "node:path";

import { freePort } from "../../checks/support/loopback.js";
import { writeCorpus } from "../corpus/agents.js";
import { Meilisearch } from "../peers/meilisearch-server.js";
import { progress, stopwatch, whole } from "../support/report.js";
import { FIELDS, STOP_WORDS } from "./searches.js";

/** @param {number} agents */
const settings = (agents) => ({
  displayedAttributes: FIELDS,
  // No sentence has a word of a skill id, so it is spared searching those.
  searchableAttributes: ["agentName", "description"],
  // With `group` here, making it the distinct attribute later needs no second indexing.
  filterableAttributes: ["skills", "group"],
  sortableAttributes: ["createdAtTime"],
  // agentdex does not rank by proximity, nor look for typos in words that it knows.
  rankingRules: ["sort", "words", "attribute"],
  typoTolerance: { enabled: false },
  stopWords: STOP_WORDS,
  pagination: { maxTotalHits: agents },
});

/**
 * Starts it, and loads the corpus unless an earlier run has.
 *
 * @param {import("../peers/workspace.js").Workspace} workspace
 * @param {import("./corpus.js").Corpus} corpus
 */
export async function startMeilisearch(workspace, corpus) {
  const { path, earlier, finish } = workspace.item("meilisearch");
  const meilisearch = new Meilisearch(path, await freePort());
  await meilisearch.ready();
  if (earlier) return { meilisearch, loaded: earlier };

  const file = join(workspace.folder, "meilisearch.jsonl");
  await writeCorpus(file, corpus.agents, (index) => corpus.document(index));
  await meilisearch.configure(settings(corpus.agents));
  progress(`Meilisearch: loading ${whole(corpus.agents)} agents`);
  const elapsed = stopwatch();
  await meilisearch.add(file);
  const loaded = finish(elapsed());
  rmSync(file);
  return { meilisearch, loaded };
}
