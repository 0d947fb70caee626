import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { startAgentdex } from "../support/agentdex.js";
import { ADD_MEMBER, JOIN_ALLIANCE, record } from "./records.js";

const KEY = "reader-key";
/** Copies: they have one address, and differ only in their own ids. */
const CLERKS = [1, 2, 3, 4, 5].map((number) => {
  const clerk = record(`1:${number}`, `Clerk ${number}`, [ADD_MEMBER]);
  clerk.rawJson.services[0].endpoint = "https://clerks.invalid/a2a";
  return clerk;
});
const RECORDS = [
  ...CLERKS,
  record("8453:6", "Diplomat", [ADD_MEMBER, JOIN_ALLIANCE]),
  record("8453:7", "Forecaster", ["get_weather"]),
];

describe("the official MCP client", () => {
  let agentdex, client, tools;

  async function connect(headers) {
    const connecting = new Client({ name: "check", version: "1.0.0" });
    await connecting.connect(new StreamableHTTPClientTransport(new URL("/mcp", agentdex.url), { requestInit: { headers } }));
    return connecting;
  }

  async function call(name, args) {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, JSON.stringify(result.content));
    return result.structuredContent;
  }

  const foundIds = async (args) => (await call("search_agents", args)).agents.map(({ id }) => id);

  before(async () => {
    agentdex = await startAgentdex({ flags: ["--read-key", KEY], key: KEY });
    await agentdex.import(RECORDS);
    client = await connect({ authorization: `Bearer ${KEY}` });
    // From here on, the client validates every result against its tool's output schema.
    ({ tools } = await client.listTools());
  });
  after(async () => {
    await client?.close();
    await agentdex?.close();
  });

  test("lists four described, typed, read-only tools", () => {
    const parameters = Object.fromEntries(
      tools.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties).sort()]),
    );
    assert.deepEqual(parameters, {
      get_agent: ["cursor", "id", "limit"],
      list_skills: ["limit", "under"],
      search_agents: [
        "callable",
        "chain_id",
        "collapse_copies",
        "collapse_hosts",
        "cursor",
        "health",
        "installable",
        "limit",
        "new_within_days",
        "protocol",
        "same_health_days",
        "skills",
        "text",
        "unchanged_days",
      ],
      search_skills: [
        "callable",
        "collapse_copies",
        "cursor",
        "health",
        "installable",
        "limit",
        "new_within_days",
        "protocol",
        "same_health_days",
        "text",
        "unchanged_days",
      ],
    });
    for (const tool of tools) {
      assert.ok(tool.description, tool.name);
      assert.equal(tool.outputSchema?.type, "object", tool.name);
      assert.equal(tool.annotations?.readOnlyHint, true, tool.name);
    }
  });

  test("search_agents gives compact agents", async () => {
    const { agents, total } = await call("search_agents", { text: "forecaster" });
    assert.equal(total, 1);
    const [{ health, ...agent }] = agents;
    assert.match(health, /^unknown$/i);
    assert.deepEqual(agent, {
      id: "8453:7",
      name: "Forecaster",
      description: "About Forecaster.",
      skills: ["get_weather"],
      matched_skills: [],
      a2a_endpoint: "https://forecaster.invalid/a2a",
      callable: true,
      installable: false,
      deprecated: false,
      copy_count: 1,
      match_reasons: ["name: forecaster", "description: forecaster", "provider or host: forecaster"],
    });
  });

  test("search_agents combines text, skills and chain", async () => {
    assert.deepEqual(await foundIds({ skills: [JOIN_ALLIANCE] }), ["8453:6"]);
    assert.deepEqual(await foundIds({ chain_id: 8453 }), ["8453:7", "8453:6"]);
    assert.deepEqual(await foundIds({ skills: [ADD_MEMBER], chain_id: 8453 }), ["8453:6"]);
    assert.deepEqual(await foundIds({ skills: [ADD_MEMBER], text: "forecaster" }), []);
  });

  test("search_agents pages by cursor to the end", async () => {
    const pages = [];
    let cursor;
    do {
      const page = await call("search_agents", { skills: [ADD_MEMBER], collapse_copies: false, limit: 4, cursor });
      assert.equal(page.total, 6);
      pages.push(page.agents.map(({ id }) => id));
      cursor = page.next_cursor;
    } while (cursor && pages.length < RECORDS.length);
    assert.deepEqual(pages, [
      ["8453:6", "1:5", "1:4", "1:3"],
      ["1:2", "1:1"],
    ]);
  });

  test("search_agents folds copies unless told not to", async () => {
    const { agents } = await call("search_agents", { skills: [ADD_MEMBER] });
    assert.deepEqual(
      agents.map(({ id, copy_count }) => [id, copy_count]),
      [
        ["8453:6", 1],
        ["1:5", 5],
      ],
    );
  });

  test("search_agents takes a sentence, and filters by health, protocol and callable", async () => {
    const text = "find me somebody for tomorrow's weather";
    assert.deepEqual(await foundIds({ text, health: "unknown", protocol: "a2a", callable: true }), ["8453:7"]);
    for (const filter of [{ health: "online" }, { protocol: "mcp" }, { callable: false }, { installable: true }]) {
      assert.deepEqual(await foundIds({ text, ...filter }), []);
    }
  });

  test("get_agent gives one agent with its skills", async () => {
    const agent = await call("get_agent", { id: "8453:6" });
    assert.deepEqual([agent.id, agent.name], ["8453:6", "Diplomat"]);
    assert.deepEqual(agent.interfaces, [
      { protocol: "A2A", url: "https://diplomat.invalid/a2a", transport: null, protocol_version: null },
    ]);
    assert.deepEqual(
      agent.skills.map(({ id }) => id),
      [ADD_MEMBER, JOIN_ALLIANCE],
    );
  });

  test("get_agent pages its skills", async () => {
    const first = await call("get_agent", { id: "8453:6", limit: 1 });
    const second = await call("get_agent", { id: "8453:6", limit: 1, cursor: first.next_cursor });
    assert.deepEqual(
      [first, second].map(({ skills, skill_count }) => [skills.map(({ id }) => id), skill_count]),
      [
        [[ADD_MEMBER], 2],
        [[JOIN_ALLIANCE], 2],
      ],
    );
    assert.equal(second.next_cursor, null);
  });

  test("search_agents puts the skill that matched first", async () => {
    const [{ skills, matched_skills }] = (await call("search_agents", { text: "join an alliance" })).agents;
    assert.deepEqual(skills, [JOIN_ALLIANCE, ADD_MEMBER]);
    assert.deepEqual(matched_skills, [{ id: JOIN_ALLIANCE, description: null }]);
  });

  test("search_skills gives the very skill, with its agent and address, under the filters", async () => {
    const text = "join an alliance";
    const [{ id, agent_id, interfaces }] = (await call("search_skills", { text })).skills;
    assert.deepEqual([id, agent_id, interfaces[0].url], [JOIN_ALLIANCE, "8453:6", "https://diplomat.invalid/a2a"]);
    for (const filter of [{ health: "online" }, { protocol: "mcp" }, { callable: false }, { installable: true }]) {
      assert.deepEqual((await call("search_skills", { text, ...filter })).skills, []);
    }
  });

  test("search_skills folds copies unless told not to, and pages by cursor to the end", async () => {
    const text = "add a member";
    assert.equal((await call("search_skills", { text })).skills.length, 2);
    const first = await call("search_skills", { text, collapse_copies: false });
    const second = await call("search_skills", { text, collapse_copies: false, cursor: first.next_cursor });
    const agents = [...first.skills, ...second.skills].map(({ agent_id }) => agent_id);
    assert.deepEqual(agents.sort(), ["1:1", "1:2", "1:3", "1:4", "1:5", "8453:6"]);
    assert.equal(second.next_cursor, null);
  });

  test("list_skills counts skills, the most common first", async () => {
    const [members, alliances] = [
      { id: ADD_MEMBER, count: 6 },
      { id: JOIN_ALLIANCE, count: 1 },
    ];
    assert.equal((await call("list_skills", {})).skills.length, 3);
    assert.deepEqual((await call("list_skills", { under: "governance_and_trust" })).skills, [members, alliances]);
    assert.deepEqual((await call("list_skills", { limit: 1 })).skills, [members]);
  });

  for (const [name, args, culprit] of [
    ["search_agents", { limit: -1 }, "limit"],
    ["search_agents", { limit: 1_000_000 }, "limit"],
    ["search_agents", { skills: 7 }, "skills"],
    ["search_agents", { chain_id: "base" }, "chain_id"],
    ["search_agents", { cursor: "made up" }, "cursor"],
    ["search_agents", { health: "fine" }, "health"],
    ["search_agents", { protocol: "smtp" }, "protocol"],
    ["search_agents", { colour: "red" }, "colour"],
    ["search_skills", {}, "text"],
    ["search_skills", { text: "weather", limit: -1 }, "limit"],
    ["search_skills", { text: "weather", cursor: "made up" }, "cursor"],
    ["get_agent", { id: "8453:6", limit: -1 }, "limit"],
    ["get_agent", { id: "8453:6", cursor: "made up" }, "cursor"],
    ["get_agent", {}, "id"],
    ["get_agent", { id: "no chain" }, "id"],
    ["get_agent", { id: "1:999" }, "1:999"],
    ["list_skills", { limit: "many" }, "limit"],
  ]) {
    test(`${name} answers ${JSON.stringify(args)} with a tool error that names ${culprit}`, async () => {
      const { isError, content } = await client.callTool({ name, arguments: args });
      assert.equal(isError, true);
      assert.match(content[0].text, new RegExp(`\\b${culprit}\\b`));
    });
  }

  test("needs the key, in either header", async () => {
    await assert.rejects(connect({}), { code: 401 });
    await assert.rejects(connect({ authorization: "Bearer wrong-key" }), { code: 401 });
    const other = await connect({ "x-api-key": KEY });
    assert.equal((await other.listTools()).tools.length, tools.length);
    await other.close();
  });
});
