// The targets that concern agentdex alone.

import { startAgentdex } from "../../checks/support/agentdex.js";
import { ask, fill, PATIENT } from "../support/catalogue.js";
import { settle } from "../support/machine.js";
import { DROPDOWN, graphqlRequest, graphqlRequests, NEWEST_FIRST } from "../support/questions.js";
import { mib, ms, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";
import { alternate, median, medianRatio } from "../support/rounds.js";
import { WARM_UP_SECONDS, wrk } from "../support/wrk.js";
import { measureUnderUpdates } from "./under-updates.js";

/**
 * @typedef {import("../support/catalogue.js").Agentdex} Agentdex
 * @typedef {import("./peers.js").Contest} Contest
 * @typedef {ReturnType<typeof table>} Row
 * @typedef {{ agentdex: Agentdex, bodies: object[] }} Side
 */

const MAX_PAGE = 10_000;
/** Import counts as linear while a corpus ten times as large keeps this share of the rate. */
const LINEAR_SHARE = 0.75;

/**
 * Compares two medians on one connection, and returns a row's result and target.
 *
 * @param {[Side, Side]} sides
 * @param {number} most The greatest ratio that meets the target.
 * @param {Contest} contest
 */
async function compareMedians(sides, most, { seconds, rounds }) {
  /** @type {(side: Side, seconds: number) => Promise<number>} */
  const medianMs = async ({ agentdex, bodies }, seconds) =>
    (await wrk(`${agentdex.url}/graphql`, bodies, { seconds, connections: 1 })).medianMs;
  for (const side of sides) await medianMs(side, WARM_UP_SECONDS);
  const measurements = sides.map((side) => () => medianMs(side, seconds));
  const [values, bases] = await alternate(rounds, measurements);
  const { ratio, text } = medianRatio(values, bases);
  return [`${ms(median(values))} against ${ms(median(bases))}: ${text}`, verdict(`at most ${most}×`, ratio <= most)];
}

/**
 * @param {import("./agentdex.js").Loaded} large
 * @param {Contest} contest
 * @param {Row} row
 */
async function measureAgainstTenth({ agentdex, loaded }, contest, row) {
  const agents = Math.ceil(contest.workspace.agents / 10);
  const tenth = await startAgentdex();
  const { rate } = await fill(tenth, { agents, seed: contest.workspace.seed });
  const share = loaded.rate / rate;
  row(
    `Import rate, against ${whole(agents)} agents`,
    `${whole(loaded.rate)} against ${whole(rate)} agents/s: ${times(share)}`,
    verdict(`linear (${times(LINEAR_SHARE)} or more)`, share >= LINEAR_SHARE),
  );
  await settle(tenth.server);
  for (const workload of NEWEST_FIRST) {
    const bodies = graphqlRequests(workload);
    const cells = await compareMedians([{ agentdex, bodies }, { agentdex: tenth, bodies }], 1.5, contest);
    row(`${workload.name}: median against ${whole(agents)} agents`, ...cells);
  }
  await tenth.close();
}

/**
 * @param {Agentdex} agentdex
 * @param {string[]} skills
 * @param {number} rows
 */
async function cursorAfter(agentdex, skills, rows) {
  const query = `query ($skills: [String!], $first: Int, $after: String) {
    searchAgentsGraph(where: { a2aSkills_in: $skills }, first: $first, after: $after, orderBy: createdAtTime) { endCursor } }`;
  let after;
  for (let passed = 0; passed < rows; passed += MAX_PAGE) {
    after = (await agentdex.graphql(query, { skills, first: Math.min(MAX_PAGE, rows - passed), after })).searchAgentsGraph
      .endCursor;
  }
  return after;
}

/**
 * @param {Agentdex} agentdex
 * @param {Contest} contest
 * @param {Row} row
 */
async function measureDeepPage(agentdex, contest, row) {
  const skip = Math.ceil(contest.workspace.agents / 10);
  const questions = DROPDOWN.questions.map((question) => ({ ...question, skip }));
  const cursors = new Map();
  for (const question of questions) cursors.set(question, await cursorAfter(agentdex, question.skills, skip));
  await contest.scan.verify("agentdex", { ...DROPDOWN, questions }, (question) => ask(agentdex, question, cursors.get(question)));
  const deep = { agentdex, bodies: questions.map((question) => graphqlRequest(question, cursors.get(question))) };
  const first = { agentdex, bodies: graphqlRequests(DROPDOWN) };
  row(`Median by cursor after ${whole(skip)} rows, against the first page`, ...(await compareMedians([deep, first], 2, contest)));
}

/**
 * @param {Agentdex} agentdex
 * @param {Row} row
 */
async function measureRestart(agentdex, row) {
  await agentdex.indexed();
  await agentdex.stop();
  const elapsed = stopwatch();
  await agentdex.start(PATIENT);
  const ready = elapsed();
  await ask(agentdex, DROPDOWN.questions[0]);
  row("Restart to ready", `${secs(ready)}; first answer at ${secs(elapsed())}`, verdict("under 3 s", ready < 3));
}

/**
 * Changes the catalogue, and closes it.
 *
 * @param {import("./agentdex.js").Loaded} ours
 * @param {Contest} contest
 */
export async function measureAlone(ours, contest) {
  const { agentdex, loaded, heap, importingHeap } = ours;
  const row = table("agentdex alone", "Result", "Target");
  const heaps = `${mib(importingHeap)} in \`serve\` plus ${mib(loaded.importerHeap)} in \`import\``;
  row("Peak heap while importing", heaps, verdict("under 1 GiB", importingHeap + loaded.importerHeap < 2 ** 30));
  await measureAgainstTenth(ours, contest, row);
  await measureDeepPage(agentdex, contest, row);
  await measureUnderUpdates(agentdex, contest, row);
  const servingHeap = heap.peak();
  row("Peak heap while serving", mib(servingHeap), verdict("under 1 GiB", servingHeap < 2 ** 30));
  await measureRestart(agentdex, row);
  await agentdex.close();
}
