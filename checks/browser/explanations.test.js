// The agent page says only what the server knows, and advises only what would help.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { assertAccessible, assertContains, eventually, launchChromium, openPage, panel } from "./browser.js";
import { record, startHost } from "./catalogue.js";

const CID = "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG";

describe("the explorer's explanations", () => {
  let agentdex, browser, host;
  const card = (name) => ({ name, version: "1", skills: [{ id: name }] });
  const withCards = (...paths) => ({
    services: paths.map((path) => ({ name: "A2A", endpoint: `${host.url}${path}` })),
  });
  before(async () => {
    browser = await launchChromium();
    host = await startHost();
    for (const name of ["first", "second", "fleeting"]) host.putJson(`/${name}.json`, card(name));
    for (const path of ["/guarded", "/mcp"]) host.files.set(path, { status: 401 });
    agentdex = await startAgentdex({
      fetches: true,
      flags: ["--allow-network", "127.0.0.0/8", "--ipfs-gateway", host.url],
    });
    await agentdex.import([
      { chainId: 8453, agentId: 1, agentUri: `${host.url}/gone.json` },
      { chainId: 8453, agentId: 2, agentUri: `ipfs://${CID}` },
      record(3, "Half", withCards("/first.json", "/missing.json")),
      record(4, "Guarded", {
        endpoint: `${host.url}/guarded`,
        services: [{ name: "MCP", endpoint: `${host.url}/mcp` }],
      }),
      record(5, "Fleeting", withCards("/fleeting.json")),
      record(6, "Self-contained", { feedbackCount: 3, feedbackAverageScore: 0.004 }),
      record(7, "Twins", withCards("/first.json", "/second.json")),
    ]);
    const isPending = async () => {
      const { agents } = await agentdex.graphql(
        "{ agents { indexing { registration { state } card { state } mcp { state } } } }",
      );
      return JSON.stringify(agents).includes("PENDING");
    };
    await eventually(isPending, false);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close()]));

  const open = (t, id, server = agentdex) => openPage(t, browser, `${server.url}/?agent=8453:${id}`);

  async function assertReport(page, says, doesNotSay) {
    await assertContains(panel(page, "Indexing report"), says);
    assert.doesNotMatch(await page.locator("main").textContent(), doesNotSay);
  }

  async function refreshOutcome(page) {
    await page.getByRole("button", { name: "Refresh" }).click();
    const notice = page.locator(".outcome .notice:has(strong)");
    return { text: await notice.textContent(), isGreen: (await notice.getAttribute("class")).includes("good") };
  }

  test("a registration that was never read is not said to lack anything, and gets its own advice", async (t) => {
    const page = await open(t, 1);
    await assertReport(
      page,
      /may list skills, has not been read.*Publish the registration.*Agent card: not known/,
      /names no|agent-card\.json|No feedback/,
    );
    await assertContains(panel(page, "How to call it"), /registration has not been read/);
    await assertAccessible(page);
  });

  test("a check says nothing of a document that was never read", async (t) => {
    const verdicts = (page) => panel(page, "Checks").locator("h3").allTextContents();
    const unregistered = await open(t, 1);
    await eventually(
      () => verdicts(unregistered),
      ["Back-reference: not known", "Domain: not known", "Card signature: not known"],
    );
    assert.doesNotMatch(await panel(unregistered, "Checks").textContent(), /add |give one/);

    const cardless = await open(t, 4);
    await assertContains(
      panel(cardless, "Checks"),
      /Back-reference: not claimed.*not knownReason: its card has not been/,
    );
    await assertContains(panel(await open(t, 7), "Checks"), /Card signature: not claimed/);
  });

  test("a gateway's 404 is about pinning", async (t) => {
    await assertReport(await open(t, 2), /404.*gateways did not find the content.*pinned/, /agent-card\.json|Publish/);
  });

  test("only an address that once worked has an earlier copy", async (t) => {
    await assertReport(await open(t, 3), /missing\.json.*No card from this address counts/, /earlier copy/);
    const page = await open(t, 5);
    host.files.delete("/fleeting.json");
    assert.equal((await refreshOutcome(page)).isGreen, false);
    await assertReport(page, /Last worked.*An earlier copy is in use/, /No card from/);
  });

  test("an agent may keep its login", async (t) => {
    const page = await open(t, 4);
    await assertReport(page, /HTTP 401.*can keep its login for calls/, /without a login/);
    await page.locator(".interface summary").last().click();
    await assertContains(page.locator(".interface").last(), /The server asked for a login/);
  });

  test("a refresh is green only when something was fetched", async (t) => {
    assert.deepEqual(await refreshOutcome(await open(t, 6)), {
      text: "Nothing was fetched – it has no document that can change.",
      isGreen: false,
    });
    assert.equal((await refreshOutcome(await open(t, 7))).isGreen, true);

    const idle = await startAgentdex();
    t.after(() => idle.close());
    await idle.import([{ chainId: 8453, agentId: 1, agentUri: `${host.url}/first.json` }]);
    const page = await open(t, 1, idle);
    assert.deepEqual(await refreshOutcome(page), {
      text: "Nothing was fetched – this server runs with --no-fetch.",
      isGreen: false,
    });
    await assertReport(page, /Registration: not fetched yet.*Agent card: not known/, /names no/);
  });

  test("an imported score is called so, and keeps its digits", async (t) => {
    const page = await open(t, 6);
    await assertContains(
      panel(page, "Reputation"),
      /imported record gives 3 feedback entries and a mean score of 0\.004/,
    );
    await page.goto(`${agentdex.url}/?q=8453:6`);
    await assertContains(page.locator(".hit-facts"), /Imported score 0\.004$/);
  });

  test("every card of an agent is shown", async (t) => {
    const cards = panel(await open(t, 7), "Agent cards");
    await eventually(
      () => cards.locator("summary").allTextContents(),
      ["Card 1 first · version 1 · 1 skill", "Card 2 second · version 1 · 1 skill"],
    );
    await cards.getByText("Card 2").click();
    await assertContains(cards.locator("pre").last(), /"id": "second"/);
  });
});
