import assert from "node:assert/strict";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";

import { CHAIN_ID, startAnvil } from "../clients/anvil/node.js";
import { inlineUri } from "../support/abi.js";
import { startAgentdex } from "../support/agentdex.js";
import { listen } from "../support/loopback.js";
import {
  PHONE,
  assertAccessible,
  assertContains,
  assertInert,
  eventually,
  launchChromium,
  openPage,
  openPageWithClock,
  panel,
  pollsUntil,
  showsAgents,
  widened,
} from "./browser.js";
import { MARKUP, OWNER, SCRIPT_URL, spelled } from "./catalogue.js";

/** Stands in front of a node, and answers 429 to everything while `isThrottling` is set. */
async function startProvider(nodeUrl) {
  const provider = { isThrottling: false, refusals: 0 };
  const server = createServer(async (request, response) => {
    try {
      const body = await text(request);
      if (provider.isThrottling) {
        provider.refusals += 1;
        return response.writeHead(429).end("Too Many Requests");
      }
      const answer = await fetch(nodeUrl, { method: "POST", headers: { "content-type": "application/json" }, body });
      response.end(await answer.text());
    } catch {
      response.destroy();
    }
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  return Object.assign(provider, { url, close: () => server.close().closeAllConnections() });
}

describe("the explorer on a server that follows a chain", () => {
  let agentdex, browser, chain, provider;
  before(async () => {
    browser = await launchChromium();
    chain = await startAnvil();
    provider = await startProvider(chain.url);
    agentdex = await startAgentdex({ settings: chain.settings(provider.url, 200) });
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), chain?.stop(), provider?.close()]));

  const open = (t, query, options) => openPage(t, browser, `${agentdex.url}/${query}`, options);
  const register = (registration) => chain.identity.send("register", OWNER, inlineUri(registration));

  /** Waits until all that was mined is searchable. */
  async function caughtUp() {
    const head = Number(await chain.rpc("eth_blockNumber"));
    const indexedBlock = async () =>
      (await agentdex.graphql("{ status { chains { indexedBlock } } }")).status.chains[0].indexedBlock;
    await eventually(indexedBlock, head);
    await agentdex.indexed();
  }

  test("refreshing finds an agent that has just registered, with its feedback", async (t) => {
    const page = await open(t, `?agent=${CHAIN_ID}:0`);
    await assertContains(page.locator("main"), /not in the catalogue/);
    await register({ name: "Newcomer" });
    await chain.reputation.send("giveFeedback", 0, 9977, 2);
    await chain.reputation.send("giveFeedback", 0, -10, 0);
    await chain.reputation.send("revokeFeedback", 0, 2);
    // Off the scale, so it is feedback but no rating.
    await chain.reputation.send("giveFeedback", 0, 9000, 0);

    await page.getByRole("button", { name: "Refresh" }).click();
    await assertContains(page.locator(".outcome"), /^Refreshed – It is in the catalogue now/);
    const feedback = panel(page, "Feedback");
    await assertContains(panel(page, "Reputation"), /99\.77 of 100.*1 reviewer.*starred2≈4,549\.8/);
    await eventually(() => feedback.locator(".row-title > :first-child").allTextContents(), ["9000", "-10", "99.77"]);
    await assertContains(feedback.getByRole("listitem").nth(1), /Revoked/);
    await assertAccessible(page);

    await page.getByRole("link", { name: "agentdex" }).click();
    await page.getByRole("link", { name: "Show the 1 agent" }).click();
    await assertContains(page.locator(".hit-facts"), /Rated 99\.77 by 1 reviewer/);
  });

  test("filters and sorts by rating", async (t) => {
    for (const name of ["Middling", "Unrated"]) await register({ name });
    await chain.reputation.send("giveFeedback", 1, 60, 0);
    await caughtUp();
    const page = await open(t, "?sort=rating");
    await showsAgents(page, ["Newcomer", "Middling", "Unrated"]);
    await page.getByRole("radio", { name: "50+" }).check();
    await showsAgents(page, ["Newcomer", "Middling"]);
    await page.getByRole("radio", { name: "90+" }).check();
    await showsAgents(page, ["Newcomer"]);
    await page.getByRole("button", { name: "Remove filter Rated 90 or more" }).click();
    await showsAgents(page, ["Newcomer", "Middling", "Unrated"]);
  });

  test("reaches all feedback while more arrives, with exact values and the responses", async (t) => {
    const give = (value, decimals, tag) =>
      chain.reputation.send("giveTaggedFeedback", 2, value, decimals, Buffer.from(tag));
    await give(1234567890123456789n, 0, "revenues");
    await give(4, 3, MARKUP);
    await chain.reputation.send("appendResponseAt", 2, 1, Buffer.from(SCRIPT_URL));
    const times = Array.from({ length: 22 }, (_, index) => 200 + index);
    for (const time of times) await give(time, 0, "responseTime");
    await caughtUp();

    const page = await open(t, `?agent=${CHAIN_ID}:2`, { bypassCSP: true });
    const values = () => panel(page, "Feedback").locator(".row-title > :first-child").allTextContents();
    const newestFirst = times.toReversed().map(String);
    await eventually(values, newestFirst.slice(0, 20));
    const means = await panel(page, "Reputation").locator("tbody tr").allTextContents();
    assert.deepEqual(means.toSorted(), [`${MARKUP}10.004`, "responseTime22210.5", "revenues1≈1.235e+18"]);

    await give(300, 0, "responseTime");
    await caughtUp();
    await page.getByRole("button", { name: "Show older feedback" }).click();
    await eventually(values, [...newestFirst, "0.004", "1234567890123456789"]);
    await page.getByRole("button", { name: "Show older feedback" }).waitFor({ state: "hidden" });
    await assertContains(page.locator(".responses"), new RegExp(`^Response from ${chain.sender}.*${SCRIPT_URL}$`, "i"));
    await assertInert(page);
    await assertAccessible(page);
  });

  describe("paging to the end while the chain adds agents", () => {
    let arrivals = 0;
    const surveyor = (number) => ({
      name: `Surveyor ${number}`,
      description: `Measures land ${spelled(number + 100)}`,
    });
    const ORIGINALS = 45;
    before(async () => {
      for (let number = 0; number < ORIGINALS; number++) await register(surveyor(number));
      await caughtUp();
    });

    for (const [order, query] of Object.entries({
      "the default order": widened(),
      "the newest first": "?sort=newest",
      "the name, unfolded": "?sort=name&fold=no",
      // Two words, so that each arrival changes their weights against each other.
      relevance: widened("?q=measures+land"),
    })) {
      test(`by ${order} shows each agent once`, async (t) => {
        const page = await open(t, query);
        const [ids, descriptions] = [[], []];
        for (let number = 1; ; number++) {
          await assertContains(page.locator(".pager"), new RegExp(`Page ${number} of`));
          ids.push(...(await page.locator(".hit h3 a").evaluateAll((links) => links.map((link) => link.search))));
          descriptions.push(...(await page.locator(".hit-body > p").allTextContents()));
          if ((await page.getByRole("link", { name: "Next" }).count()) === 0) break;

          // One sorts in front under every order. The other is a copy of an agent that is yet to come.
          arrivals += 1;
          await chain.rpc("evm_increaseTime", 10);
          await register({ name: `Aardvark ${arrivals}`, description: `Measures time ${spelled(arrivals)}` });
          await register(surveyor(arrivals));
          await caughtUp();
          await page.getByRole("link", { name: "Next" }).click();
        }
        assert.deepEqual(ids, [...new Set(ids)]);
        const expected = Array.from({ length: ORIGINALS }, (_, number) => surveyor(number).description);
        const shown = descriptions.filter((description) => expected.includes(description));
        assert.deepEqual((query.includes("fold=no") ? [...new Set(shown)] : shown).toSorted(), expected.toSorted());
      });
    }
  });

  test("the status page follows the chain through sustained 429s, back, and into failure", async (t) => {
    const page = await openPageWithClock(t, browser, `${agentdex.url}/?view=status`, PHONE);
    const row = panel(page, "Followed chains").getByRole("listitem");
    await pollsUntil(row, /^Chain 31337Up to date.*Last successful poll.*At block/);

    provider.isThrottling = true;
    await pollsUntil(row, /Throttled.*Last successful poll/);
    await eventually(() => provider.refusals >= 2, true);
    await pollsUntil(row, /Throttled.*429/);
    const reason = await row.locator(".notice").boundingBox();
    assert.ok(reason.width > 0.7 * PHONE.viewport.width, `the reason is ${reason.width} pixels wide`);
    await assertAccessible(page);

    provider.isThrottling = false;
    await pollsUntil(row, /Up to date/);
    await chain.stop();
    await pollsUntil(row, /Failing/);
    await row.getByRole("link", { name: /\d+ agents/ }).click();
    await page.getByRole("button", { name: `Remove filter Chain ${CHAIN_ID}` }).waitFor();
  });
});
