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

function readSchema(path) {
  const config = buildSchema(readFileSync(new URL(`../../${path}`, import.meta.url), "utf8")).toConfig();
  // To a file that declares no @deprecated, graphql-js adds its own, with an experimental location that was never promised.
  const directives = config.directives.filter((directive) => directive !== GraphQLDeprecatedDirective);
  return new GraphQLSchema({ ...config, directives });
}

for (const [path, baselines] of [
  ["/graphql", ["schema.graphql", "tests/fixtures/client-contract.graphql", "tests/fixtures/released-schema.graphql"]],
  ["/subgraphs/1", ["subgraph.graphql", "tests/fixtures/released-subgraph.graphql"]],
]) {
  describe(`the schema of ${path}, as graphql-js reads it`, () => {
    let agentdex, served;
    before(async () => {
      agentdex = await startAgentdex();
      served = buildClientSchema(await agentdex.graphql(getIntrospectionQuery({ inputValueDeprecation: true }), {}, path));
    });
    after(() => agentdex?.close());

    test("is valid", () => {
      assert.deepEqual(validateSchema(served).map(String), []);
    });

    for (const baseline of baselines) {
      test(`has no breaking change against ${baseline}`, () => {
        const changes = findBreakingChanges(readSchema(baseline), served).map(({ description }) => description);
        assert.deepEqual(changes, []);
      });
    }
  });
}
