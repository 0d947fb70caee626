import assert from "node:assert/strict";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";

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
} from "./browser.js";
import { MARKUP, record, startHost } from "./catalogue.js";

const CID = "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG";
/** A source's name cannot hold `=`. */
const SOURCE = "<script>partner</script>";

/** An embedding service that refuses until `isUp` is set. */
async function startEmbedder() {
  const embedder = { isUp: false };
  const server = createServer(async (request, response) => {
    const { input } = await json(request);
    const data = input.map((_, index) => ({ index, embedding: [1, 0] }));
    response.writeHead(embedder.isUp ? 200 : 500, { "content-type": "application/json" });
    response.end(JSON.stringify(embedder.isUp ? { data } : { error: { message: MARKUP } }));
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  return Object.assign(embedder, { url, close: () => server.close().closeAllConnections() });
}

describe("the explorer's status page", () => {
  let agentdex, browser, embedder, host;
  before(async () => {
    browser = await launchChromium();
    [host, embedder] = await Promise.all([startHost(), startEmbedder()]);
    host.putJson("/partner.json", [record(900, "Pulled", { registration: { description: "Comes from afar." } })]);
    host.putJson("/graphql", { errors: [{ message: MARKUP }] });
    host.files.set("/locked.json", { status: 403 });
    const settings = `
      [embedding]
      url = "${embedder.url}"
      model = "tiny"
      [[source]]
      name = "${SOURCE}"
      kind = "file"
      url = "${host.url}/partner.json"
      [[source]]
      name = "broken"
      kind = "graphql"
      url = "${host.url}/graphql"`;
    agentdex = await startAgentdex({
      fetches: true,
      settings,
      flags: ["--allow-network", "127.0.0.0/8", "--ipfs-gateway", host.url],
    });
    await agentdex.import([
      // They share one address, and fill more than a page.
      ...Array.from({ length: 52 }, (_, id) => ({
        chainId: 8453,
        agentId: id,
        agentName: `Lost ${id}`,
        agentUri: `${host.url}/gone`,
      })),
      { chainId: 8453, agentId: 100, agentName: MARKUP, agentUri: `${host.url}/locked.json` },
      { chainId: 8453, agentId: 101, agentName: "Unpinned", agentUri: `ipfs://${CID}` },
    ]);
    const progress = async () => {
      const { status } = await agentdex.graphql("{ status { agents failingFetches sources { lastAttemptAt } } }");
      return [status.agents, status.failingFetches, status.sources.filter((source) => source.lastAttemptAt).length];
    };
    await eventually(progress, [55, 3, 2]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close(), embedder?.close()]));

  const open = (t, options) => openPage(t, browser, `${agentdex.url}/?view=status`, { bypassCSP: true, ...options });

  test("shows each source, as text, and leads to its agents", async (t) => {
    const page = await open(t);
    const sources = panel(page, "Sources").getByRole("listitem");
    await assertContains(
      sources.filter({ hasText: "broken" }),
      /Failing0 agents No pull has succeeded yet.*<img src=x/,
    );
    await assertContains(sources.filter({ hasText: SOURCE }), /filePulled1 agent Last successful pull/);
    await assertInert(page);
    await assertAccessible(page);
    await sources.getByRole("link", { name: "1 agent" }).click();
    await showsAgents(page, ["Pulled"]);
    await page.getByRole("button", { name: `Remove filter Listed by ${SOURCE}` }).waitFor();
    await assertInert(page);
    await page.getByRole("link", { name: "Pulled" }).click();
    await panel(page, "Details").getByRole("link", { name: SOURCE }).waitFor();
    await assertInert(page);
  });

  test("each group of failing fetches leads to just its agents", async (t) => {
    const page = await open(t, PHONE);
    const name = new URL(host.url).host;
    const rows = panel(page, "Failing fetches").locator("tbody tr");
    await eventually(() => rows.allTextContents(), [`${name}HTTP 4031`, `${name}HTTP 4041`, "ipfsHTTP 4041"]);
    await assertAccessible(page);
    const agents = () => panel(page, "Agents").locator("strong").allTextContents();

    await rows.nth(0).getByRole("link").click();
    await eventually(agents, [MARKUP]);
    await assertContains(panel(page, "Agents"), /Base #100Registration.*locked\.json.*HTTP 403/);
    await assertInert(page);
    await assertAccessible(page);
    await page.goBack();
    await rows.nth(1).getByRole("link").click();
    await page.getByRole("button", { name: "Show more agents" }).click();
    await eventually(
      async () => (await agents()).toSorted(),
      Array.from({ length: 52 }, (_, id) => `Lost ${id}`).toSorted(),
    );
    await page.goBack();
    await rows.nth(2).getByRole("link").click();
    await eventually(agents, ["Unpinned"]);
    await page.getByRole("link", { name: "Unpinned" }).click();
    await page.getByRole("heading", { level: 1, name: "Unpinned" }).waitFor();

    await page.goto(`${agentdex.url}/?view=failures&host=nowhere&cause=time-out`);
    await assertContains(page.locator("main"), /Nothing fails in this way now/);
  });

  test("one list has every agent that cannot be read, whatever its group", async (t) => {
    const page = await open(t);
    await page.getByRole("link", { name: "List all agents" }).click();
    await page.getByRole("button", { name: "Show more agents" }).click();
    await eventually(() => panel(page, "Agents").getByRole("listitem").count(), 54);
    await assertContains(panel(page, "Agents"), /Unpinned Base #101Registration.*<img.*HTTP 403/);
    await assertInert(page);
    await assertAccessible(page);
  });

  test("a source is not green once its pull is overdue", async (t) => {
    const page = await openPageWithClock(t, browser, `${agentdex.url}/?view=status`);
    const row = panel(page, "Sources").getByRole("listitem").filter({ hasText: SOURCE });
    await row.locator(".online").waitFor();
    // The server's own clock would have to run for a minute.
    await page.route("**/graphql", async (route) => {
      const answer = await (await route.fetch()).text();
      await route.fulfill({ body: answer.replaceAll('"isOverdue":false', '"isOverdue":true') });
    });
    await pollsUntil(row, /Overdue.*one hangs, or no process pulls it/);
    assert.equal(await row.locator(".online").count(), 0);
  });

  test("a source that has left the settings says so, and further groups of failures stay unfolded", async (t) => {
    const hosts = await Promise.all(Array.from({ length: 14 }, () => startHost()));
    const flags = ["--allow-network", "127.0.0.0/8"];
    const other = await startAgentdex({ fetches: true, flags: [...flags, "--source", `file=${host.url}/partner.json`] });
    t.after(() => Promise.all([other.close(), ...hosts.map((each) => each.close())]));
    const lost = hosts.map(({ url }, agentId) => ({ chainId: 1, agentId, agentUri: `${url}/gone` }));
    await other.import(lost.slice(1));
    const counts = async () => (await other.graphql("{ status { agents failingFetches } }")).status;
    await eventually(counts, { agents: 14, failingFetches: 13 });
    await other.stop();
    other.options.flags = flags;
    await other.start();

    const page = await openPageWithClock(t, browser, `${other.url}/?view=status`);
    await assertContains(panel(page, "Sources"), /No longer pulled.*left the settings/);
    const failures = panel(page, "Failing fetches");
    await failures.getByRole("button", { name: "Show more (3)" }).click();
    await other.import(lost.slice(0, 1));
    await pollsUntil(failures, /^Failing fetches14/);
    assert.equal(await failures.locator("tbody tr").count(), 14);
  });

  test("shows embedding from failure to completion, and a search says how it was ranked", async (t) => {
    const search = await openPage(t, browser, `${agentdex.url}/?q=afar&usable=no`);
    await assertContains(search.locator(".results .notice"), /^These are ranked by words alone, because/);
    const page = await openPageWithClock(t, browser, `${agentdex.url}/?view=status`, { bypassCSP: true });
    await pollsUntil(panel(page, "Search by meaning"), /tinyFailing0 of \d+ texts embedded.*500/);
    assert.equal(await page.getByRole("progressbar", { name: "Texts embedded" }).getAttribute("value"), "0");
    await assertInert(page);
    await assertAccessible(page);

    embedder.isUp = true;
    await pollsUntil(panel(page, "Search by meaning"), /tinyComplete(\d+) of \1 texts embedded/);
    await search.goto(`${agentdex.url}/?q=distant&from=${encodeURIComponent(SOURCE)}`);
    await assertContains(search.locator(".reasons"), /close in meaning: the description/);
  });
});
