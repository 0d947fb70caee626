import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import { buildClientSchema, buildSchema, findBreakingChanges, getIntrospectionQuery, validateSchema } from "graphql";

import { startAgentdex } from "../support/agentdex.js";

describe("the served schema, as graphql-js reads it", () => {
  let agentdex, served;
  before(async () => {
    agentdex = await startAgentdex();
    served = buildClientSchema(await agentdex.graphql(getIntrospectionQuery({ inputValueDeprecation: true })));
  });
  after(() => agentdex?.close());

  test("is valid", () => {
    assert.deepEqual(validateSchema(served).map(String), []);
  });

  for (const fixture of ["client-contract.graphql", "released-schema.graphql"]) {
    test(`has no breaking change against ${fixture}`, () => {
      const promised = buildSchema(readFileSync(new URL(`../../tests/fixtures/${fixture}`, import.meta.url), "utf8"));
      assert.deepEqual(findBreakingChanges(promised, served), []);
    });
  }
});
