// No page waits for ever, or shows an old answer as if it were the new one.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  assertAccessible,
  assertContains,
  checkbox,
  eventually,
  focused,
  launchChromium,
  openPageWithClock,
  pollsUntil,
  showsAgents,
  showsTotal,
  widened,
} from "./browser.js";
import { CATALOGUE } from "./catalogue.js";

describe("the explorer while it waits", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  const open = (t, query = "") => openPageWithClock(t, browser, `${agentdex.url}/${widened(query)}`);

  /** From now on, no request is answered. Returns those that are held. */
  async function hang(page) {
    const held = [];
    await page.route("**/graphql", (route) => held.push(route));
    return held;
  }

  test("the page of an empty catalogue notices an import", async (t) => {
    const page = await open(t);
    await assertContains(page.locator("main"), /The catalogue is empty/);
    await agentdex.import(CATALOGUE);
    await pollsUntil(page.locator(".toolbar h2"), /^45 agents/);
    await checkbox(page, "Base 44").waitFor();
  });

  describe("for a server that hangs", () => {
    before(() => agentdex.import(CATALOGUE));

    test("old results leave, the wait ends, and trying again keeps the focus", async (t) => {
      const page = await open(t);
      await showsTotal(page, "45 agents");
      await checkbox(page, "Ethereum 1").waitFor();
      const held = await hang(page);
      await checkbox(page, "MCP").check();
      await eventually(() => held.length, 2);
      await page.clock.fastForward(1000);
      await showsAgents(page, []);
      await showsTotal(page, "Agents");
      await page.clock.fastForward(20_000);
      await assertContains(page.getByRole("alert"), /did not answer within 20 seconds/);
      await assertContains(page.locator("#filters"), /The counts did not load/);
      assert.equal(await page.locator("#filters .count").count(), 0);
      await assertAccessible(page);

      await page.unroute("**/graphql");
      await page.getByRole("button", { name: "Try again" }).press("Enter");
      await showsAgents(page, ["Envoy"]);
      assert.equal(await focused(page), "Results");
    });

    test("the status page says so, and recovers by itself", async (t) => {
      const page = await open(t, "?view=status");
      await assertContains(page.locator(".tiles"), /^Agents45/);
      await hang(page);
      await pollsUntil(page.locator(".status-body"), /^That did not load.*did not answer/);
      await page.unroute("**/graphql");
      await pollsUntil(page.locator(".status-body"), /^Agents45/);
    });

    test("an agent's page and its refresh give up", async (t) => {
      const page = await open(t, "?q=envoy");
      await showsAgents(page, ["Envoy"]);
      let held = await hang(page);
      await page.getByRole("link", { name: "Envoy" }).click();
      await eventually(() => held.some((route) => route.request().postData().includes("indexing")), true);
      await page.clock.fastForward(20_000);
      await assertContains(page.getByRole("alert"), /did not answer/);
      await page.unroute("**/graphql");
      await page.getByRole("button", { name: "Try again" }).press("Enter");
      await page.getByRole("heading", { level: 1, name: "Envoy" }).waitFor();
      await page.keyboard.press("Tab");
      assert.equal(await focused(page), "Refresh");

      held = await hang(page);
      await page.keyboard.press("Enter");
      await eventually(() => held.length, 1);
      await page.clock.fastForward(60_000);
      await assertContains(page.locator(".outcome"), /^No answer.*may still finish/);
      assert.equal(await page.getByRole("button", { name: "Refresh" }).isEnabled(), true);
    });
  });
});
