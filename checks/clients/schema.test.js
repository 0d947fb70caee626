import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import {
  buildClientSchema,
  buildSchema,
  findBreakingChanges,
  getIntrospectionQuery,
  GraphQLDeprecatedDirective,
  GraphQLSchema,
  validateSchema,
} from "graphql";

import { startAgentdex } from "../support/agentdex.js";

function readFixture(name) {
  const config = buildSchema(readFileSync(new URL(`../../tests/fixtures/${name}`, import.meta.url), "utf8")).toConfig();
  // To a file that declares no @deprecated, graphql-js adds its own, with an experimental location that was never promised.
  const directives = config.directives.filter((directive) => directive !== GraphQLDeprecatedDirective);
  return new GraphQLSchema({ ...config, directives });
}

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
      assert.deepEqual(findBreakingChanges(readFixture(fixture), served), []);
    });
  }
});
