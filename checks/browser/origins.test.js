// Which pages can read a server on loopback. Each refusal has a control, in which a setting lets the same page in.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { startAgentdex } from "../support/agentdex.js";
import { launchChromium, openPage } from "./browser.js";
import { record, startHost } from "./catalogue.js";

const [FOREIGN, REBOUND] = ["foreign.test", "rebound.test"];
const NAME = "Confidential";
const EVERYTHING = { post: NAME, get: NAME, rest: NAME, socket: NAME };
const NOTHING = { post: null, get: null, rest: null, socket: null };

const renamed = (url, name) => url.replace("127.0.0.1", name);

/** The name of the server's agent, as the page learns it in each way; null where it does not. */
const readBy = (page, server) =>
  page.evaluate(async (server) => {
    const query = "{ agents { agentName } }";
    const nameIn = (answer) => answer?.data?.agents[0].agentName ?? answer?.agents?.[0].name ?? null;
    const fetched = (path, options) =>
      fetch(server + path, options)
        .then((response) => response.json())
        .then(nameIn, () => null);
    const overSocket = new Promise((resolve) => {
      const socket = new WebSocket(`${server.replace("http", "ws")}/graphql`, "graphql-transport-ws");
      socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init" }));
      socket.onclose = () => resolve(null);
      socket.onmessage = (event) => {
        const { type, payload } = JSON.parse(event.data);
        if (type === "connection_ack") socket.send(JSON.stringify({ type: "subscribe", id: "1", payload: { query } }));
        if (type === "next") resolve(nameIn(payload));
      };
    });
    const headers = { "content-type": "application/json" };
    return {
      post: await fetched("/graphql", { method: "POST", headers, body: JSON.stringify({ query }) }),
      get: await fetched(`/graphql?${new URLSearchParams({ query })}`),
      rest: await fetched("/api/v1/agents"),
      socket: await overSocket,
    };
  }, server);

/** Registers an agent in the way that needs no preflight, and whose answer the page need not see. */
const writeBy = (page, server) =>
  page.evaluate(async (server) => {
    const body = JSON.stringify({ type: "discovery", payload: { agentId: "planted", capabilities: ["plant"] } });
    await fetch(`${server}/discovery`, { method: "POST", mode: "no-cors", body }).catch(() => {});
  }, server);

describe("pages on other origins", () => {
  let browser, site;
  before(async () => {
    browser = await launchChromium([FOREIGN, REBOUND, "localhost"]);
    site = await startHost();
    site.files.set("/", { type: "text/html", body: "<!doctype html><title>A page</title>" });
  });
  after(() => Promise.all([browser?.close(), site?.close()]));

  async function serve(t, settings) {
    const agentdex = await startAgentdex({ flags: ["--open-registration"], settings });
    t.after(() => agentdex.close());
    await agentdex.import([record(1, NAME)]);
    return agentdex;
  }

  async function countAgents(agentdex) {
    await agentdex.indexed();
    return (await agentdex.graphql("{ countAgents }")).countAgents;
  }

  test("a page on another site, or from a file, reads and writes nothing", async (t) => {
    const agentdex = await serve(t);
    for (const url of [renamed(site.url, FOREIGN), new URL(".", import.meta.url).href]) {
      const page = await openPage(t, browser, url);
      assert.deepEqual(await readBy(page, agentdex.url), NOTHING);
      await writeBy(page, agentdex.url);
    }
    assert.equal(await countAgents(agentdex), 1);
  });

  test("it does both once its origin is listed, and only reads under `*`", async (t) => {
    const origin = renamed(site.url, FOREIGN);
    const page = await openPage(t, browser, origin);
    for (const [listed, agents] of Object.entries({ [origin]: 2, "*": 1 })) {
      const agentdex = await serve(t, `[server]\ncors_origins = ["${listed}"]`);
      assert.deepEqual(await readBy(page, agentdex.url), EVERYTHING);
      await writeBy(page, agentdex.url);
      assert.equal(await countAgents(agentdex), agents);
    }
  });

  test("a page on loopback works", async (t) => {
    const agentdex = await serve(t);
    for (const name of ["127.0.0.1", "localhost"]) {
      assert.deepEqual(await readBy(await openPage(t, browser, renamed(site.url, name)), agentdex.url), EVERYTHING);
    }
  });

  test("a name that was pointed at loopback reads and writes nothing, even under `*`", async (t) => {
    for (const settings of ["", '[server]\ncors_origins = ["*"]']) {
      const agentdex = await serve(t, settings);
      const origin = renamed(agentdex.url, REBOUND);
      // Any document of that origin will do, and so does the refusal.
      const page = await openPage(t, browser, origin);
      assert.match(await page.locator("body").textContent(), /`public_url`/);
      assert.deepEqual(await readBy(page, origin), NOTHING);
      await writeBy(page, origin);
      assert.equal(await countAgents(agentdex), 1);
    }
  });

  test("that name works once it is the `public_url`", async (t) => {
    const agentdex = await serve(t, `public_url = "http://${REBOUND}"`);
    const origin = renamed(agentdex.url, REBOUND);
    const page = await openPage(t, browser, origin);
    assert.deepEqual(await readBy(page, origin), EVERYTHING);
    await writeBy(page, origin);
    assert.equal(await countAgents(agentdex), 2);
  });
});
