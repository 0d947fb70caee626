// Random queries must get the same answers, in the same order, from agentdex and from graphql-js.
// EXECUTION_SEED chooses other queries.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";

import { buildSchema, responsePathAsArray } from "graphql";

import { pick, seeded } from "../../benches/corpus/random.js";
import { startAgentdex } from "../support/agentdex.js";
import { RandomQuery } from "../support/random-queries.js";
import { referenceAnswer, takeSnapshot } from "../support/reference.js";
import { CHAIN_ID, CLIENTS } from "./agent0/chain.js";
import { startNode } from "./agent0/node.js";

const SEED = Number(process.env.EXECUTION_SEED ?? 1);
const VALID_QUERIES = 150;
const INVALID_QUERIES = 40;

const MAIN_MENU = {
  working: {
    Query: [
      `agent(chainId: ${CHAIN_ID}, agentId: "7")`,
      `agent(chainId: ${CHAIN_ID}, agentId: "404")`,
      "searchAgentsGraph(first: $few)",
      "searchAgentsAdvanced(limit: 4)",
      'agents(limit: 2, orderDirection: "ASC")',
      "feedbacks",
      "status",
    ],
    AgentSearchResult: ["total", "agents", "matches", "skillCounts(first: 2)", "skillCounts(first: 0)"],
    AgentAdvancedSearchResult: ["total", "agents"],
    SemanticAgentMatch: ["score", "agent"],
    Agent: ["id", "description", "copyCount", "skills", "metadata", "reputation", `reputation(reviewers: ["${CLIENTS[1]}"])`],
    Skill: ["skillId", "sources"],
    SkillCount: ["skillId", "count"],
    AgentMetadata: ["key", "valueText"],
    Reputation: ["rating", "tags"],
    TagSummary: ["tag", "average"],
    RepFeedback: ["id", "comment", "responses"],
    RepFeedbackResponse: ["responder"],
    Status: ["agents", "chains", "embedding"],
    ChainStatus: ["chainId", "indexedBlock"],
    EmbeddingStatus: ["model"],
  },
  failing: {
    Query: ["searchAgentsGraph(first: -1)", 'searchAgentsGraph(after: "no cursor")', "feedbacks(limit: -1)"],
    AgentSearchResult: ["skillCounts(first: -1)"],
    Agent: ["reputation(reviewers: $tooMany)"],
  },
  variables: { few: { type: "Int", value: 4 }, tooMany: { type: "[String!]", value: Array(1001).fill("0x") } },
};

const SUBGRAPH_MENU = {
  working: {
    Query: [
      `agent(id: "${CHAIN_ID}:7")`,
      `agent(id: "${CHAIN_ID}:404")`,
      "agents(first: $few, orderDirection: desc)",
      `feedback(id: "${CHAIN_ID}:7:${CLIENTS[2]}:1")`,
      `feedback(id: "${CHAIN_ID}:1:${CLIENTS[0]}:1")`,
      "feedbacks(first: $few)",
      "agentMetadatas(first: 2)",
      "_meta",
    ],
    Agent: ["id", "agentWallet", "operators", "totalFeedback", "registrationFile"],
    AgentRegistrationFile: ["name", "active", "mcpTools"],
    Feedback: ["id", "value", "agent", "feedbackFile", "responses", "responses(first: 1)"],
    FeedbackFile: ["text", "a2aSkills"],
    FeedbackResponse: ["responder", "createdAt"],
    AgentMetadata: ["key", "value", "agent"],
    _Meta_: ["deployment", "block"],
    _Block_: ["number", "hash"],
  },
  failing: {
    Query: ["agents(first: -1)", "agents(where: { id_gt: null })", "feedbacks(skip: -1)"],
    Feedback: ["responses(first: -1)"],
  },
  variables: { few: { type: "Int", value: 4 } },
};

const errorPaths = ({ errors = [] }) => errors.map(({ path }) => path ?? []);
const someNode = (resolved, holds) => resolved.some(({ fieldNodes }) => fieldNodes.some(holds));

