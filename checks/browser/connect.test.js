// The settings that the Connect page gives are used as a client would, and its form publishes.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { startAgentdex } from "../support/agentdex.js";
import {
  CLIPBOARD,
  PHONE,
  assertAccessible,
  assertContains,
  assertInert,
  copiedBy,
  focused,
  launchChromium,
  openPage,
  panel,
} from "./browser.js";
import { MARKUP, startHost } from "./catalogue.js";

const PUBLIC_URL = "https://agents.corp.example/catalogue";
const KEYS = { read: "a-key-for-reading", payments: "a-key-for-payments", hiring: "a-key-for-hiring-team" };

const server = (name, description = `Works as the ${name}.`) => ({
  name: `com.example/${name}`,
  description,
  version: "1.0.0",
  packages: [{ registryType: "npm", identifier: name }],
});

describe("the Connect page", () => {
  let agentdex, browser, host;
  before(async () => {
    const teams = ["payments", "hiring"].map((name) => `[[team]]\nname = "${name}"\nwrite_key = "${KEYS[name]}"`);
    const settings = [
      `public_url = "${PUBLIC_URL}"`,
      "[views]",
      'chosen = {id_in = ["0:mcp:com.example/inside"]}',
      ...teams,
    ].join("\n");
    const flags = ["--allow-network", "127.0.0.0/8"];
    [browser, host, agentdex] = await Promise.all([
      launchChromium(),
      startHost(),
      startAgentdex({ settings, flags, fetches: true }),
    ]);
    await agentdex.import([server("inside"), server("outside")]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close()]));

  const open = (t, options, { url } = agentdex) =>
    openPage(t, browser, `${url}/?view=connect`, { ...CLIPBOARD, ...options });
  const copied = (page, label) => copiedBy(page.getByRole("button", { name: `Copy: ${label}` }));

  /** Plays the proxy that serves the public address. */
  function local(url) {
    assert.ok(url.startsWith(PUBLIC_URL), url);
    return url.replace(PUBLIC_URL, agentdex.url);
  }
  const fetched = async (url) => (await fetch(local(url))).json();

  async function agentsThroughMcp(url, headers) {
    const client = new Client({ name: "check", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    const { structuredContent } = await client.callTool({ name: "search_agents", arguments: {} });
    await client.close();
    return structuredContent.total;
  }

  async function publish(page, text, key = "") {
    await page.getByLabel("URL or document").fill(typeof text === "string" ? text : JSON.stringify(text, null, 2));
    await page.getByLabel("Write key").fill(key);
    await page.getByRole("button", { name: "Publish", exact: true }).click();
    return page.locator(".published:has(strong)").textContent();
  }

  test("the settings lead each kind of client to the whole catalogue, or to one view", async (t) => {
    const page = await openPage(t, browser, agentdex.url, { ...CLIPBOARD, ...PHONE });
    await page.getByRole("link", { name: "Connect" }).click();
    for (const [view, name, count] of [
      ["Whole catalogue", "agentdex", 2],
      ["chosen", "agentdex-chosen", 1],
    ]) {
      await page.getByRole("link", { name: view }).click();
      await page.locator(".chip[aria-current]", { hasText: view }).waitFor();
      const { mcpServers } = JSON.parse(await copied(page, "Settings of most hosts"));
      assert.equal(await agentsThroughMcp(local(mcpServers[name].url)), count);
      assert.deepEqual(JSON.parse(await copied(page, "VS Code's .vscode/mcp.json")), { servers: mcpServers });

      const registry = JSON.parse(await copied(page, "VS Code's settings.json"))["chat.mcp.gallery.serviceUrl"];
      assert.equal((await fetched(`${registry}/v0.1/servers`)).servers.length, count);
      assert.ok((await copied(page, "Command for apm")).startsWith(`MCP_REGISTRY_URL='${registry}' `));

      const [{ url }] = (await fetched(await copied(page, "Manifest"))).entries;
      assert.ok((await copied(page, "Command for hf-discover")).includes(`--registry-url '${url}' `));
      await assertAccessible(page);
    }
    await page.goto(`${agentdex.url}/?view=connect&of=${encodeURIComponent(MARKUP)}`);
    await assertContains(page.locator("main"), /There is no such view/);
  });

  test("publishing explains the need for a key, a bad document and another team's agent", async (t) => {
    const page = await open(t, { colorScheme: "dark" });
    assert.match(await publish(page, server("ledger")), /^Not published – publishing here needs a write key/);
    assert.equal(await page.locator(":focus").getAttribute("id"), "write-key");
    assert.match(
      await publish(page, server("ledger"), "mistyped"),
      /^Not published – the server does not take that key/,
    );
    assert.match(await publish(page, "{}", KEYS.payments), /^Not published – not a record.*Nothing was changed/);
    assert.match(await publish(page, "agents.corp.example", KEYS.payments), /^Not published – url is not an http/);
    assert.match(await publish(page, server("ledger"), KEYS.payments), /^Published – .*ledger.*for the team payments/);
    assert.match(
      await publish(page, server("ledger", "Taken."), KEYS.hiring),
      /^Not published – .*payments.*The operator/,
    );
    await assertAccessible(page);
    const kept = await page.evaluate(() => [
      localStorage.length,
      sessionStorage.length,
      document.cookie,
      location.search,
    ]);
    assert.deepEqual(kept, [0, 0, "", "?view=connect"]);
  });

  test("a URL is published with its warnings, as text, and its page names the team", async (t) => {
    host.putJson("/card.json", { name: MARKUP, url: `${host.url}/{${MARKUP}}`, skills: [{ id: "pay" }] });
    const page = await open(t, { bypassCSP: true });
    await page.getByRole("button", { name: "publish your own agent" }).click();
    assert.equal(await page.locator(":focus").getAttribute("id"), "published");
    assert.match(
      await publish(page, ` ${host.url}/card.json\n`, KEYS.payments),
      /^Published – .*with 1 skill.*\d warnings?.*<img/,
    );
    assert.equal(await focused(page), "Publish");
    await assertInert(page);
    await assertAccessible(page);
    await page.locator(".published").getByRole("link").click();
    await assertContains(page.locator(".byline"), /Team payments/);
    await assertContains(panel(page, "History"), /Written by payments/);
    await assertInert(page);
  });

  test("a server with a read key and no other settings says what it lacks, and gives no key away", async (t) => {
    const plain = await startAgentdex({ key: KEYS.read, flags: ["--read-key", KEYS.read] });
    t.after(() => plain.close());
    const page = await open(t, {}, plain);
    await page.getByLabel("API key").fill(KEYS.read);
    await page.keyboard.press("Enter");
    const settings = await copied(page, "Settings of most hosts");
    const { url, headers } = JSON.parse(settings.replace("YOUR_KEY", KEYS.read)).mcpServers.agentdex;
    assert.equal(url, `${plain.url}/mcp`);
    assert.equal(await agentsThroughMcp(url, headers), 0);
    assert.ok(!(await page.locator("main").textContent()).includes(KEYS.read));
    await assertContains(panel(page, "ARD"), /off until the settings have a public_url/);
    assert.match(await publish(page, server("ledger")), /^Not published – registration is closed/);
    assert.match(
      await publish(page, server("ledger"), "mistyped"),
      /^Not published – the server does not take that key/,
    );
  });
});
