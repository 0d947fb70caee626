// Capability searches through each registry protocol, while leases are renewed and sockets stay open.

import { setTimeout as sleep } from "node:timers/promises";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { inParallel } from "../../checks/support/parallel.js";
import { COMMON_SKILLS, RARE_SKILLS } from "../corpus/vocabulary.js";
import { countAgents, fill } from "../support/catalogue.js";
import { settle, watchHeap } from "../support/machine.js";
import { pace } from "../support/pace.js";
import { PAGE_SIZE } from "../support/questions.js";
import { mib, ms, paragraph, percentile, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { AgentChatClient } from "./agentchat.js";
import { registryClient } from "./protocols.js";

/** @typedef {import("./protocols.js").Search} Search */

const KEY = "benchmark-write-key";
const LEASE_SECONDS = 60;
const RENEW_SECONDS = 20;
const WRITERS = 100;
const LEASED = "holds_lease";
const CONNECTED = "holds_socket";
/** Common and rare skills in turn. */
const SEARCHED = RARE_SKILLS.slice(0, 40).flatMap((rare, index) => [COMMON_SKILLS[index % COMMON_SKILLS.length], rare]);

/**
 * A socket allows one message a second, so searches take the sockets in turn.
 *
 * @param {AgentChatClient[]} clients
 * @returns {Search}
 */
function searchOverSockets(clients) {
  let turn = 0;
  return async (capability, limit) => {
    const frame = { type: "SEARCH_SKILLS", query: { capability, limit } };
    const { answer, elapsedMs } = await clients[turn++ % clients.length].request(frame, "SEARCH_RESULTS");
    return { rows: answer.results.length, total: answer.total, elapsedMs };
  };
}

/**
 * Searches through each protocol in turn, one request at a time, checking every total.
 *
 * @param {Record<string, Search>} searches
 * @param {Map<string, number>} totals
 * @param {number} seconds
 */
async function timeSearches(searches, totals, seconds) {
  const cases = Object.entries(searches).flatMap(([protocol, search]) =>
    [PAGE_SIZE, undefined].map((limit) => ({
      protocol,
      search,
      limit,
      mostRows: 0,
      timesMs: /** @type {number[][]} */ ([[], []]),
    })),
  );
  const elapsed = stopwatch();
  for (let round = 0; elapsed() < seconds || round < 2; round++) {
    const skill = SEARCHED[round % SEARCHED.length];
    for (const entry of cases) {
      const { rows, total, elapsedMs } = await entry.search(skill, entry.limit);
      const isRight =
        total === totals.get(skill) && (entry.limit ? rows === Math.min(entry.limit, total) : rows >= Math.min(1, total));
      if (!isRight)
        throw new Error(`${entry.protocol} gave ${rows} rows of ${total} for ${skill}; GraphQL counts ${totals.get(skill)}`);
      entry.timesMs[round % 2].push(elapsedMs);
      entry.mostRows = Math.max(entry.mostRows, rows);
    }
    await sleep(100);
  }
  return cases;
}

/** @param {import("../run.js").Options} options */
export async function registry({ agents = 100_000, seconds = 70, seed }) {
  const [leases, sockets] = [Math.ceil(agents / 20), Math.ceil(agents / 100)];
  const held = `${whole(leases)} agents that renew ${LEASE_SECONDS}-second leases every ${RENEW_SECONDS} s, and ${whole(sockets)} AgentChat sockets`;
  paragraph(`${whole(agents)} imported agents, ${held}, held for ${seconds} s.`);
  const agentdex = await startAgentdex({ flags: ["--write-key", KEY], key: KEY });
  await fill(agentdex, { agents, seed });
  await settle(agentdex.server);
  const totals = new Map();
  for (const skill of SEARCHED) totals.set(skill, await countAgents(agentdex, { skills_in: [skill] }));
  const heap = watchHeap(agentdex.server.pid);

  /** @type {unknown[]} */
  const failures = [];
  /** @param {unknown} error */
  const failed = (error) => void failures.push(error);
  const client = registryClient(agentdex);
  /** @param {number} index */
  const lease = (index) => client.lease(index, { id: `worker-${index}`, capability: LEASED, ttl: LEASE_SECONDS }).catch(failed);
  const row = table("Measure", "Result", "Target");

  /** @type {AgentChatClient[]} */
  const chats = [];
  let elapsed = stopwatch();
  await inParallel(sockets, WRITERS, async (index) => {
    chats[index] = new AgentChatClient(agentdex);
    await chats[index].logIn(`chat-${index}`);
    await chats[index].register(CONNECTED).catch(failed);
  });
  row(`Log in and register over ${whole(sockets)} sockets, ${WRITERS} at a time`, secs(elapsed()), "");
  elapsed = stopwatch();
  await inParallel(leases, WRITERS, lease);
  row(`Register ${whole(leases)} leases, ${WRITERS} at a time`, secs(elapsed()), "");

  /** @type {ReturnType<typeof lease>[]} */
  const renewals = [];
  const stopRenewing = pace(leases / RENEW_SECONDS, (serial) => renewals.push(lease(serial % leases)));
  const cases = await timeSearches({ ...client.searches, AgentChat: searchOverSockets(chats) }, totals, seconds);
  stopRenewing();
  const renewalsMs = (await Promise.all(renewals)).flatMap((renewal) => renewal?.elapsedMs ?? []);

  const [leased, connected] = await Promise.all(
    [LEASED, CONNECTED].map((skill) => countAgents(agentdex, { skills_in: [skill] })),
  );
  const open = chats.filter((chat) => chat.isOpen).length;
  const isIntact = leased === leases && connected === sockets && open === sockets;
  row(
    "Failed registrations and renewals",
    `${failures.length} of ${whole(sockets + leases + renewals.length)}`,
    verdict("none", failures.length === 0),
  );
  row(
    "At the end",
    `${whole(leased)} leases, ${whole(connected)} AgentChat agents, ${whole(open)} open sockets`,
    verdict("all", isIntact),
  );
  row("Renewal", `median ${ms(percentile(renewalsMs, 0.5))}, p99 ${ms(percentile(renewalsMs, 0.99))}`, "");
  row("Peak heap", mib(heap.peak()), "");

  const searchRow = table(
    "Capability search",
    "Rows, at most",
    "Median, skill held by 21%",
    "Median, skill held by 0.1%",
    "p99",
    "Target",
  );
  for (const { protocol, limit, mostRows, timesMs } of cases) {
    const medians = timesMs.map((samples) => percentile(samples, 0.5));
    const name = `${protocol}, ${limit ? `limit ${limit}` : "default limit"}`;
    searchRow(
      name,
      whole(mostRows),
      ...medians.map(ms),
      ms(percentile(timesMs.flat(), 0.99)),
      verdict("median of 5 ms", Math.max(...medians) <= 5),
    );
  }
  if (failures.length > 0) console.error("The first failure:", failures[0]);
  if (failures.length > 0 || !isIntact) process.exitCode = 1;
  for (const chat of chats) chat.socket.terminate();
  await agentdex.close();
}
