import assert from "node:assert/strict";
import { test } from "node:test";

import { auditServer } from "graphql-http";

import { startAgentdex } from "../support/agentdex.js";

test("the GraphQL over HTTP audit passes in full", async (t) => {
  const agentdex = await startAgentdex();
  t.after(() => agentdex.close());

  const results = await auditServer({ url: `${agentdex.url}/graphql` });
  const ofLevel = (level) => results.filter(({ name }) => name.startsWith(level));
  const failures = (audits) => audits.filter(({ status }) => status !== "ok").map(({ name, reason }) => `${name}: ${reason}`);
  for (const level of ["MUST", "SHOULD", "MAY"]) {
    const audits = ofLevel(level);
    t.diagnostic(`${level}: ${audits.length - failures(audits).length} of ${audits.length} pass`);
  }

  assert.notEqual(ofLevel("MUST").length, 0);
  assert.deepEqual(failures(results), []);
});