/** What a valid case can show. The answer and the resolved fields are those of graphql-js. */
const KINDS = {
  "a named fragment": ({ query }) => /\.\.\.F\d/.test(query),
  "a fragment spread twice": ({ query }) => /(\.\.\.F\d+\b).*\1\b/s.test(query),
  "an inline fragment with a type": ({ query }) => query.includes("... on "),
  "an inline fragment without a type": ({ query }) => /\.\.\. [@{]/.test(query),
  "an alias": ({ resolved }) => someNode(resolved, ({ alias }) => alias),
  "leaves that merge": ({ resolved }) => resolved.some(({ fieldNodes }) => fieldNodes[1] && !fieldNodes[1].selectionSet),
  "objects that merge": ({ resolved }) => resolved.some(({ fieldNodes }) => fieldNodes[1]?.selectionSet),
  "@skip by a literal": ({ query }) => query.includes("@skip(if: true)"),
  "@include by a literal": ({ query }) => query.includes("@include(if: false)"),
  "@skip by a variable": ({ query, variables }) => query.includes("@skip(if: $p)") && variables.p,
  "@include by a variable": ({ query, variables }) => query.includes("@include(if: $p)") && !variables.p,
  "@skip by a default": ({ query, variables }) => query.includes("@skip(if: $yes)") && !("yes" in variables),
  "@include by a default": ({ query, variables }) => query.includes("@include(if: $yes)") && !("yes" in variables),
  "a default that is overridden": ({ variables }) => variables.yes === false || variables.no === true,
  "both directives at once": ({ query }) => /@\w+\([^)]*\) @/.test(query),
  "a wholly skipped operation": ({ data }) => data === "{}",
  "a wholly skipped object": ({ data }) => data.includes(":{}"),
  "wholly skipped items": ({ data }) => data.includes("[{}"),
  __typename: ({ data }) => data.includes('"__typename":'),
  "a failure at the root": ({ paths }) => paths.some((path) => path.length === 1),
  "a nested failure that nulls all data": ({ data, paths }) => data === "null" && paths.every((path) => path.length > 1),
  "a failure that stops at a nullable field": ({ data, paths }) => data !== "null" && paths.length > 0,
  "a failure inside a list": ({ paths }) => paths.some((path) => path.some(Number.isInteger)),
};

/** The subgraph has no list with anything nullable between an item and a field that can fail. */
const MAIN_KINDS = {
  ...KINDS,
  "a failure that nulls an item": ({ data }) => data.includes("[null"),
  "a failure that stops inside an item": ({ resolved, paths, data }) =>
    data !== "null" && resolved.some(({ path, fieldName }) => fieldName === "agent" && path.prev && paths.some(isBelow(path))),
};

function isBelow(responsePath) {
  const prefix = responsePathAsArray(responsePath);
  return (path) => prefix.every((key, index) => path[index] === key);
}

