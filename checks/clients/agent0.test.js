// The real agent0 SDKs, pointed at /subgraphs. The TypeScript one hides a failed search, so every answer is compared in full.

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";

import { getAddress } from "viem";

import { startAgentdex } from "../support/agentdex.js";
import { AGENT_SEARCHES, agentId, FEEDBACK_SEARCHES, WITH_REGISTRATION } from "./agent0/cases.js";
import { BLOCKS, CHAIN_ID, LOGS, readFixture, RECORDED_LOGS } from "./agent0/chain.js";
import { inlineDocument, replay, standingFeedback, walletOf } from "./agent0/ledger.js";
import { startNode } from "./agent0/node.js";
import { configuration, SDKS } from "./agent0/sdks.js";
import { JOIN_ALLIANCE, record } from "./records.js";

const AGENTS = replay(LOGS);
const feedbackId = ({ agentId, client, index }) => `${agentId}:${client}:${index}`;
const FEEDBACK = new Map(AGENTS.flatMap(({ feedback }) => feedback).map((entry) => [feedbackId(entry), entry]));

const ON_CHAIN_1 = {
  ...record("1:1", "Translator", []),
  agentCardJson: { name: "Translator", skills: [{ id: "translate", name: "Translate", tags: ["language", "french"] }] },
};
/** More than one of the SDKs' pages, and than a list in `/graphql` may hold. All have one time, so the order rests on ties. */
const CROWD = Array.from({ length: 1100 }, (_, token) => ({
  ...record(`8453:${token}`, `Envoy ${token}`, [JOIN_ALLIANCE]),
  createdAtTime: 1_769_000_000,
  updatedAtTime: 1_769_000_000,
}));
const CROWD_IDS = CROWD.map(({ agentId }) => `8453:${agentId}`);

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
const averageValue = (agent) => mean(standingFeedback(agent).map(({ value }) => value));
const idsOf = (agents) => agents.map(({ agentId }) => agentId).sort();

/** Evens out what the SDKs differ in: the case of addresses, numbers as text, and the many ways to say "nothing". */
function plain(value) {
  if (typeof value === "string" && /^0x\w{40}$/.test(value)) return value.toLowerCase();
  if (typeof value === "string" && /^\d+$/.test(value)) return Number(value);
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object") return value;
  const isSomething = (field) => field && (typeof field !== "object" || Object.keys(field).length > 0);
  const fields = Object.entries(value ?? {}).map(([name, field]) => [name.replace(/Uri$/, "URI"), plain(field)]);
  return Object.fromEntries(fields.filter(([, field]) => isSomething(field)));
}

function expectedSummary(agent) {
  const file = inlineDocument(agent.uri);
  const service = (name) => (file.services ?? file.endpoints ?? []).find((listed) => listed.name === name) ?? {};
  const { mcpTools, mcpPrompts, mcpResources } = service("MCP");
  const endpoints = ["MCP", "A2A", "web", "email", "ENS", "DID"].map((name) => [name.toLowerCase(), service(name).endpoint]);
  return plain({
    chainId: CHAIN_ID,
    agentId: agent.id,
    name: file.name,
    image: file.image,
    description: file.description,
    owners: [agent.owner],
    operators: agent.operators,
    walletAddress: walletOf(agent),
    ...Object.fromEntries(endpoints),
    supportedTrusts: file.supportedTrust,
    a2aSkills: service("A2A").a2aSkills,
    mcpTools,
    mcpPrompts,
    mcpResources,
    oasfSkills: service("OASF").skills,
    oasfDomains: service("OASF").domains,
    active: file.active,
    x402support: file.x402Support,
    createdAt: agent.createdAt,
    updatedAt: agent.updatedAt,
    lastActivity: agent.lastActivity,
    agentURI: agent.uri,
    agentURIType: "data",
    feedbackCount: standingFeedback(agent).length,
  });
}

/** It selects the registration file's wallet, but reads the agent's. Its `searchAgents` gives all of these. */
const UNSELECTED_BY_PYTHON_GET_AGENT = ["walletAddress", "web", "email", "oasfSkills", "oasfDomains"];

