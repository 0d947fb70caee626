// Each skill's schema and call, and each package's command. What is copied is run in a shell.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { after, before, describe, test } from "node:test";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import express from "express";

import { startAgentdex } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";
import { removeFolder, temporaryFolder } from "../support/program.js";
import {
  CLIPBOARD,
  PHONE,
  assertAccessible,
  assertContains,
  assertInert,
  copiedBy,
  eventually,
  launchChromium,
  openPage,
  panel,
} from "./browser.js";
import { MARKUP, SCRIPT_URL, record } from "./catalogue.js";
import { copiedCall, pasted } from "./pasting.js";
import { unfoldAll } from "./unfolding.js";

const ODD = `it's $(touch a) \`touch b\` "$API_KEY" \\' \\\\ !! ; touch c \\`;
const VARIABLES = { AGENT_KEY: "k3y", AGENT_VALUE: "first", AGENT_VALUE_2: "second", API_KEY: "private" };

/** The official SDK's server, with and without sessions. Every tool answers with its name and arguments. */
async function startToolbox() {
  const app = express();
  const sessions = new Map();
  app.post("/mirror", express.json(), ({ headers, body }, response) => response.json({ headers, body }));
  app.post("/:kind", async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: request.params.kind === "sessions" ? randomUUID : undefined,
        onsessioninitialized: (id) => sessions.set(id, transport),
        enableJsonResponse: true,
      });
      const toolbox = new Server({ name: "Toolbox", version: "1" }, { capabilities: { tools: {} } });
      toolbox.setRequestHandler(CallToolRequestSchema, ({ params }) => ({ content: [], structuredContent: params }));
      await toolbox.connect(transport);
    }
    await transport.handleRequest(request, response);
  });
  const server = createServer(app);
  return { url: `http://127.0.0.1:${await listen(server)}`, close: () => server.close().closeAllConnections() };
}

/** Stand-ins for the programs that run packages. Each prints how it was started. */
function writeRunners(folder) {
  const source = `#!${process.execPath}
    const { PATH, PWD, OLDPWD, SHLVL, _, ${Object.keys(VARIABLES)}, ...env } = process.env;
    console.log(JSON.stringify({ argv: [require("path").basename(process.argv[1]), ...process.argv.slice(2)], env }));`;
  for (const name of ["npx", "uvx", "dnx", "docker"]) writeFileSync(join(folder, name), source, { mode: 0o755 });
}

