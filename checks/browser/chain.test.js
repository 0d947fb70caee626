import { after, before, describe, test } from "node:test";

import { CHAIN_ID, startAnvil } from "../clients/anvil/node.js";
import { inlineUri } from "../support/abi.js";
import { startAgentdex } from "../support/agentdex.js";
import { assertAccessible, assertContains, eventually, launchChromium, openPage } from "./browser.js";
import { OWNER } from "./catalogue.js";

describe("the explorer on a server that follows a chain", () => {
  let agentdex, browser, chain;
  before(async () => {
    browser = await launchChromium();
    chain = await startAnvil();
    agentdex = await startAgentdex({ settings: chain.settings(chain.url, 200) });
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), chain?.stop()]));

  test("refreshing finds an agent that has just registered, with its feedback", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/?agent=${CHAIN_ID}:0`);
    await assertContains(page.locator("main"), /not in the catalogue/);
    await chain.identity.send("register", OWNER, inlineUri({ name: "Newcomer" }));
    await chain.reputation.send("giveFeedback", 0, 9977, 2);
    await chain.reputation.send("giveFeedback", 0, -10, 0);
    await chain.reputation.send("revokeFeedback", 0, 2);
    // Off the scale, so it is feedback but no rating.
    await chain.reputation.send("giveFeedback", 0, 9000, 0);

    await page.getByRole("button", { name: "Refresh" }).click();
    const feedback = page.getByRole("region", { name: "Feedback" });
    await assertContains(feedback, /2 entries\. Ratings average 99\.77\./);
    await eventually(() => feedback.locator(".row-title > :first-child").allTextContents(), ["9000", "-10", "99.77"]);
    await assertContains(feedback.getByRole("listitem").nth(1), /Revoked/);
    await assertAccessible(page);

    await page.getByRole("link", { name: "agentdex" }).click();
    await assertContains(page.locator(".hit-facts"), /Rated 99\.77\s*2 feedback entries/);
  });

  test("the status page shows the chain's lag, and notices when its node fails", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/?view=status`);
    const row = page.getByRole("row", { name: `Chain ${CHAIN_ID}` });
    await assertContains(row, /Up to date/);
    await chain.stop();
    await assertContains(row, /Failing/);
    await assertAccessible(page);
  });
});
