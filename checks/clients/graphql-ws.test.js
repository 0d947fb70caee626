import assert from "node:assert/strict";
import { test } from "node:test";

import { createClient } from "graphql-ws";
import { WebSocket } from "ws";

import { startAgentdex, until } from "../support/agentdex.js";
import { ADD_MEMBER, JOIN_ALLIANCE, record } from "./records.js";

const KEY = "reader-key";
const CHANGES = `subscription ($after: String) {
  agentChanges(where: { a2aSkills_in: ["${ADD_MEMBER}"] }, after: $after) { cursor kind id agent { agentName } } }`;

async function start(t) {
  const agentdex = await startAgentdex({ flags: ["--read-key", KEY], key: KEY });
  t.after(() => agentdex.close());
  return agentdex;
}

async function changeCursor(agentdex) {
  return (await agentdex.graphql("{ searchAgentsGraph(first: 0) { changeCursor } }")).searchAgentsGraph.changeCursor;
}

function subscribe(t, agentdex, after, connectionParams = { Authorization: `Bearer ${KEY}` }) {
  const url = `${agentdex.url.replace("http", "ws")}/graphql`;
  const client = createClient({ url, connectionParams, webSocketImpl: WebSocket, retryAttempts: 0 });
  t.after(() => client.terminate());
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
      return changes.map(({ kind, id }) => `${kind} ${id}`);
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
