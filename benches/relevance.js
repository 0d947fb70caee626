// Whether a plain sentence finds the right agent, and how fast the real model embeds.

import { scoreRelevance } from "../checks/support/relevance.js";
import { paragraph, secs, table, verdict, whole } from "./support/report.js";

/** @type {Record<string, { words: number, semantic: number }>} */
const TARGETS = {
  ToolE: { words: 0.48, semantic: 0.7 },
  "ToolE, crowded": { words: 0.42, semantic: 0.63 },
  LiveMCP: { words: 0.55, semantic: 0.66 },
};

/**
 * @param {number} score
 * @param {number} target
 */
const cells = (score, target) => [score.toFixed(3), verdict(target.toFixed(2), score >= target)];

/** @param {import("./run.js").Options} options */
export async function relevance({ model }) {
  paragraph("Mean nDCG@5 of `BEST_MATCH` through GraphQL, without collapsing. The crowd is real registrations, all irrelevant.");
  const row = table("Set", "Queries", "Words only", "Target", "With the model", "Target");
  let largest = { texts: 0, seconds: 0 };
  for await (const { name, queries, words, semantic, embedding } of scoreRelevance(model)) {
    row(name, whole(queries), ...cells(words, TARGETS[name].words), ...cells(semantic, TARGETS[name].semantic));
    if (embedding.texts > largest.texts) largest = embedding;
  }
  const { texts, seconds } = largest;
  const run = `The largest \`index\` run embedded ${whole(texts)} texts in ${secs(seconds)}, loading the model included`;
  paragraph(`${run}: ${whole(texts / seconds)} texts/s.`);
}
