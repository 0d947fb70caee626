// What it costs to stay at the head of a chain, in calls to its node.

import { setTimeout as sleep } from "node:timers/promises";

import { startAgentdex, until } from "../../checks/support/agentdex.js";
import { countAgents } from "../support/catalogue.js";
import { paragraph, progress, secs, table, verdict, whole } from "../support/report.js";
import { CAP_BLOCKS, startNode } from "./node.js";

const BLOCK_TIMES_MS = [12_000, 2000, 250];
const MS_PER_AGENT = 60_000;
const FIRST_AGENTS = 10;
const DAY_MS = 86_400_000;
const MOST_CALLS_PER_DAY = 20_000;
/** Unknown ids, so that no chain gets another's special treatment. */
const FIRST_CHAIN_ID = 900_001;
/** The pause between polls follows their cost, so the first ones are not typical. */
const WARM_UP_POLLS = 2;
/** Longer than two of the longest pauses between polls. */
const SLOW_POLLS = { timeoutMs: 150_000, intervalMs: 500 };

/** @param {import("../../checks/support/agentdex.js").Agentdex} agentdex */
async function countCurrent(agentdex) {
  /** @type {{ state: string }[]} */
  const chains = (await agentdex.graphql("{ status { chains { state } } }")).status.chains;
  return chains.filter(({ state }) => state === "CURRENT").length;
}

/** @param {{ tally: () => Promise<import("./node.js").Tally> }} node */
async function warmUp(node) {
  const countPolls = async () => (await node.tally()).polls.length;
  const wanted = (await countPolls()) + WARM_UP_POLLS;
  await until("the first polls are over", async () => (await countPolls()) >= wanted, SLOW_POLLS);
}

/**
 * Counts from the start of one poll to the start of another, so that no poll is counted in part.
 *
 * @param {import("./node.js").Tally["polls"]} polls
 */
function costOf(polls) {
  if (polls.length < 2) throw new Error("a chain was not polled twice; raise --seconds");
  const [first, last] = [polls[0], polls[polls.length - 1]];
  const [calls, spanMs, count] = [last.callsBefore - first.callsBefore, last.atMs - first.atMs, polls.length - 1];
  return { count, secondsApart: spanMs / 1000 / count, callsEach: calls / count, callsPerDay: (calls * DAY_MS) / spanMs };
}

/**
 * On a fast chain under a cap, reading each block once already takes more calls than the target.
 *
 * @param {number} callsPerDay
 * @param {{ blockMs: number, maxRange?: number }} shape
 */
function targetFor(callsPerDay, { blockMs, maxRange = Infinity }) {
  const rangesPerDay = DAY_MS / blockMs / maxRange;
  if (rangesPerDay > MOST_CALLS_PER_DAY) return `none: a day has ${whole(rangesPerDay)} ranges`;
  return verdict(`at most ${whole(MOST_CALLS_PER_DAY)}`, callsPerDay <= MOST_CALLS_PER_DAY);
}

/** @param {import("../run.js").Options} options */
export async function following({ seconds = 240, seed }) {
  const chains = [];
  for (const maxRange of [undefined, CAP_BLOCKS]) {
    for (const blockMs of BLOCK_TIMES_MS) {
      /** @type {number} */
      const chainId = FIRST_CHAIN_ID + chains.length;
      const blocks = (FIRST_AGENTS * MS_PER_AGENT) / blockMs;
      const node = await startNode({ chainId, seed, agents: FIRST_AGENTS, blocks, blockMs, maxRange, grows: true });
      chains.push({ chainId, blockMs, maxRange, node });
    }
  }
  const agentdex = await startAgentdex({ settings: chains.map(({ node }) => node.settings).join("\n") });
  const areAllCurrent = async () => (await countCurrent(agentdex)) === chains.length;
  await agentdex.server.until("every chain is current", areAllCurrent, SLOW_POLLS);
  await Promise.all(chains.map(({ node }) => warmUp(node)));

  progress(`counting calls for ${seconds} s`);
  const before = await Promise.all(chains.map(({ node }) => node.tally()));
  await sleep(seconds * 1000);
  const after = await Promise.all(chains.map(({ node }) => node.tally()));

  // Few calls are worth nothing if agents are missed.
  for (const [place, { chainId }] of chains.entries()) {
    const hasAll = async () => (await countAgents(agentdex, { chainId })) >= after[place].agents;
    await agentdex.server.until(`chain ${chainId} has every agent`, hasAll, SLOW_POLLS);
  }
  await agentdex.server.until("every chain is still current", areAllCurrent, SLOW_POLLS);

  paragraph(
    `One \`serve\` with default settings follows ${chains.length} chains, each with a registration a minute. ` +
      `The mock nodes count each call of a batch, over the whole polls within ${seconds} s.`,
  );
  const row = table("Block time", "Cap on logs", "Polls", "A poll every", "Calls a poll", "Calls a day", "Target");
  for (const [place, { blockMs, maxRange }] of chains.entries()) {
    const { count, secondsApart, callsEach, callsPerDay } = costOf(after[place].polls.slice(before[place].polls.length));
    const cap = maxRange ? `${maxRange} blocks` : "none";
    const target = targetFor(callsPerDay, { blockMs, maxRange });
    row(`${blockMs / 1000} s`, cap, whole(count), secs(secondsApart), callsEach.toFixed(2), whole(callsPerDay), target);
  }
  await agentdex.close();
  for (const { node } of chains) await node.program.stop();
}
