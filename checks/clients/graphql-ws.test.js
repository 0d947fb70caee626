import assert from "node:assert/strict";
import { test } from "node:test";

import { createClient } from "graphql-ws";
import { WebSocket } from "ws";

import { startAgentdex, until } from "../support/agentdex.js";
import { ADD_MEMBER, JOIN_ALLIANCE, record } from "./records.js";

const KEY = "reader-key";
const AUTHORIZED = { Authorization: `Bearer ${KEY}` };
const CHANGES = `subscription ($after: String) {
  agentChanges(where: { a2aSkills_in: ["${ADD_MEMBER}"] }, after: $after) { cursor kind agentKey agent { agentName } } }`;

async function start(t, settings) {
  const agentdex = await startAgentdex({ flags: ["--read-key", KEY], key: KEY, settings });
  t.after(() => agentdex.close());
  return agentdex;
}

async function changeCursor(agentdex) {
  return (await agentdex.graphql("{ searchAgentsGraph(first: 0) { changeCursor } }")).searchAgentsGraph.changeCursor;
}

function connect(t, agentdex, options) {
  const url = `${agentdex.url.replace("http", "ws")}/graphql`;
  const client = createClient({ url, connectionParams: AUTHORIZED, webSocketImpl: WebSocket, retryAttempts: 0, ...options });
  t.after(() => client.terminate());
  return client;
}

function subscribe(t, agentdex, after, connectionParams = AUTHORIZED) {
  const client = connect(t, agentdex, { connectionParams });
  const changes = [];
  let failure;
  const sink = {
    next: ({ data, errors }) => (errors ? (failure = errors) : changes.push(data.agentChanges)),
    error: (error) => (failure = error),
    complete: () => (failure ??= "completed"),
  };
  client.subscribe({ query: CHANGES, variables: { after } }, sink);
  return {
    client,
    changes,
    failure: () => until("the subscription ends", () => failure),
    /** Everything heard so far, once it is at least `count` changes. */
    async heard(count) {
      await until(`${count} changes have arrived`, () => failure || changes.length >= count);
      assert.equal(failure, undefined);
      return changes.map(({ kind, agentKey }) => `${kind} ${agentKey}`);
    },
  };
}

test("a graphql-ws subscriber sees an agent enter, change and leave", async (t) => {
  const agentdex = await start(t);
  const feed = subscribe(t, agentdex, await changeCursor(agentdex));

  await agentdex.import([record("1:1", "Outsider", [JOIN_ALLIANCE]), record("1:2", "Registrar", [ADD_MEMBER])]);
  assert.deepEqual(await feed.heard(1), ["ENTERED 1:2"]);
  assert.deepEqual(feed.changes[0].agent, { agentName: "Registrar" });

  await agentdex.import([record("1:2", "Head Registrar", [ADD_MEMBER])]);
  assert.deepEqual(await feed.heard(2), ["ENTERED 1:2", "UPDATED 1:2"]);
  assert.deepEqual(feed.changes[1].agent, { agentName: "Head Registrar" });

  await agentdex.import([record("1:2", "Head Registrar", [JOIN_ALLIANCE])]);
  assert.deepEqual(await feed.heard(3), ["ENTERED 1:2", "UPDATED 1:2", "LEFT 1:2"]);
});

for (const [interruption, interrupt] of [
  ["a disconnect", (feed) => feed.client.terminate()],
  ["a restart of the server", (_, agentdex) => agentdex.stop().then(() => agentdex.start())],
]) {
  test(`a graphql-ws subscriber resumes after ${interruption} with nothing missed or repeated`, async (t) => {
    const agentdex = await start(t);
    const first = subscribe(t, agentdex, await changeCursor(agentdex));
    await agentdex.import([record("1:1", "Early", [ADD_MEMBER])]);
    assert.deepEqual(await first.heard(1), ["ENTERED 1:1"]);
    await interrupt(first, agentdex);
    await first.failure();

    await agentdex.import([record("1:2", "Fleeting", [ADD_MEMBER]), record("1:3", "Outsider", [JOIN_ALLIANCE])]);
    await agentdex.import([record("1:1", "Early", [JOIN_ALLIANCE])]);
    await agentdex.run("remove", ["1:2"]);

    const resumed = subscribe(t, agentdex, first.changes.at(-1).cursor);
    const missed = ["ENTERED 1:2", "LEFT 1:1", "LEFT 1:2"];
    assert.deepEqual(await resumed.heard(3), missed);
    await agentdex.import([record("1:4", "Late", [ADD_MEMBER])]);
    assert.deepEqual(await resumed.heard(4), [...missed, "ENTERED 1:4"]);
  });
}

test("a graphql-ws subscriber with a wrong key, or none, is refused", async (t) => {
  const agentdex = await start(t);
  const cursor = await changeCursor(agentdex);
  await agentdex.import([record("1:1", "Private", [ADD_MEMBER])]);

  for (const connectionParams of [{ Authorization: "Bearer wrong-key" }, {}]) {
    const feed = subscribe(t, agentdex, cursor, connectionParams);
    const closed = await feed.failure();
    assert.match(closed.reason, /key/i);
    assert.deepEqual(feed.changes, []);
  }
  assert.deepEqual(await subscribe(t, agentdex, cursor, { "X-API-Key": KEY }).heard(1), ["ENTERED 1:1"]);
});

test("a graphql-ws client is pinged, and stays connected past the server's time-out", async (t) => {
  const agentdex = await start(t, "[server]\nclient_timeout_ms = 1000\n");
  const feed = subscribe(t, agentdex, await changeCursor(agentdex));
  let pings = 0;
  feed.client.on("ping", (wasReceived) => (pings += wasReceived));
  await until("three pings have arrived", () => pings >= 3);

  await agentdex.import([record("1:1", "Patient", [ADD_MEMBER])]);
  assert.deepEqual(await feed.heard(1), ["ENTERED 1:1"]);
});

test("a graphql-ws client that uses an id twice is closed with 4409", async (t) => {
  const client = connect(t, await start(t), { generateID: () => "same" });
  const closeCodes = [];
  client.on("closed", ({ code }) => closeCodes.push(code));
  const ignore = { next() {}, error() {}, complete() {} };
  client.subscribe({ query: CHANGES }, ignore);
  client.subscribe({ query: CHANGES }, ignore);
  assert.equal(await until("the socket closes", () => closeCodes[0]), 4409);
});

test("a graphql-ws client gets a faulty document as `error`, and keeps its socket", async (t) => {
  const client = connect(t, await start(t), { lazy: false, onNonLazyError() {} });
  const received = [];
  client.on("message", ({ type }) => received.push(type));
  for (const [query, code] of [
    ["subscription { agentChanges { noSuchField } }", "GRAPHQL_VALIDATION_FAILED"],
    ["{ noSuchField }", "GRAPHQL_VALIDATION_FAILED"],
    ["subscription {", "GRAPHQL_PARSE_FAILED"],
  ]) {
    await assert.rejects(client.iterate({ query }).next(), (errors) => errors[0].extensions.code === code);
  }
  assert.deepEqual((await client.iterate({ query: "{ status { agents } }" }).next()).value, { data: { status: { agents: 0 } } });
  assert.deepEqual(received.slice(0, 5), ["connection_ack", "error", "error", "error", "next"]);
});