function expectedFeedback({ agentId, client, index, value, tag1, tag2, endpoint, uri, createdAt, revokedAt, responses }) {
  return plain({
    ...inlineDocument(uri),
    id: [agentId, client, index],
    agentId,
    reviewer: client,
    value,
    tags: [tag1, tag2].filter(Boolean),
    endpoint,
    fileURI: uri,
    createdAt,
    isRevoked: Boolean(revokedAt),
    answers: responses.map(({ responder, uri, hash, createdAt }) => ({ responder, responseURI: uri, responseHash: hash, createdAt })),
  });
}

/** What the SDKs sort by. For `totalFeedback`, the TypeScript one sends that order and then sorts by `updatedAt`. */
const SORT_KEYS = {
  createdAt: (agent) => agent.createdAt,
  updatedAt: (agent) => agent.updatedAt,
  lastActivity: (agent) => agent.lastActivity,
  name: (agent) => inlineDocument(agent.uri).name.toLowerCase(),
  chainId: () => CHAIN_ID,
  feedbackCount: (agent) => standingFeedback(agent).length,
  totalFeedback: (agent, language) => (language === "Python" ? standingFeedback(agent).length : agent.updatedAt),
};

test("the expected values agree with what the real contracts answered", () => {
  const replayed = replay(RECORDED_LOGS).map((agent) => [
    agent.owner,
    BigInt(walletOf(agent) ?? 0),
    agent.uri,
    agent.feedback.map(({ client, index, value, revokedAt, responses }) => [client, index, value, Boolean(revokedAt), responses.length].join()).sort(),
  ]);
  const answered = readFixture("chain-expected.json").agents.map(({ ownerOf, getAgentWallet, tokenURI, reputation }) => [
    ownerOf,
    BigInt(getAgentWallet),
    tokenURI,
    reputation.feedback
      .map((entry) => [entry.client, entry.feedbackIndex, entry.value / 10 ** entry.valueDecimals, entry.isRevoked, entry.responseCount].join())
      .sort(),
  ]);
  assert.deepEqual(replayed, answered);
});

