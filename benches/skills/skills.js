// The speed of matching, suggesting and searching skills, against that of a filter by exact ids.

import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";

import { startAgentdex } from "../../checks/support/agentdex.js";
import { seeded } from "../corpus/random.js";
import { fill } from "../support/catalogue.js";
import { send } from "../support/http.js";
import { settle, watchHeap } from "../support/machine.js";
import { mib, ms, paragraph, percentile, progress, secs, table, times, verdict, whole } from "../support/report.js";
import { Corpus } from "./corpus.js";
import { searchSkills, skillsIn, skillsMatch, suggestSkills } from "./requests.js";
import { Scan } from "./scan.js";

/**
 * @typedef {import("./requests.js").Request} Request
 * @typedef {{ name: string, maxRatio?: number, requests: Request[] }} Workload The ratio is to the time of `skills_in`.
 */

const ASKED_SKILLS = 500;
const WARM_UP_SKILLS = 30;
const LONGEST_PREFIX = 8;

/**
 * Different skills, drawn as often as agents have them.
 *
 * @param {Corpus} corpus
 * @param {number} count
 */
function drawRanks(corpus, count) {
  const random = seeded(corpus.seed, 9);
  /** @type {Set<number>} */
  const ranks = new Set();
  while (ranks.size < Math.min(count, corpus.skills.length)) ranks.add(corpus.drawSkill(random));
  return [...ranks];
}

/**
 * @param {Scan} scan
 * @param {Scan["skills"]} skills
 * @param {number[]} prefixLengths
 * @returns {Workload[]} `skills_in` is the first.
 */
function workloadsFor(scan, skills, prefixLengths) {
  // People start to type at the verb or at a noun.
  const phrases = skills.map(({ words }, at) => words.slice(at % 2).join(" "));
  const suggesting = prefixLengths.map((length) => {
    const prefixes = new Set(phrases.map((phrase) => phrase.slice(0, length).trim()).filter((text) => text.length === length));
    const requests = [...prefixes].map((text) => suggestSkills(scan, text));
    return { name: `\`suggestSkills\`, ${length} typed`, maxRatio: 5, requests };
  });
  return [
    { name: "`skills_in`", requests: skills.map(skillsIn) },
    { name: "`skills_match`", maxRatio: 2, requests: skills.map((skill) => skillsMatch(scan, skill)) },
    ...suggesting,
    { name: "`searchSkills` by words", maxRatio: 10, requests: skills.map((skill) => searchSkills(scan, skill)) },
  ];
}

/**
 * Sends each request once, and returns the times of each workload. They are shuffled together, so that a change
 * in the machine's speed affects all. The checks come last, so that they do not disturb the times.
 *
 * @param {import("../support/catalogue.js").Agentdex} agentdex
 * @param {Workload[]} workloads
 */
async function timeRequests(agentdex, workloads) {
  const random = seeded(10);
  const turns = workloads.flatMap(({ requests }, workload) =>
    requests.map((request) => ({ ...request, workload, turn: random() })),
  );
  const answered = [];
  for (const request of turns.sort((left, right) => left.turn - right.turn)) {
    answered.push({ ...request, ...(await send("POST", `${agentdex.url}/graphql`, agentdex.headers, { query: request.query })) });
  }
  /** @type {number[][]} */
  const samples = workloads.map(() => []);
  for (const { query, check, workload, answer, elapsedMs } of answered) {
    try {
      assert.equal(answer.errors, undefined);
      check(answer.data.result);
    } catch (cause) {
      throw new Error(`a wrong answer to ${query}`, { cause });
    }
    samples[workload].push(elapsedMs);
    // The scans take long, and an idle connection is only dropped when timers can run.
    await setImmediate();
  }
  return samples;
}

/** @param {import("../run.js").Options} options */
export async function skills({ agents = 500_000, seed }) {
  if (agents < 1000) throw new Error("skills needs at least 1,000 agents");
  const corpus = new Corpus({ agents, seed });
  const scan = new Scan(corpus);
  const drawn = drawRanks(corpus, ASKED_SKILLS + WARM_UP_SKILLS).map((rank) => scan.skills[rank]);
  // The first requests build the server's tables. These ask for nothing that is measured later.
  const warmUps = workloadsFor(scan, drawn.splice(-WARM_UP_SKILLS), [LONGEST_PREFIX + 1]);
  const prefixLengths = Array.from({ length: LONGEST_PREFIX }, (_, at) => at + 1);
  const workloads = workloadsFor(scan, drawn, prefixLengths);

  const agentdex = await startAgentdex();
  const heap = watchHeap(agentdex.server.pid);
  const imported = await fill(agentdex, { agents, seed }, (index) => corpus.record(index));
  await settle(agentdex.server);
  const whileIndexing = heap.peak();
  progress("measuring, and then checking every answer against a plain scan");
  const slowestWarmUp = Math.max(...(await timeRequests(agentdex, warmUps)).flat());
  const samples = await timeRequests(agentdex, workloads);
  const whileSearching = heap.peak();
  await agentdex.close();

  paragraph(
    `${whole(agents)} agents with ${whole(scan.skills.length)} distinct skills under ${whole(scan.byId.size)} ids, ` +
      `searchable after ${secs(imported.seconds)}. One connection, and no request repeats. ` +
      `The slowest request of the warm-up took ${ms(slowestWarmUp)}.`,
  );
  const row = table("Request", "Different ones", "Median", "p99", "Against `skills_in`", "Target");
  const base = percentile(samples[0], 0.5);
  for (const [at, { name, maxRatio, requests }] of workloads.entries()) {
    const median = percentile(samples[at], 0.5);
    const comparison = maxRatio ? [times(median / base), verdict(`${maxRatio}×`, median <= maxRatio * base)] : ["", ""];
    row(name, whole(requests.length), ms(median), ms(percentile(samples[at], 0.99)), ...comparison);
  }
  const heapRow = table("Peak heap of `serve`", "Result", "Target");
  heapRow("While indexing", mib(whileIndexing), verdict("under 1 GiB", whileIndexing < 2 ** 30));
  heapRow("While searching", mib(whileSearching), verdict("under 1 GiB", whileSearching < 2 ** 30));
}
