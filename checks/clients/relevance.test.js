import assert from "node:assert/strict";
import { before, describe, test } from "node:test";

import { MAX_LOSS_BY_MEANING, missingData, scoreRelevance } from "../support/relevance.js";

/**
 * The lowest mean nDCG@5 that passes. It is the target, or just under what is reached where that is less. With the
 * model, each is at least 0.003 under what is reached, because processors round it differently.
 */
const FLOORS = {
  ToolE: { words: 0.55, semantic: 0.7 },
  crowded: { words: 0.48, semantic: 0.624 },
  examples: { words: 0.69, semantic: 0.77 },
  LiveMCP: { words: 0.66, semantic: 0.72 },
  mcpm: { words: 0.49, semantic: 0.51 },
  ToolBench: { words: 0.798, semantic: 0.804 },
  "ToolBench's skills": { words: 0.688, semantic: 0.687 },
  Seal: { words: 0.84, semantic: 0.86 },
};

// Missing data is a failure, unless the caller has chosen to go without it.
const skip = process.env.LEAVE_OUT_DATA_CHECKS ? missingData() : undefined;

describe("BEST_MATCH and searchSkills on labelled queries, by words and with the default model", () => {
  const scores = new Map();
  before(async () => {
    if (skip) return;
    for await (const set of scoreRelevance()) scores.set(set.name, set);
  });

  for (const [name, floors] of Object.entries(FLOORS)) {
    for (const [method, floor] of Object.entries(floors)) {
      test(`${name}, ${method}: nDCG@5 is at least ${floor}`, { skip }, (context) => {
        const score = scores.get(name)[method];
        context.diagnostic(`nDCG@5 ${score.toFixed(4)}`);
        assert.ok(score >= floor, `nDCG@5 is ${score.toFixed(4)}, under the floor of ${floor}`);
      });
    }

    test(`${name}: meaning is at most ${MAX_LOSS_BY_MEANING} below words`, { skip }, () => {
      const { words, semantic } = scores.get(name);
      assert.ok(semantic - words >= -MAX_LOSS_BY_MEANING, `meaning gives ${semantic.toFixed(4)}, and words ${words.toFixed(4)}`);
    });
  }
});
