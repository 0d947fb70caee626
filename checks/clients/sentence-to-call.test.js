// A model's host goes from a sentence to a tool's result with the official MCP SDK, and knows only agentdex's address.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { startAgentdex } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";

const SENTENCE = "Please merge my pull request on Codeforge";
const TOKEN = "t0ken";
const MOST_BYTES = 8000;
const TOOLS_PER_PAGE = 100;

const snake = (words) => words.replaceAll(" ", "_");

function tool(verb, noun, place) {
  const properties = {
    project: { type: "string", description: `The project that has the ${noun}, as owner/name.` },
    [`${snake(noun)}_number`]: { type: "integer", description: `The number of the ${noun} within its project.` },
    comment: { type: "string", description: "A note that is kept in the project's history." },
    dry_run: { type: "boolean", description: "Reports what would happen, and changes nothing." },
  };
  return {
    name: snake(`${verb} ${noun}`),
    description: `Use this to ${verb} one ${noun} ${place}. It answers with the ${noun} as it is afterwards.`,
    inputSchema: { type: "object", properties, required: Object.keys(properties).slice(0, 2) },
  };
}

const VERBS = "get list create update delete close reopen label watch merge".split(" ");
const FORGE_NOUNS = (
  "issue,branch,tag,release,commit,milestone,wiki page,webhook,deploy key,runner,pipeline,job,artifact,package," +
  "snippet,team,member,discussion,review,review request,pull mirror,access request,environment,secret,pull request"
).split(",");
const PLACES = "bakery library clinic garage school museum harbour".split(" ");
const OTHER_NOUNS = "contact,invoice,calendar,document,leave request,pull cord,spreadsheet".split(",");

/** The tool that is sought is the last of its 250. Each other server has a tool that merges something else. */
const FORGE = {
  name: "Codeforge",
  description: "Hosts Git repositories.",
  tools: FORGE_NOUNS.flatMap((noun) => VERBS.map((verb) => tool(verb, noun, "in a repository"))),
  headers: [{ name: "X-Forge-Auth", value: "Token {token}", variables: { token: { isRequired: true, isSecret: true } } }],
};
const OTHERS = PLACES.flatMap((place) =>
  OTHER_NOUNS.map((noun) => ({
    name: `The ${place}'s ${noun}s`,
    description: `Keeps each ${noun} of a ${place}.`,
    tools: VERBS.slice(-5).map((verb) => tool(verb, noun, `of the ${place}`)),
  })),
);

/** Anyone may list its tools. If it declares a header, a call needs that. */
async function startServer({ name, description, tools, headers }, index) {
  const calls = [];
  const http = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = await json(request);
    const isLetIn = !headers || message.method !== "tools/call" || request.headers["x-forge-auth"] === `Token ${TOKEN}`;
    if (!isLetIn) return response.writeHead(401).end();

    const server = new Server({ name, version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const start = Number(params?.cursor ?? 0);
      const end = start + TOOLS_PER_PAGE;
      return { tools: tools.slice(start, end), nextCursor: end < tools.length ? String(end) : undefined };
    });
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
      calls.push({ server: name, tool: params.name, arguments: params.arguments });
      return { content: [{ type: "text", text: "Done." }] };
    });
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response, message);
  });
  const remotes = [{ type: "streamable-http", url: `http://127.0.0.1:${await listen(http)}/mcp`, headers }];
  return {
    calls,
    /** A registry's `server.json`, which names no tool. */
    listing: { name: `com.example/server-${index}`, title: name, description, version: "1.0.0", remotes },
    close: () => http.close().closeAllConnections(),
  };
}

async function connect(t, url, options) {
  const client = new Client({ name: "check", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  t.after(() => client.close());
  return client;
}

describe("among 50 MCP servers, of which one has 250 tools and needs a header", () => {
  let agentdex, servers;
  before(async () => {
    servers = await Promise.all([FORGE, ...OTHERS].map(startServer));
    agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
    await agentdex.import(servers.map(({ listing }) => listing));
    const agents = await agentdex.server.until("every server has been asked", async () => {
      const { agents } = await agentdex.graphql("{ agents { mcpTools indexing { mcp { state } } } }");
      return agents.every(({ indexing }) => indexing.mcp.state !== "PENDING") && agents;
    });
    const toolCounts = agents.map(({ mcpTools }) => mcpTools.length).sort((left, right) => right - left);
    assert.deepEqual(toolCounts, [250, ...Array(49).fill(5)]);
  });
  after(() => Promise.all([agentdex?.close(), ...(servers ?? []).map((server) => server.close())]));

  test("`search_skills` leads from a sentence to a successful call, in under 8 KB", async (t) => {
    const answers = [];
    async function notingFetch(url, options) {
      const response = await fetch(url, options);
      if (options.body?.includes("tools/call")) answers.push(await response.clone().text());
      return response;
    }
    const index = await connect(t, `${agentdex.url}/mcp`, { fetch: notingFetch });
    // From here on, the client validates every result against its tool's output schema.
    await index.listTools();
    const { structuredContent: found } = await index.callTool({ name: "search_skills", arguments: { text: SENTENCE } });
    assert.equal(found.is_weak, false);

    // The host has a token, and values that a model would take from the conversation. All else is from the answer.
    const [{ id, input_schema: schema, interfaces }] = found.skills;
    const [{ url, headers: needed }] = interfaces;
    const required = needed.filter((header) => header.is_required && header.is_secret);
    const headers = Object.fromEntries(required.map(({ name, value }) => [name, value.replace(/\{\w+\}/, TOKEN)]));
    const values = { string: "ann/shop", integer: 17 };
    const call = {
      name: id,
      arguments: Object.fromEntries(schema.required.map((name) => [name, values[schema.properties[name].type]])),
    };
    await assert.rejects((await connect(t, url)).callTool(call), { code: 401 });
    const result = await (await connect(t, url, { requestInit: { headers } })).callTool(call);

    assert.deepEqual(result, { content: [{ type: "text", text: "Done." }] });
    assert.deepEqual(
      servers.flatMap(({ calls }) => calls),
      [{ server: "Codeforge", tool: "merge_pull_request", arguments: { project: "ann/shop", pull_request_number: 17 } }],
    );
    assert.equal(answers.length, 1);
    const bytes = Buffer.byteLength(answers[0]);
    t.diagnostic(`the answer took ${bytes} bytes, with its ${JSON.stringify(found).length} bytes of content sent twice`);
    assert.ok(bytes < MOST_BYTES, `the answer took ${bytes} bytes`);
  });

  test("`search_agents` shows the tool that matched, and `get_agent` pages through all 250", async (t) => {
    const index = await connect(t, `${agentdex.url}/mcp`);
    const ask = async (name, args) => (await index.callTool({ name, arguments: args })).structuredContent;
    const [agent] = (await ask("search_agents", { text: SENTENCE })).agents;
    assert.deepEqual([agent.name, agent.matched_skills[0].id], ["Codeforge", "merge_pull_request"]);

    const pages = [await ask("get_agent", { id: agent.id })];
    while (pages.at(-1).next_cursor && pages.length <= FORGE.tools.length) {
      pages.push(await ask("get_agent", { id: agent.id, limit: 100, cursor: pages.at(-1).next_cursor }));
    }
    assert.deepEqual(
      pages.map(({ skills }) => skills.length),
      [10, 100, 100, 40],
    );
    assert.deepEqual(
      pages.flatMap(({ skills }) => skills).map(({ id, input_schema }) => [id, input_schema]),
      FORGE.tools.map(({ name, inputSchema }) => [name, inputSchema]),
    );
  });
});
