// Apollo Client and urql must show what plain requests give, whichever cache and transport they use.

import assert from "node:assert/strict";
import { createHash, randomUUID } from "node:crypto";
import { after, before, describe, test } from "node:test";

import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { BatchHttpLink } from "@apollo/client/link/batch-http";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { Client, fetchExchange } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";
import { persistedExchange } from "@urql/exchange-persisted";

import { typePolicies } from "../../examples/apollo-cache.js";
import { batchingFetch } from "../../examples/batching-fetch.js";
import { cacheSettings } from "../../examples/urql-cache.js";
import { startAgentdex } from "../support/agentdex.js";
import { ADD_MEMBER, JOIN_ALLIANCE, record } from "./records.js";

const KEY = "reader-key";

/** Chains 1 and 10 share token ids and skill ids, and no two agents describe a skill alike. */
const RECORDS = Array.from({ length: 12 }, (_, index) => {
  const id = index < 8 ? `1:${index}` : `10:${index - 8}`;
  const skills = index % 3 === 0 ? [ADD_MEMBER, JOIN_ALLIANCE] : [ADD_MEMBER];
  const described = skills.map((skill) => ({ id: skill, description: `As ${id} does it.`, tags: [`tag${index % 2}`] }));
  const clerk = record(id, `Clerk ${index}`, skills);
  // Two publishers, so that `collapseHosts` changes an answer.
  clerk.rawJson.services[0].endpoint = `https://office-${index % 2}.invalid/${index}`;
  return { ...clerk, agentCardJson: { name: `Clerk ${index}`, skills: described } };
});

const COUNTS = `($chain: Int) {
  searchAgentsGraph(where: { chainId: $chain }, first: 0) { total a2aSkillCounts { skillId count } chainCounts { chainId count }
    healthCounts { health count } protocolCounts { protocol count } tagCounts { tag count } } }`;
const SKILLS_OF_ONE = `($chain: Int!) { agent(chainId: $chain, agentId: "1") { id skills { skillId description } } }`;

/** Each is an operation without its keyword and name, and its variables. */
const QUESTIONS = [
  [COUNTS, { chain: 1 }],
  [COUNTS, { chain: 10 }],
  [SKILLS_OF_ONE, { chain: 1 }],
  [SKILLS_OF_ONE, { chain: 10 }],
  [`{ searchAgentsGraph { agents { id agentName trustModels skills { skillId description } indexing { card { state } } } } }`],
  [`{ searchAgentsGraph(text: "clerk", where: { not: { id_in: ["1:2"] } }) { matches { score agent { id agentName } } } }`],
  ["{ status { agents } }"],
  [`{ searchSkills(text: "join alliance") { matches { skill { skillId description } agent { id } } } }`],
  ...[1, 10].map((chain) => [`($chain: Int) { suggestSkills(where: { chainId: $chain }) { label skillIds count } }`, { chain }]),
  ...[false, true].map((folds) => [`($folds: Boolean) { searchAgentsGraph(collapseHosts: $folds) { total } }`, { folds }]),
];

const PAGE = `query ($first: Int, $after: String, $where: AgentWhereInput) {
  searchAgentsGraph(where: $where, first: $first, after: $after) { agents { id agentName } total hasMore endCursor } }`;

const withoutTypenames = (data) => JSON.parse(JSON.stringify(data, (name, value) => (name === "__typename" ? undefined : value)));
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** A `fetch` that notes each request's method and operations. */
function recordingFetch(requests) {
  return (url, init) => {
    const operations = init.body ? [JSON.parse(init.body)].flat() : [Object.fromEntries(new URL(url).searchParams)];
    requests.push({ method: init.method, operations });
    return fetch(url, init);
  };
}

function apollo(agentdex, { isConfigured, batches, persistsBy }) {
  const requests = [];
  const options = { uri: `${agentdex.url}/graphql`, headers: { "x-api-key": KEY }, fetch: recordingFetch(requests) };
  const http = batches ? new BatchHttpLink(options) : new HttpLink(options);
  const link = persistsBy ? new PersistedQueryLink({ sha256, useGETForHashedQueries: persistsBy === "GET" }).concat(http) : http;
  const client = new ApolloClient({ link, cache: new InMemoryCache(isConfigured ? { typePolicies } : {}) });
  return {
    requests,
    ask: async (query, variables) => withoutTypenames((await client.query({ query: gql(query), variables })).data),
    /** Pages to the end as an app would, and returns what the app then shows. */
    async walk(variables) {
      const watched = client.watchQuery({ query: gql(PAGE), variables });
      let page = (await watched.refetch()).data.searchAgentsGraph;
      while (page.hasMore) page = (await watched.fetchMore({ variables: { after: page.endCursor } })).data.searchAgentsGraph;
      return withoutTypenames(client.readQuery({ query: gql(PAGE), variables }));
    },
  };
}

function urql(agentdex, { isConfigured, batches, persistsBy }) {
  const requests = [];
  const persisted = persistsBy ? [persistedExchange({ preferGetForPersistedQueries: persistsBy === "GET" })] : [];
  const client = new Client({
    url: `${agentdex.url}/graphql`,
    exchanges: [cacheExchange(isConfigured ? cacheSettings : {}), ...persisted, fetchExchange],
    fetchOptions: { headers: { "x-api-key": KEY } },
    fetch: batches ? batchingFetch(recordingFetch(requests)) : recordingFetch(requests),
    ...((batches || persistsBy === "POST") && { preferGetMethod: false }),
  });
  async function ask(query, variables) {
    const { data, error } = await client.query(query, variables).toPromise();
    assert.ifError(error);
    return withoutTypenames(data);
  }
  return {
    requests,
    ask,
    async walk(variables) {
      let shown = await ask(PAGE, variables);
      while (shown.searchAgentsGraph.hasMore) shown = await ask(PAGE, { ...variables, after: shown.searchAgentsGraph.endCursor });
      return shown;
    },
  };
}

