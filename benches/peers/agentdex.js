// agentdex's side of the comparison, and the targets that concern it alone.

import { startAgentdex } from "../../checks/support/agentdex.js";
import { agentRecord, writeCorpus } from "../corpus/agents.js";
import { ask, fill, importUntilSearchable, PATIENT } from "../support/catalogue.js";
import { settle, watchHeap } from "../support/machine.js";
import { DROPDOWN, FILTERS, graphqlRequest, graphqlRequests, NEWEST_FIRST, RICHER } from "../support/questions.js";
import { mib, ms, paragraph, percentile, progress, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";
import { streamUpdates } from "../support/updates.js";
import { CONNECTIONS, measure } from "../support/wrk.js";

/**
 * @typedef {import("../support/catalogue.js").Agentdex} Agentdex
 * @typedef {import("./peers.js").Contest} Contest
 * @typedef {ReturnType<typeof table>} Row
 */

const MAX_PAGE = 10_000;
const UPDATES_PER_SECOND = 1000;
/** Import counts as linear while a corpus ten times as large keeps this share of the rate. */
const LINEAR_SHARE = 0.75;

/**
 * @param {Agentdex} agentdex
 * @param {object[]} bodies
 * @param {number} seconds
 */
async function medianMs(agentdex, bodies, seconds) {
  return (await measure(`${agentdex.url}/graphql`, bodies, { seconds, connections: 1 })).medianMs;
}

/** @param {Contest} contest */
async function measureTenth({ workspace, seconds }) {
  const agents = Math.ceil(workspace.agents / 10);
  const agentdex = await startAgentdex();
  const loaded = await fill(agentdex, { agents, seed: workspace.seed });
  paragraph(`Import of ${whole(agents)} agents until searchable: ${secs(loaded.seconds)}, ${whole(loaded.rate)} agents/s.`);
  await settle(agentdex.server);
  const medians = [];
  for (const workload of NEWEST_FIRST) medians.push(await medianMs(agentdex, graphqlRequests(workload), seconds));
  await agentdex.close();
  return { agents, rate: loaded.rate, medians };
}

/**
 * @param {Agentdex} agentdex
 * @param {Contest} contest
 */
async function measureRates(agentdex, { scan, seconds }) {
  /** @type {Map<string, number>} */
  const rates = new Map();
  const row = table("Workload", "Requests/s", "Median", "p99");
  for (const workload of [...FILTERS, ...RICHER]) {
    await scan.verify("agentdex", workload, (question) => ask(agentdex, question));
    const measured = await measure(`${agentdex.url}/graphql`, graphqlRequests(workload), { seconds });
    row(workload.name, whole(measured.rate), ms(measured.medianMs), ms(measured.p99Ms));
    rates.set(workload.name, measured.rate);
  }
  return rates;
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
async function measureDeepPage(agentdex, { workspace, scan, seconds }, row) {
  const skip = Math.ceil(workspace.agents / 10);
  const questions = DROPDOWN.questions.map((question) => ({ ...question, skip }));
  const cursors = new Map();
  for (const question of questions) cursors.set(question, await cursorAfter(agentdex, question.skills, skip));
  await scan.verify("agentdex", { ...DROPDOWN, questions }, (question) => ask(agentdex, question, cursors.get(question)));
  const first = await medianMs(agentdex, graphqlRequests(DROPDOWN), seconds);
  const deep = await medianMs(
    agentdex,
    questions.map((question) => graphqlRequest(question, cursors.get(question))),
    seconds,
  );
  const result = `${ms(deep)} against ${ms(first)}: ${times(deep / first)}`;
  row(`Median by cursor after ${whole(skip)} rows, against the first page`, result, verdict("at most 2×", deep <= 2 * first));
}

/**
 * @param {Agentdex} agentdex
 * @param {Contest} contest
 * @param {Row} row
 */
async function measureUpdates(agentdex, { workspace: { agents, seed }, seconds }, row) {
  const bodies = NEWEST_FIRST.flatMap(graphqlRequests);
  // Twice as long as other measurements, to take in more index commits and merges.
  /** @param {number} connections */
  const p99 = async (connections) =>
    (await measure(`${agentdex.url}/graphql`, bodies, { seconds: 2 * seconds, connections })).p99Ms;
  const loads = [];
  for (const connections of [CONNECTIONS, 1]) loads.push({ connections, idle: await p99(connections) });

  const stream = { agents, perSecond: UPDATES_PER_SECOND };
  const updates = streamUpdates(agentdex, stream, (index, revision) => agentRecord(index, { seed, revision }));
  for (const { connections, idle } of loads) {
    const busy = await p99(connections);
    const name = `p99 during updates, against idle, on ${connections === 1 ? "one connection" : `${connections} connections`}`;
    row(name, `${ms(busy)} against ${ms(idle)}: ${times(busy / idle)}`, verdict("at most 3×", busy <= 3 * idle));
  }
  const { rate, visibleAfterMs } = await updates.stop();
  const [median, worst] = [0.5, 1].map((fraction) => percentile(visibleAfterMs, fraction));
  const result = `median ${ms(median)}, worst of ${visibleAfterMs.length} ${ms(worst)}`;
  row(`Time until a change is searchable, at ${whole(rate)} updates/s`, result, verdict("within 1 s", worst <= 1000));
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

/** @param {Contest} contest */
export async function measureAgentdex(contest) {
  const { workspace, seconds } = contest;
  const tenth = await measureTenth(contest);

  const corpus = workspace.item("corpus.jsonl");
  if (!corpus.earlier) {
    progress(`generating ${whole(workspace.agents)} agents`);
    const elapsed = stopwatch();
    await writeCorpus(corpus.path, workspace.agents, (index) => workspace.record(index));
    corpus.finish(elapsed());
  }
  const agentdex = await startAgentdex();
  await settle(agentdex.server);
  const heap = watchHeap(agentdex.server.pid);
  const loaded = await importUntilSearchable(agentdex, corpus.path, workspace.agents);
  const importing = heap.peak();
  const stored = `stored after ${secs(loaded.storedSeconds)}`;
  paragraph(
    `Import of ${whole(workspace.agents)} agents until searchable: ${secs(loaded.seconds)} (${stored}), ${whole(loaded.rate)} agents/s.`,
  );
  await settle(agentdex.server);
  const rates = await measureRates(agentdex, contest);

  const row = table("Measure", "Result", "Target");
  const share = loaded.rate / tenth.rate;
  row(
    `Import rate, against ${whole(tenth.agents)} agents`,
    times(share),
    verdict(`linear (${times(LINEAR_SHARE)} or more)`, share >= LINEAR_SHARE),
  );
  for (const [index, workload] of NEWEST_FIRST.entries()) {
    const [large, small] = [await medianMs(agentdex, graphqlRequests(workload), seconds), tenth.medians[index]];
    const result = `${ms(large)} against ${ms(small)}: ${times(large / small)}`;
    row(`${workload.name}: median against ${whole(tenth.agents)} agents`, result, verdict("at most 1.5×", large <= 1.5 * small));
  }
  await measureDeepPage(agentdex, contest, row);
  await measureUpdates(agentdex, contest, row);
  const serving = heap.peak();
  const heaps = `${mib(importing)} in \`serve\` plus ${mib(loaded.importerHeap)} in \`import\``;
  row("Peak heap while importing", heaps, verdict("under 1 GiB", importing + loaded.importerHeap < 2 ** 30));
  row("Peak heap while serving", mib(serving), verdict("under 1 GiB", serving < 2 ** 30));
  await measureRestart(agentdex, row);
  await agentdex.close();
  return { loaded, rates };
}
