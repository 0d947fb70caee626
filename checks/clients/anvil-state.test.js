// Reading the registry's state, where a node lacks the logs.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { MULTICALL3, SELECTORS } from "../support/abi.js";
import { Agentdex, startAgentdex } from "../support/agentdex.js";
import { ALICE, BOB, holdersOf, STATE, uri } from "./anvil/agents.js";
import { logsDisabled, prunedBefore } from "./anvil/missing-logs.js";
import { CHAIN_ID, startAnvil } from "./anvil/node.js";
import { startProxy } from "./anvil/proxy.js";
import { ADD_MEMBER, JOIN_ALLIANCE } from "./records.js";

const POLL_MS = 100;
/** With the others, more agents than one call to Multicall3 reads. */
const COPIES = [100, 100];
/** More than a reorg can reach, so that the history before them is settled. */
const QUIET_BLOCKS = 300;
const OLDEST_KEPT_BLOCK = 30;

const NODES = { "is pruned": prunedBefore(OLDEST_KEPT_BLOCK), "has eth_getLogs disabled": logsDisabled };

/** What the registry's views tell, without any log. */
const VIEWED = "{ agents(limit: 1000) { agentId agentName agentUri a2aSkills agentAccount agentIdentityOwnerAccount } }";

/** Old and new events of every kind, with new ones for old agents. */
async function makeHistory({ identity, reputation, validation, rpc }) {
  await identity.send("register", ALICE, uri("Founder", [ADD_MEMBER]));
  await identity.send("register", ALICE, uri("Draft", [ADD_MEMBER]));
  await identity.send("register", BOB, Buffer.alloc(0));
  for (const count of COPIES) await identity.send("registerCopies", BOB, uri("Copy", []), count);
  await identity.send("setAgentURI", 1, uri("Diplomat", [JOIN_ALLIANCE]));
  await identity.send("setAgentWallet", 0, BOB);
  await identity.send("setMetadata", 0, Buffer.from("motto"), Buffer.from("first of all"));
  await identity.send("transfer", 1, BOB);
  await reputation.send("giveFeedback", 0, 80, 0);
  await reputation.send("giveFeedback", 0, 20, 0);
  const lastOld = await validation.send("request", 0, 1);
  assert.ok(Number(lastOld.blockNumber) < OLDEST_KEPT_BLOCK);

  await rpc("anvil_mine", QUIET_BLOCKS);
  await identity.send("register", BOB, uri("Latecomer", [ADD_MEMBER]));
  await identity.send("transfer", 3, ALICE);
  await reputation.send("revokeFeedback", 0, 2);
  await reputation.send("giveFeedback", 0, 60, 0);
  await validation.send("respond", 0, 1, 100);
}

/** Waits until the chain is in that state and all that is stored is searchable, and gives the chain's status. */
async function reach(agentdex, state) {
  const ifReached = async () => {
    const [chain] = (await agentdex.graphql("{ status { chains { state reason } } }")).status.chains;
    return chain?.state === state && chain;
  };
  const chain = await agentdex.server.until(`the chain is ${state}`, ifReached);
  await agentdex.indexed();
  return chain;
}

/** What a new catalogue makes of the full node. */
async function plainSync(chain) {
  const agentdex = await startAgentdex({ settings: chain.settings(chain.url, POLL_MS) });
  try {
    await reach(agentdex, "CURRENT");
    return { viewed: await agentdex.graphql(VIEWED), state: await agentdex.graphql(STATE) };
  } finally {
    await agentdex.close();
  }
}

/** A new catalogue whose node lacks logs in the handler's way, until `restoreLogs` is called. */
async function catalogueBehind(t, chain, handler) {
  let hasLogs = false;
  const proxy = await startProxy(chain.url, (call, forward) => (hasLogs ? forward() : handler(call, forward)));
  const agentdex = new Agentdex({ settings: chain.settings(proxy.url, POLL_MS) });
  t.after(() => agentdex.close().finally(proxy.close));
  const restoreLogs = () => {
    hasLogs = true;
  };
  return { agentdex, calls: proxy.calls, restoreLogs };
}

/** The contracts that were called to read agents' URIs. */
function askedForUris(calls) {
  const transactions = calls.filter(({ method }) => method === "eth_call").map(({ params }) => params[0]);
  const readingUris = transactions.filter(({ data, input }) => (data ?? input).includes(SELECTORS.tokenURI));
  return [...new Set(readingUris.map(({ to }) => to.toLowerCase()))];
}

for (const hasMulticall of [true, false]) {
  describe(`on anvil ${hasMulticall ? "with" : "without"} Multicall3`, () => {
    let chain;
    before(async () => {
      chain = await startAnvil({ hasMulticall });
      await makeHistory(chain);
    });
    after(() => chain?.stop());

    for (const [fault, handler] of Object.entries(NODES)) {
      test(`\`serve\` follows a node that ${fault}, and takes the rest when the node has it`, async (t) => {
        const { agentdex, calls, restoreLogs } = await catalogueBehind(t, chain, handler);
        await agentdex.start();
        assert.match((await reach(agentdex, "INCOMPLETE")).reason, /logs/i);
        assert.deepEqual(await holdersOf(agentdex, JOIN_ALLIANCE), ["Diplomat"]);
        assert.deepEqual(askedForUris(calls), [hasMulticall ? MULTICALL3 : chain.identity.address]);

        // The tests share the chain, so each needs names of its own.
        const block = await chain.rpc("eth_blockNumber");
        const [newcomer, renamed] = [`Newcomer ${block}`, `Renamed ${block}`];
        await chain.identity.send("register", ALICE, uri(newcomer, [ADD_MEMBER]));
        await chain.identity.send("setAgentURI", 4, uri(renamed, [ADD_MEMBER]));
        for (const name of [newcomer, renamed]) {
          await agentdex.server.until(`${name} is found`, async () => (await holdersOf(agentdex, ADD_MEMBER)).includes(name));
        }
        const plain = await plainSync(chain);
        assert.deepEqual(await agentdex.graphql(VIEWED), plain.viewed);

        restoreLogs();
        assert.equal((await reach(agentdex, "CURRENT")).reason, null);
        assert.deepEqual(await agentdex.graphql(STATE), plain.state);
      });

      test(`\`index\` warns of a node that ${fault}, and takes the rest from another`, async (t) => {
        const { agentdex } = await catalogueBehind(t, chain, handler);
        const plain = await plainSync(chain);
        const chainState = async () => JSON.parse(await agentdex.run("status", ["--json"])).chains[0].state;

        const index = agentdex.spawn("index", ["--no-fetch", "--json"]);
        assert.equal(JSON.parse(await index.succeeded()).agents, plain.viewed.agents.length);
        assert.match(index.stderr, /warn.*logs/i);
        assert.equal(await chainState(), "INCOMPLETE");

        await agentdex.run("index", ["--no-fetch", "--chain", `${CHAIN_ID}=${chain.url}`]);
        assert.equal(await chainState(), "CURRENT");
        // The server's own node still lacks the logs, so all that it shows comes from `index`.
        await agentdex.start();
        await agentdex.indexed();
        assert.deepEqual(await agentdex.graphql(STATE), plain.state);
      });
    }
  });
}
