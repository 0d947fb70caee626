// The explorer under fingers, a mouse and a keyboard.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  CLIPBOARD,
  PHONE,
  assertAccessible,
  checkbox,
  eventually,
  focused,
  isInReach,
  launchChromium,
  openPage,
  showsAgents,
  showsTotal,
  widened,
} from "./browser.js";
import { ADD_MEMBER, CATALOGUE, record, startHost } from "./catalogue.js";

describe("handling the explorer", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
    await agentdex.import(CATALOGUE);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  const open = (t, query = "", options = {}) => openPage(t, browser, `${agentdex.url}/${widened(query)}`, options);

  test("on a phone, the results are in view as soon as a skill is ticked", async (t) => {
    const page = await open(t, "", PHONE);
    await showsTotal(page, "45 agents");
    await page.getByRole("button", { name: "Filters" }).tap();
    await checkbox(page, "governance_and_trust").tap();
    await showsAgents(page, ["Doorkeeper", "Recruiter", "Envoy"]);
    assert.equal(await isInReach(page.getByRole("link", { name: "Doorkeeper" })), true);
    const done = page.getByRole("button", { name: "Show 3 agents" });
    assert.equal(await isInReach(done), true);
    await done.tap();
    await checkbox(page, "MCP").waitFor({ state: "hidden" });
    assert.equal(await focused(page), "Filters (1)");
  });

  test("every page fits 320 pixels", async (t) => {
    const page = await open(t, "", { ...PHONE, viewport: { width: 320, height: 568 } });
    for (const [query, ready] of [
      [widened("?q=member"), ".hit"],
      [widened("?q=member&list=skills"), ".hit"],
      ["?agent=8453:104", ".interface"],
      ["?view=status", ".bars"],
    ]) {
      await page.goto(`${agentdex.url}/${query}`);
      await page.locator(ready).first().waitFor();
      const { x, width } = await page.getByRole("link", { name: "GraphiQL" }).boundingBox();
      assert.ok(x + width <= 320, `the header ends at ${x + width}`);
      await assertAccessible(page);
    }
  });

  test("on a phone, the status page shows the end of a skill's path", async (t) => {
    const page = await open(t, "?view=status", { ...PHONE, viewport: { width: 320, height: 568 } });
    const label = page.locator(".bars").getByText(ADD_MEMBER);
    assert.equal(await label.evaluate((element) => element.scrollWidth <= element.clientWidth), true);
  });

  test("a copy is confirmed without covering or moving its button", async (t) => {
    const page = await open(t, "?q=envoy", { ...PHONE, ...CLIPBOARD });
    await showsAgents(page, ["Envoy"]);
    const button = page.getByRole("button", { name: "Copy as curl" });
    const place = await button.boundingBox();
    await button.tap();
    await page.locator(".copied").waitFor();
    assert.deepEqual([await button.boundingBox(), await isInReach(button)], [place, true]);
  });

  test("going back returns the focus to the link that was followed", async (t) => {
    const page = await open(t, "?q=member");
    await page.getByRole("link", { name: "Recruiter" }).press("Enter");
    await page.getByRole("link", { name: "add_member" }).and(page.locator(".address")).press("Enter");
    await showsAgents(page, ["Doorkeeper", "Recruiter"]);
    await page.goBack();
    await eventually(() => focused(page), "governance_and_trust/memb");
    await page.goBack();
    await page.locator(".reasons").first().waitFor();
    await eventually(() => focused(page), "Recruiter");
  });

  test("going back to a list that was lengthened finds its rows, its position and its focus", async (t) => {
    const host = await startHost();
    const failing = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
    t.after(() => Promise.all([failing.close(), host.close()]));
    const lost = (agentId) => ({ chainId: 8453, agentId, agentName: `Lost ${agentId}`, agentUri: `${host.url}/gone` });
    await failing.import(Array.from({ length: 60 }, (_, id) => lost(id)));
    const group = { host: new URL(host.url).host, cause: "HTTP 404" };
    const query = "query ($host: String!, $cause: String!) { failingFetches(host: $host, cause: $cause) { kind } }";
    await eventually(async () => (await failing.graphql(query, group)).failingFetches.length, 60);

    const page = await openPage(t, browser, `${failing.url}/?${new URLSearchParams({ view: "failures", ...group })}`);
    const links = page.getByRole("link", { name: /^Lost/ });
    await page.getByRole("button", { name: "Show more agents" }).click();
    await links.nth(59).focus();
    const place = async () => [await links.count(), await page.evaluate(() => scrollY), await focused(page)];
    const left = await place();
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { level: 1, name: /^Lost/ }).waitFor();
    await page.goBack();
    await eventually(place, left);
  });

  test("the focus stays near a control that goes away", async (t) => {
    const page = await open(t, "?protocol=mcp");
    await page.getByRole("button", { name: "Remove filter MCP" }).press("Enter");
    await showsTotal(page, "45 agents");
    assert.equal(await focused(page), "Results");
    await page.getByRole("link", { name: "Next" }).press("Enter");
    await page.getByText("Page 2 of 3").waitFor();
    assert.equal(await focused(page), "Results");
  });

  test("a double click on Next turns one page and opens no agent", async (t) => {
    const page = await open(t);
    const next = page.getByRole("link", { name: "Next" });
    await next.hover();
    await page.mouse.down();
    await page.mouse.up();
    await page.getByText("Page 2 of 3").waitFor();
    // The second click falls on a row of the new page.
    await page.locator(".hit").nth(3).hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.match(page.url(), /\?page=2&after=/);
    await page.getByRole("link", { name: "Worker 25" }).click();
    await page.getByRole("heading", { level: 1, name: "Worker 25" }).waitFor();
  });

  test("on a phone, a long description leaves how to call the agent in view", async (t) => {
    const description = `${"It has much to say.\n\n".repeat(80)}The end.`;
    await agentdex.import([record(500, "Talker", { skills: ["talk"], registration: { description } })]);
    t.after(() => agentdex.run("remove", ["8453:500"]));
    const page = await open(t, "?agent=8453:500", PHONE);
    assert.equal(await isInReach(page.getByRole("heading", { name: "How to call it" })), true);
    await page.getByRole("button", { name: "Show the whole description" }).press("Enter");
    assert.equal(await page.locator(".description").textContent(), description);
    await page.keyboard.press("Tab");
    assert.match(await focused(page), /^A2A/);
  });
});
