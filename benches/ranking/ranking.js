// The speed of BEST_MATCH and of collapsing copies beside Meilisearch, and of searching by meaning.

import { availableParallelism } from "node:os";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { meilisearchBinary } from "../peers/meilisearch-server.js";
import { describeLoad, Workspace } from "../peers/workspace.js";
import { importUntilSearchable } from "../support/catalogue.js";
import { settle, versionOf, watchHeap } from "../support/machine.js";
import { mib, paragraph, progress, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { CONNECTIONS } from "../support/wrk.js";
import { checkCollapsing, checkForeignTexts, checkSentences } from "./answers.js";
import { Corpus } from "./corpus.js";
import { measureMeaning } from "./meaning.js";
import { startMeilisearch } from "./meilisearch.js";
import { FEW_FILTERS, MANY_FILTERS, SENTENCES } from "./searches.js";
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
  const measure = async (workload) => row(...(await compare(rivals, workload, seconds)));
  await measure({
    name: `\`BEST_MATCH\` by words, ${SENTENCES.length} sentences`,
    searches: SENTENCES,
    connections: CONNECTIONS,
  });

  await meilisearch.configure({ distinctAttribute: "group" });
  await checkCollapsing(rivals, corpus);
  for (const searches of [FEW_FILTERS, MANY_FILTERS]) {
    // An exact total takes Meilisearch so long that, with more requests than cores, few would finish within a round.
    await measure({
      name: `Collapsed skill filter, ${searches.length} different ones`,
      searches,
      connections: availableParallelism(),
    });
  }
}

/** @param {import("../run.js").Options} options */
export async function ranking({ agents = 1_000_000, seconds = 2, seed, keep }) {
  // Asked first, so that a missing program fails the run before anything is loaded.
  const versions = [versionOf("wrk"), versionOf(meilisearchBinary())];
  const corpus = new Corpus({ agents, seed });
  const method = `Rates are medians of ${ROUNDS} alternating rounds of at least ${seconds} s`;
  paragraph(
    `${whole(agents)} agents with ${whole(corpus.groups.length)} distinct texts; ${versions.join(", ")}. ${method}. ` +
      "Collapsed totals and first pages are first checked against a plain scan.",
  );

  const workspace = new Workspace({ agents, seed, keep }, (index) => [corpus.record(index), corpus.document(index)]);
  const file = await corpusFile(workspace, corpus);
  const agentdex = await startAgentdex();
  const heap = watchHeap(agentdex.server.pid);
  const imported = await importUntilSearchable(agentdex, file, agents);
  await checkForeignTexts(agentdex);
  const { meilisearch, loaded } = await startMeilisearch(workspace, corpus);
  paragraph(`Import until searchable: agentdex ${secs(imported.seconds)}, Meilisearch ${describeLoad(loaded)}.`);

  await measureSideBySide({ agentdex, meilisearch }, { corpus, seconds });
  await meilisearch.server.stop("SIGINT");
  const peak = heap.peak();
  await agentdex.stop();
  workspace.close();

  const row = table("Measure", "Result", "Target");
  row("Peak heap of `serve` while indexing and searching by words", mib(peak), verdict("under 1 GiB", peak < 2 ** 30));
  await measureMeaning(agentdex, { corpus, seconds: 2 * seconds }, row);
  await agentdex.close();
}
