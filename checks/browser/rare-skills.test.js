// The skill finder on a catalogue with more skills than any list should hold.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  assertContains,
  checkbox,
  eventually,
  launchChromium,
  openPage,
  panel,
  settled,
  showsAgents,
  widened,
} from "./browser.js";
import { record, spelled } from "./catalogue.js";

/** 10,000 skills with two agents each, which leave no room in a list for a skill with one. */
const COMMON = Array.from({ length: 200 }, (_, index) =>
  record(index, `Worker ${spelled(index)}`, {
    skills: Array.from({ length: 100 }, (_, place) => `chore_${(index % 100) * 100 + place}`),
  }),
);
const RARE = [
  record(500, "Tuner", { skills: ["tune_zither"] }),
  record(501, "Maker", { skills: ["build_zither"], chainId: 1 }),
];

describe("the skill finder on over 10,000 skills", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
    await agentdex.import([...COMMON, ...RARE]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  async function open(t, query) {
    const page = await openPage(t, browser, `${agentdex.url}/${widened(query)}`);
    await page.getByRole("button", { name: "Show more" }).waitFor();
    return page;
  }
  const find = (page, text) => page.getByRole("searchbox", { name: "Find a skill" }).fill(text);
  const finds = (page, ids) => eventually(() => page.locator(".skill-tree .name").allTextContents(), ids);

  test("finds the rare ones too, under the other filters", async (t) => {
    const page = await open(t);
    await find(page, "chore_9999");
    await finds(page, ["chore_9999"]);
    await find(page, "xylophone");
    await assertContains(panel(page, "Skills"), /No skills match/);
    await find(page, "zith");
    await finds(page, ["build_zither", "tune_zither"]);
    await checkbox(page, "Base").check();
    await finds(page, ["tune_zither"]);
    await checkbox(page, "tune_zither 1").check();
    await showsAgents(page, ["Tuner"]);
  });

  test("loads a short list, draws no tree for flat ids, and loads more on request", async (t) => {
    const page = await open(t);
    const answers = [];
    page.on("response", (response) => response.url().endsWith("/graphql") && answers.push(response.text()));
    await checkbox(page, "Base").check();
    await settled(page);
    const ids = new Set((await Promise.all(answers)).join().match(/chore_\d+/g));
    // Each of the 20 rows names its own 100 skills.
    assert.ok(ids.size <= 20 * 100 + 100, `${ids.size} ids were loaded`);
    assert.equal(await page.locator(".skill-tree :is(.opener, ul ul)").count(), 0);

    for (const rows of [48, 88, 128]) {
      await page.getByRole("button", { name: "Show more" }).press("Enter");
      await eventually(() => page.locator(".skill-tree .name").count(), rows);
    }
  });

  test("under a text with many matches, counts are lower bounds, and the finder looks further", async (t) => {
    await agentdex.import([record(502, "Worker with a very long name indeed", { skills: ["polish_harp"] })]);
    const page = await open(t, "?q=worker");
    assert.equal(await page.locator(".skill-tree .count").first().textContent(), "2+");
    await find(page, "harp");
    await finds(page, ["polish_harp"]);
    await checkbox(page, "polish_harp").check();
    await showsAgents(page, ["Worker with a very long name indeed"]);
  });

  test("says so when it could not ask, and keeps what is ticked", async (t) => {
    const page = await open(t, "?skill=chore_1");
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("suggestSkills") ? route.abort() : route.continue(),
    );
    await find(page, "zither");
    await assertContains(panel(page, "Skills"), /The skills did not load/);
    await finds(page, ["chore_1"]);
    await page.unroute("**/graphql");
    await page.getByRole("button", { name: "Ask again" }).click();
    await finds(page, ["build_zither", "tune_zither", "chore_1"]);
  });
});
