import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import {
  PHONE,
  assertAccessible,
  assertContains,
  assertInert,
  eventually,
  launchChromium,
  openPage,
  showsAgents,
  widened,
} from "./browser.js";
import { MARKUP, SCRIPT_URL, record, startHost } from "./catalogue.js";

describe("what agents supply", () => {
  let agentdex, browser, host;
  before(async () => {
    browser = await launchChromium();
    host = await startHost();
    host.files.set("/logo.svg", {
      type: "image/svg+xml",
      body: '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>',
    });
    agentdex = await startAgentdex();
    const links = [SCRIPT_URL, ` JaVa\tScript:window.ran=1`, `data:text/html,${MARKUP}`, `${host.url}/${MARKUP}`];
    await agentdex.import([
      record(1, MARKUP, {
        skills: [MARKUP, `${MARKUP}/a`, SCRIPT_URL, "__proto__"],
        endpoint: SCRIPT_URL,
        agentUri: SCRIPT_URL,
        services: [
          ...links.map((endpoint) => ({ name: MARKUP, endpoint })),
          { name: "web", endpoint: `${host.url}/"onclick="window.ran=1` },
          {
            name: "MCP",
            endpoint: SCRIPT_URL,
            transport: MARKUP,
            version: MARKUP,
            mcpTools: [`tool ${MARKUP}`],
            mcpPrompts: [MARKUP],
            mcpResources: [SCRIPT_URL],
          },
        ],
        registration: {
          description: MARKUP,
          image: SCRIPT_URL,
          category: MARKUP,
          supportedTrust: [MARKUP],
          registrations: [{ agentId: 9, agentRegistry: `eip155:1:${MARKUP}` }],
        },
        agentCardJson: {
          name: MARKUP,
          version: MARKUP,
          url: `${host.url}/a2a`,
          protocolVersion: MARKUP,
          documentationUrl: SCRIPT_URL,
          provider: { organization: MARKUP, url: SCRIPT_URL },
          defaultInputModes: [MARKUP],
          securitySchemes: {
            key: { type: "apiKey", in: MARKUP, name: MARKUP, description: MARKUP },
            open: { type: "openIdConnect", openIdConnectUrl: SCRIPT_URL },
          },
          skills: [{ id: "x", name: MARKUP, description: MARKUP, tags: [MARKUP], examples: [MARKUP] }],
        },
      }),
      record(2, "Pictured", { registration: { image: `${host.url}/logo.svg` } }),
      record(3, "W".repeat(5000), { skills: ["w".repeat(500)], registration: { description: "W".repeat(5000) } }),
    ]);
  });
  after(() => Promise.all([browser?.close(), agentdex?.close(), host?.close()]));

  // The policy is the second line of defence, so the first is checked without it too.
  for (const bypassCSP of [false, true]) {
    test(`markup and script URLs stay text ${bypassCSP ? "without" : "with"} the security policy`, async (t) => {
      const page = await openPage(t, browser, `${agentdex.url}/?q=onerror&skill=${encodeURIComponent(MARKUP)}`, {
        bypassCSP,
      });
      await showsAgents(page, [MARKUP]);
      await page.locator("h3 mark", { hasText: "onerror" }).waitFor();
      await page.locator(".skill-tree").getByText(SCRIPT_URL).waitFor();
      await assertInert(page);

      await assertContains(page.locator(".matched-skills"), /<script>window.ran=1/);
      await page.getByRole("radio", { name: "Skills" }).check();
      const skills = page.getByRole("list", { name: "Matching skills" });
      await assertContains(skills, /<script>window.ran=1.*Offered by "><img/);
      await assertInert(page);
      await page.getByRole("searchbox", { name: "Search agents" }).fill("");
      await assertContains(page.getByRole("list", { name: "Common skills" }), /<script>window.ran=1/);
      await assertInert(page);
      await page.getByRole("radio", { name: "Agents" }).check();
      await showsAgents(page, [MARKUP]);

      await page.locator(".hit h3 a").click();
      await eventually(() => page.locator(".description").allTextContents(), [MARKUP]);
      await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
      await eventually(() => page.locator(".document pre:empty").count(), 0);
      for (const name of ["How to call it", "Agent cards", "Skills", "MCP", "Details"]) {
        await assertContains(page.getByRole("region", { name, exact: true }), /<script>window.ran=1/);
      }
      await page.getByRole("region", { name: "Endpoints" }).getByText(SCRIPT_URL).first().click();
      assert.equal(await page.getByRole("region", { name: "Endpoints" }).getByRole("link").count(), 1);
      assert.equal(await page.getByRole("button", { name: "Load image" }).count(), 0);
      await assertInert(page);

      await page.getByRole("link", { name: "Status" }).click();
      await page.getByRole("link", { name: SCRIPT_URL }).waitFor();
      await assertInert(page);
    });
  }

  test("the page is served with a strict security policy", async () => {
    const response = await fetch(`${agentdex.url}/`);
    await response.text();
    const policy = response.headers.get("content-security-policy").split(/;\s*/);
    for (const directive of [
      "default-src 'none'",
      "script-src 'self'",
      "connect-src 'self'",
      "require-trusted-types-for 'script'",
    ]) {
      assert.ok(policy.includes(directive), directive);
    }
  });

  test("an image is fetched only on request", async (t) => {
    const page = await openPage(t, browser, `${agentdex.url}/${widened()}`);
    await page.getByRole("link", { name: "Pictured" }).click();
    const button = page.getByRole("button", { name: "Load image from 127.0.0.1" });
    await button.waitFor();
    assert.deepEqual(host.requests, []);
    await button.click();
    await page.locator(".avatar img").waitFor();
    assert.deepEqual(host.requests, ["/logo.svg"]);
  });

  test("an address cannot hide its target, and a template is shown as written", async (t) => {
    const endpoints = [
      "http://ex\u0430mple.localhost/",
      `${host.url}/\u202egpj.exe`,
      `${host.url}/pay/{paymentToken}`,
      `${host.url}/天气`,
    ];
    await agentdex.import([
      record(4, "Disguised", { services: endpoints.map((endpoint) => ({ name: "web", endpoint })) }),
    ]);
    const page = await openPage(t, browser, `${agentdex.url}/?agent=8453:4`);
    const listed = page.getByRole("region", { name: "Endpoints" });
    await eventually(
      () => listed.locator(".address").allTextContents(),
      ["http://xn--exmple-4nf.localhost/", `${host.url}/%E2%80%AEgpj.exe`, endpoints[2], endpoints[3]],
    );
    assert.equal(await listed.getByRole("link", { name: "paymentToken" }).count(), 0);
  });

  test("endless words do not break a phone's layout", async (t) => {
    for (const [query, ready] of [
      [widened(), ".hit"],
      [widened("?list=skills"), ".hit"],
      [widened(`?list=skills&q=${"w".repeat(20)}`), ".results .card"],
      ["?agent=8453:3", ".description"],
      ["?view=status", ".bars"],
    ]) {
      const page = await openPage(t, browser, `${agentdex.url}/${query}`, PHONE);
      await page.locator(ready).first().waitFor();
      await assertAccessible(page);
    }
  });
});
