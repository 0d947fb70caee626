// The requests that the agent page offers are run in a shell, against the official SDKs' servers.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, before, describe, test } from "node:test";

import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";

import { startAgentdex } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";
import { CLIPBOARD, PHONE, assertAccessible, assertContains, eventually, launchChromium, openPage, panel } from "./browser.js";
import { record, startHost } from "./catalogue.js";
import { copiedRequest, pasted } from "./pasting.js";

const SECRETS = {
  AGENT_KEY: "k3y",
  AGENT_KEY_2: "second",
  AGENT_KEY_3: "third",
  AGENT_KEY_4: "fourth",
  AGENT_VALUE: "acme",
  AGENT_TOKEN: "t0ken",
  AGENT_USER: "ann",
  AGENT_PASSWORD: "pass word",
  API_KEY: "private",
};

/** An A2A agent that repeats what it is told, in both versions and both HTTP transports, and an MCP server. */
async function startAgent() {
  const app = express();
  const server = createServer(app);
  const url = `http://127.0.0.1:${await listen(server)}`;
  const interfaces = ["1.0", "0.3"].flatMap((protocolVersion) => [
    { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion },
    { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion },
  ]);
  const card = { name: "Echo", supportedInterfaces: interfaces, capabilities: {} };
  const executor = {
    async execute({ userMessage }, events) {
      const parts = [{ text: `You said: ${userMessage.parts[0].content.value}` }];
      events.publish(AgentEvent.message(Message.fromJSON({ messageId: "reply", role: "ROLE_AGENT", parts })));
      events.finished();
    },
  };
  const requestHandler = new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), executor);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: true } };
  app.use("/rpc", jsonRpcHandler(options));
  app.use("/rest", restHandler(options));
  app.use("/mirror", express.json(), ({ headers, originalUrl, body }, response) =>
    response.json({ headers, originalUrl, body }),
  );
  app.post("/mcp", async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await new McpServer({ name: "Toolbox", version: "1" }).connect(transport);
    await transport.handleRequest(request, response);
  });
  return { url, card, close: () => server.close().closeAllConnections() };
}

