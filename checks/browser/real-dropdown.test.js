// The dropdown example on real MCP servers. What it should list is worked out from the file, without agentdex.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { Agentdex } from "../support/agentdex.js";
import { assertAccessible, eventually, launchChromium, openPage } from "./browser.js";
import { example, startDropdownSite } from "./dropdown-site.js";

const FILE = join(process.env.REAL_DATA_DIR ?? "", "mcp-servers.jsonl");
const missing = !(process.env.REAL_DATA_DIR && existsSync(FILE)) && "REAL_DATA_DIR names no folder with mcp-servers.jsonl";
// Missing data is a failure, unless the caller has chosen to go without it.
const skip = process.env.LEAVE_OUT_DATA_CHECKS ? missing : false;

/** For each intent of `intents.toml`, the tool names that meet it. */
const INTENTS = {
  "file.read": /^read_file$/i,
  "mail.send": /^send_e?mail$/i,
  "pull_request.merge": /^(?=.*merge)(?=.*pull)(?=.*request)/i,
  "weather.forecast": /^(?=.*forecast)(?=.*(weather|get))/i,
};

describe("the dropdown on real MCP servers", { skip }, () => {
  let agentdex, browser, site, servers;
  before(async () => {
    if (missing) throw new Error(missing);
    servers = readFileSync(FILE, "utf8").trim().split("\n").map((line) => JSON.parse(line));
    browser = await launchChromium();
    site = await startDropdownSite();
    // The server runs with `--no-fetch`, since the addresses in the file are real.
    agentdex = new Agentdex({ settings: readFileSync(example("dropdown/intents.toml"), "utf8") });
    await agentdex.run("import", [FILE]);
    await agentdex.start();
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), site?.close()]));

  const toolNames = (server) => server.tools.map(({ name }) => name);

  const idsWithTool = (pattern) =>
    servers
      .filter((server) => toolNames(server).some((name) => pattern.test(name)))
      .map(({ chainId, agentId }) => `${chainId}:${agentId}`)
      .sort();

  async function offersExactly(page, ids) {
    assert.ok(ids.length > 1, "the file has too few such servers");
    const values = () => page.locator("#agent option").evaluateAll((options) => options.map(({ value }) => value));
    await eventually(async () => (await values()).slice(1).sort(), ids);
  }

  for (const [intent, pattern] of Object.entries(INTENTS)) {
    test(`lists the servers for the settings' intent ${intent}`, async (t) => {
      const page = await openPage(t, browser, site.pageFor(agentdex));
      await page.getByLabel("Intent").selectOption(intent);
      const ids = idsWithTool(pattern);
      await offersExactly(page, ids);
      t.diagnostic(`${ids.length} of ${servers.length} servers`);
    });
  }

  test("completes the starts of words, and lists the servers of every spelling", async (t) => {
    const pattern = /^send[^a-z0-9]*email$/i;
    const spellings = new Set(servers.flatMap(toolNames).filter((name) => pattern.test(name)));
    assert.ok(spellings.size > 1, "the file has only one spelling");
    const ids = idsWithTool(pattern);

    const page = await openPage(t, browser, site.pageFor(agentdex));
    await page.getByLabel("find a skill").pressSequentially("ema sen");
    const first = page.getByRole("group", { name: "Suggestions" }).getByRole("button").first();
    await eventually(() => first.textContent(), `send_email (${ids.length})`);
    await assertAccessible(page);
    await first.click();
    await offersExactly(page, ids);
    t.diagnostic(`${ids.length} servers under ${spellings.size} spellings`);
  });
});
