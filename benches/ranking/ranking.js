// The speed of BEST_MATCH by words, and of embedding a catalogue and searching it by meaning.

import assert from "node:assert/strict";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { fill } from "../support/catalogue.js";
import { settle, versionOf } from "../support/machine.js";
import { ms, paragraph, table, whole } from "../support/report.js";
import { measure } from "../support/wrk.js";
import { Corpus } from "./corpus.js";
import { measureMeaning } from "./meaning.js";
import { bestMatchRequest, FOREIGN_TEXTS, ONE_CLAUSE_TEXTS } from "./searches.js";

/** @import { Agentdex } from "../support/catalogue.js" */

/**
 * The texts for the search by meaning must match no agent by their words.
 *
 * @param {Agentdex} agentdex Without embeddings.
 */
async function checkForeignTexts(agentdex) {
  for (const text of FOREIGN_TEXTS) {
    const { total } = (await agentdex.graphql(bestMatchRequest(text).query)).searchAgentsGraph;
    assert.equal(total, 0, `"${text}" matches agents by its words`);
  }
}

/**
 * Latency on one connection.
 *
 * @param {Agentdex} agentdex Without embeddings.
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
export async function ranking({ agents = 1_000_000, seconds = 4, seed }) {
  const corpus = new Corpus({ agents, seed });
  paragraph(`${whole(agents)} agents with ${whole(corpus.groups.length)} distinct texts; ${versionOf("wrk")}.`);
  const agentdex = await startAgentdex();
  await fill(agentdex, corpus, (index) => corpus.record(index));
  await checkForeignTexts(agentdex);
  const byWords = await latencyByWords(agentdex, seconds);
  await agentdex.stop();

  const row = table("Measure", "Result", "Target");
  row("One clause by words", `median ${ms(byWords.medianMs)}, p99 ${ms(byWords.p99Ms)}`, "");
  await measureMeaning(agentdex, { corpus, seconds }, row);
  await agentdex.close();
}
