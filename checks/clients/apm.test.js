// The real `apm` searches a view as its MCP registry, and installs from it into VS Code's settings.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { DRAFT, LEDGER, ON_CHAIN, RECEIPTS, startCatalogue, VIEW } from "./hosts/catalogue.js";
import { Client } from "./hosts/client.js";

const ON_CHAIN_NAME = "erc8004.8453/17";

let agentdex;
before(async () => (agentdex = await startCatalogue()));
after(() => agentdex?.close());

const apmFor = (path) =>
  new Client("apm", agentdex.url, {
    MCP_REGISTRY_URL: `${agentdex.url}${path}`,
    MCP_REGISTRY_ALLOW_HTTP: "1",
    // Otherwise it asks a public host for its latest release.
    APM_NO_DIRECT_FALLBACK: "1",
    // Otherwise it does not start without git.
    GIT_PYTHON_REFRESH: "quiet",
  });

/** The cells of each row in the tables that it prints. */
const rows = (output) => output.match(/^│.*│$/gm)?.map((line) => line.split("│").slice(1, -1).map((cell) => cell.trim())) ?? [];
const names = (output) => rows(output).map(([name]) => name).sort();

async function inProject(apm) {
  await apm.run("init", "--yes", "--target", "copilot");
  return apm;
}
const installing = (name) => ["install", "--mcp", name, "--runtime", "vscode"];
const settingsFile = (apm) => join(apm.project, ".vscode", "mcp.json");
const installed = (apm) => JSON.parse(readFileSync(settingsFile(apm), "utf8")).servers;

test("it lists the view's servers, and finds them by a sentence or a part of a name", async () => {
  const apm = apmFor(VIEW);
  assert.deepEqual(names(await apm.run("mcp", "list")), [ON_CHAIN_NAME, LEDGER.name, RECEIPTS.name]);
  assert.deepEqual(rows(await apm.run("mcp", "search", "read a scanned receipt"))[0].slice(0, 2), [RECEIPTS.name, RECEIPTS.description]);
  assert.deepEqual(names(await apm.run("mcp", "search", "corp/ledg")), [LEDGER.name]);
});

// It seeks the version and a remote's type under names that the API no longer has, so it shows neither.
test("it shows a server's description, and its address or package", async () => {
  const apm = apmFor(VIEW);
  const show = async (name) => rows(await apm.run("mcp", "show", name)).map(([, value]) => value);
  for (const [server, place] of [[LEDGER, LEDGER.remotes[0].url], [RECEIPTS, RECEIPTS.packages[0].identifier]]) {
    const shown = await show(server.name);
    for (const value of [server.name, server.description, place]) assert.ok(shown.includes(value), `${value} is not in ${shown}`);
  }
});

test("it installs an address, a package and an on-chain agent", async () => {
  const apm = await inProject(apmFor(VIEW));
  for (const name of [LEDGER.name, RECEIPTS.name, ON_CHAIN_NAME]) await apm.run(...installing(name));
  assert.deepEqual(installed(apm), {
    [LEDGER.name]: { type: "http", url: LEDGER.remotes[0].url, headers: {} },
    [RECEIPTS.name]: { type: "stdio", command: "npx", args: ["-y", "@corp/receipts"] },
    [ON_CHAIN_NAME]: { type: "http", url: ON_CHAIN.registration.services[0].endpoint, headers: {} },
  });
});

test("a server outside the view is not found, shown or installed through it", async () => {
  const apm = await inProject(apmFor(VIEW));
  assert.match(await apm.run("mcp", "search", DRAFT.name), /No MCP servers found/);
  for (const args of [["mcp", "show", DRAFT.name], installing(DRAFT.name)]) {
    const program = apm.spawn(...args);
    assert.equal(await program.exited, 1, program.stderr);
    assert.match(program.stdout, /not found in registry/);
  }
  assert.ok(!existsSync(settingsFile(apm)));
});

test("the whole catalogue has that server", async () => {
  const apm = await inProject(apmFor(""));
  await apm.run(...installing(DRAFT.name));
  assert.equal(installed(apm)[DRAFT.name].url, DRAFT.remotes[0].url);
});