describe("how to call an agent", () => {
  let agent, agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agent = await startAgent();
    agentdex = await startAgentdex();
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), agent?.close()]));

  const open = (t, id, options) =>
    openPage(t, browser, `${agentdex.url}/?agent=8453:${id}`, { ...CLIPBOARD, ...options });

  const call = async (page, index) => pasted(await copiedRequest(page, index), SECRETS);

  /** Imports an MCP registry's entry, and opens its page. */
  async function openServer(t, name, remote, status = "active") {
    const server = { name: `com.example/${name}`, version: "1.0.0", remotes: [{ type: "streamable-http", ...remote }] };
    await agentdex.import([{ server, _meta: { "io.modelcontextprotocol.registry/official": { status } } }]);
    return openPage(t, browser, `${agentdex.url}/?agent=0:mcp:${server.name}`, CLIPBOARD);
  }

  test("the page opens with it, and each request gets an answer", async (t) => {
    const skills = [{ id: "echo", examples: ["Say it's sunny"] }];
    const services = [{ name: "MCP", endpoint: `${agent.url}/mcp`, transport: "streamable-http" }];
    await agentdex.import([record(1, "Echo", { services, agentCardJson: { ...agent.card, skills } })]);
    const page = await open(t, 1);
    await assertContains(
      page.locator(".interface").first(),
      /^A2A 1\.0 http.*\/rpcTransportJSONRPCAuthenticationIts card names none/,
    );
    const titles = await page.getByRole("region").evaluateAll((regions) => regions.map((region) => region.ariaLabel));
    assert.deepEqual(titles.slice(0, 5), ["How to call it", "Skills", "History", "Health", "Checks"]);
    for (const index of [0, 1, 2, 3]) assert.match(await call(page, index), /You said: Say it's sunny/);
    assert.match(await call(page, 4), /"serverInfo":\{"name":"Toolbox"/);
    await assertAccessible(page);
  });

  test("the request carries the login that the card asks for", async (t) => {
    const logins = [
      [
        { type: "apiKey", in: "header", name: "X-Key" },
        /API key in the header X-Key \(required\)/,
        ({ headers }) => headers["x-key"],
        "k3y",
      ],
      [
        { type: "apiKey", in: "query", name: "key" },
        /query parameter key/,
        ({ originalUrl }) => originalUrl,
        "/mirror?a=[1-2]&key=k3y",
      ],
      [{ type: "apiKey", in: "cookie", name: "key" }, /cookie key/, ({ headers }) => headers.cookie, "key=k3y"],
      [
        { type: "http", scheme: "basic" },
        /HTTP basic/,
        ({ headers }) => headers.authorization,
        `Basic ${btoa("ann:pass word")}`,
      ],
      [
        { type: "oauth2", flows: { clientCredentials: { tokenUrl: `${agent.url}/token` } } },
        /OAuth 2\.0 token \(required\) from http.*\/token/,
        ({ headers }) => headers.authorization,
        "Bearer t0ken",
      ],
    ];
    const cardWith = (login) => ({
      name: "Guarded",
      url: `${agent.url}/mirror?a=[1-2]`,
      securitySchemes: { unused: { type: "mutualTLS" }, login },
      security: [{ login: [] }],
    });
    await agentdex.import(
      logins.map(([login], index) => record(10 + index, "Guarded", { agentCardJson: cardWith(login) })),
    );
    const page = await open(t, 10, PHONE);
    for (const [index, [, wording, read, expected]] of logins.entries()) {
      await page.goto(`${agentdex.url}/?agent=8453:${10 + index}`);
      await assertContains(panel(page, "How to call it"), wording);
      assert.equal(read(JSON.parse(await call(page))), expected);
    }
    await assertAccessible(page);
  });

  test("an agent's text in a request stays text in the shell", async (t) => {
    const example = `it's $(touch a) \`touch b\` "$API_KEY" \\ \n touch c \u202e`;
    const agentCardJson = {
      name: "Odd",
      url: `${agent.url}/mirror/';touch$IFS'd;$API_KEY`,
      securitySchemes: { key: { type: "apiKey", in: "header", name: "$(touch e)" } },
      skills: [{ id: "odd", examples: [example] }],
    };
    await agentdex.import([record(20, "Odd", { agentCardJson })]);
    const answer = await call(await open(t, 20));
    assert.equal(JSON.parse(answer).body.params.message.parts[0].text, example);
    assert.doesNotMatch(answer, new RegExp(SECRETS.API_KEY));
  });

  test("so do its tenant, extensions, headers and variables", async (t) => {
    const odd = `'$(touch a)"$API_KEY"\`touch b\`/?#\n\u0003X-Added: 1`;
    const bindings = ["JSONRPC", "HTTP+JSON"];
    const url = `${agent.url}/mirror`;
    const agentCardJson = {
      name: "Odd",
      supportedInterfaces: bindings.map((protocolBinding) => ({ url, protocolBinding, protocolVersion: "1.0", tenant: odd })),
      capabilities: { extensions: [{ uri: odd, required: true }] },
    };
    await agentdex.import([record(21, "Odd", { agentCardJson })]);
    const page = await open(t, 21);
    const server = await openServer(t, "odd", {
      url: `${url}/'$(touch$IFS'c')/{API_KEY}`,
      variables: { API_KEY: { isRequired: true } },
      headers: [
        { name: "X-Quoted", value: `'$(touch d)' "$API_KEY" \${API_KEY}` },
        { name: "X-Broken", value: odd, isSecret: true },
        { name: "X-Lines", value: "one\nX-Added: 1" },
        { name: "@headers.txt", isRequired: true },
      ],
    });
    const commands = [await copiedRequest(page, 0), await copiedRequest(page, 1), await copiedRequest(server)];
    const answers = [];
    for (const command of commands) {
      assert.match(command.replaceAll(" \\\n", ""), /^[ -~]+$/);
      const answer = await pasted(command, SECRETS);
      assert.doesNotMatch(answer, new RegExp(`${SECRETS.API_KEY}|"x-added"`));
      answers.push(JSON.parse(answer));
    }
    const [rpc, rest, mcp] = answers;
    assert.equal(rpc.body.params.tenant, odd);
    assert.equal(decodeURIComponent(rpc.headers["a2a-extensions"]), odd);
    assert.deepEqual(rest.originalUrl.split("/").map(decodeURIComponent), ["", "mirror", odd, "message:send"]);
    assert.equal(mcp.originalUrl, "/mirror/'$(touch$IFS'c')/acme");
    assert.equal(mcp.headers["x-quoted"], `'$(touch d)' "$API_KEY" acme`);
    await assertContains(panel(server, "How to call it"), /lacks a login or a header that could not be written/);
  });

  const keyIn = (place, name) => ({ type: "apiKey", in: place, name });

  test("the request has all schemes of the first login that curl can send, and none of another", async (t) => {
    const securitySchemes = {
      exotic: { type: "carrierPigeon" },
      a: keyIn("query", "a"),
      b: keyIn("query", "b"),
      c: keyIn("cookie", "c"),
      d: keyIn("cookie", "d"),
      other: { type: "http", scheme: "bearer" },
    };
    const security = [{ exotic: [], other: [] }, { a: [], b: [], c: [], d: [] }, { other: [] }];
    const agentCardJson = { name: "Guarded", url: `${agent.url}/mirror`, securitySchemes, security };
    await agentdex.import([record(22, "Guarded", { agentCardJson })]);
    const { originalUrl, headers } = JSON.parse(await call(await open(t, 22)));
    assert.deepEqual(
      [originalUrl, headers.cookie, headers.authorization],
      ["/mirror?a=k3y&b=second", "c=third; d=fourth", undefined],
    );
  });

  test("each address has the login of its own card", async (t) => {
    const host = await startHost();
    const crawler = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
    t.after(() => Promise.all([crawler.close(), host.close()]));
    const keyNames = ["x-first", "x-second", undefined];
    const services = keyNames.map((name, index) => {
      const login = name && { securitySchemes: { key: keyIn("header", name) }, security: [{ key: [] }] };
      host.putJson(`/${index}.json`, { name: "Desk", url: `${agent.url}/mirror/${index}`, skills: [], ...login });
      return { name: "A2A", endpoint: `${host.url}/${index}.json` };
    });
    await crawler.import([record(1, "Desks", { services })]);
    const cards = async () => (await crawler.graphql("{ agents { agentCardsJson } }")).agents[0].agentCardsJson.length;
    await eventually(cards, keyNames.length);

    const page = await openPage(t, browser, `${crawler.url}/?agent=8453:1`, CLIPBOARD);
    for (const [index, name] of keyNames.entries()) {
      const { originalUrl, headers } = JSON.parse(await call(page, index));
      const keys = Object.keys(headers).filter((header) => header.startsWith("x-"));
      assert.deepEqual([originalUrl, keys], [`/mirror/${index}`, name ? [name] : []]);
    }
    await assertContains(page.locator(".interface").last(), /AuthenticationIts card requires none/);
  });

  test("the request to an MCP remote has its headers and variables", async (t) => {
    const page = await openServer(t, "remote", {
      url: `${agent.url}/mirror/{region}/{team}?key={key}`,
      variables: { region: { default: "eu" }, team: { isRequired: true, description: "Your team." }, key: { isSecret: true } },
      headers: [
        { name: "Authorization", value: "Bearer {token}", variables: { token: { isSecret: true, isRequired: true } } },
        { name: "X-Key", isSecret: true },
        { name: "X-Team", value: "{team}" },
        { name: "X-Mode", default: "fast" },
        { name: "X-Trace", description: "Optional." },
        { name: "Accept", value: "application/json" },
      ],
    });
    const { originalUrl, headers } = JSON.parse(await call(page));
    assert.equal(originalUrl, "/mirror/eu/acme?key=k3y");
    assert.deepEqual(
      ["authorization", "x-key", "x-team", "x-mode", "x-trace", "accept"].map((name) => headers[name]),
      ["Bearer second", "third", "acme", "fast", undefined, "application/json, text/event-stream"],
    );
    const calling = panel(page, "How to call it");
    await assertContains(calling, /HeadersAuthorization: Bearer \{token\} \(required, secret\).*team \(required\)Your team/);
    await assertContains(calling, /Set AGENT_VALUE to \{team\}; AGENT_KEY to \{key\}; AGENT_KEY_2 to \{token\}; AGENT_KEY_3 to/);
    await assertAccessible(page);
  });

  test("the default of a header's own variable is filled in", async (t) => {
    const headers = [{ name: "X-Version", value: "v{number}", variables: { number: { default: "2" } } }];
    const page = await openServer(t, "versioned", { url: `${agent.url}/mirror`, headers });
    assert.equal(JSON.parse(await call(page)).headers["x-version"], "v2");
  });

  test("a remote's host can be a variable, but an undeclared placeholder leaves no request", async (t) => {
    const variables = { team: { isRequired: true } };
    const page = await openServer(t, "teams", { url: "https://{team}.teams.example/mcp", variables });
    assert.match(await copiedRequest(page), /^curl 'https:\/\/'"\$AGENT_VALUE"'\.teams\.example\/mcp'/);
    await assertContains(panel(page, "How to call it"), /until you fill in the variables/);
    const unfinished = await openServer(t, "unfinished", { url: "https://teams.example/{team}/{other}", variables });
    await assertContains(panel(unfinished, "How to call it"), /placeholder that was never filled in/);
  });

  test("the request for a catalogue's MCP entry goes to its card's remote, and not to the card", async (t) => {
    const host = await startHost();
    const crawler = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
    t.after(() => Promise.all([crawler.close(), host.close()]));
    host.putJson("/card", { name: "com.example/toolbox", remotes: [{ type: "streamable-http", url: `${agent.url}/mcp` }] });
    const type = "application/mcp-server-card+json";
    await crawler.import([{ identifier: "urn:air:example.com:toolbox", displayName: "Toolbox", type, url: `${host.url}/card` }]);
    const { id } = await crawler.server.until("the card has been read", async () => {
      const { agents } = await crawler.graphql("{ agents { id interfaces { url } } }");
      return agents.find(({ interfaces }) => interfaces.length > 0);
    });
    const page = await openPage(t, browser, `${crawler.url}/?agent=${encodeURIComponent(id)}`, CLIPBOARD);
    assert.match(await call(page), /"serverInfo":\{"name":"Toolbox"/);
  });

  test("a login whose scheme the card never defines is not taken for no login", async (t) => {
    const securitySchemes = { key: keyIn("header", "X-Key") };
    const agentCardJson = { name: "Sloppy", url: `${agent.url}/mirror`, securitySchemes, security: [{ ghost: [] }, { key: [] }] };
    await agentdex.import([record(23, "Sloppy", { agentCardJson })]);
    assert.equal(JSON.parse(await call(await open(t, 23))).headers["x-key"], "k3y");
  });

  test("a deprecated server says so on its page and in its row", async (t) => {
    const current = await openServer(t, "heron-new", { url: `${agent.url}/new` });
    await assertContains(panel(current, "How to call it"), /\/new/);
    assert.doesNotMatch(await current.getByRole("main").textContent(), /Deprecated|advises against/);
    const page = await openServer(t, "heron-old", { url: `${agent.url}/old` }, "deprecated");
    await assertContains(page.locator(".agent-header .badges"), /Deprecated/);
    await assertContains(panel(page, "How to call it"), /advises against using it/);

    await page.goto(`${agentdex.url}/?q=heron&usable=no&hosts=all`);
    await eventually(() => page.locator(".hit").count(), 2);
    const marked = page.locator(".hit", { has: page.locator(".badge", { hasText: "Deprecated" }) });
    assert.deepEqual(await marked.locator("h3").allTextContents(), ["com.example/heron-old"]);
  });

  test("says why there is nothing to copy, or why a call will not work", async (t) => {
    const withCard = (url, fields) => ({ agentCardJson: { name: "Card", url, ...fields } });
    const cases = [
      [withCard("https://pay.example/{paymentToken}"), /Others cannot call it.*\/\{paymentToken\}.*placeholder/, 0],
      [withCard("https://fast.example", { preferredTransport: "GRPC" }), /GRPC.*needs an A2A client/, 0],
      [
        { endpoint: "https://far.example/card.json" },
        /card says where to call it, and has not been read.*card\.json/,
        0,
      ],
      [{ endpoint: "https://far.example/a2a" }, /AuthenticationNot known, since no card has been read/, 1],
      [{ endpoint: "https://far.example/a2a", registration: { active: false } }, /says that it is inactive/, 1],
      [withCard("fast.example:443", { preferredTransport: "GRPC" }), /^How to call itA2A fast.*needs an A2A client/, 0],
      [{}, /names no address/, 0],
    ];
    await agentdex.import(cases.map(([fields], index) => record(30 + index, "Awkward", fields)));
    const page = await open(t, 30);
    for (const [index, [, wording, requests]] of cases.entries()) {
      await page.goto(`${agentdex.url}/?agent=8453:${30 + index}`);
      await assertContains(panel(page, "How to call it"), wording);
      assert.equal(await page.getByRole("button", { name: "Copy the request" }).count(), requests);
      assert.doesNotMatch(await panel(page, "How to call it").textContent(), /--insecure/);
    }
  });

  test("in the demo, a search leads to an agent that answers, and the checks show their evidence", async (t) => {
    const demo = await startAgentdex({ flags: ["--demo"], fetches: true });
    t.after(() => demo.close());
    const page = await openPage(t, browser, `${demo.url}/?q=who+keeps+a+roster`, CLIPBOARD);
    await page.getByRole("link", { name: "Roster Clerk" }).click();
    assert.match(await call(page), /I am a sample agent/);

    await page.goto(`${demo.url}/?check=BACK_REFERENCE&check=DOMAIN&check=CARD_SIGNATURE`);
    await eventually(() => page.locator(".hit h3").allTextContents(), ["Guild Doorkeeper"]);
    await page.getByRole("link", { name: "Guild Doorkeeper" }).click();
    await assertContains(
      panel(page, "Checks"),
      /Back-reference: passed.*names agent 100.*Domain: passed.*vouches for it in.*Card signature: passed.*jwks\.json/,
    );
    // This one is on https, with a certificate of the demo's own.
    assert.match(await call(page), /I am a sample agent/);
    await assertAccessible(page);
    await page.goto(`${demo.url}/?agent=11155111:105`);
    await assertContains(panel(page, "Checks"), /Back-reference: failed.*and not this agent; add.*Domain: not claimed/);
  });
});
