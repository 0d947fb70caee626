// What the agent page says of an agent's health and past, and what Refresh says has happened.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { freePort } from "../support/loopback.js";
import {
  PHONE,
  assertAccessible,
  assertContains,
  assertInert,
  eventually,
  launchChromium,
  openPage,
  panel,
} from "./browser.js";
import { MARKUP, SCRIPT_URL, record, startHost } from "./catalogue.js";
import { unfoldAll } from "./unfolding.js";

const NO_SUCH_TASK = { jsonrpc: "2.0", id: 1, error: { code: -32001, message: "Task not found" } };

describe("an agent's health and past", () => {
  let agentdex, browser, host;
  before(async () => {
    const flags = ["--allow-network", "127.0.0.0/8", "--open-registration"];
    [browser, host, agentdex] = await Promise.all([
      launchChromium(),
      startHost(),
      startAgentdex({ fetches: true, flags }),
    ]);
    host.putJson("/rpc", NO_SUCH_TASK);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close()]));

  const card = (url) => ({ name: "Desk", url, skills: [{ id: "help" }] });
  const events = (page) => panel(page, "History").locator(".row-title > :first-child").allTextContents();

  /** Opens the page once every address of the agent has been tried. */
  async function open(t, id, options) {
    const [, chainId, agentId] = /^(\d+):(.*)$/.exec(id);
    const query = `{ agent(chainId: ${chainId}, agentId: "${agentId}") {
      indexing { registration { state } card { state } mcp { state } probes { asked lastAttemptAt } }
    } }`;
    await eventually(
      async () => /PENDING|","lastAttemptAt":null/.test(JSON.stringify(await agentdex.graphql(query))),
      false,
    );
    return openPage(t, browser, `${agentdex.url}/?agent=${id}`, options);
  }

  async function assertRefresh(page, tone, wording) {
    await page.getByRole("button", { name: "Refresh" }).click();
    const notice = page.locator(".outcome .notice:has(strong)");
    assert.match(await notice.textContent(), wording);
    assert.equal(await notice.getAttribute("class"), `notice ${tone}`);
  }

  test("a refresh that read the card, but not another part, is partial", async (t) => {
    for (const name of ["first", "second"]) host.putJson(`/${name}.json`, card(`${host.url}/rpc`));
    const service = (name, path) => ({ name, endpoint: `${host.url}${path}` });
    await agentdex.import([
      record(1, "Half", { services: [service("A2A", "/first.json"), service("MCP", "/gone")] }),
      record(2, "Twins", { services: [service("A2A", "/second.json"), service("A2A", "/gone.json")] }),
    ]);
    await assertRefresh(
      await open(t, "8453:1"),
      "warn",
      /^Partly refreshed – Its card was read\. This failed: MCP server: .*404/,
    );
    await assertRefresh(await open(t, "8453:2"), "warn", /^Not all was refreshed – This failed: card: .*404/);
  });

  test("a refresh is not green for an address that has closed, and the history has the change", async (t) => {
    const callee = await startHost();
    t.after(() => callee.close());
    callee.putJson("/rpc", NO_SUCH_TASK);
    host.putJson("/closing.json", card(`${callee.url}/rpc`));
    await agentdex.import([record(3, "Closing", { endpoint: `${host.url}/closing.json` })]);
    const page = await open(t, "8453:3");
    await assertRefresh(page, "good", /^Refreshed – Its card was read\. Nothing has changed\.$/);
    await assertContains(panel(page, "Health"), /^HealthOnline since.*It answers.*no such task/);

    callee.close();
    await assertRefresh(
      page,
      "bad",
      /^It does not answer – Its card was read\. Asking http.* gave this: .*cannot be reached/,
    );
    assert.deepEqual(await events(page), ["Offline, after being online", "First seen by this catalogue"]);
    assert.equal(await page.locator(".strip > :last-child").getAttribute("class"), "offline");
  });

  test("an agent that registered a closed port is neither refreshed nor seen", async (t) => {
    const endpoint = `http://127.0.0.1:${await freePort()}/`;
    const payload = {
      agentId: "closed",
      agentName: "Closed",
      ttl: 600,
      capabilities: ["help"],
      endpoints: { http: endpoint },
    };
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${agentdex.url}/discovery`, {
      method: "POST",
      headers,
      body: JSON.stringify({ type: "discovery", payload }),
    });
    assert.ok(response.ok, await response.text());
    const page = await openPage(t, browser, `${agentdex.url}/?agent=0:announce:closed`);
    await assertRefresh(page, "bad", /^It does not answer/);
    await assertContains(panel(page, "Details"), /Last write or answer/);
    assert.doesNotMatch(await page.locator("main").textContent(), /Last seen|Last answer|registrations/);
  });

  test("why a card failed is on a phone's first screen, and leads to what to change", async (t) => {
    const skills = Array.from({ length: 12 }, (_, index) => `chore_${index}`);
    await agentdex.import([record(4, "Cardless", { skills, endpoint: `${host.url}/missing.json` })]);
    const page = await open(t, "8453:4", PHONE);
    const isInView = async (locator) => {
      const { y, height } = await locator.boundingBox();
      return y >= 0 && y + height <= PHONE.viewport.height;
    };
    await assertContains(page.locator(".problems"), /^Its card could not be read: [^.]*404[^.]*\. What to change$/);
    assert.equal(await isInView(page.locator(".problems")), true);
    await page.getByRole("button", { name: "What to change" }).tap();
    await eventually(() => isInView(page.getByText("Publish the card at that address")), true);
    await assertAccessible(page);
  });

  test("an agent that was given as a URL is not told to write a registration", async (t) => {
    await agentdex.run("import", ["-"], `${host.url}/nothing.json\n`);
    await agentdex.indexed();
    const page = await open(t, `0:url:${host.url}/nothing.json`);
    await assertContains(panel(page, "Indexing report"), /What to change: Serve an agent card/);
    assert.doesNotMatch(await page.locator("main").textContent(), /registrations|ERC-8004|agent's URI/);
  });

  test("the history shows the very field that changed, as text, back to its start", async (t) => {
    const tool = (description, required) => ({
      name: MARKUP,
      inputSchema: { properties: { [MARKUP]: { type: "string", description } }, required },
    });
    const version = (endpoint, tools) =>
      record(5, "Drifter", { services: [{ name: "MCP", endpoint, transport: "stdio" }], registration: { tools } });
    const further = Array.from({ length: 120 }, (_, index) => ({ name: `tool_${index}` }));
    await agentdex.import([version("first", [tool("A city.", ["a"])])]);
    await agentdex.import([version(SCRIPT_URL, [tool(MARKUP, ["b", "a"])])]);
    await agentdex.import([version(SCRIPT_URL, [tool(MARKUP, ["b", "a"]), ...further])]);
    const page = await open(t, "8453:5", { bypassCSP: true });
    const history = panel(page, "History");
    await history.getByRole("button", { name: "Show more (113)" }).click();
    await history.getByRole("button", { name: "Show more (13)" }).click();
    assert.deepEqual((await events(page)).slice(120), [
      "Address changed: MCP",
      `Skill changed: ${MARKUP}`,
      "First seen by this catalogue",
    ]);
    assert.deepEqual(await history.locator("p.small, del, ins").allTextContents(), [
      "Before: first",
      `After: ${SCRIPT_URL}`,
      `inputSchema › properties › ${MARKUP} › description`,
      "Before: A city.",
      `After: ${MARKUP}`,
      "inputSchema › required",
      'Before: ["a"]',
      'After: ["b","a"]',
    ]);
    await unfoldAll(page);
    await assertInert(page);
  });

  test("the demo has an agent that is dead behind a good card, and one with a past", async (t) => {
    const demo = await startAgentdex({ flags: ["--demo"], fetches: true });
    t.after(() => demo.close());
    async function openNamed(name, options) {
      const { agentByName } = await demo.graphql(`{ agentByName(agentName: "${name}") { id } }`);
      return openPage(t, browser, `${demo.url}/?agent=${agentByName.id}`, options);
    }
    const dead = await openNamed("Chart Maker", PHONE);
    await assertContains(dead.locator(".problems"), /^Its address to call does not answer: .*502/);
    await assertContains(panel(dead, "Indexing report"), /Agent card: read/);
    await assertContains(panel(dead, "Health"), /Offline since.*30 days0%.*It does not answer.*GetTask/);
    await assertAccessible(dead);

    const scout = await openNamed("Paper Scout", { colorScheme: "dark" });
    await eventually(
      () => events(scout),
      [
        "Online, after being offline",
        "Offline, after being online",
        "Owner changed",
        "Skill added: language/summarize",
        "Skill removed: research/cite_sources",
        "Skill changed: research/search_papers",
        "First seen by this catalogue",
      ],
    );
    await assertContains(panel(scout, "History"), /Before: 1:0x0+fade.*Before: Searches titles only/);
    const days = await scout.locator(".strip > *").evaluateAll((bars) => bars.map((bar) => bar.className));
    assert.match(days.join(" "), /^(unknown ){8}(online ){16}(offline ){2}(online ?){4}$/);
    await assertContains(panel(scout, "Health"), /Last day100%7 days\d\d(\.\d)?%30 days\d\d(\.\d)?%/);
    await unfoldAll(scout);
    await assertAccessible(scout);
  });
});
