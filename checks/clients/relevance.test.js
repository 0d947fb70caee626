import assert from "node:assert/strict";
import { before, describe, test } from "node:test";

import { missingData, scoreRelevance } from "../support/relevance.js";

/** The lowest mean nDCG@5 that passes: just under what is reached, since processors round the model differently. */
const FLOORS = {
  ToolE: { words: 0.55, semantic: 0.705 },
  "ToolE, crowded": { words: 0.485, semantic: 0.633 },
  LiveMCP: { words: 0.67, semantic: 0.73 },
};

// Missing data is a failure, unless the caller has chosen to go without it.
const skip = process.env.LEAVE_OUT_DATA_CHECKS ? missingData() : undefined;

describe("BEST_MATCH on labelled queries, by words and with the default model", () => {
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
  }
});
