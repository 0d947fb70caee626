// The speed of BEST_MATCH and of collapsing copies beside Meilisearch, and of searching by meaning.

import assert from "node:assert/strict";
import { availableParallelism } from "node:os";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { meilisearchBinary } from "../peers/meilisearch-server.js";
import { describeLoad, Workspace } from "../peers/workspace.js";
import { importUntilSearchable } from "../support/catalogue.js";
import { settle, versionOf, watchHeap } from "../support/machine.js";
import { mib, ms, paragraph, progress, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { CONNECTIONS, measure } from "../support/wrk.js";
import { checkCollapsing, checkForeignTexts, checkSentences } from "./answers.js";
import { Corpus } from "./corpus.js";
import { measureMeaning } from "./meaning.js";
import { startMeilisearch } from "./meilisearch.js";
import { bestMatchRequest, FEW_FILTERS, MANY_FILTERS, ONE_CLAUSE_TEXTS, SENTENCES } from "./searches.js";
import { COLUMNS, compare, ROUNDS } from "./side-by-side.js";

/**
 * @param {Workspace} workspace
 * @param {Corpus} corpus
 */
async function corpusFile(workspace, corpus) {
  const { path, earlier, finish } = workspace.item("corpus.jsonl");
  if (!earlier) {
    progress(`generating ${whole(corpus.agents)} agents`);
    const elapsed = stopwatch();
    await writeCorpus(path, corpus.agents, (index) => corpus.record(index));
    finish(elapsed());
  }
  return path;
}

/**
 * @param {import("./side-by-side.js").Rivals} rivals
 * @param {{ corpus: Corpus, seconds: number }} options
 */
async function measureSideBySide(rivals, { corpus, seconds }) {
  const { agentdex, meilisearch } = rivals;
  for (const { server } of [agentdex, meilisearch]) await settle(server);
  // The distinct attribute is a setting of the whole index, and a kept index may still have it.
  await meilisearch.configure({ distinctAttribute: null });
  await checkSentences(rivals);
  const row = table(...COLUMNS);
  /** @param {Parameters<typeof compare>[1]} workload */
  const addRow = async (workload) => row(...(await compare(rivals, workload, seconds)));
  await addRow({
    name: `\`BEST_MATCH\` by words, ${SENTENCES.length} sentences`,
    searches: SENTENCES,
    connections: CONNECTIONS,
  });

  await meilisearch.configure({ distinctAttribute: "group" });
  await checkCollapsing(rivals, corpus);
  for (const searches of [FEW_FILTERS, MANY_FILTERS]) {
    // An exact total takes Meilisearch so long that, with more requests than cores, few would finish within a round.
    await addRow({
      name: `Collapsed skill filter, ${searches.length} different ones`,
      searches,
      connections: availableParallelism(),
    });
  }
}

/**
 * Latency on one connection.
 *
 * @param {import("../support/catalogue.js").Agentdex} agentdex Without embeddings.
 * @param {number} seconds
 */
async function latencyByWords(agentdex, seconds) {
  const bodies = ONE_CLAUSE_TEXTS.map((text) => bestMatchRequest(text));
  await settle(agentdex.server);
  for (const { query } of bodies) {
    const { rankedBy, total } = (await agentdex.graphql(query)).searchAgentsGraph;
    assert.ok(rankedBy === "WORDS" && total > 0, `${query} found nothing by words`);
  }
  return measure(`${agentdex.url}/graphql`, bodies, { seconds, connections: 1 });
}

/** @param {import("../run.js").Options} options */
export async function ranking({ agents = 1_000_000, seconds = 2, seed, keep, only }) {
  const hasRival = only?.includes("meilisearch") ?? true;
  // Asked first, so that a missing program fails the run before anything is loaded.
  const versions = (hasRival ? ["wrk", meilisearchBinary()] : ["wrk"]).map(versionOf);
  const corpus = new Corpus({ agents, seed });
  paragraph(`${whole(agents)} agents with ${whole(corpus.groups.length)} distinct texts; ${versions.join(", ")}.`);

  const workspace = new Workspace({ agents, seed, keep }, (index) => [corpus.record(index), corpus.document(index)]);
  const file = await corpusFile(workspace, corpus);
  const agentdex = await startAgentdex();
  const heap = watchHeap(agentdex.server.pid);
  const imported = await importUntilSearchable(agentdex, file, agents);
  await checkForeignTexts(agentdex);
  const byWords = await latencyByWords(agentdex, 2 * seconds);
  if (hasRival) {
    const { meilisearch, loaded } = await startMeilisearch(workspace, corpus);
    paragraph(
      `Import until searchable: agentdex ${secs(imported.seconds)}, Meilisearch ${describeLoad(loaded)}. ` +
        `Rates are medians of ${ROUNDS} alternating rounds of at least ${seconds} s. ` +
        "Collapsed totals and first pages are first checked against a plain scan.",
    );
    await measureSideBySide({ agentdex, meilisearch }, { corpus, seconds });
    await meilisearch.server.stop("SIGINT");
  }
  const peak = heap.peak();
  await agentdex.stop();
  workspace.close();

  const row = table("Measure", "Result", "Target");
  row("One clause by words", `median ${ms(byWords.medianMs)}, p99 ${ms(byWords.p99Ms)}`, "");
  row("Peak heap of `serve` while indexing and searching by words", mib(peak), verdict("under 1 GiB", peak < 2 ** 30));
  await measureMeaning(agentdex, { corpus, seconds: 2 * seconds }, row);
  await agentdex.close();
}
