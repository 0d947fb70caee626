import assert from "node:assert/strict";
import { test } from "node:test";

import { auditServer } from "graphql-http";

import { startAgentdex } from "../support/agentdex.js";
import { ADD_MEMBER, record } from "./records.js";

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

test("an unchanged answer keeps its ETag, whichever of its fields finishes first", async (t) => {
  const agentdex = await startAgentdex();
  t.after(() => agentdex.close());
  await agentdex.import([record("1:1", "Registrar", [ADD_MEMBER])]);

  for (const [path, query] of [
    ["/graphql", "{ searchAgentsGraph { skillCounts { count } chainCounts { count } tagCounts { count } } feedbacks { id } }"],
    ["/subgraphs/1", "{ agents { id } feedbacks { id } _meta { block { number } } }"],
  ]) {
    const url = `${agentdex.url}${path}?${new URLSearchParams({ query })}`;
    const tag = (await fetch(url)).headers.get("etag");
    const statuses = new Set();
    for (let round = 0; round < 50; round++) statuses.add((await fetch(url, { headers: { "if-none-match": tag } })).status);
    assert.deepEqual([...statuses], [304], path);
  }
});
