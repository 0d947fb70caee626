// The requests that the agent page offers are run in a shell, against the official SDKs' servers.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";

import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";

import { startAgentdex } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";
import { removeFolder, temporaryFolder } from "../support/program.js";
import {
  CLIPBOARD,
  PHONE,
  assertAccessible,
  assertContains,
  copiedBy,
  eventually,
  launchChromium,
  openPage,
  panel,
} from "./browser.js";
import { record } from "./catalogue.js";

const SECRETS = {
  AGENT_KEY: "k3y",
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

  /** Pastes the request of one interface into a shell, which must leave no file behind. */
  async function call(page, index = 0) {
    const entry = page.locator(".interface").nth(index);
    if (index > 0) await entry.locator("summary").click();
    const command = await copiedBy(entry.getByRole("button", { name: "Copy the request" }));
    assert.equal(command, await entry.locator("pre").textContent());
    const cwd = temporaryFolder();
    const { stdout } = await promisify(execFile)("sh", ["-c", command], {
      cwd,
      env: { PATH: process.env.PATH, ...SECRETS },
    });
    assert.deepEqual(readdirSync(cwd), []);
    removeFolder(cwd);
    return stdout;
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
    assert.deepEqual(titles.slice(0, 5), ["How to call it", "Checks", "Reputation", "Agent cards", "Skills"]);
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
