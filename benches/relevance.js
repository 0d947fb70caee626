// Whether a plain sentence finds the right agent or skill, and how fast the real model embeds.

import { MAX_LOSS_BY_MEANING, scoreRelevance } from "../checks/support/relevance.js";
import { paragraph, secs, table, verdict, whole } from "./support/report.js";

/** @type {Record<string, { words: number, semantic: number }>} */
const TARGETS = {
  ToolE: { words: 0.55, semantic: 0.7 },
  crowded: { words: 0.48, semantic: 0.63 },
  examples: { words: 0.69, semantic: 0.78 },
  LiveMCP: { words: 0.66, semantic: 0.72 },
  mcpm: { words: 0.49, semantic: 0.51 },
  ToolBench: { words: 0.81, semantic: 0.81 },
  "ToolBench's skills": { words: 0.69, semantic: 0.69 },
  Seal: { words: 0.84, semantic: 0.86 },
};

/**
 * @param {number} score
 * @param {number} target
 */
const cells = (score, target) => [score.toFixed(3), verdict(target.toFixed(2), score >= target)];

/** @param {import("./run.js").Options} options */
export async function relevance({ model, set: names }) {
  paragraph(
    "Mean nDCG@5 of `BEST_MATCH` and `searchSkills` through GraphQL, without collapsing. " +
      "To ToolE, `crowded` adds real registrations, all irrelevant, and `examples` five example requests for each tool.",
  );
  const row = table("Set", "Queries", "Words only", "Target", "With the model", "Target", "The model's gain", "Target");
  let largest = { texts: 0, seconds: 0 };
  for await (const { name, queries, words, semantic, embedding } of scoreRelevance({ model, names })) {
    const gain = semantic - words;
    row(
      name,
      whole(queries),
      ...cells(words, TARGETS[name].words),
      ...cells(semantic, TARGETS[name].semantic),
      ...cells(gain, -MAX_LOSS_BY_MEANING),
    );
    if (embedding.texts > largest.texts) largest = embedding;
  }
  const { texts, seconds } = largest;
  const run = `The largest \`index\` run embedded ${whole(texts)} texts in ${secs(seconds)}, loading the model included`;
  paragraph(`${run}: ${whole(texts / seconds)} texts/s.`);
}
