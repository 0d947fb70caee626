import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";

import { startAgentdex } from "../support/agentdex.js";
import {
  CLIPBOARD,
  PHONE,
  assertContains,
  checkbox,
  copiedBy,
  searchBox,
  eventually,
  launchChromium,
  openPage,
  showsAgents,
  showsTotal,
  widened,
} from "./browser.js";
import { ADD_MEMBER, CATALOGUE, OWNER } from "./catalogue.js";

describe("the explorer's search", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
    await agentdex.import(CATALOGUE);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  const open = (t, query = "", options = {}) => openPage(t, browser, `${agentdex.url}/${widened(query)}`, options);
  const workers = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => `Worker ${from - index}`);
  const FIRST_PAGE = ["Doorkeeper", "Recruiter", "Envoy", "Forecaster", ...workers(41, 26)];
  const openBranch = (page, path) => page.getByRole("button", { name: `Skills under ${path}`, exact: true }).click();

  /** No agent has every word. Envoy has only the commonest, in its skill's path. */
  const SENTENCE = "who can expel a member from our governance group";
  const BY_RELEVANCE = ["Doorkeeper", "Recruiter", "Envoy"];

  const copied = (page, name) => copiedBy(page.getByRole("button", { name }));

  test("opens on the most complete agents, pages, and goes back", async (t) => {
    const page = await open(t);
    await showsAgents(page, FIRST_PAGE);
    await showsTotal(page, "45 agents");
    await page.getByRole("link", { name: "Next" }).click();
    await showsAgents(page, workers(25, 6));
    await page.getByRole("link", { name: "Next" }).click();
    await showsAgents(page, workers(5, 1));
    assert.equal(await page.getByRole("link", { name: "Next" }).count(), 0);
    await page.goBack();
    await showsAgents(page, workers(25, 6));
  });

  test("searches while one types, as one entry in the history", async (t) => {
    const page = await open(t, "?page=2");
    await searchBox(page).pressSequentially("rainf", { delay: 250 });
    await showsAgents(page, ["Forecaster"]);
    await eventually(() => new URL(page.url()).search, widened("?q=rainf"));
    await page.goBack();
    await showsAgents(page, workers(25, 6));
    assert.equal(await searchBox(page).inputValue(), "");
  });

  test("finds agents from a sentence, and counts the same agents", async (t) => {
    const page = await open(t);
    await searchBox(page).fill("who can add a member");
    await eventually(async () => (await page.locator(".hit h3").allTextContents()).sort(), ["Doorkeeper", "Recruiter"]);
    await searchBox(page).fill(SENTENCE);
    await showsAgents(page, BY_RELEVANCE);
    await showsTotal(page, "3 agents");
    assert.equal(await page.getByLabel("Sort by").inputValue(), "relevance");
    await checkbox(page, "Base 2").waitFor();
    await page.getByRole("searchbox", { name: "Find a skill" }).fill("member");
    await checkbox(page, "add_member 2").waitFor();
    await checkbox(page, "Ethereum 1").check();
    await showsAgents(page, ["Recruiter"]);
  });

  test("another sort gives a sentence's agents in another order, and so does its copied query", async (t) => {
    const page = await open(t, `?q=${encodeURIComponent(SENTENCE)}`, CLIPBOARD);
    for (const [sort, names] of [
      ["Best match", BY_RELEVANCE],
      ["Name, A to Z", ["Doorkeeper", "Envoy", "Recruiter"]],
      ["Oldest first", ["Envoy", "Recruiter", "Doorkeeper"]],
    ]) {
      await page.getByLabel("Sort by").selectOption(sort);
      await showsAgents(page, names);
      const { searchAgentsGraph } = await agentdex.graphql(await copied(page, "Copy as GraphQL"));
      assert.deepEqual(
        searchAgentsGraph.agents.map((agent) => agent.agentName),
        names,
      );
    }
  });

  test("a sentence with no bearing on any agent finds none", async (t) => {
    const page = await open(t, `?q=${encodeURIComponent("who can bake a sourdough")}`);
    await assertContains(page.locator(".results"), /No agents match/);
    await showsTotal(page, "0 agents");
  });

  test("a slow answer never replaces a later one", async (t) => {
    const page = await open(t);
    const held = [];
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("envoy") ? held.push(route) : route.continue(),
    );
    await searchBox(page).fill("envoy");
    await eventually(() => held.length, 2);
    await searchBox(page).fill("recruiter");
    await showsAgents(page, ["Recruiter"]);
    await eventually(
      () => held.map((route) => route.request().failure()?.errorText),
      ["net::ERR_ABORTED", "net::ERR_ABORTED"],
    );
  });

  test("counts that arrive in the middle of a click do not swallow it", async (t) => {
    const page = await openPage(t, browser, "about:blank");
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    const held = [];
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("healthCounts") ? held.push(route) : route.continue(),
    );
    await page.goto(`${agentdex.url}/${widened()}`);
    await showsAgents(page, FIRST_PAGE);
    await checkbox(page, "MCP").hover();
    await page.mouse.down();
    await held[0].continue();
    await (await held[0].request().response()).finished();
    await page.evaluate(() => fetch("health"));
    await page.mouse.up();
    await showsAgents(page, ["Envoy"]);
  });

  test("finds an agent by its id or its owner", async (t) => {
    const page = await open(t);
    for (const [text, name] of [
      ["1:103", "Recruiter"],
      ["#102", "Envoy"],
      [OWNER, "Doorkeeper"],
    ]) {
      await searchBox(page).fill(text);
      await showsAgents(page, [name]);
    }
  });

  test("filters by any or all of several skills, with counts that follow", async (t) => {
    const page = await open(t);
    await openBranch(page, "governance_and_trust");
    await openBranch(page, "governance_and_trust/membership");
    await checkbox(page, "remove_member 1").check();
    await showsAgents(page, ["Doorkeeper"]);
    await checkbox(page, "add_member 2").check();
    await showsAgents(page, ["Doorkeeper", "Recruiter"]);
    await page.getByRole("radio", { name: "All" }).check();
    await showsAgents(page, ["Doorkeeper"]);
    await checkbox(page, "add_member 1").waitFor();

    await page.reload();
    await showsAgents(page, ["Doorkeeper"]);
    await page.getByRole("button", { name: "Clear filters" }).click();
    await showsAgents(page, FIRST_PAGE);
  });

  test("filters by a whole branch, alone or with a skill found by name", async (t) => {
    const page = await open(t);
    await checkbox(page, "governance_and_trust 3").check();
    await showsAgents(page, ["Doorkeeper", "Recruiter", "Envoy"]);
    await page.getByRole("searchbox", { name: "Find a skill" }).fill("FORECAST");
    await checkbox(page, "weather/forecast").check();
    await showsAgents(page, ["Doorkeeper", "Recruiter", "Envoy", "Forecaster"]);
    await checkbox(page, "A2A skills only").check();
    await showsAgents(page, ["Doorkeeper", "Recruiter", "Envoy"]);
  });

  test("filters by chain, protocol, health and origin", async (t) => {
    const page = await open(t);
    const cases = [
      ["Ethereum", ["Recruiter"]],
      ["MCP", ["Envoy"]],
      ["x402", ["Recruiter"]],
      ["Online", []],
      ["REST", []],
      ["Followed chain", []],
    ];
    for (const [filter, names] of cases) {
      await showsAgents(page, FIRST_PAGE);
      await checkbox(page, filter).check();
      await showsAgents(page, names);
      await page.getByRole("button", { name: `Remove filter ${filter}` }).click();
    }
    await page.goto(`${agentdex.url}/?origin=IMPORT&health=UNKNOWN&protocol=a2a&chain=8453`);
    await showsTotal(page, "43 agents");
  });

  test("two protocols mean either, as two states of health do", async (t) => {
    const page = await open(t);
    await checkbox(page, "MCP 1").check();
    await showsAgents(page, ["Envoy"]);
    await checkbox(page, "x402 1").check();
    await showsAgents(page, ["Recruiter", "Envoy"]);
  });

  test("says where each row has the words, and marks them", async (t) => {
    const page = await open(t, `?q=${encodeURIComponent("doorkeper who expels a member")}`);
    await showsAgents(page, ["Doorkeeper", "Recruiter"]);
    assert.deepEqual(await page.locator(".reasons").allTextContents(), [
      "Matched name: doorkeeper (for doorkeper) skills: member description: expels, member",
      "Matched skills: member",
    ]);
    const marks = await page.locator("mark").allTextContents();
    assert.deepEqual(marks, ["Doorkeeper", "expels", "members", "member", "member", "member"]);
  });

  test("sorts", async (t) => {
    const page = await open(t, "?under=governance_and_trust");
    await page.getByLabel("Sort by").selectOption("Name, A to Z");
    await showsAgents(page, ["Doorkeeper", "Envoy", "Recruiter"]);
    await page.getByLabel("Sort by").selectOption("Oldest first");
    await showsAgents(page, ["Envoy", "Recruiter", "Doorkeeper"]);
  });

  test("returns from an agent to the same place in the results", async (t) => {
    const page = await open(t, "?page=2");
    const link = page.getByRole("link", { name: "Worker 6" });
    await link.scrollIntoViewIfNeeded();
    const position = await page.evaluate(() => scrollY);
    assert.ok(position > 0);
    await link.click();
    await page.getByRole("heading", { level: 1, name: "Worker 6" }).waitFor();
    await page.goBack();
    await showsAgents(page, workers(25, 6));
    await eventually(() => page.evaluate(() => scrollY), position);
  });

  test("copies GraphQL and a curl command that give the same agents", async (t) => {
    const text = encodeURIComponent(`tomorrow's "rainfall" \\`);
    const page = await open(t, `?q=${text}&origin=IMPORT&under=weather&skill=$HOME`, CLIPBOARD);
    await showsAgents(page, ["Forecaster"]);
    const data = await agentdex.graphql(await copied(page, "Copy as GraphQL"));
    assert.deepEqual(
      data.searchAgentsGraph.agents.map((agent) => agent.agentName),
      ["Forecaster"],
    );
    const { stdout } = await promisify(execFile)("sh", ["-c", await copied(page, "Copy as curl")]);
    assert.deepEqual(JSON.parse(stdout).data, data);
  });

  test("shows the text to copy where there is no clipboard", async (t) => {
    const page = await open(t, `?skill=${ADD_MEMBER}&source=a2a`);
    await page.evaluate(() => delete Navigator.prototype.clipboard);
    await page.getByRole("button", { name: "Copy as GraphQL" }).click();
    assert.ok(
      (await page.getByRole("textbox", { name: "Copy this text" }).inputValue()).includes(
        `a2aSkills_in: ["${ADD_MEMBER}"]`,
      ),
    );
    await page.getByRole("button", { name: "Close" }).click();
    await page.locator("dialog").waitFor({ state: "detached" });
  });

  test("ignores nonsense in the address, and explains a page past the end", async (t) => {
    const page = await open(t, "?page=-1&sort=constructor&health=A%5D&chain=x&origin=&view=nothing");
    await showsAgents(page, FIRST_PAGE);
    await page.goto(`${agentdex.url}/?page=9`);
    await page.getByRole("link", { name: "Go to the last page" }).click();
    await showsAgents(page, workers(5, 1));
  });

  test("says when the server cannot be reached, and recovers", async (t) => {
    const page = await open(t);
    await page.route("**/graphql", (route) => route.abort());
    await searchBox(page).fill("envoy");
    await assertContains(page.getByRole("alert"), /could not be reached/);
    await page.unroute("**/graphql");
    await page.getByRole("button", { name: "Try again" }).click();
    await showsAgents(page, ["Envoy"]);
  });

  test("works by keyboard, and keeps focus while the filters redraw", async (t) => {
    const page = await open(t);
    await checkbox(page, "Ethereum").focus();
    await page.keyboard.press("Space");
    await showsAgents(page, ["Recruiter"]);
    await checkbox(page, "add_member 1").waitFor();
    await page.keyboard.press("Space");
    await showsAgents(page, FIRST_PAGE);

    await page.keyboard.press("/");
    await page.keyboard.type("envoy");
    await showsAgents(page, ["Envoy"]);
    for (const key of ["Tab", "Enter", ...Array(8).fill("Tab")]) await page.keyboard.press(key);
    assert.equal(await page.locator(":focus").textContent(), "Envoy");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { level: 1, name: "Envoy" }).waitFor();
    await page.keyboard.press("Tab");
    assert.equal(await page.locator(":focus").textContent(), "Refresh");
  });

  test("works behind a proxy that adds a path prefix", async (t) => {
    const page = await openPage(t, browser, "about:blank");
    const outside = [];
    await page.route("**/*", async (route) => {
      const url = route.request().url();
      if (!url.startsWith(`${agentdex.url}/prefix/`)) outside.push(url);
      // The tab may close while a request is still on its way.
      await route
        .fetch({ url: url.replace("/prefix/", "/") })
        .then((response) => route.fulfill({ response }))
        .catch(() => {});
    });
    await page.goto(`${agentdex.url}/prefix/${widened("?q=envoy")}`);
    await page.getByRole("link", { name: "Envoy" }).click();
    await page.getByRole("link", { name: "agentdex" }).click();
    assert.equal(page.url(), `${agentdex.url}/prefix/`);
    await page.getByRole("link", { name: "Show the 45 agents" }).click();
    await showsAgents(page, FIRST_PAGE);
    assert.deepEqual(outside, []);
  });

  test("on a phone, a button opens the filters", async (t) => {
    const page = await open(t, "", PHONE);
    await showsAgents(page, FIRST_PAGE);
    assert.equal(await checkbox(page, "MCP").isVisible(), false);
    await page.getByRole("button", { name: "Filters" }).tap();
    await checkbox(page, "MCP").tap();
    await showsAgents(page, ["Envoy"]);
  });

  test("the status page counts agents, and its chart leads to them", async (t) => {
    const page = await open(t);
    await page.getByRole("link", { name: "Status" }).click();
    await assertContains(page.locator(".tiles"), /^Agents45.*Online0Not known for 45 agents.*Fetching is off/);
    await page.getByRole("link", { name: `${ADD_MEMBER} 2` }).click();
    await showsAgents(page, ["Doorkeeper", "Recruiter"]);
  });
});
