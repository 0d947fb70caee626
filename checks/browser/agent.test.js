import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { assertContains, eventually, launchChromium, openPage, panel, showsAgents } from "./browser.js";
import { ADD_MEMBER, OWNER, record, startHost } from "./catalogue.js";

describe("the explorer's agent page", () => {
  let agentdex, browser, host;
  const card = (...skills) => ({ name: "Card", skills: skills.map((id) => ({ id })) });
  before(async () => {
    browser = await launchChromium();
    host = await startHost();
    host.putJson("/1.json", card("greet"));
    host.putJson("/2.json", card("old_skill"));
    host.files.set("/4.json", { type: "text/html", body: "<!doctype html><title>Welcome</title>" });
    host.putJson("/tools.json", { tools: [{ name: "get_forecast", description: "Predicts rainfall." }] });
    agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
    const endpoint = (id) => `${host.url}/${id}.json`;
    await agentdex.import([
      record(1, "Doorkeeper", {
        skills: [ADD_MEMBER],
        endpoint: endpoint(1),
        agentIdentityOwnerAccount: `8453:${OWNER}`,
      }),
      record(2, "Changeling", { endpoint: endpoint(2) }),
      record(3, "Missing card", { endpoint: endpoint(3) }),
      record(4, "Home page", { endpoint: endpoint(4) }),
      {
        chainId: 8453,
        agentId: 5,
        rawJson: '{"name":"Exact, \\"quoted\\"","serial":12345678901234567891,"services":[]}',
      },
      record(6, "Toolbox", {
        services: [
          { name: "MCP", endpoint: `${host.url}/tools.json`, mcpPrompts: ["briefing"], mcpResources: ["maps"] },
        ],
      }),
      record(7, "Missing server", { services: [{ name: "MCP", endpoint: `${host.url}/mcp` }] }),
    ]);
    const states = async (part) =>
      (await agentdex.graphql(`{ agents { indexing { ${part} { state } } } }`)).agents.map(
        (agent) => agent.indexing[part].state,
      );
    await eventually(() => states("card"), ["NONE", "NONE", "NONE", "FAILED", "FAILED", "OK", "OK"]);
    await eventually(() => states("mcp"), ["FAILED", "OK", "NONE", "NONE", "NONE", "NONE", "NONE"]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close()]));

  const open = (t, id) => openPage(t, browser, `${agentdex.url}/?agent=${id}`);

  const skillRows = (page) => panel(page, "Skills").locator(".row-title").allTextContents();

  test("shows where each skill came from, the endpoints and the owner", async (t) => {
    const page = await open(t, "8453:1");
    await eventually(() => skillRows(page), [`${ADD_MEMBER}Registration`, "greetAgent card"]);
    assert.equal(await panel(page, "Endpoints").getByRole("link").getAttribute("href"), `${host.url}/1.json`);
    await assertContains(panel(page, "Indexing report"), /found by 2 skills.*Agent card: read.*Fetched .*Next check/);
    assert.doesNotMatch(await panel(page, "Indexing report").textContent(), /MCP/);
    await page.getByRole("link", { name: OWNER }).click();
    await showsAgents(page, ["Doorkeeper"]);
  });

  test("refreshing picks up a changed card", async (t) => {
    const page = await open(t, "8453:2");
    await eventually(() => skillRows(page), ["old_skillAgent card"]);
    host.putJson("/2.json", card("new_skill"));
    await page.getByRole("button", { name: "Refresh" }).click();
    await assertContains(page.locator(".outcome"), /^Refreshed – Its card was read. It has gained 1 skill and lost 1 skill/);
    assert.deepEqual(await skillRows(page), ["new_skillAgent card"]);
    assert.equal(await page.locator(":focus").textContent(), "Refresh");
    await page.getByRole("link", { name: "new_skill" }).click();
    await showsAgents(page, ["Changeling"]);
  });

  test("says what failed and what to change", async (t) => {
    const page = await open(t, "8453:3");
    await assertContains(
      panel(page, "Indexing report"),
      /No skill filter finds.*Agent card: failed.*404.*What to change: Publish the card/,
    );
    await page.getByRole("button", { name: "Refresh" }).click();
    await assertContains(page.locator(".outcome"), /^Not refreshed – This failed: card: .*404/);
    await page.goto(`${agentdex.url}/?agent=8453:4`);
    await assertContains(panel(page, "Indexing report"), /What to change: The address serves a web page/);
  });

  test("shows an MCP server's tools as skills, or why there are none", async (t) => {
    const page = await open(t, "8453:6");
    await assertContains(
      panel(page, "MCP"),
      /^MCPTools1get_forecastMCP toolPredicts rainfall.Call of get_forecastPrompts1briefingResources1maps$/,
    );
    await assertContains(panel(page, "Indexing report"), /Found by 1 skill.*MCP tools: read.*Fetched /);
    await page.getByRole("link", { name: "get_forecast" }).click();
    await showsAgents(page, ["Toolbox"]);
    await page.goto(`${agentdex.url}/?agent=8453:7`);
    await assertContains(
      panel(page, "Indexing report"),
      /MCP tools: failed.*404.*What to change: Give the full address of an MCP server/,
    );
  });

  test("indents a raw document without changing a value", async (t) => {
    const page = await open(t, "8453:5");
    await panel(page, "Raw document").getByText("Registration").click();
    const expected = '{\n  "name": "Exact, \\"quoted\\"",\n  "serial": 12345678901234567891,\n  "services": []\n}';
    await eventually(() => page.locator("pre").textContent(), expected);
  });

  test("explains an id that names no agent", async (t) => {
    for (const id of ["8453:999", "8453:x", "nonsense"]) {
      await assertContains((await open(t, id)).locator("main"), /not in the catalogue/);
    }
  });
});
