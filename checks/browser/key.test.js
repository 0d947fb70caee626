import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { assertAccessible, assertContains, focused, launchChromium, openPage, showsAgents, widened } from "./browser.js";
import { CATALOGUE } from "./catalogue.js";

const KEY = "a-key-for-this-check";

describe("the explorer on a server with a read key", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex({ key: KEY, flags: ["--read-key", KEY] });
    await agentdex.import(CATALOGUE);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  async function enterKey(page, key) {
    await page.getByLabel("API key").fill(key);
    await page.keyboard.press("Enter");
  }

  test("asks until the key is right, then shows what was asked for", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/${widened("?q=envoy")}`);
    await enterKey(page, "wrong");
    await assertContains(page.getByRole("alert"), /refused that key/);
    await assertAccessible(page);
    await enterKey(page, ` ${KEY} `);
    await showsAgents(page, ["Envoy"]);
    await page.keyboard.press("Tab");
    assert.equal(await focused(page), "Search agents");
    await page.getByRole("link", { name: "Envoy" }).click();
    await page.getByRole("heading", { level: 1, name: "Envoy" }).waitFor();
  });

  test("keeps the key out of storage, addresses and copied commands", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/${widened("?q=envoy")}`, {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    await enterKey(page, KEY);
    await showsAgents(page, ["Envoy"]);
    await page.getByRole("button", { name: "Copy as curl" }).click();
    await page.getByText("Copied to the clipboard").waitFor();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /Bearer \$API_KEY"/);
    const kept = await page.evaluate(() => [
      localStorage.length,
      sessionStorage.length,
      document.cookie,
      typeof history.state,
      location.search,
    ]);
    assert.deepEqual(kept, [0, 0, "", "number", widened("?q=envoy")]);
    await page.reload();
    await page.getByLabel("API key").waitFor();
  });
});
