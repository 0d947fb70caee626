// The real `hf-discover` searches a view through ARD, and finds its way there from the manifest.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { freePort } from "../support/loopback.js";
import { COLLECTOR, DRAFT, LEDGER, ON_CHAIN, PUBLIC_URL, RECEIPTS, startCatalogue, VIEW } from "./hosts/catalogue.js";
import { Client, REFUSED } from "./hosts/client.js";

const APPROVED_SERVERS = [ON_CHAIN.registration.name, LEDGER.name, RECEIPTS.name];
const APPROVED = [COLLECTOR.name, ...APPROVED_SERVERS];

let agentdex;
let client;
before(async () => {
  agentdex = await startCatalogue();
  client = new Client("hf-discover", agentdex.url, { http_proxy: agentdex.url });
});
after(() => agentdex?.close());

const ask = async (...args) => JSON.parse(await client.run(...args, "--json"));
const search = (path, ...args) => ask("search", "--registry-url", `${PUBLIC_URL}${path}/ard`, ...args);
const navigate = (url) => ask("navigate", "--max-per-source", "10", url, "invoices");
const names = ({ results }) => results.map((result) => result.displayName).sort();
const visits = ({ discovered }) => discovered.map(({ status, url }) => [status, url]);

test("a search finds the view's agents of both types, with what a call needs", async () => {
  const answer = await search(VIEW, "invoices");
  assert.deepEqual(names(answer), APPROVED);
  const entry = (name) => answer.results.find((result) => result.displayName === name);
  assert.deepEqual([entry(LEDGER.name).type, entry(LEDGER.name).data], ["application/mcp-server-card+json", LEDGER]);
  assert.deepEqual([entry(COLLECTOR.name).type, entry(COLLECTOR.name).data], ["application/a2a-agent-card+json", COLLECTOR]);
});

test("a search keeps to a kind and a limit, with the best match first", async () => {
  assert.deepEqual(names(await search(VIEW, "--kind", "mcp", "invoices")), APPROVED_SERVERS);
  assert.deepEqual(names(await search(VIEW, "--limit", "1", "chase unpaid invoices")), [COLLECTOR.name]);
});

test("navigating from a view's manifest stays within the view", async () => {
  const manifest = `${PUBLIC_URL}${VIEW}/.well-known/ai-catalog.json`;
  const answer = await navigate(manifest);
  assert.deepEqual(visits(answer), [["ok", manifest], ["ok", `${PUBLIC_URL}${VIEW}/ard/search`]]);
  assert.deepEqual(names(answer), APPROVED);
});

test("navigating from the origin reaches the whole catalogue", async () => {
  const answer = await navigate(PUBLIC_URL);
  assert.deepEqual(visits(answer), [["ok", `${PUBLIC_URL}/.well-known/ai-catalog.json`], ["ok", `${PUBLIC_URL}/ard/search`]]);
  assert.deepEqual(names(answer), [...APPROVED, DRAFT.name].sort());
});

test("the fence reports a connection to another address, although the client swallows the error", async () => {
  const allowed = `http://127.0.0.1:${await freePort()}`;
  const program = new Client("hf-discover", allowed, {}).spawn("navigate", agentdex.url, "invoices");
  assert.equal(await program.exited, REFUSED);
  assert.ok(program.stderr.includes(`refused: ${new URL(agentdex.url).host}`), program.stderr);
});
