import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { startAgentdex, until } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";

const SERVERS = [
  {
    kind: "a stateful server with event streams",
    hasSessions: true,
    contentType: "text/event-stream",
    tools: {
      get_forecast: "Predicts the rainfall in a city.",
      listAlerts: "Lists storm warnings.\n\ndata: the newest first, up to 10 °C apart.",
      undescribed: undefined,
    },
    wordInDescription: "rainfall",
  },
  {
    kind: "a stateless server with JSON responses",
    hasSessions: false,
    contentType: "application/json",
    tools: { convert_currency: "Converts euros to yen.", "delete-account": "Closes an account for good." },
    wordInDescription: "euros",
  },
  {
    kind: "a server with only the older SSE transport",
    isSseOnly: true,
    hasSessions: true,
    // The answer to a call comes through the stream that is already open.
    contentType: "text/event-stream",
    tools: { track_parcel: "Says where a shipment is.", cancel_order: "Cancels an order." },
    wordInDescription: "shipment",
  },
];

/** Serves the tools at `url`, and notes each method that is asked for and each tool that runs. */
async function startMcpServer({ isSseOnly, hasSessions, tools }) {
  const [methods, calledTools, sessions] = [[], [], new Map()];

  function newServer() {
    const server = new McpServer({ name: "check", version: "1.0.0" });
    for (const [name, description] of Object.entries(tools)) {
      server.registerTool(name, { title: `The tool ${name}`, description, annotations: { readOnlyHint: true } }, () => {
        calledTools.push(name);
        return { content: [] };
      });
    }
    return server;
  }

  async function newTransport() {
    const stateful = {
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    };
    const transport = new StreamableHTTPServerTransport(hasSessions ? stateful : { enableJsonResponse: true });
    await newServer().connect(transport);
    return transport;
  }

  async function answerOverSse(request, response, message) {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    if (request.method === "GET" && pathname === "/mcp") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      response.on("close", () => sessions.delete(transport.sessionId));
      return newServer().connect(transport);
    }
    const transport = sessions.get(searchParams.get("sessionId"));
    return transport ? transport.handlePostMessage(request, response, message) : response.writeHead(404).end();
  }

  const http = createServer(async (request, response) => {
    if (request.url === "/robots.txt") return response.writeHead(404).end();
    const body = await text(request);
    const message = body ? JSON.parse(body) : undefined;
    if (message) methods.push(message.method);
    if (isSseOnly) return answerOverSse(request, response, message);
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newTransport());
    await transport.handleRequest(request, response, message);
  });
  return {
    url: `http://127.0.0.1:${await listen(http)}/mcp`,
    methods,
    calledTools,
    sessions,
    close() {
      http.closeAllConnections();
      http.close();
    },
  };
}

for (const { kind, isSseOnly, hasSessions, contentType, tools, wordInDescription } of SERVERS) {
  const ClientTransport = isSseOnly ? SSEClientTransport : StreamableHTTPClientTransport;

  describe(`${kind}, made with the official MCP SDK`, () => {
    const names = Object.keys(tools);
    let agentdex, server, agent;

    async function crawledAgent() {
      const { agent } = await agentdex.graphql(`{ agent(chainId: 8453, agentId: "1") {
        health callable mcpTools a2aSkills skills { skillId description sources } interfaces { protocol url }
        indexing { mcp { state url error } warnings } } }`);
      return agent.indexing.mcp.state !== "PENDING" && agent;
    }

    const total = async (args) => (await agentdex.graphql(`{ found: searchAgentsGraph(${args}) { total } }`)).found.total;

    before(async () => {
      server = await startMcpServer({ isSseOnly, hasSessions, tools });
      agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
      const rawJson = { name: "Toolbox", services: [{ name: "MCP", endpoint: server.url }] };
      await agentdex.import([{ chainId: 8453, agentId: 1, rawJson }]);
      agent = await agentdex.server.until("the MCP server has been asked", crawledAgent);
    });
    after(() => Promise.all([agentdex?.close(), server?.close()]));

    test("has its tools listed as skills of source MCP, with their descriptions", () => {
      assert.deepEqual(agent.indexing, { mcp: { state: "OK", url: server.url, error: null }, warnings: [] });
      assert.deepEqual(
        agent.skills,
        names.map((skillId) => ({ skillId, description: tools[skillId] ?? null, sources: ["MCP"] })),
      );
      assert.deepEqual([agent.mcpTools, agent.a2aSkills], [names, []]);
    });

    test("has each tool's title, schema and annotations kept as the SDK's own client reads them", async (t) => {
      const twin = await startMcpServer({ isSseOnly, hasSessions, tools });
      const client = new Client({ name: "check", version: "1.0.0" });
      t.after(() => client.close().finally(twin.close));
      await client.connect(new ClientTransport(new URL(twin.url)));
      const listed = (await client.listTools()).tools;
      const { agents } = await agentdex.graphql("{ agents { skills { name inputSchema annotations } } }");
      assert.deepEqual(
        agents[0].skills,
        listed.map(({ title, inputSchema, annotations }) => ({ name: title, inputSchema, annotations })),
      );
    });

    test("is online and callable", () => {
      assert.deepEqual([agent.health, agent.callable], ["ONLINE", true]);
      assert.deepEqual(agent.interfaces, [{ protocol: "MCP", url: server.url }]);
    });

    test("is found by a tool and by its description, but not by A2A filters", async () => {
      assert.equal(await total(`where: { skills_in: ["${names[0]}"] }`), 1);
      assert.equal(await total(`text: "${wordInDescription}"`), 1);
      assert.equal(await total(`where: { a2aSkills_in: ["${names[0]}"] }`), 0);
    });

    test("has no tool called, and no session left open", async () => {
      assert.deepEqual(server.calledTools, []);
      const besideHandshake = server.methods.filter((method) => !["initialize", "notifications/initialized"].includes(method));
      assert.deepEqual(new Set(besideHandshake), new Set(["tools/list"]));
      if (isSseOnly) await until("the stream is closed", () => server.sessions.size === 0);
      assert.equal(server.sessions.size, 0);
    });

    test(`answers in ${contentType}, and would have noticed a call`, async (t) => {
      const twin = await startMcpServer({ isSseOnly, hasSessions, tools });
      t.after(() => twin.close());
      let answeredIn;
      async function notingFetch(url, options) {
        const response = await fetch(url, options);
        const bringsAnswer = isSseOnly ? !options.body : options.body?.includes("tools/call");
        if (bringsAnswer) answeredIn = response.headers.get("content-type");
        return response;
      }
      const client = new Client({ name: "check", version: "1.0.0" });
      await client.connect(new ClientTransport(new URL(twin.url), { fetch: notingFetch }));
      await client.callTool({ name: names[0] });
      const openSessions = twin.sessions.size;
      await client.close();
      assert.deepEqual([answeredIn, twin.calledTools, openSessions], [contentType, [names[0]], Number(hasSessions)]);
    });
  });
}