/** Rust writes a whole Float as `1.0`, and JavaScript as `1`. */
const withoutPointZero = (json) => json.replace(/(?<=":-?\d+)\.0(?=[,}])/g, "");

describe(`random queries from seed ${SEED}`, () => {
  let node, agentdex;
  before(async () => {
    node = await startNode();
    agentdex = await startAgentdex({ settings: node.settings });
    const isCurrent = async () => (await agentdex.graphql("{ status { chains { state } } }")).status.chains[0]?.state === "CURRENT";
    await agentdex.server.until("the chain is synced", isCurrent);
    await agentdex.indexed();
  });
  after(async () => {
    await agentdex?.close();
    node?.close();
  });

  for (const [path, schemaFile, menu, kinds] of [
    ["/graphql", "schema.graphql", MAIN_MENU, MAIN_KINDS],
    [`/subgraphs/${CHAIN_ID}`, "subgraph.graphql", SUBGRAPH_MENU, KINDS],
  ]) {
    describe(`on ${path}`, () => {
      const schema = buildSchema(readFileSync(new URL(`../../${schemaFile}`, import.meta.url), "utf8"));
      let snapshot;
      before(async () => {
        snapshot = await takeSnapshot(schema, menu, (query, variables) => agentdex.graphql(query, variables, path));
      });

      async function askBoth(request) {
        const response = await fetch(`${agentdex.url}${path}`, { method: "POST", headers: agentdex.headers, body: JSON.stringify(request) });
        const text = await response.text();
        const { answer: expected, resolved } = referenceAnswer(schema, menu, snapshot, request);
        const conditions = Object.entries(request.variables).filter(([name]) => !(name in menu.variables));
        const report = [request.query, JSON.stringify(Object.fromEntries(conditions)), `agentdex:   ${text}`, `graphql-js: ${JSON.stringify(expected)}`];
        const check = (holds, fault) => assert.ok(holds, [fault, ...report].join("\n"));
        check(response.status === 200, `HTTP ${response.status}`);
        return { text, actual: JSON.parse(text), expected, resolved, check };
      }

      async function assertSameAnswer(request) {
        const { text, actual, expected, resolved, check } = await askBoth(request);
        check("data" in expected, "the generator made an invalid request");
        const data = JSON.stringify(expected.data);
        // The text as it was sent, since parsing would hide a key that came twice.
        check(withoutPointZero(text).startsWith(`{"data":${data}`), "`data` differs");
        check("errors" in actual === "errors" in expected, "only one has errors");
        // graphql-js stops at the first failure that nulls an object. A server may go on, and report more.
        const [paths, reported] = [errorPaths(expected), errorPaths(actual).map((path) => JSON.stringify(path))];
        check(paths.every((path) => reported.includes(JSON.stringify(path))), "an error's path is missing");
        return { ...request, data, paths, resolved };
      }

      async function assertBothRefuse(request, reason) {
        const { actual, expected, check } = await askBoth(request);
        const givesReason = ({ message }) => message.includes(reason);
        check(!("data" in expected) && expected.errors.every(givesReason), "the generator missed the fault");
        check(!("data" in actual), "it was not refused");
        check(actual.errors.some(givesReason), "it was refused for another reason");
        check(actual.errors.every(({ extensions }) => extensions.code === "GRAPHQL_VALIDATION_FAILED"), "an error has another code");
        return expected.errors[0].message;
      }

      test("get the answers of graphql-js", async () => {
        const cases = [];
        for (let index = 0; index < VALID_QUERIES; index++) {
          const query = new RandomQuery(seeded(SEED, index), schema, menu);
          // The second time, the server has the text in its caches, and the conditions differ.
          cases.push(await assertSameAnswer(query.request()), await assertSameAnswer(query.request()));
        }
        assert.deepEqual(Object.keys(kinds).filter((kind) => !cases.some(kinds[kind])), [], "some kinds of case never came up");
      });

      test("are refused when one alias has two meanings across fragments", async () => {
        const messages = [];
        for (let index = 0; index < INVALID_QUERIES; index++) {
          const query = new RandomQuery(seeded(SEED, index, 1), schema, menu, { hasConflict: true });
          messages.push(await assertBothRefuse(query.request(), "conflict"));
        }
        for (const kind of [/are different fields/, /differing arguments/, /^Fields "clash"/, /subfields "clash"/]) {
          assert.ok(messages.some((message) => kind.test(message)), `no conflict matches ${kind}`);
        }
      });

      test("are refused without a required variable, whether or not the text has run before", async () => {
        for (let index = 0, refused = 0; refused < INVALID_QUERIES; index++) {
          const random = seeded(SEED, index, 2);
          const query = new RandomQuery(random, schema, menu);
          if (query.requiredVariables.length === 0) continue;
          const request = query.request();
          if (refused++ % 2) await assertSameAnswer(request);
          const missing = pick(random, query.requiredVariables);
          delete request.variables[missing];
          assert.match(await assertBothRefuse(request, `$${missing}`), /was not provided/);
        }
      });
    });
  }
});
