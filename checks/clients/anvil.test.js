import assert from "node:assert/strict";
import { test } from "node:test";

import { word } from "../support/abi.js";
import { Agentdex, until } from "../support/agentdex.js";
import { account, ALICE, BOB, holdersOf, STATE, uri } from "./anvil/agents.js";
import { CHAIN_ID, startAnvil } from "./anvil/node.js";
import { startPollGate } from "./anvil/poll-gate.js";
import { ADD_MEMBER, JOIN_ALLIANCE } from "./records.js";

async function startChain(t, options) {
  const chain = await startAnvil(options);
  t.after(() => chain.stop());
  return chain;
}

/** Starts a server that follows the chain, one poll for each call of `poll`. */
async function follow(t, chain) {
  const gate = await startPollGate(chain.url);
  const agentdex = new Agentdex({ settings: chain.settings(gate.url, 10) });
  t.after(() => agentdex.close().finally(gate.close));
  await agentdex.start();
  const poll = () => gate.allowOnePoll().then(() => agentdex.indexed());
  await poll();
  return { agentdex, poll };
}

test("a registration on anvil is searchable after one poll, and so is a change to it", async (t) => {
  const chain = await startChain(t);
  const { agentdex, poll } = await follow(t, chain);

  const receipt = await chain.identity.send("register", ALICE, uri("Registrar", [ADD_MEMBER]));
  assert.deepEqual(await holdersOf(agentdex, ADD_MEMBER), []);
  await poll();
  assert.deepEqual(await holdersOf(agentdex, ADD_MEMBER), ["Registrar"]);

  const block = await chain.rpc("eth_getBlockByHash", receipt.blockHash, false);
  const [createdAtBlock, createdAtTime] = [Number(block.number), Number(block.timestamp)];
  const query = `{
    agents { id agentIdentityOwnerAccount createdAtBlock createdAtTime }
    status { chains { chainId state indexedBlock headBlock error } }
  }`;
  assert.deepEqual(await agentdex.graphql(query), {
    agents: [{ id: `${CHAIN_ID}:0`, agentIdentityOwnerAccount: account(ALICE), createdAtBlock, createdAtTime }],
    status: {
      chains: [{ chainId: CHAIN_ID, state: "CURRENT", indexedBlock: createdAtBlock, headBlock: createdAtBlock, error: null }],
    },
  });

  await chain.identity.send("setAgentURI", 0, uri("Diplomat", [JOIN_ALLIANCE]));
  await poll();
  assert.deepEqual([await holdersOf(agentdex, ADD_MEMBER), await holdersOf(agentdex, JOIN_ALLIANCE)], [[], ["Diplomat"]]);
});

test("feedback and validations on anvil are listed and counted", async (t) => {
  const chain = await startChain(t);
  const { agentdex, poll } = await follow(t, chain);
  await chain.identity.send("register", ALICE, uri("Rated", [ADD_MEMBER]));
  for (const [value, decimals] of [
    [905, 1],
    [-10, 0],
    [1, 0],
  ])
    await chain.reputation.send("giveFeedback", 0, value, decimals);
  await chain.reputation.send("revokeFeedback", 0, 3);
  await chain.reputation.send("appendResponse", 0, 1);
  for (const requestHash of [1, 2, 3]) await chain.validation.send("request", 0, requestHash);
  await chain.validation.send("respond", 0, 2, 100);
  await poll();

  const answer = await agentdex.graphql(`{
    agents { feedbackCount feedbackAverageScore validationRequestedCount validationCompletedCount validationPendingCount }
    feedbacks(agentId: "0") { clientAddress isRevoked responseCount }
    validationRequests(agentId: "0") { validatorAddress requestHash }
  }`);
  assert.deepEqual(answer, {
    agents: [
      {
        feedbackCount: 2,
        // A negative value is no rating.
        feedbackAverageScore: 90.5,
        validationRequestedCount: 3,
        validationCompletedCount: 1,
        validationPendingCount: 2,
      },
    ],
    feedbacks: [
      [true, 0],
      [false, 0],
      [false, 1],
    ].map(([isRevoked, responseCount]) => ({ clientAddress: chain.sender, isRevoked, responseCount })),
    validationRequests: [3, 2, 1].map((hash) => ({ validatorAddress: chain.sender, requestHash: `0x${word(hash)}` })),
  });
});

