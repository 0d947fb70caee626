// Embedding a whole catalogue through a mock service, and searching it by meaning.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { PATIENT } from "../support/catalogue.js";
import { send } from "../support/http.js";
import { cpuSeconds, settle, watchHeap } from "../support/machine.js";
import { startMock } from "../support/mock.js";
import { mib, ms, percentile, progress, secs, stopwatch, verdict, whole } from "../support/report.js";
import { measure } from "../support/wrk.js";
import { bestMatchRequest, FOREIGN_TEXTS, ONE_CLAUSE_TEXTS } from "./searches.js";
import { exactNearest } from "./vectors.js";

/**
 * @typedef {import("../support/catalogue.js").Agentdex} Agentdex
 * @typedef {import("./corpus.js").Corpus} Corpus
 * @typedef {ReturnType<typeof import("../support/report.js").table>} Row
 */

const BATCH_SIZE = 512;
const TOP = 10;
/** Each costs a full scan in JavaScript. */
const CHECKED_TEXTS = 30;

/**
 * The share of the exact nearest texts that the API puts first. Collapsing makes each hit a different text.
 *
 * @param {Agentdex} agentdex
 * @param {Corpus} corpus
 */
async function recall(agentdex, corpus) {
  const texts = FOREIGN_TEXTS.slice(0, CHECKED_TEXTS);
  /** @type {number[][]} */
  const returned = [];
  for (const text of texts) {
    const { agents } = (await agentdex.graphql(bestMatchRequest(text, true).query)).searchAgentsGraph;
    returned.push(agents.slice(0, TOP).map((/** @type {{ agentId: string }} */ { agentId }) => corpus.groupOf(Number(agentId))));
  }
  const descriptions = corpus.groups.map(({ description }) => description);
  const found = exactNearest(texts, descriptions, TOP).flatMap((groups, at) =>
    groups.map((group) => returned[at].includes(group)),
  );
  return found.filter(Boolean).length / found.length;
}

/**
 * Latency on one connection. The texts are asked once before, so that their vectors are cached.
 *
 * @param {Agentdex} agentdex
 * @param {object[]} bodies
 * @param {{ seconds: number, received: () => Promise<number> }} context
 */
async function latency(agentdex, bodies, { seconds, received }) {
  const url = `${agentdex.url}/graphql`;
  /** @type {number[]} */
  const totals = [];
  for (const body of bodies) {
    const { answer } = await send("POST", url, agentdex.headers, body);
    const result = answer.data?.searchAgentsGraph;
    const isByMeaning = result?.rankedBy === "WORDS_AND_MEANING" && result.total > 0;
    assert.ok(isByMeaning, `${JSON.stringify(body)} found nothing by meaning: ${JSON.stringify(answer)}`);
    totals.push(result.total);
  }
  const before = await received();
  const { medianMs, p99Ms } = await measure(url, bodies, { seconds, connections: 1 });
  // The cache may drop a vector early. That can only add to the times, so it is reported and not refused.
  const misses = (await received()) - before;
  const caveat = misses > 0 ? `, including ${whole(misses)} queries that were embedded again` : "";
  const matches = `a median of ${whole(percentile(totals, 0.5))} matches`;
  return { medianMs, text: `median ${ms(medianMs)}, p99 ${ms(p99Ms)}, for ${matches}${caveat}` };
}

/**
 * @param {Agentdex} agentdex Filled and stopped. It is left running.
 * @param {{ corpus: Corpus, seconds: number }} options
 * @param {Row} row
 */
export async function measureMeaning(agentdex, { corpus, seconds }, row) {
  const { program: mock, urls } = await startMock(new URL("embedding-service.js", import.meta.url), []);
  /** @returns {Promise<number>} */
  const received = async () => (await send("GET", `${urls[0]}/received`, {})).answer;
  writeFileSync(agentdex.settingsFile, `[embedding]\nurl = "${urls[0]}/v1"\nmodel = "mock"\nbatch_size = ${BATCH_SIZE}\n`);

  const texts = corpus.groups.length;
  progress(`agentdex: embedding ${whole(texts)} texts`);
  const embedding = stopwatch();
  await agentdex.start(PATIENT);
  const embeddingHeap = watchHeap(agentdex.server.pid);
  assert.equal(await agentdex.embeddedTexts(PATIENT), texts);
  const [embedSeconds, sent] = [embedding(), await received()];
  const rate = `${secs(embedSeconds)}, ${whole(texts / embedSeconds)} texts/s; the mock used ${secs(cpuSeconds(mock.pid))} of CPU`;
  row(`Launch of \`serve\` until ${whole(texts)} texts are embedded`, rate, "");
  row("Texts sent to the service", whole(sent), verdict("each once", sent === texts));
  const whileEmbedding = embeddingHeap.peak();
  row("Peak heap while embedding", mib(whileEmbedding), verdict("under 1 GiB", whileEmbedding < 2 ** 30));

  await agentdex.stop();
  const restart = stopwatch();
  await agentdex.start(PATIENT);
  const readySeconds = restart();
  const heap = watchHeap(agentdex.server.pid);
  assert.equal(await agentdex.embeddedTexts(PATIENT), texts);
  await settle(agentdex.server);
  const sentAgain = (await received()) - sent;
  row("Restart to ready, with the vectors", secs(readySeconds), "");
  row("Texts sent again after the restart", whole(sentAgain), verdict("none", sentAgain === 0));

  const workloads = [
    { name: "Meaning alone", bodies: FOREIGN_TEXTS.map((text) => bestMatchRequest(text)), hasTarget: true },
    { name: "Meaning alone, collapsed", bodies: FOREIGN_TEXTS.map((text) => bestMatchRequest(text, true)) },
    { name: "One clause by words and meaning", bodies: ONE_CLAUSE_TEXTS.map((text) => bestMatchRequest(text)) },
  ];
  for (const { name, bodies, hasTarget } of workloads) {
    const { medianMs, text } = await latency(agentdex, bodies, { seconds, received });
    row(`${name}, besides embedding the query`, text, hasTarget ? verdict("median of 25 ms", medianMs <= 25) : "");
  }
  const whileSearching = heap.peak();
  row("Peak heap while searching by meaning", mib(whileSearching), verdict("under 1 GiB", whileSearching < 2 ** 30));
  const share = await recall(agentdex, corpus);
  row(
    `Share of the exact top ${TOP}, over ${CHECKED_TEXTS} queries`,
    `${(100 * share).toFixed(1)}%`,
    verdict("95%", share >= 0.95),
  );
  await mock.stop();
}
