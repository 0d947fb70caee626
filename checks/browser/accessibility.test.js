import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { PHONE, assertAccessible, assertContains, launchChromium, openPage } from "./browser.js";
import { ADD_MEMBER, CATALOGUE, record } from "./catalogue.js";

const SCREENS = { light: {}, dark: { colorScheme: "dark" }, phone: PHONE };

describe("axe-core finds nothing in", () => {
  let agentdex, browser;
  before(async () => {
    browser = await launchChromium();
    agentdex = await startAgentdex();
  });
  after(() => Promise.all([browser?.close(), agentdex?.close()]));

  test("an empty catalogue, which says how to fill it", async (t) => {
    for (const query of ["", "?view=status"]) {
      const page = await openPage(t, browser, `${agentdex.url}/${query}`);
      await assertContains(page.locator("main"), /The catalogue is empty.*same --data.*agentdex import --data DIR/);
      await assertAccessible(page);
    }
  });

  describe("a filled catalogue", () => {
    const troubled = record(200, "Troubled", { skills: [ADD_MEMBER], agentUri: "nowhere", agentCardJson: {} });
    before(() => agentdex.import([...CATALOGUE, troubled]));

    for (const [screen, options] of Object.entries(SCREENS)) {
      test(`on a ${screen} screen`, async (t) => {
        const page = await openPage(
          t,
          browser,
          `${agentdex.url}/?skill=${ADD_MEMBER}&skill=chore_1&protocol=a2a`,
          options,
        );
        if (options.isMobile) await page.getByRole("button", { name: "Filters (3)" }).tap();
        await page.getByRole("checkbox", { name: "add_member" }).waitFor();
        await page.getByRole("link", { name: "Troubled" }).waitFor();
        await assertAccessible(page);

        if (options.isMobile) await page.getByRole("button", { name: "Show 4 agents" }).tap();
        await page.getByRole("link", { name: "Troubled" }).click();
        await page.locator("summary", { hasText: "Registration" }).click();
        await page.locator("pre", { hasText: "Troubled" }).waitFor();
        await assertAccessible(page);

        await page.getByRole("link", { name: "Status" }).click();
        await page.getByRole("region", { name: "Most common skills" }).waitFor();
        await assertAccessible(page);
      });
    }
  });
});
