// Asserts what keeps the explorer quick on a large catalogue. Times depend on the machine and the
// build, so they are only printed.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { Agentdex } from "../support/agentdex.js";
import { launchChromium, openPage, showsTotal, widened } from "./browser.js";
import { record, spelled } from "./catalogue.js";

const AGENTS = 100_000;
const SKILLS = 2000;
const MAX_ELEMENTS = 1500;
const LOAD_TIMEOUT_MS = 30 * 60_000;

/** Half form a tree of 10 by 10 by 10. The others are flat, as on real agent cards. */
const skillId = (n) =>
  n < 1000 ? `area_${Math.floor(n / 100)}/topic_${Math.floor(n / 10) % 10}/task_${n}` : `tool_${n}`;

/** Each skill has 100 agents, and one agent in ten is a translator. */
function* agents() {
  for (let id = 0; id < AGENTS; id += 1) {
    const description = id % 10 === 0 ? "Translates contracts and letters." : "Keeps records and answers questions.";
    yield record(id, `Agent ${id}`, {
      skills: [skillId(id % SKILLS), skillId((id + 1000) % SKILLS)],
      registration: { description: `${description} ${spelled(id)}` },
    });
  }
}

describe("the explorer on 100,000 agents with 2,000 skills", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = new Agentdex();
    await agentdex.import(agents());
    await agentdex.start({ timeoutMs: LOAD_TIMEOUT_MS });
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  test("every step draws a bounded page", async (t) => {
    const page = await openPage(t, browser, "about:blank");
    const skill = (name) => page.getByRole("checkbox", { name });
    const shows = (selector, text) =>
      page.waitForFunction(
        ([selector, text]) => [...document.querySelectorAll(selector)].some((element) => element.textContent === text),
        [selector, text],
      );
    // Both ends are timed inside the page: from its last input event to its last change.
    await page.addInitScript(() => {
      window.times = { input: 0, change: 0 };
      for (const type of ["click", "input"])
        addEventListener(type, (event) => (window.times.input = event.timeStamp), true);
      new MutationObserver(() => (window.times.change = performance.now())).observe(document, {
        childList: true,
        subtree: true,
      });
    });
    async function step(name, action, selector, text) {
      await action();
      await shows(selector, text);
      const { input, change, elements } = await page.evaluate(() => ({
        ...window.times,
        elements: document.querySelectorAll("*").length,
      }));
      t.diagnostic(`${name}: ${Math.round(change - input)} ms, ${elements} elements`);
      assert.ok(elements < MAX_ELEMENTS, `${name} left ${elements} elements`);
    }
    const click = (role, name) => () => page.getByRole(role, { name, exact: true }).click();
    const type = (name, text) => () => page.getByRole("searchbox", { name }).fill(text);

    await step("load the page and skill tree", () => page.goto(`${agentdex.url}/${widened()}`), ".more", "Show more");
    await showsTotal(page, "100,000 agents");
    await step("fold by host", click("button", "One per host"), ".toolbar h2", "1 of 100,000 agents");
    await step("unfold again", click("button", "One per host"), ".toolbar h2", "100,000 agents");
    await step("next page", click("link", "Next"), ".hit h3", "Agent 99979");
    await step("open a branch", click("button", "Skills under area_0"), ".skill-tree .name", "topic_0");
    await step("open a branch in it", click("button", "Skills under area_0/topic_0"), ".skill-tree .name", "task_0");
    await step("choose a skill", () => skill("task_0 100").check(), ".toolbar h2", "100 agents");
    await step("find a skill", type("Find a skill", "tool_1999"), ".skill-tree .name", "tool_1999");
    await step("add it", () => skill("tool_1999 100").check(), ".toolbar h2", "200 agents");
    await step("clear the filters", click("button", "Clear filters"), ".toolbar h2", "100,000 agents");
    await step("find 1,000 skills", type("Find a skill", "task"), ".skill-tree .name", "area_0/topic_0/task_1");
    await step("search, with the typing pause", type("Search agents", "translates"), ".toolbar h2", "10,000 agents");
    await step(
      "open an agent",
      () => page.locator(".hit h3 a").first().click(),
      ".description",
      `Translates contracts and letters. ${spelled(99_990)}`,
    );
    await step("open the status page", click("link", "Status"), ".figure", "100,000");
  });

  test("a burst of typing makes one search, and paging does not count skills again", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/${widened()}`);
    await page.getByRole("button", { name: "Show more" }).waitFor();
    await showsTotal(page, "100,000 agents");
    // With the page's clock under control, a slow machine cannot stretch the gaps between keys.
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    const queries = [];
    page.on("request", (request) => request.method() === "POST" && queries.push(request.postData()));
    for (const letter of "translates") {
      await page.getByRole("searchbox", { name: "Search agents" }).press(letter);
      await page.clock.runFor(100);
    }
    await page.clock.runFor(100);
    await showsTotal(page, "10,000 agents");
    // The skills are those of the best matches, so their counts are lower bounds.
    await page.locator(".skill-tree .count", { hasText: "+" }).first().waitFor();
    assert.equal(queries.filter((query) => query.includes("BEST_MATCH")).length, 2);
    queries.length = 0;

    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("Page 2 of 500").waitFor();
    assert.equal(queries.length, 1);
  });
});
