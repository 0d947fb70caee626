// What a day of watching agents that never change costs their hosts, and the store.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

import { Agentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { countAgents, PATIENT } from "../support/catalogue.js";
import { paragraph, progress, secs, stopwatch, table, verdict, whole } from "../support/report.js";
import { ALLOW_LOOPBACK, IS_ONLINE } from "./cards.js";
import { isMcpServer, startSteadyHosts, STEADY_HOSTS } from "./steady-agents.js";

/** @typedef {import("./steady-agents.js").Traffic} Traffic */

const HOUR_SECONDS = 3600;
/** The default limit of 20 a second, and the burst of 5 that a host may get after a rest. */
const MOST_IN_A_SECOND = 25;
/** Growth up to this share of the file counts as nothing. */
const NEGLIGIBLE = 0.01;

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * The environment of a program whose date is ahead. Its timers keep their pace. The loader expands `$LIB`.
 *
 * @param {number} hours
 */
const hoursAhead = (hours) => ({
  LD_PRELOAD: "/usr/$LIB/faketime/libfaketime.so.1",
  FAKETIME: `+${hours * HOUR_SECONDS}`,
  FAKETIME_DONT_FAKE_MONOTONIC: "1",
  NO_FAKE_STAT: "1",
});

function requireShiftedTime() {
  const shifted = Number(execFileSync("date", ["+%s"], { env: { ...process.env, ...hoursAhead(1) }, encoding: "utf8" }));
  if (shifted - Date.now() / 1000 < HOUR_SECONDS / 2) throw new Error("the date cannot be shifted; install libfaketime");
}

/** @param {Agentdex} agentdex */
function measureStore({ data }) {
  const file = join(data, "catalogue.sqlite");
  /** @param {string} sql */
  const ask = (sql) => execFileSync("sqlite3", [file, sql], { encoding: "utf8" });
  assert.match(ask("PRAGMA wal_checkpoint(TRUNCATE)"), /^0\|/);
  // The last number, and not a count, which pruning would lower.
  return { bytes: statSync(file).size, lastChange: Number(ask("SELECT max(seq) FROM changes")) };
}

/**
 * @param {Traffic[]} rounds
 * @param {number} agents
 */
function reportRequests(rounds, agents) {
  /** @param {number} requests */
  const daily = (requests) => (requests * 24) / rounds.length;
  const byAgent = Array.from({ length: agents }, (_, index) => daily(sum(rounds.map((round) => round.byAgent[index]))));
  const row = table("Agents", "Number", "Requests a day for each: mean", "Most");
  /** @type {(name: string, counts: number[]) => void} */
  const report = (name, counts) => {
    if (counts.length === 0) return;
    const most = counts.reduce((left, right) => Math.max(left, right));
    row(name, whole(counts.length), (sum(counts) / counts.length).toFixed(1), whole(most));
  };
  report("A2A: card and probe", byAgent.filter((_, index) => !isMcpServer(index)));
  report("MCP: probe and tools", byAgent.filter((_, index) => isMcpServer(index)));
  report("All", byAgent);
  const robots = daily(sum(rounds.map((round) => round.robots)));
  const bodies = daily(sum(rounds.map((round) => round.bodies)));
  paragraph(
    `Besides these, a day has ${whole(robots)} requests for \`robots.txt\`, which each \`index\` reads anew. ` +
      `Cards and lists of tools are sent in full ${whole(bodies)} times.`,
  );
}

/** @param {Traffic[]} rounds */
function reportBusiestHost(rounds) {
  const hosts = rounds[0].byHost.map((_, host) => rounds.map((round) => round.byHost[host]));
  const totals = hosts.map((visits) => sum(visits.map((visit) => visit.requests)));
  const requests = Math.max(...totals);
  const busySeconds = sum(hosts[totals.indexOf(requests)].map((visit) => visit.busySeconds));
  const peak = Math.max(...hosts.map((visits) => Math.max(...visits.map((visit) => visit.peak))));
  const row = table("Busiest host: requests a day", "Mean over the day", "Mean within a round", "Most in one second, at any host", "Target");
  row(
    whole((requests * 24) / rounds.length),
    `${(requests / (rounds.length * HOUR_SECONDS)).toFixed(3)}/s`,
    `${(requests / busySeconds).toFixed(1)}/s`,
    whole(peak),
    verdict(`at most ${MOST_IN_A_SECOND} (20 and a burst of 5)`, peak <= MOST_IN_A_SECOND),
  );
}

/** @param {ReturnType<typeof measureStore>[]} sizes At the start, and after each hour. */
function reportGrowth(sizes) {
  const before = sizes[0];
  const after = sizes[sizes.length - 1];
  // It tells a file that settles from one that keeps growing.
  const lateGrowth = after.bytes - sizes[Math.floor((sizes.length - 1) / 2)].bytes;
  const growth = after.bytes - before.bytes;
  const entries = after.lastChange - before.lastChange;
  const isNothing = entries === 0 && growth <= NEGLIGIBLE * before.bytes;
  const row = table("SQLite file before, in bytes", "Growth", "Of it, in the second half", "Entries added to the change log", "Target");
  const target = verdict(`about nothing (no entry, at most ${100 * NEGLIGIBLE}%)`, isNothing);
  row(whole(before.bytes), whole(growth), whole(lateGrowth), whole(entries), target);
}

/** @param {{ agents: number, hours: number, seed: number }} options */
export async function day({ agents, hours, seed }) {
  requireShiftedTime();
  paragraph(
    `${whole(agents)} agents that never change, on up to ${STEADY_HOSTS} hosts that answer at once. A tenth are MCP servers; the ` +
      "others have an A2A card, which answers 304 to a conditional request, and an address to call. All settings are the " +
      `defaults. After a first \`index\`, which is not counted, come ${hours} more, each with the date set another hour ahead ` +
      "by libfaketime. A round runs in real time, so the hosts' rates are real. They are timed on arrival, where a busy " +
      "machine may bunch requests. The file is measured after a checkpoint.",
  );
  const hosts = await startSteadyHosts({ agents, seed });
  const agentdex = new Agentdex();
  const file = join(agentdex.folder, "corpus.jsonl");
  await writeCorpus(file, agents, hosts.recordOf);
  await agentdex.run("import", [file]);

  /** @param {number} hour */
  async function round(hour) {
    agentdex.options.env = hoursAhead(hour);
    const elapsed = stopwatch();
    const { fetched, failed } = JSON.parse(await agentdex.run("index", ["--json", ...ALLOW_LOOPBACK]));
    progress(`hour ${hour}: ${whole(fetched)} fetches in ${secs(elapsed())}`);
    const traffic = await hosts.takeTraffic();
    assert.deepEqual({ failed, unasked: traffic.byAgent.filter((requests) => requests === 0).length }, { failed: 0, unasked: 0 });
    return traffic;
  }

  await round(0);
  const sizes = [measureStore(agentdex)];
  const rounds = [];
  for (let hour = 1; hour <= hours; hour++) {
    rounds.push(await round(hour));
    sizes.push(measureStore(agentdex));
  }
  reportRequests(rounds, agents);
  reportBusiestHost(rounds);
  reportGrowth(sizes);
  await hosts.program.stop();

  await agentdex.start(PATIENT);
  await agentdex.indexed();
  assert.equal(await countAgents(agentdex, IS_ONLINE), agents, "every agent should be online");
  await agentdex.close();
}