describe("a catalogue synced from the recorded logs", () => {
  let agentdex, followedNode;
  before(async () => {
    followedNode = await startNode();
    agentdex = await startAgentdex({ settings: followedNode.settings });
    const isCurrent = async () => (await agentdex.graphql("{ status { chains { state } } }")).status.chains[0]?.state === "CURRENT";
    await agentdex.server.until("the chain is synced", isCurrent);
    await agentdex.import([ON_CHAIN_1, ...CROWD]);
  });
  after(async () => {
    await agentdex?.close();
    followedNode?.close();
  });

  for (const [language, startSdk] of Object.entries(SDKS)) {
    describe(`the ${language} SDK`, () => {
      let node, sdk;
      before(async () => {
        node = await startNode();
        sdk = startSdk(configuration(agentdex.url, node.url), [agentdex.url, node.url]);
      });
      afterEach(() => {
        assert.deepEqual(sdk.refused, []);
        assert.ok(!node.methodsCalled.has("eth_call"), "the SDK fell back to the chain");
      });
      after(() => Promise.all([sdk?.close(), node?.close()]));

      const search = (filters, options = {}) => sdk.call("searchAgents", { chains: [CHAIN_ID], ...filters }, options);

      for (const [filters, tokens] of AGENT_SEARCHES) {
        test(`searchAgents ${JSON.stringify(filters)}`, async () => {
          assert.deepEqual(idsOf(await search(filters)), tokens.map(agentId).sort());
        });
      }

      for (const [field, keyOf] of Object.entries(SORT_KEYS)) {
        test(`searchAgents sorts by ${field}, both ways`, async () => {
          const keys = (tokens) => tokens.map((token) => keyOf(AGENTS[token], language));
          const ascending = keys(WITH_REGISTRATION).sort((left, right) => (left > right) - (left < right));
          for (const [direction, expected] of Object.entries({ asc: ascending, desc: ascending.toReversed() })) {
            const found = await search({}, { sort: [`${field}:${direction}`] });
            assert.deepEqual(idsOf(found), WITH_REGISTRATION.map(agentId).sort());
            assert.deepEqual(keys(found.map(({ agentId }) => agentId.split(":")[1])), expected);
          }
        });
      }

      test("searchAgents sorts by averageValue", async () => {
        const found = await search({ feedback: { minCount: 1 } }, { sort: ["averageValue:desc"] });
        assert.deepEqual(
          found.map((agent) => [agent.agentId, agent.averageValue.toFixed(6)]),
          [1, 7, 0].map((token) => [agentId(token), averageValue(AGENTS[token]).toFixed(6)]),
        );
      });

      test("searchAgents gives every field, the last updated agent first", async () => {
        const agents = WITH_REGISTRATION.map((token) => AGENTS[token]).sort((left, right) => right.updatedAt - left.updatedAt);
        assert.deepEqual(plain(await search({})), agents.map(expectedSummary));
      });

      test("searchAgents asks chain 1 too, unless it is told the chains", async () => {
        const own = WITH_REGISTRATION.map(agentId);
        assert.deepEqual(idsOf(await sdk.call("searchAgents", {})), ["1:1", ...own].sort());
        assert.deepEqual(idsOf(await search({ chains: "all" })), ["1:1", ...own, ...CROWD_IDS].sort());
      });

      test("searchAgents finds a card's skill by its id and by its tags", async () => {
        for (const skill of ["translate", "french"]) {
          const found = await search({ chains: [1], a2aSkills: [skill] });
          assert.deepEqual(found.map(({ a2aSkills }) => a2aSkills), [["translate", "language", "french"]]);
        }
      });

      test("searchAgents takes more than 1,000 ids, and pages through them", async () => {
        const agentIds = CROWD_IDS.slice(50);
        assert.deepEqual(idsOf(await search({ chains: [8453], agentIds })), agentIds.toSorted());
      });

      test("getAgent gives every field", async () => {
        for (const token of WITH_REGISTRATION) {
          const expected = expectedSummary(AGENTS[token]);
          if (language === "Python") UNSELECTED_BY_PYTHON_GET_AGENT.forEach((field) => delete expected[field]);
          assert.deepEqual(plain(await sdk.call("getAgent", agentId(token))), expected);
        }
        const unread = await sdk.call("getAgent", "9");
        assert.deepEqual([unread.agentURI, unread.agentURIType], [AGENTS[9].uri, "https"]);
        assert.equal((await sdk.call("getAgent", "1:1")).name, "Translator");
      });

      test("getAgent finds no unknown agent", async () => {
        const asked = sdk.call("getAgent", agentId(99));
        if (language === "Python") await assert.rejects(asked, /not found in subgraph/);
        else assert.equal(await asked, null);
      });

      for (const [filters, bounds, ids] of FEEDBACK_SEARCHES) {
        test(`searchFeedback ${JSON.stringify({ ...filters, ...bounds })}`, async () => {
          const expected = ids.map((id) => expectedFeedback(FEEDBACK.get(id)));
          assert.deepEqual(plain(await sdk.call("searchFeedback", filters, bounds)), expected);
        });
      }

      test("getReputationSummary counts and averages what is not revoked", async () => {
        for (const agent of AGENTS) {
          const summary = await sdk.call("getReputationSummary", agent.id);
          assert.equal(summary.count, standingFeedback(agent).length, agent.id);
          // The TypeScript SDK rounds to two decimals.
          assert.ok(Math.abs(summary.averageValue - averageValue(agent)) < 0.0051, `${agent.id}: ${summary.averageValue}`);
        }
      });

      if (language === "TypeScript") {
        test("getReputationSummary for a tag equals the real contract's", async () => {
          const summaries = readFixture("chain-expected.json").agents[0].reputation.getSummary.filter(({ tag1 }) => tag1);
          for (const { tag1, count, summaryValue, summaryValueDecimals } of summaries) {
            const expected = { count: Number(count), averageValue: summaryValue / 10 ** summaryValueDecimals };
            assert.deepEqual(await sdk.call("getReputationSummary", agentId(0), tag1), expected);
          }
        });
      } else {
        test("getFeedback gives every field", async () => {
          for (const entry of FEEDBACK.values()) {
            const found = await sdk.call("getFeedback", entry.agentId, getAddress(entry.client), entry.index);
            assert.deepEqual(plain(found), expectedFeedback(entry));
          }
        });
      }
    });
  }

  describe("hand-written queries", () => {
    const ask = (query, variables) => agentdex.graphql(query, variables, `/subgraphs/${CHAIN_ID}`);
    const allIds = {
      agents: AGENTS.map(({ id }) => id),
      feedbacks: [...FEEDBACK.keys()],
      agentMetadatas: AGENTS.flatMap(({ id, metadata }) => Object.keys(metadata).map((key) => `${id}:${key}`)),
    };
    /** Ids compare part by part, so the separator must sort below every other character. */
    const sortedByParts = (ids) => ids.map((id) => id.replaceAll(":", "\0")).sort().map((id) => id.replaceAll("\0", ":"));

    for (const [list, ids] of Object.entries(allIds)) {
      test(`page through ${list} by id_gt`, async () => {
        const query = `query ($last: ID!) { page: ${list}(first: 4, where: { id_gt: $last }) { id } }`;
        const walked = [];
        for (let pages = 0; pages <= ids.length / 4; pages++) {
          walked.push(...(await ask(query, { last: walked.at(-1) ?? "" })).page.map(({ id }) => id));
        }
        assert.deepEqual(walked, sortedByParts(ids));
      });
    }

    // The SDKs sort what they get, which would hide a wrong order.
    for (const field of ["createdAt", "updatedAt", "lastActivity", "totalFeedback", "name"]) {
      test(`get agents in the order of ${field}`, async () => {
        const keys = (tokens) => tokens.map((token) => SORT_KEYS[field](AGENTS[token], "Python"));
        const ascending = keys(WITH_REGISTRATION).sort((left, right) => (left > right) - (left < right));
        for (const [direction, expected] of Object.entries({ asc: ascending, desc: ascending.toReversed() })) {
          const order = `orderBy: ${field}, orderDirection: ${direction}`;
          const { agents } = await ask(`{ agents(where: { registrationFile_not: null }, ${order}) { agentId } }`);
          assert.deepEqual(keys(agents.map(({ agentId }) => agentId)), expected);
        }
      });
    }

    test("get what the SDKs ask for and drop", async () => {
      const [revoked] = AGENTS[3].feedback;
      const answer = await ask(`{
        agent(id: "${agentId(1)}") { registrationFile { a2aVersion mcpVersion agentWallet } }
        feedback(id: "${feedbackId(revoked)}") { revokedAt }
        _meta { block { number } hasIndexingErrors } }`);
      assert.deepEqual(answer, {
        agent: { registrationFile: { a2aVersion: "0.3.0", mcpVersion: "2025-06-18", agentWallet: walletOf(AGENTS[1]) } },
        feedback: { revokedAt: String(revoked.revokedAt) },
        _meta: { block: { number: BLOCKS.length - 1 }, hasIndexingErrors: false },
      });
    });
  });
});

