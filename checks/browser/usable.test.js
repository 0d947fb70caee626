// The search page as a visitor first meets it, on a catalogue shaped like a real one: one vendor with many agents,
// a template that nobody can call, and one skill in several spellings.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  CLIPBOARD,
  PHONE,
  assertAccessible,
  assertContains,
  checkbox,
  copiedBy,
  eventually,
  focused,
  isInReach,
  launchChromium,
  openPage,
  searchBox,
  settled,
  showsAgents,
  showsTotal,
} from "./browser.js";
import { record, spelled, startHost } from "./catalogue.js";

const REGISTRY = `eip155:8453:0x${"8e".repeat(20)}`;
const LONG_BRANCH = "analysis_of_natural_language_and_other_matters_of_great_length";
const STORY = `${"It has a long story. ".repeat(15)}It also tunes harps. ${"And it goes on. ".repeat(10)}The end.`;

const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const hosted = (id, name, host, skills, description, fields) =>
  record(id, name, { endpoint: `https://${host}/a2a`, skills, registration: { description }, ...fields });

const AGENTS = [
  ...many(7, (index) =>
    hosted(10 + index, `Wrapper ${index}`, `w${index}.vendor.example`, ["swap"], `Wraps pool ${spelled(index)}.`),
  ),
  ...many(15, (index) =>
    record(20 + index, `Template ${index}`, {
      registration: { description: `Can audit a smart contract and brew kombucha, ${spelled(index)}.` },
    }),
  ),
  record(40, "asdfgh", {
    endpoint: "https://mash.example/a2a",
    agentRegistry: REGISTRY,
    registration: { registrations: [{ agentId: 40, agentRegistry: REGISTRY }] },
  }),
  record(41, "Inspector", {
    agentCardJson: {
      name: "Inspector",
      description: "Reviews code 24/7.",
      url: "https://inspector.example/a2a",
      skills: [
        { id: "greet", name: "Greet", description: "Says hello." },
        { id: "auditContract", description: "Finds flaws in smart contracts." },
      ],
    },
  }),
  hosted(42, "Analyst", "analyst.example", ["data_analysis", "chart"], "Reads figures."),
  hosted(43, "Statistician", "statistician.example", ["Data Analysis"], "Weighs figures."),
  hosted(44, "Teller", "teller.example", many(9, (index) => `${LONG_BRANCH}/tale_${index}`), STORY),
  // Two on each host, and more hosts than a page has rows.
  ...many(50, (index) =>
    hosted(100 + index, `Courier ${index}`, `${spelled(index % 25)}.example`, [`carry_${index}`], "Delivers parcels."),
  ),
  {
    name: "com.example/packaged",
    description: "Converts units.",
    version: "1.0.0",
    packages: [{ registryType: "npm", identifier: "packaged", version: "1.0.0", transport: { type: "stdio" } }],
  },
];

