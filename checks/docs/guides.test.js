// Runs the README and each guide from top to bottom, and checks what they promise.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createClient } from "graphql-ws";
import WebSocket from "ws";

import { freePort } from "../support/loopback.js";
import { Program } from "../support/program.js";
import { startHost } from "./host.js";
import { codeSpans, read, ROOT, tableRows } from "./markdown.js";
import { follow } from "./walkthrough.js";

const ADD_MEMBER = "governance_and_trust/membership/add_member";
const BASE = { chainId: 8453, firstBlock: 41_663_783, blocks: 100, blockMs: 2000, agents: 3, seed: 1 };
/** It only turns a hang into a failure. */
const HANG = { timeout: 300_000 };

const names = (agents) => agents.map(({ agentName }) => agentName);
const lines = (text) => text.trim().split("\n");

/** A node for Base. Its agents' addresses are not on loopback, so they must not be fetched. */
async function startNode(t, shape = BASE) {
  const node = new Program(process.execPath, [join(ROOT, "benches/chain/rpc-node.js"), JSON.stringify(shape)]);
  t.after(() => node.stop());
  return node.until("it prints its address", () => /^(http:\S+)\n/.exec(node.stdout)?.[1]);
}

/** Waits until the demo has fetched and probed all its samples. */
function settled(reader) {
  return reader.server.until("nothing is pending", async () => {
    const { status } = await reader.graphql("{ status { pendingFetches indexLag } }");
    const { searchAgentsGraph } = await reader.graphql("{ searchAgentsGraph(where: {health_in: [UNKNOWN]}) { total } }");
    return status.pendingFetches + status.indexLag + searchAgentsGraph.total === 0;
  });
}

test("the README", HANG, async (t) => {
  const host = await startHost(t);
  const options = {
    replace: { "cargo run --": "agentdex", "https://mainnet.base.org": await startNode(t) },
    leaveOut: {
      "cargo test": "it is a step of its own in `.ci/run`",
      "cargo install --locked --path .": "`.ci/install` runs it",
    },
  };
  await follow(t, "README.md", options, async (reader) => {
    await reader.serve(reader.next("--demo"));
    await settled(reader);
    const { total, agents } = JSON.parse(await reader.run(reader.next("curl"))).data.searchAgentsGraph;
    assert.equal(total, 7);
    assert.ok(names(agents).includes("Guild Doorkeeper"));

    const server = await reader.serve(`AGENTDEX_NO_FETCH=true AGENTDEX_DATA=of-base ${reader.next("--chain")}`);
    const hasAgents = async () => (await reader.graphql("{ agents { id } }")).agents.length === BASE.agents;
    await server.until("the chain's agents have arrived", hasAgents);
    await reader.stopServer();

    reader.env.AGENTDEX_ALLOW_NETWORK = "127.0.0.1";
    reader.save("agents.jsonl", `${JSON.stringify({ chainId: 1, agentId: 1, a2aEndpoint: `${host}/refunds` })}\n`);
    const [importing, indexing, bySkill, bySentence, forSkills, serving] = lines(reader.next("import"));
    await reader.run(importing);
    assert.doesNotMatch(await reader.run(bySkill), /1:1/);
    await reader.run(indexing);
    assert.match(await reader.run(bySkill), /1:1 .*Refund Desk/);
    assert.match(await reader.run(bySentence), /1:1 .*Refund Desk/);
    assert.match(await reader.run(forSkills), /merge_pull_request/);
    await reader.serve(serving);
    assert.deepEqual(names((await reader.graphql("{ agents { agentName } }")).agents), ["Refund Desk"]);
  });
});

