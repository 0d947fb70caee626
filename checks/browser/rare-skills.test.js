// The skill finder on a catalogue with more skills than the server counts.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { assertContains, checkbox, eventually, launchChromium, openPage, panel, showsAgents } from "./browser.js";
import { record, spelled } from "./catalogue.js";

/** 10,000 skills with two agents each, which leave no room in the counts for a skill with one. */
const COMMON = Array.from({ length: 200 }, (_, index) =>
  record(index, `Worker ${spelled(index)}`, {
    skills: Array.from({ length: 100 }, (_, place) => `chore_${(index % 100) * 100 + place}`),
  }),
);
const RARE = [record(500, "Tuner", { skills: ["tune_zither"] }), record(501, "Maker", { skills: ["build_zither"], chainId: 1 })];

describe("the skill finder on over 10,000 skills", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
    await agentdex.import([...COMMON, ...RARE]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  async function open(t) {
    const page = await openPage(t, browser, agentdex.url);
    await assertContains(panel(page, "Skills"), /These are the 10,000 most common/);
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
    await checkbox(page, "tune_zither").check();
    await showsAgents(page, ["Tuner"]);
  });

  test("says so when it could not ask for them", async (t) => {
    const page = await open(t);
    await page.route("**/graphql", (route) =>
      route.request().postData().includes("suggestSkills") ? route.abort() : route.continue(),
    );
    await find(page, "chore_9999");
    await assertContains(panel(page, "Skills"), /Only the 10,000 most common could be searched/);
    assert.deepEqual(await page.locator(".skill-tree .name").allTextContents(), ["chore_9999"]);
  });
});