describe("a server with a read key", () => {
  const key = "reader+key/1";
  let agentdex, node;
  before(async () => {
    node = await startNode();
    agentdex = await startAgentdex({ flags: ["--read-key", key], key });
    await agentdex.import([ON_CHAIN_1]);
  });
  after(() => Promise.all([agentdex?.close(), node?.close()]));

  for (const [language, startSdk] of Object.entries(SDKS)) {
    test(`answers the ${language} SDK by ?key=`, async (t) => {
      const config = configuration(agentdex.url, node.url, key);
      config.subgraphOverrides[137] = `${agentdex.url}/subgraphs/137`;
      config.subgraphOverrides[8453] = `${agentdex.url}/subgraphs/8453?key=wrong`;
      const sdk = startSdk(config, [agentdex.url, node.url]);
      t.after(sdk.close);
      assert.deepEqual(idsOf(await sdk.call("searchAgents", {})), ["1:1"]);
      for (const id of ["137:1", "8453:1"]) await assert.rejects(sdk.call("getAgent", id), /401/);
      assert.deepEqual(sdk.refused, []);
    });
  }
});

for (const [language, startSdk] of Object.entries(SDKS)) {
  test(`the ${language} SDK cannot reach a server that the check did not allow`, async (t) => {
    const [node, other] = [await startNode(), await startNode()];
    const sdk = startSdk(configuration(other.url, node.url), [node.url]);
    t.after(() => Promise.all([sdk.close(), node.close(), other.close()]));
    await assert.rejects(sdk.call("getAgent", "1:1"), /is not allowed/);
    assert.deepEqual(sdk.refused, [new URL(other.url).host]);
    assert.equal(other.methodsCalled.size, 0);
  });
}