const CLIENTS = { "Apollo Client": apollo, urql };
const TRANSPORTS = {
  "its usual requests": {},
  "persisted queries by POST": { persistsBy: "POST" },
  "persisted queries by GET": { persistsBy: "GET" },
  batches: { batches: true },
  "batches of persisted queries": { batches: true, persistsBy: "POST" },
};

describe("clients with normalised caches", () => {
  let agentdex;
  before(async () => {
    agentdex = await startAgentdex({ flags: ["--read-key", KEY], key: KEY });
    await agentdex.import(RECORDS);
  });
  after(() => agentdex?.close());

  /** Under a new name, so that the server has not seen its hash. */
  function named(asked) {
    const name = `Q${randomUUID().replaceAll("-", "")}`;
    return asked.map(([operation, variables]) => [`query ${name} ${operation}`, variables]);
  }

  /** Asks all at once, then again of the cache, where a later answer may have overwritten an earlier one. */
  async function assertShowsPlainData(client, asked) {
    const askAll = (ask) => Promise.all(asked.map(([query, variables]) => ask(query, variables)));
    const shown = await askAll(client.ask);
    const sent = client.requests.length;
    const cached = await askAll(client.ask);
    const expected = await askAll((query, variables) => agentdex.graphql(query, variables));
    assert.deepEqual(shown, expected);
    assert.deepEqual(cached, expected);
    assert.equal(client.requests.length, sent, "the cache did not answer");
  }

  test("are asked for one skill with two counts and two descriptions", async () => {
    const answers = await Promise.all(named(QUESTIONS).map((question) => agentdex.graphql(...question)));
    assert.deepEqual(
      answers.slice(0, 2).map(({ searchAgentsGraph }) => searchAgentsGraph.a2aSkillCounts[0]),
      [8, 4].map((count) => ({ skillId: ADD_MEMBER, count })),
    );
    assert.deepEqual(
      answers.slice(2, 4).map(({ agent }) => agent.skills[0]),
      ["1:1", "10:1"].map((id) => ({ skillId: ADD_MEMBER, description: `As ${id} does it.` })),
    );
  });

  for (const [name, connect] of Object.entries(CLIENTS)) {
    for (const isConfigured of [false, true]) {
      describe(`${name} with ${isConfigured ? "the documented" : "its default"} cache settings`, () => {
        for (const [transportName, transport] of Object.entries(TRANSPORTS)) {
          test(`shows the plain data over ${transportName}`, async (t) => {
            const warn = t.mock.method(console, "warn", () => {});
            const asked = named(QUESTIONS);
            const client = connect(agentdex, { isConfigured, ...transport });
            await assertShowsPlainData(client, asked);
            if (isConfigured) assert.deepEqual(warn.mock.calls.map((call) => call.arguments), []);
            if (transport.batches) assert.ok(client.requests.some(({ operations }) => operations.length > 1));
            if (!transport.persistsBy) return;

            const sendsText = ({ operations }) => operations.some(({ query }) => query);
            assert.ok(!sendsText(client.requests[0]) && client.requests.some(sendsText), "it sends a hash, and then the text");
            const later = connect(agentdex, { isConfigured, ...transport });
            await assertShowsPlainData(later, asked);
            assert.deepEqual(later.requests.filter(sendsText), []);
            assert.deepEqual([...new Set(later.requests.map(({ method }) => method))], [transport.persistsBy]);
          });
        }

        if (!isConfigured) {
          test("shows each page by itself", async (t) => {
            t.mock.method(console, "warn", () => {});
            const { endCursor } = (await agentdex.graphql(PAGE, { first: 5 })).searchAgentsGraph;
            await assertShowsPlainData(connect(agentdex, {}), [[PAGE, { first: 5 }], [PAGE, { first: 5, after: endCursor }]]);
          });
          return;
        }

        test("keeps the answers of queries that select different fields", async () => {
          const ofAgent = (fields) => [`{ agent(chainId: 1, agentId: "1") { id ${fields} } }`];
          await assertShowsPlainData(
            connect(agentdex, { isConfigured }),
            named([
              ["{ status { agents } searchAgentsGraph { total } }"],
              ["{ status { version } searchAgentsGraph { agents { id } } }"],
              ofAgent("indexing { card { state } } reputation { rating }"),
              ofAgent("indexing { card { url } warnings } reputation { reviewerCount }"),
            ]),
          );
        });

        test("joins the pages of each search", async () => {
          const client = connect(agentdex, { isConfigured });
          for (const where of [undefined, { chainId: 1 }, undefined]) {
            const { agents, total, hasMore } = (await client.walk({ where, first: 5 })).searchAgentsGraph;
            const whole = (await agentdex.graphql(PAGE, { where, first: 100 })).searchAgentsGraph;
            assert.deepEqual({ agents, total, hasMore }, { agents: whole.agents, total: whole.total, hasMore: false });
          }
        });
      });
    }
  }
});
