// The probe against servers of the official A2A SDKs: it finds them online, and gives them no work.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startA2a03Agent } from "../support/a2a-0.3-agent.js";
import { A2A_AGENTS, CARD_PATH } from "../support/a2a-agents.js";
import { startAgentdex, until } from "../support/agentdex.js";

const TEXT = "Witness my will";
const TENANT = "Ann's shop";
const PATHS = { JSONRPC: "/rpc", "HTTP+JSON": "/rest" };

const CARD = {
  name: "Notary",
  description: "Witnesses documents.",
  version: "1.0.0",
  capabilities: {},
  skills: [{ id: "witness", name: "Witness", description: "Witnesses one.", tags: ["law"] }],
};

const withCurrentSdk = (language) => (url, { binding, version, tenant }) => {
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: version, tenant }];
  return A2A_AGENTS[language]({ ...CARD, supportedInterfaces }, {});
};
const withOlderSdk = (url, { binding }) => startA2a03Agent({ ...CARD, protocolVersion: "0.3.0", url, preferredTransport: binding });

const inEachBinding = (fields) => Object.keys(PATHS).map((binding) => ({ binding, ...fields }));
const OLDER = inEachBinding({ version: "0.3" });
const ALL = [...inEachBinding({ version: "1.0" }), ...inEachBinding({ version: "1.0", tenant: TENANT }), ...OLDER];

const SDKS = [
  { sdk: "the JavaScript SDK 0.3", start: withOlderSdk, interfaces: OLDER },
  { sdk: "the JavaScript SDK 1", start: withCurrentSdk("JavaScript"), interfaces: ALL },
  { sdk: "the Python SDK 1", start: withCurrentSdk("Python"), interfaces: ALL },
];

/** The path below the interface's address, and the body, that send a message. */
function messageFor({ binding, version, tenant }) {
  const call = (method, params) => ["", { jsonrpc: "2.0", id: 1, method, params }];
  if (version === "1.0") {
    const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: TEXT }] };
    if (binding === "JSONRPC") return call("SendMessage", { message, tenant });
    return [`${tenant ? `/${encodeURIComponent(tenant)}` : ""}/message:send`, { message }];
  }
  if (binding === "JSONRPC") {
    return call("message/send", { message: { kind: "message", messageId: "1", role: "user", parts: [{ kind: "text", text: TEXT }] } });
  }
  return ["/v1/message:send", { message: { messageId: "1", role: "ROLE_USER", content: [{ text: TEXT }] } }];
}

async function sendMessage(url, declared) {
  const [path, body] = messageFor(declared);
  const headers = { "content-type": "application/json", "a2a-version": declared.version };
  const response = await fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.text();
}

let agentdex;
let lastId = 0;
before(async () => {
  agentdex = await startAgentdex({ fetches: true, flags: ["--allow-network", "127.0.0.0/8"] });
});
after(() => agentdex?.close());

/** Registers nothing but the card's address. */
async function probe({ url }) {
  const agentId = ++lastId;
  const rawJson = { name: "Notary", services: [{ name: "A2A", endpoint: url + CARD_PATH }] };
  await agentdex.import([{ chainId: 8453, agentId, rawJson }]);
  return agentdex.server.until("the card's address to call has been asked", async () => {
    const { agent } = await agentdex.graphql(`{ agent(chainId: 8453, agentId: "${agentId}") {
      health responseMs indexing { card { state error } probes { url asked answer wall health } } } }`);
    assert.equal(agent.indexing.card.error, null);
    return agent.indexing.card.state === "OK" && agent.indexing.probes[0]?.answer && agent;
  });
}

for (const { sdk, start, interfaces } of SDKS) {
  describe(`an agent of ${sdk}`, () => {
    for (const declared of interfaces) {
      const { binding, version, tenant } = declared;
      test(`is online in ${version} over ${binding}${tenant ? " with a tenant" : ""}, and its executor does not run`, async (t) => {
        // The JavaScript SDK logs each call that it refuses.
        t.mock.method(console, "error", () => {});
        const agent = await start(`ORIGIN${PATHS[binding]}`, declared);
        t.after(() => agent.close());
        const address = agent.url + PATHS[binding];

        const { health, responseMs, indexing } = await probe(agent);
        const report = JSON.stringify(indexing.probes);
        assert.equal(indexing.probes.length, 1, report);
        const [{ url, asked, answer, ...verdict }] = indexing.probes;
        assert.match(answer, /there is no such task, as expected/, report);
        assert.deepEqual([health, verdict.health, verdict.wall], ["ONLINE", "ONLINE", null]);
        assert.ok(asked.startsWith(`A2A ${version}:`), report);
        assert.equal(decodeURI(url), tenant && binding === "HTTP+JSON" ? `${address}/${tenant}` : address);
        assert.ok(Number.isInteger(responseMs));
        assert.deepEqual(agent.executions(), []);

        // A run would have been noticed, and any earlier one is listed before this.
        const reply = await sendMessage(address, declared);
        assert.ok(reply.includes(TEXT), reply);
        await until("the executor has run", () => agent.executions().includes(TEXT));
        assert.deepEqual(agent.executions(), [TEXT]);
      });
    }
  });
}
