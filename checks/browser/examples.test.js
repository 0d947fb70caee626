import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { startAgentdex } from "../support/agentdex.js";
import { freePort } from "../support/loopback.js";
import { assertAccessible, assertContains, eventually, launchChromium, openPage } from "./browser.js";
import { ADD_MEMBER, CATALOGUE, record } from "./catalogue.js";
import { example, startDropdownSite } from "./dropdown-site.js";

const KEY = "a-key-for-this-check";

describe("the examples", () => {
  let agentdex, browser, site;
  before(async () => {
    browser = await launchChromium();
    site = await startDropdownSite();
    agentdex = await startAgentdex({ key: KEY, flags: ["--read-key", KEY] });
    await agentdex.import(CATALOGUE);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), site?.close()]));

  async function openDropdown(t) {
    const page = await openPage(t, browser, site.pageFor(agentdex));
    await assertContains(page.getByRole("status"), /needs a valid API key/);
    await page.getByText("Connection", { exact: true }).click();
    await page.getByLabel("API key").fill(KEY);
    await page.keyboard.press("Enter");
    return page;
  }
  const offers = (page, names) =>
    eventually(async () => (await page.locator("#agent option").allTextContents()).slice(1), names);

  test("the dropdown lists the agents that can do the chosen intent", async (t) => {
    const page = await openDropdown(t);
    await offers(page, ["Doorkeeper (8453:104)", "Recruiter (1:103)"]);
    await page.getByLabel("Intent").selectOption("governance.alliance.join");
    await offers(page, ["Envoy (8453:102)"]);
    await assertAccessible(page);
    await page.getByLabel("Intent").selectOption("trust.app_validation");
    await assertContains(page.getByLabel("To agent"), /No agent can do this/);
  });

  test("the dropdown suggests skills as text, and follows the chosen one in all its spellings", async (t) => {
    await agentdex.import([
      record(201, "Tuner", { skills: ["tune_piano"] }),
      record(202, "Fitter", { skills: ["tunePiano", "<b>tune</b>"] }),
    ]);
    const page = await openDropdown(t);
    await offers(page, ["Doorkeeper (8453:104)", "Recruiter (1:103)"]);
    const suggestions = page.getByRole("group", { name: "Suggestions" });
    await page.getByLabel("find a skill").fill("zither");
    await assertContains(suggestions, /^No such skill\.$/);
    await page.getByLabel("find a skill").fill("tun");
    await eventually(() => suggestions.getByRole("button").allTextContents(), ["tunePiano (2)", "<b>tune</b> (1)"]);
    await suggestions.getByRole("button").first().click();
    await offers(page, ["Fitter (8453:202)", "Tuner (8453:201)"]);
    await agentdex.import([record(201, "Tuner")]);
    await offers(page, ["Fitter (8453:202)"]);
  });

  test("the dropdown says in its own words what is wrong with the connection", async (t) => {
    const page = await openDropdown(t);
    await offers(page, ["Doorkeeper (8453:104)", "Recruiter (1:103)"]);
    const ownSite = new URL(page.url()).origin;
    const cases = [
      ["GraphQL endpoint", `http://127.0.0.1:${await freePort()}/graphql`, /cannot be reached; check that agentdex runs/],
      ["GraphQL endpoint", `${ownSite}/dropdown.css`, /dropdown\.css is not agentdex's GraphQL endpoint/],
      ["GraphQL endpoint", `${ownSite}/missing`, /missing is not agentdex's GraphQL endpoint/],
      ["GraphQL endpoint", "localhost:4000", /is no http or https address/],
      ["GraphQL endpoint", `${agentdex.url}/graphql`, /^2 agents can do this/],
      ["API key", "ключ", /cannot be an API key/],
    ];
    for (const [label, value, wording] of cases) {
      await page.getByLabel(label).fill(value);
      await page.keyboard.press("Enter");
      await assertContains(page.getByRole("status"), wording);
    }
    await page.getByLabel("find a skill").fill("member");
    await assertContains(page.getByRole("group", { name: "Suggestions" }), /^No suggestions: that cannot be an API key/);
  });

  test("the dropdown, opened from a file, says how to serve it, as the manual does", async (t) => {
    const page = await openPage(t, browser, `${example("dropdown/index.html")}?endpoint=${agentdex.url}/graphql`);
    await assertContains(page.getByRole("status"), /refuses a page that was opened from a file/);
    const [, command] = /`(.*)`/.exec(await page.getByRole("status").textContent());
    assert.ok(readFileSync(new URL("../../docs/guides/front-end.md", import.meta.url), "utf8").includes(command));
  });

  test("the dropdown follows agents that gain and lose the skill, also across a restart", async (t) => {
    const skills = ["governance_and_trust/delegation/add_delegation"];
    const page = await openDropdown(t);
    await page.getByLabel("Intent").selectOption("governance.delegation.add");
    await assertContains(page.getByRole("status"), /^0 agents/);
    await agentdex.import([record(301, "<b>First</b>", { skills })]);
    await page.getByLabel("To agent").selectOption("<b>First</b> (8453:301)");

    await agentdex.import([record(302, "Second", { skills })]);
    await offers(page, ["Second (8453:302)", "<b>First</b> (8453:301)"]);
    assert.equal(await page.getByLabel("To agent").inputValue(), "8453:301");

    await agentdex.stop();
    await assertContains(page.getByRole("status"), /^Not up to date/);
    await agentdex.start();
    await agentdex.import([record(301, "<b>First</b>")]);
    await offers(page, ["Second (8453:302)"]);
    assert.equal(await page.getByLabel("To agent").inputValue(), "");
  });

  test("the dropdown offers every agent, marks the offline ones, and keeps a choice that still qualifies", async (t) => {
    const [verify, revoke] = ["verify", "revoke"].map((verb) => `governance_and_trust/delegation/${verb}_delegation`);
    const newer = (from, count) =>
      Array.from({ length: count }, (_, index) => record(from + index, "Checker", { skills: [verify] }));
    await agentdex.import([
      record(400, "Oldest", { skills: [verify, revoke], health: "OFFLINE" }),
      ...newer(1000, 510),
    ]);
    const page = await openDropdown(t);
    await page.getByLabel("Intent").selectOption("governance.delegation.verify");
    await assertContains(page.getByRole("status"), /^511 agents/);
    assert.equal(await page.locator("#agent option").count(), 512);
    await page.getByLabel("To agent").selectOption("Oldest (8453:400) – offline");

    await agentdex.import(newer(2000, 60));
    await assertContains(page.getByRole("status"), /^571 agents/);
    assert.equal(await page.getByLabel("To agent").inputValue(), "8453:400");
    await page.getByLabel("Intent").selectOption("governance.delegation.revoke");
    await assertContains(page.getByRole("status"), /^1 agent /);
    assert.equal(await page.getByLabel("To agent").inputValue(), "8453:400");
  });

  test("the dropdown's recipe, which the manual repeats, brings an agent that leaves by itself", async (t) => {
    const page = await openPage(t, browser, site.pageFor(agentdex));
    const recipe = await page.locator("#recipe").textContent();
    assert.ok(readFileSync(new URL("../../docs/guides/front-end.md", import.meta.url), "utf8").includes(recipe));
    const [serve, announce] = recipe.split("\n");
    const demo = await startAgentdex({ flags: serve.replace("agentdex serve ", "").split(" "), fetches: true });
    t.after(() => demo.close());
    await page.goto(site.pageFor(demo));
    await assertContains(page.getByRole("status"), /^7 agents/);

    // The check sets the lease, so that a slow machine cannot miss the agent and a fast one need not wait.
    function announceFor(seconds) {
      const command = announce.replace("http://127.0.0.1:4000", demo.url).replace('"ttl": 20', `"ttl": ${seconds}`);
      return promisify(execFile)("sh", ["-c", command]);
    }
    await announceFor(600);
    await eventually(() => page.locator("#agent option").nth(1).textContent(), "Newcomer (0:announce:newcomer)");
    await announceFor(1);
    await assertContains(page.getByRole("status"), /^7 agents/);
  });

  async function allAgents(args, key = KEY) {
    const command = [fileURLToPath(example("all-agents.js")), "--endpoint", `${agentdex.url}/graphql`, ...args];
    const { stdout } = await promisify(execFile)(process.execPath, command, { env: { API_KEY: key } });
    return stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).agentId);
  }

  test("the paging script prints each agent once", async () => {
    const { agents } = await agentdex.graphql("{ agents(limit: 1000) { agentId } }");
    assert.deepEqual(
      await allAgents(["--page-size", "7"]),
      agents.map((agent) => agent.agentId),
    );
    assert.deepEqual(await allAgents(["--page-size", "1", ADD_MEMBER]), ["104", "103"]);
  });

  test("the paging script says what is wrong", async () => {
    await assert.rejects(allAgents([], "wrong"), { code: 1, stderr: /API_KEY/ });
    await assert.rejects(allAgents(["--page-size", "0"]), { code: 1, stderr: /--page-size/ });
  });
});
