// From a card that an official A2A SDK serves, through the crawler and the agent page, to that SDK's answer.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { A2A_AGENTS, CARD_PATH } from "../support/a2a-agents.js";
import { startAgentdex } from "../support/agentdex.js";
import { CLIPBOARD, PHONE, assertAccessible, assertContains, launchChromium, openPage } from "./browser.js";
import { record } from "./catalogue.js";
import { copiedRequest, pasted } from "./pasting.js";

const TENANT = "Ann's shop";
const EXTENSIONS = ["urn:example:stamp", "urn:example:seal"];
const SECRETS = { AGENT_KEY: "k3y", AGENT_TOKEN: "t0ken" };
const LOGIN = { "x-key": "k3y", authorization: "Bearer t0ken" };

const BINDINGS = [
  { url: "ORIGIN/rpc", protocolBinding: "JSONRPC" },
  { url: "ORIGIN/rest", protocolBinding: "HTTP+JSON" },
];
const CURRENT = BINDINGS.map((binding) => ({ ...binding, protocolVersion: "1.0", tenant: TENANT }));
const OLDER = BINDINGS.map((binding) => ({ ...binding, protocolVersion: "0.3" }));

const cardWith = (supportedInterfaces) => ({
  name: "Notary",
  description: "Witnesses documents.",
  version: "1.0.0",
  supportedInterfaces,
  capabilities: { extensions: [...EXTENSIONS.map((uri) => ({ uri, required: true })), { uri: "urn:example:ribbon" }] },
  securitySchemes: {
    key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } },
    bearer: { httpAuthSecurityScheme: { scheme: "bearer" } },
    oauth: { oauth2SecurityScheme: { flows: { clientCredentials: { tokenUrl: "ORIGIN/token" } } } },
  },
  securityRequirements: [{ schemes: { key: { list: [] }, bearer: { list: [] } } }, { schemes: { oauth: { list: [] } } }],
  skills: [{ id: "witness", name: "Witness", description: "Witnesses one.", tags: ["law"], examples: ["Witness my will"] }],
});

let agentdex, browser;
let lastId = 0;
before(async () => {
  browser = await launchChromium();
  agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
});
after(() => Promise.all([browser?.close(), agentdex?.close()]));

/** Registers nothing but the card's address. */
async function crawl({ url }) {
  const agentId = ++lastId;
  await agentdex.import([record(agentId, "Notary", { endpoint: url + CARD_PATH })]);
  return agentdex.server.until("the card has been asked for", async () => {
    const { agent } = await agentdex.graphql(`{ agent(chainId: 8453, agentId: "${agentId}") {
      id indexing { card { state error } }
      interfaces { url tenant requiredExtensions logins { schemes { name type scheme location parameterName url } } } } }`);
    return agent.indexing.card.state !== "PENDING" && agent;
  });
}

function assertReadRightly({ indexing, interfaces }, origin, declared) {
  assert.deepEqual(indexing.card, { state: "OK", error: null });
  const blank = { scheme: null, location: null, parameterName: null, url: null };
  const key = { ...blank, name: "key", type: "API_KEY", location: "header", parameterName: "X-Key" };
  const bearer = { ...blank, name: "bearer", type: "HTTP", scheme: "bearer" };
  const oauth = { ...blank, name: "oauth", type: "OAUTH2", url: `${origin}/token` };
  // Protocol Buffers write a map in any order.
  for (const { schemes } of interfaces.flatMap(({ logins }) => logins)) {
    schemes.sort((left, right) => left.name.localeCompare(right.name));
  }
  assert.deepEqual(
    interfaces,
    declared.map(({ url, tenant = null }) => ({
      url: url.replace("ORIGIN", origin),
      tenant,
      requiredExtensions: EXTENSIONS,
      logins: [{ schemes: [bearer, key] }, { schemes: [oauth] }],
    })),
  );
}

for (const [language, startAgent] of Object.entries(A2A_AGENTS)) {
  describe(`an agent of the ${language} SDK with a tenant, required extensions and two logins together`, () => {
    const declared = [...CURRENT, ...OLDER];
    let agent, crawled;
    before(async () => {
      agent = await startAgent(cardWith(declared), LOGIN);
      crawled = await crawl(agent);
    });
    after(() => agent?.close());

    const open = (t, options) => openPage(t, browser, `${agentdex.url}/?agent=${crawled.id}`, { ...CLIPBOARD, ...options });

    test("has its card read", () => assertReadRightly(crawled, agent.url, declared));

    test("has its needs shown", async (t) => {
      const page = await open(t, PHONE);
      const entry = page.locator(".interface").first();
      await assertContains(entry, /Any one of these:[^:]+together with: .*An OAuth 2\.0 token from/);
      await assertContains(entry, /TenantAnn's shopRequired extensionsurn:example:stampurn:example:sealcurl/);
      await assertContains(entry, /Set AGENT_TOKEN to your token; AGENT_KEY to the key for X-Key\./);
      await assertAccessible(page);
    });

    for (const [index, { protocolBinding, protocolVersion, tenant = "" }] of declared.entries()) {
      test(`answers the copied request in ${protocolVersion} over ${protocolBinding}, and no lesser one`, async (t) => {
        // The JavaScript SDK logs each call that it refuses.
        t.mock.method(console, "error", () => {});
        const command = await copiedRequest(await open(t), index);
        const answer = await pasted(command, SECRETS);
        assert.ok(answer.includes(`Tenant [${tenant}] heard: Witness my will`), answer);

        for (const name of Object.keys(SECRETS)) assert.equal(await pasted(command, { ...SECRETS, [name]: "" }), "Log in");
        const withoutExtensions = command.replace(/^.*A2A-Extensions.*\n/gm, "");
        assert.match(await pasted(withoutExtensions, SECRETS), /extension.*urn:example:s/i);
      });
    }
  });
}

test("the JavaScript SDK's card is read under `legacyCompat`, where only a request with a version gets it", async (t) => {
  const agent = await A2A_AGENTS.JavaScript(cardWith(CURRENT), LOGIN);
  t.after(() => agent.close());
  const served = (headers) => fetch(agent.url + CARD_PATH, { headers });
  assert.equal((await served({})).status, 400);
  const { securitySchemes } = await (await served({ "A2A-Version": "1.0" })).json();
  assert.equal(securitySchemes.key.scheme.$case, "apiKeySecurityScheme");

  assertReadRightly(await crawl(agent), agent.url, CURRENT);
});