for (const hasMulticall of [true, false]) {
  test(`an agent held by a contract is found by its controller, ${hasMulticall ? "with" : "without"} Multicall3`, async (t) => {
    const chain = await startChain(t, { hasMulticall });
    const { agentdex, poll } = await follow(t, chain);
    const controlled = [];
    for (const kind of ["OwnedAccount", "SharedAccount", "SafeAccount"]) controlled.push((await chain.deploy(kind)).address);
    // The registry stands for a contract that names no controller.
    const uncontrolled = [ALICE, chain.identity.address];
    const holders = [...uncontrolled, ...controlled];
    for (const holder of holders) await chain.identity.send("register", holder, uri("Held", []));
    await poll();

    const query = `{ searchAgentsGraph(where: { eoaAgentIdentityOwnerAccount: "${chain.sender}" }) { total } }`;
    const areKnown = async () => (await agentdex.graphql(query)).searchAgentsGraph.total >= controlled.length;
    await until("the controllers are known", areKnown);
    const { agents } = await agentdex.graphql(
      "{ agents { agentIdentityOwnerAccount eoaAgentIdentityOwnerAccount eoaAgentAccount } }",
    );
    const expected = holders.toReversed().map((holder) => {
      const controller = controlled.includes(holder) ? chain.sender : holder;
      return [holder, controller, controller].map(account);
    });
    assert.deepEqual(agents.map(Object.values), expected);
  });
}

test("anvil_reorg is undone, and the state then equals a fresh sync", async (t) => {
  const chain = await startChain(t);
  const { identity, reputation, validation } = chain;
  const { agentdex, poll } = await follow(t, chain);
  await identity.send("register", ALICE, uri("Survivor", [ADD_MEMBER]));
  await reputation.send("giveFeedback", 0, 80, 0);
  await validation.send("request", 0, 1);
  await poll();
  const beforeFork = await agentdex.graphql(STATE);

  const orphaned = [
    await identity.send("register", ALICE, uri("Orphan", [ADD_MEMBER])),
    await identity.send("register", ALICE, uri("Other Orphan", [ADD_MEMBER])),
    await identity.send("setAgentURI", 0, uri("Renamed", [JOIN_ALLIANCE])),
    await identity.send("setMetadata", 0, Buffer.from("motto"), Buffer.from("soon gone")),
    await identity.send("transfer", 0, BOB),
    await reputation.send("revokeFeedback", 0, 1),
    await reputation.send("giveFeedback", 0, 5, 0),
    await validation.send("respond", 0, 1, 100),
    await validation.send("request", 1, 2),
  ];
  await poll();
  assert.deepEqual(await holdersOf(agentdex, ADD_MEMBER), ["Other Orphan", "Orphan"]);

  // The new branch is as long as the old one, and gives an orphan's id to another agent.
  const replacement = identity.transaction("register", BOB, uri("Heir", [JOIN_ALLIANCE]));
  await chain.rpc("anvil_reorg", orphaned.length, [[replacement, 1]]);
  await poll();
  assert.deepEqual([await holdersOf(agentdex, ADD_MEMBER), await holdersOf(agentdex, JOIN_ALLIANCE)], [["Survivor"], ["Heir"]]);
  const afterReorg = await agentdex.graphql(STATE);
  assert.deepEqual({ ...afterReorg, agents: afterReorg.agents.slice(1) }, beforeFork);

  const fresh = await follow(t, chain);
  assert.deepEqual(afterReorg, await fresh.agentdex.graphql(STATE));
});
