// Pulling another catalogue: whether memory grows with its size, and whether a pull without news writes anything.

import assert from "node:assert/strict";

import { Agentdex } from "../../checks/support/agentdex.js";
import { PATIENT } from "../support/catalogue.js";
import { send } from "../support/http.js";
import { watchHeap } from "../support/machine.js";
import { startMock } from "../support/mock.js";
import { mib, paragraph, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";

const LARGER = 3;
/** Leaves room for caches that fill, and none for holding the entries. */
const FLAT = 1.25;

/**
 * Runs one `index`, which must walk the whole registry.
 *
 * @param {Agentdex} agentdex
 * @param {{ url: string, servers: number }} registry
 * @param {string[]} flags
 */
async function pull(agentdex, { url, servers }, flags) {
  const served = async () => (await send("GET", `${url}/served`, {})).answer;
  const servedBefore = await served();
  const elapsed = stopwatch();
  const index = agentdex.spawn("index", ["--source", `mcp-registry=${url}`, "--no-fetch", "--json", ...flags]);
  const heap = watchHeap(index.pid);
  const [{ agents, error }] = JSON.parse(await index.succeeded()).sources;
  const measured = { seconds: elapsed(), heap: heap.peak() };
  assert.deepEqual({ agents, error, served: (await served()) - servedBefore }, { agents: servers, error: null, served: servers });
  return measured;
}

/**
 * The position of the change log, which every write to an agent moves.
 *
 * @param {Agentdex} agentdex
 * @param {number} agents How many must be searchable.
 * @returns {Promise<string>}
 */
async function logPosition(agentdex, agents) {
  await agentdex.start(PATIENT);
  await agentdex.indexed();
  const query = "{ searchAgentsGraph(first: 0) { total changeCursor } }";
  const { total, changeCursor } = (await agentdex.graphql(query)).searchAgentsGraph;
  await agentdex.stop();
  assert.equal(total, agents);
  return changeCursor;
}

/** @param {import("../run.js").Options} options */
export async function sources({ agents = 60_000, seed }) {
  paragraph("`index` pulls a mock MCP registry into an empty catalogue, and `index --all` then walks all of it again.");
  const row = table("Servers", "Pull", "Time", "Servers/s", "Peak heap", "Target");
  const heaps = [];
  for (const servers of [Math.ceil(agents / LARGER), agents]) {
    const { program, urls } = await startMock(new URL("mcp-registry.js", import.meta.url), [servers, seed]);
    const registry = { url: urls[0], servers };
    const agentdex = new Agentdex();
    /** @type {(name: string, measured: { seconds: number, heap: number }, target: string) => void} */
    const report = (name, { seconds, heap }, target) =>
      row(whole(servers), name, secs(seconds), whole(servers / seconds), mib(heap), target);

    const first = await pull(agentdex, registry, []);
    const position = await logPosition(agentdex, servers);
    report("First", first, "");
    const second = await pull(agentdex, registry, ["--all"]);
    report("Second", second, verdict("writes no agent", (await logPosition(agentdex, servers)) === position));
    heaps.push(Math.max(first.heap, second.heap));
    await agentdex.close();
    await program.stop();
  }
  const growth = heaps[1] / heaps[0];
  const target = verdict(`at most ${FLAT}×`, growth <= FLAT);
  paragraph(`${LARGER} times the servers take ${times(growth)} the heap. Target ${target}.`);
}