async function followFrontEnd(t, page) {
  const port = await freePort();
  await follow(t, page, { replace: { "http.server 8000": `http.server ${port}` } }, async (reader) => {
    reader.save("intents.toml", reader.next("[intents]"));
    await reader.serve(reader.next("--demo"));
    await settled(reader);

    const byId = reader.next("ById");
    const first = (await reader.graphql(byId)).searchAgentsGraph;
    const second = (await reader.graphql(byId, { variables: { after: first.endCursor } })).searchAgentsGraph;
    assert.deepEqual([first.total, first.hasMore, second.hasMore], [7, true, false]);
    assert.equal(new Set(names([...first.agents, ...second.agents])).size, 7);
    const { intents, searchAgentsGraph } = await reader.graphql(reader.next("ByIntent"));
    assert.ok(intents.includes("code.review"));
    assert.deepEqual(names(searchAgentsGraph.agents), ["Price Oracle"]);
    assert.deepEqual((await reader.graphql(reader.next("Complete"))).suggestSkills[0].skillIds, [ADD_MEMBER]);
    const subscription = reader.next("Changes");

    // Without the buffer, its first line tells when it listens.
    const site = reader.start(`PYTHONUNBUFFERED=1 exec ${reader.next("python3")}`);
    t.after(() => site.stop());
    await site.until("it listens", () => site.stdout.includes("Serving"));
    assert.match(await (await fetch(`http://127.0.0.1:${port}/`)).text(), /dropdown\.js/);

    const [serving, announcing] = lines(reader.next("--open-registration"));
    await reader.serve(serving);
    await settled(reader);
    // The script's default endpoint is the usual port, so this one is named.
    const script = `${reader.next("all-agents.js").trim()} --endpoint ${reader.url}/graphql`;
    assert.equal(lines(await reader.run(script)).map((line) => JSON.parse(line)).length, 7);

    const after = (await reader.graphql(byId)).searchAgentsGraph.changeCursor;
    await reader.run(announcing);
    const client = createClient({ url: `${reader.url.replace("http", "ws")}/graphql`, webSocketImpl: WebSocket });
    for await (const { data } of client.iterate({ query: subscription, variables: { after } })) {
      if (data.agentChanges.kind === "UPDATED") continue;
      assert.deepEqual([data.agentChanges.kind, data.agentChanges.agentKey], ["ENTERED", "0:announce:newcomer"]);
      break;
    }
    await client.dispose();
  });
}

async function followModelHost(t, page) {
  await follow(t, page, {}, async (reader) => {
    await reader.serve(reader.next("--demo"));
    await settled(reader);

    const client = new Client({ name: "check", version: "1.0.0" });
    await client.connect(new StreamableHTTPClientTransport(new URL(JSON.parse(reader.next("servers")).servers.agentdex.url)));
    const { tools } = await client.listTools();
    await client.close();
    assert.deepEqual(tableRows(page, ["Tool"]).flatMap(([tool]) => codeSpans(tool)).sort(), tools.map(({ name }) => name).sort());
    const parameters = tools.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties));
    assert.deepEqual(parameters.filter((name) => !codeSpans(read(page).replace(/```.*?```/gs, "")).includes(name)), []);

    const found = JSON.parse(await reader.run(reader.next("curl"))).result.structuredContent;
    assert.equal(found.is_weak, false);
    assert.equal(found.skills[0].id, "software/code_review");
    const [best] = (await reader.graphql(reader.next("searchSkills"))).searchSkills.matches;
    assert.equal(best.skill.skillId, "software/code_review");
    assert.equal(best.agent.interfaces[0].protocol, "A2A");
  });
}

async function followScheduledIndexing(t, page) {
  const options = {
    replace: {
      // This guide fetches, so its chain has no agents whose addresses could be asked.
      "https://base-node.example": await startNode(t, { ...BASE, agents: 0 }),
      "https://partners.example": await startHost(t),
      "/var/lib/agentdex": ".",
      "/usr/local/bin/": "",
    },
    env: { AGENTDEX_ALLOW_NETWORK: "127.0.0.1" },
  };
  await follow(t, page, options, async (reader) => {
    reader.save("agentdex.toml", reader.next("[[chain]]"));
    await reader.run(reader.next("index"));
    const [, ...rows] = lines(reader.read("online.csv"));
    assert.deepEqual(rows.map((row) => row.includes("Refund Desk")), [true]);
    const status = await reader.run(reader.next("--failures"));
    for (const line of [/agents: 2/, /8453.*current/i, /partners/, /1 +HTTP 404 +127\.0\.0\.1/]) assert.match(status, line);

    const [, job] = /^0 \* \* \* \* agentdex (.*)/.exec(reader.next("index"));
    await reader.run(job);
    await reader.serve(reader.next("--no-fetch"));
    assert.match(await reader.run(reader.next("/metrics")), /^agentdex_fetch_overdue_seconds \d+$/m);

    await reader.run(reader.next("backup"));
    await reader.run("agentdex restore backup.sqlite --data restored");
    assert.equal(JSON.parse(await reader.run("agentdex status --data restored --json")).agents, 2);
    assert.match(await reader.run("agentdex block --data restored"), /spam\.example/);
  });
}