describe("the search page on a catalogue like a real one", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
    await agentdex.import(AGENTS);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  const open = (t, query = "", options = {}) => openPage(t, browser, `${agentdex.url}/${query}`, options);
  const names = (page) => page.locator(".hit h3").allTextContents();
  const chip = (page, name) => page.getByRole("button", { name, exact: true });
  const finder = (page) => page.getByRole("searchbox", { name: "Find a skill" });
  const results = (page) => page.locator(".results");
  const runCopied = async (page) => agentdex.graphql(await copiedBy(chip(page, "Copy as GraphQL")));

  test("starts with usable agents, one for each host, and its heading is what the copied request counts", async (t) => {
    const page = await open(t, "", CLIPBOARD);
    await showsTotal(page, "32 of 63 agents");
    const { searchAgentsGraph, unfolded } = await runCopied(page);
    assert.deepEqual([searchAgentsGraph.total, unfolded.total], [32, 63]);
    assert.deepEqual(
      await names(page),
      searchAgentsGraph.agents.map((agent) => agent.agentName),
    );
    await assertContains(results(page), /Left out: 15 agents that cannot be called or installed/);
    await settled(page);
    await assertAccessible(page);

    await chip(page, "One per host").press("Enter");
    await showsTotal(page, "63 agents");
    assert.equal(await focused(page), "One per host");
    await chip(page, "Callable or installable").click();
    await showsTotal(page, "78 agents");
    await page.reload();
    await showsTotal(page, "78 agents");
    assert.equal((await runCopied(page)).searchAgentsGraph.total, 78);
    assert.equal(await page.locator(".scope [aria-pressed=false]").count(), 2);
  });

  test("a host's row leads to all its agents, and paging shows each host once", async (t) => {
    const page = await open(t, "?q=wraps");
    await showsTotal(page, "1 of 7 agents");
    await page.getByRole("link", { name: "All 7 agents on vendor.example" }).click();
    await showsTotal(page, "7 agents");
    await chip(page, "Remove filter On vendor.example").waitFor();

    await page.goto(`${agentdex.url}/?q=delivers`);
    await page.getByText("Page 1 of 2").waitFor();
    const hosts = await page.locator(".hit bdi").allTextContents();
    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("Page 2 of 2").waitFor();
    await showsTotal(page, "25 of 50 agents");
    hosts.push(...(await page.locator(".hit bdi").allTextContents()));
    assert.deepEqual([hosts.length, new Set(hosts).size], [25, 25]);
  });

  test("a saved link with a filter keeps all its agents, and ticking that filter keeps the defaults", async (t) => {
    const page = await open(t, "?chain=8453");
    await showsTotal(page, "77 agents");
    await page.getByRole("link", { name: "agentdex" }).click();
    await checkbox(page, "Base 62").check();
    await showsTotal(page, "31 of 62 agents");
    await page.reload();
    await showsTotal(page, "31 of 62 agents");
  });

  test("says when the defaults hide every match or the best one, and an id is found in spite of them", async (t) => {
    const page = await open(t, "?q=kombucha");
    await assertContains(results(page), /Nothing here can be called or installed/);
    await assertAccessible(page);
    await page.getByRole("link", { name: "Show the 15 agents" }).click();
    await showsTotal(page, "15 agents");

    await page.goto(`${agentdex.url}/?q=brew+kombucha+pool`);
    await assertContains(page.locator(".weak"), /No close match.*cannot be called or installed has more/);
    await page.getByRole("link", { name: "Show it" }).click();
    await eventually(async () => /^Template/.test((await names(page))[0]), true);

    await page.goto(`${agentdex.url}/?q=8453:20`);
    await showsAgents(page, ["Template 0"]);
    await assertContains(results(page), /Looked up as the agent 8453:20, callable or not/);
    assert.equal(await page.locator(".scope button").count(), 0);
  });

  test("a row shows the skills that matched, and a weak match says so", async (t) => {
    const page = await open(t, "?q=audit+my+smart+contract", { colorScheme: "dark" });
    await showsAgents(page, ["Inspector"]);
    assert.deepEqual(await page.locator(".matched-skills a").allTextContents(), ["auditContract"]);
    const marks = await page.locator(".matched-skills mark").allTextContents();
    assert.deepEqual(marks, ["audit", "Contract", "smart", "contracts"]);
    assert.doesNotMatch(await results(page).textContent(), /No close match|Weak match/);

    await searchBox(page).fill("translate ancient sumerian tablets into code");
    await assertContains(results(page), /No close match.*Try other words.*Inspector.*Weak match/);
    await assertAccessible(page);
  });

  test("a package is as good as an address, and a back-reference earns nothing green", async (t) => {
    const page = await open(t, "?q=converts");
    await eventually(() => page.locator(".hit .badge").allTextContents(), ["MCP", "Installable"]);
    await page.goto(`${agentdex.url}/?check=BACK_REFERENCE`);
    await showsAgents(page, ["asdfgh"]);
    assert.equal(await page.locator(".hit :is(.good, .online, .icon)").count(), 0);
  });

  test("a switch lists skills, which page, copy and lead to their agents", async (t) => {
    const page = await open(t, "?q=audit+my+smart+contract", CLIPBOARD);
    await page.getByRole("radio", { name: "Skills" }).check();
    await showsAgents(page, ["auditContract"]);
    await showsTotal(page, "1 skill");
    assert.deepEqual(await page.locator("h3 mark").allTextContents(), ["audit", "Contract"]);
    await assertContains(page.locator(".hit"), /Finds flaws.*Offered by Inspector/);
    await settled(page);
    assert.equal(await page.locator("#filters .count:visible").count(), 0);
    await assertAccessible(page);
    await page.getByRole("link", { name: "auditContract" }).click();
    await page.getByRole("heading", { level: 1, name: "Inspector" }).waitFor();
    await page.goBack();

    await searchBox(page).fill("carry");
    await showsTotal(page, "50 skills");
    const firstPage = await names(page);
    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("Page 2 of 3").waitFor();
    const { searchSkills } = await runCopied(page);
    const copied = searchSkills.matches.map(({ skill }) => skill.skillId);
    assert.deepEqual([searchSkills.total, copied], [50, await names(page)]);
    assert.equal(new Set([...firstPage, ...copied]).size, 40);

    await searchBox(page).fill("");
    const common = page.locator(".suggestion").first();
    await assertContains(common, /^data.analysisIn 2 spellings2 agents$/i);
    await assertAccessible(page);
    await common.getByRole("link").click();
    await showsTotal(page, "2 agents");
  });

  test("a skill's spellings are ticked as one, also under All, and stay while the finder has text", async (t) => {
    const page = await open(t);
    // Two publishers come before the seven agents of one.
    await assertContains(page.locator(".skill-tree"), /^data.analysis2swap7/i);
    await checkbox(page, /^data.analysis 2$/i).check();
    await showsTotal(page, "2 agents");
    await assertContains(page.locator(".chosen-filters"), /^data.analysis \(2 spellings\)$/i);
    await page.getByRole("radio", { name: "All" }).check();
    await finder(page).fill("chart");
    await checkbox(page, "chart 1").check();
    await showsAgents(page, ["Analyst"]);
    await checkbox(page, /^data.analysis 1$/i).click();
    await eventually(() => page.locator(".chosen-filters .chip").allTextContents(), ["chart"]);

    await page.goto(`${agentdex.url}/?skill=data_analysis&under=${LONG_BRANCH}`);
    await finder(page).fill("xylophone");
    await assertContains(page.locator(".skill-tree"), /^No skills match.data_analysis1analysis_of.*\/\*1$/);
  });

  test("each count in the filters is the heading's after a tick, with a text and without", async (t) => {
    for (const query of ["", "?q=figures+and+stories"]) {
      const page = await open(t, query);
      for (const name of [/^data.analysis/i, LONG_BRANCH, "A2A "]) {
        const box = checkbox(page, name).and(page.locator("[data-focus]"));
        await box.waitFor();
        await settled(page);
        const count = await page.locator("label", { has: box }).locator(".count").textContent();
        await box.check();
        await assertContains(page.locator(".results[aria-busy=false]"), /./);
        assert.match(await page.locator(".toolbar h2").textContent(), new RegExp(`(^| )${count} agents?$`));
        await page.goBack();
      }
    }
  });

  test("a sort does not outlive its text", async (t) => {
    const page = await open(t, "?q=figures");
    await page.getByLabel("Sort by").selectOption("Oldest first");
    await assertContains(results(page), /weak matches may come first/);
    await searchBox(page).fill("weighs figures");
    await showsAgents(page, ["Statistician", "Analyst"]);
    assert.equal(await page.getByLabel("Sort by").inputValue(), "relevance");
  });

  test("what only reads like an id is searched as words, and advice fits what was typed", async (t) => {
    const page = await open(t, "?q=24/7");
    await eventually(async () => (await names(page)).includes("Inspector"), true);
    for (const [text, advice, other] of [
      ["who can bake a sourdough", /No agents match.*has any of these words/, /\bid\b|filter/],
      ["8453:9999", /No agent has the id 8453:9999.*Why is it missing/, /Looked up/],
      ["did:8004:8453:9998", /has no such agent.*Why is it missing/, /these words|filter/],
    ]) {
      await searchBox(page).fill(text);
      await assertContains(results(page), advice);
      assert.doesNotMatch(await results(page).textContent(), other);
    }
    await page.goto(`${agentdex.url}/?q=8453:41&protocol=mcp`);
    await page.getByRole("link", { name: "Search without the filters" }).click();
    await showsAgents(page, ["Inspector"]);
  });

  test("what is cut has a way to the rest, and stays open after Back", async (t) => {
    const page = await open(t, "?q=harps");
    const description = page.locator(".hit-body > p");
    await assertContains(description, /^It has a long story.*… tunes harps.*… More$/);
    await chip(page, "More").click();
    await chip(page, "+5 more").press("Enter");
    assert.equal(await focused(page), "tale_4");
    await page.getByRole("link", { name: "Teller" }).click();
    await page.getByRole("heading", { level: 1, name: "Teller" }).waitFor();
    const refreshed = page.waitForResponse((response) => response.request().postData()?.includes("matchedSkills"));
    await page.goBack();
    await (await refreshed).finished();
    await settled(page);
    assert.equal(await description.textContent(), `${STORY} Less`);
    assert.equal(await page.locator(".hit .chip").count(), 9);
    const branch = page.locator(".skill-tree .name", { hasText: LONG_BRANCH });
    assert.equal(await branch.evaluate((name) => name.scrollWidth <= name.clientWidth), true);
  });

  test("Back and Forward return to the same rows and position, without waiting for the server", async (t) => {
    const page = await open(t, "?q=delivers", PHONE);
    const position = () => page.evaluate(() => scrollY);
    const skill = page.locator(".hit .chip").last();
    await skill.scrollIntoViewIfNeeded();
    const left = [await position(), await names(page)];
    assert.ok(left[0] > 1000);
    await skill.tap();
    await showsTotal(page, "1 agent");
    await page.route("**/graphql", () => {});
    for (let round = 0; round < 2; round++) {
      await page.goBack();
      await eventually(async () => [await position(), await names(page)], left);
      await page.goForward();
      await eventually(async () => [await position(), (await names(page)).length], [0, 1]);
    }
  });

  test("on a phone, Escape closes the sheet, and in landscape it shows skills", async (t) => {
    for (const viewport of [PHONE.viewport, { width: 740, height: 360 }]) {
      const page = await open(t, "", { ...PHONE, viewport });
      await settled(page);
      await chip(page, "Filters").tap();
      assert.equal(await isInReach(page.locator(".skill-tree input").nth(3)), true);
      await assertAccessible(page);
      await page.keyboard.press("Escape");
      await finder(page).waitFor({ state: "hidden" });
      assert.equal(await focused(page), "Filters");
    }
  });

  test("one host's own catalogue is not folded into a single row", async (t) => {
    const own = await startAgentdex();
    t.after(() => own.close());
    await own.import(AGENTS.slice(0, 7));
    const page = await openPage(t, browser, own.url, CLIPBOARD);
    await showsTotal(page, "7 agents");
    assert.deepEqual(await page.locator(".scope button").allTextContents(), ["Callable or installable", "Fold copies"]);
    assert.equal((await own.graphql(await copiedBy(chip(page, "Copy as GraphQL")))).searchAgentsGraph.total, 7);

    await own.import([hosted(1, "Outsider", "outsider.example", ["swap"], "Comes later.")]);
    await searchBox(page).fill("swap");
    await showsTotal(page, "2 of 8 agents");
    await chip(page, "One per host").waitFor();
  });

  test("an empty catalogue names its failing chain and source, and suggests nothing that is already done", async (t) => {
    const host = await startHost();
    const empty = await startAgentdex({
      flags: ["--chain", `8453=${host.url}/rpc`, "--source", `graphql=${host.url}/graphql`],
    });
    t.after(() => Promise.all([empty.close(), host.close()]));
    const page = await openPage(t, browser, empty.url);
    await assertContains(results(page), /The catalogue is empty.*Base is failing: .*404.* is failing: .*404/);
    assert.doesNotMatch(await results(page).textContent(), /--chain|agentdex import/);
    await assertAccessible(page);
    await page.getByRole("link", { name: "Status" }).click();
    await assertContains(page.locator(".status-page .placeholder"), /Base is failing/);
  });
});
