import assert from "node:assert/strict";
import { test } from "node:test";

import { auditServer } from "graphql-http";

import { startAgentdex } from "../support/agentdex.js";

test("every MUST of the GraphQL over HTTP audit passes", async (t) => {
  const agentdex = await startAgentdex();
  t.after(() => agentdex.close());

  const results = await auditServer({ url: `${agentdex.url}/graphql` });
  const ofLevel = (level) => results.filter(({ name }) => name.startsWith(level));
  const failures = (audits) => audits.filter(({ status }) => status !== "ok").map(({ name, reason }) => `${name}: ${reason}`);
  for (const level of ["MUST", "SHOULD", "MAY"]) {
    const audits = ofLevel(level);
    t.diagnostic(`${level}: ${audits.length - failures(audits).length} of ${audits.length} pass`);
    for (const failure of failures(audits)) t.diagnostic(failure);
  }

  assert.notEqual(ofLevel("MUST").length, 0);
  assert.deepEqual(failures(ofLevel("MUST")), []);
});