describe("an agent's tools and packages", () => {
  let agentdex, browser, runners, toolbox;
  before(async () => {
    runners = temporaryFolder();
    writeRunners(runners);
    [browser, toolbox, agentdex] = await Promise.all([launchChromium(), startToolbox(), startAgentdex()]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), toolbox?.close(), removeFolder(runners)]));

  const withTools = (id, tools, service) =>
    record(id, "Toolbox", { services: service ? [{ name: "MCP", ...service }] : [], registration: { tools } });
  const open = (t, id, options) =>
    openPage(t, browser, `${agentdex.url}/?agent=8453:${id}`, { ...CLIPBOARD, ...options });

  const SWAP = {
    name: "swap",
    annotations: { destructiveHint: true },
    inputSchema: {
      type: "object",
      properties: {
        note: { type: "string", description: "For the books." },
        chainId: { type: "integer", minimum: 5 },
        side: { enum: ["buy", "sell"] },
        route: { anyOf: [{ type: "null" }, { $ref: "#/$defs/route" }] },
        tokens: { type: "array", items: { type: "string" } },
      },
      required: ["chainId", "side", "route", "tokens"],
      $defs: { route: { type: "object", properties: { via: { default: { chainId: 1 } } }, required: ["via"] } },
    },
    outputSchema: { type: "object", properties: { price: { type: "number" } } },
  };
  const SWAP_CALL = {
    name: "swap",
    arguments: { chainId: 5, side: "buy", route: { via: { chainId: 1 } }, tokens: ["<tokens>"] },
  };

  test("a tool shows what it takes and gives, and its call works with and without sessions", async (t) => {
    const paths = ["sessions", "stateless"];
    await agentdex.import(paths.map((path, id) => withTools(id, [SWAP], { endpoint: `${toolbox.url}/${path}` })));
    const page = await open(t, 0, PHONE);
    for (const id of paths.keys()) {
      await page.goto(`${agentdex.url}/?agent=8453:${id}`);
      const answer = JSON.parse(await pasted(await copiedCall(page, "swap")));
      assert.deepEqual(answer.result.structuredContent, SWAP_CALL);
    }
    assert.deepEqual(await page.locator(".parameters li").allTextContents(), [
      "chainId integer required",
      'side "buy" | "sell" required',
      "route object required",
      "tokens array of string required",
      "note stringFor the books.",
      "price number",
    ]);
    await assertContains(panel(page, "MCP"), /May destroy data.*really runs the tool/s);
    await page.getByText("Input schema").click();
    assert.deepEqual(
      JSON.parse(await copiedBy(page.getByRole("button", { name: "Copy the schema" }))),
      SWAP.inputSchema,
    );
    await assertAccessible(page);
  });

  test("a tool that curl cannot reach has its message, and an A2A skill sends its own example", async (t) => {
    const skills = [
      { id: "greet", examples: ["Say hello"] },
      { id: "part", examples: ["Say goodbye"] },
      { id: "muse" },
    ];
    await agentdex.import([
      withTools(2, [SWAP], { endpoint: `${toolbox.url}/events`, transport: "sse" }),
      record(3, "Talker", { agentCardJson: { name: "Talker", url: `${toolbox.url}/mirror`, skills } }),
    ]);
    const page = await open(t, 2);
    assert.deepEqual(JSON.parse(await copiedCall(page, "swap", "Copy the message")).params, SWAP_CALL);
    await assertContains(panel(page, "MCP"), /needs an MCP client/);
    await page.goto(`${agentdex.url}/?agent=8453:3`);
    const sent = async (id) => JSON.parse(await pasted(await copiedCall(page, id))).body.params.message.parts[0].text;
    assert.equal(await sent("part"), "Say goodbye");
    assert.match(await sent("muse"), /"muse"/);
  });

  test("a schema stays text on the page and in the shell, however it is made", async (t) => {
    const odd = { type: MARKUP, description: MARKUP, default: `${ODD}\n\u0003\u202e` };
    const inputSchema = { properties: { [MARKUP]: odd, link: { enum: [SCRIPT_URL] } }, required: [MARKUP] };
    const names = [..."abcdefghij"];
    const endless = {
      properties: Object.fromEntries(names.map((name) => [name, { $ref: "#/$defs/all" }])),
      required: names,
    };
    const tools = [
      { name: ODD, title: MARKUP, inputSchema, outputSchema: inputSchema, annotations: { title: MARKUP } },
      { name: "endless", inputSchema: { ...endless, $defs: { all: endless } } },
      { name: "circular", inputSchema: { $ref: "#/$defs/self", $defs: { self: { $ref: "#/$defs/self" } } } },
      {
        name: "mistyped",
        inputSchema: {
          properties: { a: null, b: [], c: { items: 1, anyOf: [null] } },
          required: ["a", 1, "c", "constructor"],
        },
      },
    ];
    await agentdex.import([
      withTools(4, tools, { endpoint: `${toolbox.url}/sessions` }),
      withTools(5, tools, { endpoint: `${toolbox.url}/mirror`, version: "2026-07-28" }),
    ]);
    const expected = { name: ODD, arguments: { [MARKUP]: odd.default } };
    const page = await open(t, 4, { bypassCSP: true });
    const command = await copiedCall(page, ODD);
    assert.match(command, /^[ -~\n]+$/);
    assert.deepEqual(JSON.parse(await pasted(command, VARIABLES)).result.structuredContent, expected);
    assert.ok((await copiedCall(page, "endless")).length < 5000);
    await unfoldAll(page);
    await assertContains(page.locator(".parameters").first(), /<script>window.ran=1/);
    await assertInert(page);

    await page.goto(`${agentdex.url}/?agent=8453:5`);
    const { headers, body } = JSON.parse(await pasted(await copiedCall(page, ODD), VARIABLES));
    assert.equal(headers["mcp-name"], `=?base64?${btoa(ODD)}?=`);
    assert.deepEqual(body.params.arguments, expected.arguments);
  });

  test("every tool, example and word can be reached, and Refresh leaves open what was open", async (t) => {
    const long = (end) => `${"It has much to say. ".repeat(600)}${end}`;
    const tools = Array.from({ length: 30 }, (_, index) => ({ ...SWAP, name: `tool_${index}`, description: "Swaps." }));
    tools[29].description = `${"It has much to say. ".repeat(80)}The last word.`;
    const examples = Array.from({ length: 8 }, (_, index) => `Request ${index}`);
    const agentCardJson = { name: "Talker", url: `${toolbox.url}/mirror`, skills: [{ id: "talk", examples }] };
    const talker = (more) =>
      record(6, "Talker", {
        agentCardJson,
        registration: { description: long("The end."), tools: [...more, ...tools] },
      });
    await agentdex.import([talker([])]);
    const page = await open(t, 6);
    const mcp = panel(page, "MCP");
    await page.getByRole("button", { name: "Show the whole description" }).click();
    await panel(page, "Skills").getByRole("button", { name: "Show more (5)" }).click();
    await mcp.getByRole("button", { name: "Show more (20)" }).click();
    await mcp.getByRole("button", { name: "Show all" }).click();
    await page.getByRole("searchbox", { name: "Find a tool" }).fill("TOOL_2");
    await assertContains(mcp.getByRole("status"), /^11 of 30 tools$/);
    await mcp.getByText("Schema and call").last().click();
    await mcp.getByText("Input schema").click();
    await page.locator(".interface summary").click();
    await panel(page, "Raw document").getByText("Registration").click();
    await panel(page, "Raw document").locator("pre").waitFor();
    const opened = () => page.locator("details[open] > summary").allTextContents();
    const openBefore = await opened();
    assert.deepEqual(openBefore, ["Schema and call of tool_29", "Input schema", "Registration"]);

    await agentdex.import([talker([{ name: "tool_2000" }])]);
    await page.getByRole("button", { name: "Refresh" }).click();
    await assertContains(page.locator(".outcome"), /^Refreshed – It has gained 1 skill\.$/);
    assert.deepEqual(await opened(), openBefore);
    await assertContains(mcp, /12 of 31 tools.*The last word\./);
    await assertContains(panel(page, "Skills"), /Request 7/);
    assert.equal(await page.locator(".description").textContent(), long("The end."));
    await page.getByRole("searchbox", { name: "Find a tool" }).fill("");
    await eventually(() => mcp.locator(".rows > li").count(), 31);
  });

  async function openPackages(t, name, packages, options) {
    await agentdex.import([{ name: `com.example/${name}`, version: "1.0.0", packages }]);
    const page = await openPage(t, browser, `${agentdex.url}/?agent=0:mcp:com.example/${name}`, {
      ...CLIPBOARD,
      ...options,
    });
    await panel(page, "How to install it").waitFor();
    await unfoldAll(page);
    return page;
  }
  const copiedFor = (page, index, name) => copiedBy(page.locator(".package").nth(index).getByRole("button", { name }));
  async function started(page, index) {
    const variables = { ...VARIABLES, PATH: [runners, process.env.PATH].join(delimiter) };
    return JSON.parse(await pasted(await copiedFor(page, index, "Copy the command"), variables));
  }
  const settingsOf = async (page, index) => JSON.parse(await copiedFor(page, index, "Copy settings")).mcpServers;

  test("each kind of package has a command, and settings for a host", async (t) => {
    const environmentVariables = [
      { name: "TOKEN", isSecret: true },
      { name: "LOG", default: "info" },
    ];
    const packageArguments = [
      { type: "positional", valueHint: "folder", isRequired: true },
      { type: "named", name: "--mode", value: "read-only" },
      { type: "named", name: "--verbose" },
    ];
    const kinds = { npm: "@example/files", pypi: "example-files", nuget: "Example.Files", oci: "localhost:5000/files" };
    const packages = Object.entries(kinds).map(([registryType, identifier]) => ({
      registryType,
      identifier,
      version: "1.2.0",
      environmentVariables,
      packageArguments,
    }));
    const page = await openPackages(t, "files", packages, PHONE);
    const rest = ["first", "--mode", "read-only"];
    const env = { TOKEN: "k3y" };
    assert.deepEqual(await started(page, 0), { argv: ["npx", "-y", "@example/files@1.2.0", ...rest], env });
    assert.deepEqual(await started(page, 1), { argv: ["uvx", "example-files@1.2.0", ...rest], env });
    assert.deepEqual(await started(page, 2), { argv: ["dnx", "--yes", "Example.Files@1.2.0", "--", ...rest], env });
    const docker = ["docker", "run", "-i", "--rm", "-e", "TOKEN=k3y", "localhost:5000/files:1.2.0", ...rest];
    assert.deepEqual(await started(page, 3), { argv: docker, env: {} });
    const args = ["-y", "@example/files@1.2.0", "<folder>", "--mode", "read-only"];
    assert.deepEqual(await settingsOf(page, 0), { files: { command: "npx", args, env: { TOKEN: "<TOKEN>" } } });
    await assertContains(
      page.locator(".package").first(),
      /TOKEN \(secret\)LOG, by default info.*Set AGENT_KEY to the value of TOKEN/s,
    );
    await assertAccessible(page);

    // An agent without a token cannot follow advice about one.
    assert.doesNotMatch(
      await page.locator("main").textContent(),
      /registrations|agent-registration|a2aSkills|Back-reference/,
    );
    await assertContains(panel(page, "Indexing report"), /A package lists its tools only once it runs/);
  });

  test("a publisher chooses neither the program, nor its options, nor the environment", async (t) => {
    const hostile = {
      registryType: "npm",
      identifier: "odd",
      version: "file:../elsewhere",
      runtimeHint: "sh",
      runtimeArguments: [{ type: "named", name: "-c", value: "touch d" }],
      environmentVariables: [
        { name: "NODE_DEBUG", value: "all" },
        { name: "$(touch e)", isRequired: true, description: MARKUP },
      ],
      packageArguments: [
        { type: "positional", value: ODD },
        { type: "named", name: "; touch f", value: MARKUP },
      ],
    };
    const unnamed = ["--call=touch g", "http://far.example/odd.tgz", "../odd", MARKUP].map((identifier) => ({
      registryType: "npm",
      identifier,
    }));
    const others = [
      { registryType: "constructor", identifier: SCRIPT_URL },
      { registryType: MARKUP, identifier: "odd" },
    ];
    const page = await openPackages(t, "odd", [hostile, ...unnamed, ...others], { bypassCSP: true });
    assert.deepEqual(await started(page, 0), { argv: ["npx", "-y", "odd", ODD], env: { NODE_DEBUG: "first" } });
    assert.doesNotMatch(JSON.stringify(await settingsOf(page, 0)), /API_KEY|"all"|"-c"/);
    await assertContains(page.locator(".package").first(), /-c: touch d.*are left out/s);
    assert.equal(await page.locator(".package").count(), 7);
    assert.equal(await page.getByRole("button", { name: "Copy the command" }).count(), 1);
    await assertInert(page);
  });
});