async function followPrivateRegistry(t, page) {
  const [publicUrl, token] = ["https://agents.corp.example", "a-token-for-the-tools"];
  const host = await startHost(t, `Bearer ${token}`);
  const options = {
    replace: { "https://tools.corp.example": host, "10.0.0.0/8": "127.0.0.1" },
    onlyNamed: [publicUrl],
    env: { TOOLS_TOKEN: token },
  };
  await follow(t, page, options, async (reader) => {
    await reader.run(reader.next("openssl"));
    const key = reader.read("payments.key").trim();
    reader.save("registry.toml", reader.next("[views]"));
    const serving = reader.next("serve");
    const server = await reader.serve(serving);

    reader.save("payroll.json", reader.next("remotes"));
    const publishing = reader.next("publish");
    assert.equal(await reader.run(publishing), reader.next("published"));
    const { agent } = (await reader.graphql(reader.next("publishAgent"), { key })).publishAgent;
    assert.deepEqual([agent.team, agent.a2aSkills.includes("refund")], ["payments", true]);

    const { servers } = JSON.parse(await reader.run(reader.next("/v0.1/servers")));
    assert.deepEqual(servers.map(({ server }) => server.remotes[0].url), [`${host}/payroll/mcp`]);
    // This is the request with which VS Code fills its gallery, as the proxy would pass it on.
    const gallery = JSON.parse(reader.next("gallery"))["chat.mcp.gallery.serviceUrl"].replace(publicUrl, reader.url);
    const headers = `-H 'Host: ${new URL(publicUrl).host}' -H 'Origin: vscode-file://vscode-app'`;
    const listed = JSON.parse(await reader.run(`curl ${headers} '${gallery}/v0.1/servers?limit=50&version=latest'`));
    assert.deepEqual(listed.servers.map(({ server }) => server.name), ["example.corp/payroll"]);
    const { results } = JSON.parse(await reader.run(reader.next("/ard/search")));
    assert.deepEqual(results.map(({ capabilities }) => capabilities), [["get_payslip"]]);

    const { agents } = (await reader.graphql(reader.next("team_in"))).searchAgentsGraph;
    const writers = agents.map(({ history }) => history.find(({ kind }) => kind === "WRITTEN")?.subject);
    assert.deepEqual(writers, ["payments", "payments"]);
    assert.match(server.stderr, /author.*payments/);
    assert.ok(![key, token].some((secret) => server.stderr.includes(secret)));

    await reader.run(reader.next("payments-new.key"));
    reader.save("old.key", key);
    const exitWith = (file) => reader.start(publishing.replace("payments.key", file)).exited;
    const exits = async () => [await exitWith("old.key"), await exitWith("payments-new.key")];
    await reader.serve(serving);
    assert.deepEqual(await exits(), [0, 0]);
    reader.save("payments.key", reader.read("payments-new.key"));
    await reader.serve(serving);
    assert.deepEqual(await exits(), [3, 0]);
    reader.save("payroll.json", "{");
    assert.equal(await exitWith("payments.key"), 1);
    await reader.stopServer();
    assert.equal(await exitWith("payments.key"), 4);
  });
}

const GUIDES = {
  "front-end.md": followFrontEnd,
  "model-host.md": followModelHost,
  "scheduled-indexing.md": followScheduledIndexing,
  "private-registry.md": followPrivateRegistry,
};

for (const name of readdirSync(join(ROOT, "docs/guides"))) {
  test(`the guide ${name}`, HANG, (t) => {
    assert.ok(name in GUIDES, "no check follows this guide");
    return GUIDES[name](t, `docs/guides/${name}`);
  });
}
