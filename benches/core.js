// The main job: how fast agents become searchable, and how fast the dropdown's query is answered.

import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { Agentdex, agentdexBinary } from "../checks/support/agentdex.js";
import { removeFolder, temporaryFolder } from "../checks/support/program.js";
import { agentRecord, writeCorpus } from "./corpus/agents.js";
import { ask, importUntilSearchable } from "./support/catalogue.js";
import { settle, versionOf } from "./support/machine.js";
import { DROPDOWN, graphqlRequests } from "./support/questions.js";
import { ms, paragraph, secs, table, verdict, whole } from "./support/report.js";
import { alternate, median, medianRatio } from "./support/rounds.js";
import { Scan } from "./support/scan.js";
import { measure } from "./support/wrk.js";

/**
 * @typedef {{ file: string, agents: number, scan: Scan, seconds: number }} Job
 * @typedef {Awaited<ReturnType<typeof measureBinary>>} Result
 */

/** @type {(medianMs: number) => string} */
const latencyVerdict = (medianMs) => verdict("median of 1.5 ms", medianMs <= 1.5);

/**
 * Imports the corpus into an empty catalogue, and then searches it.
 *
 * @param {string} binary
 * @param {Job} job
 */
async function measureBinary(binary, { file, agents, scan, seconds }) {
  const agentdex = new Agentdex();
  agentdex.binary = binary;
  // An older release refuses settings that it does not know. Nothing is fetched, so none is needed.
  writeFileSync(agentdex.settingsFile, "");
  await agentdex.start();
  await settle(agentdex.server);
  const loaded = await importUntilSearchable(agentdex, file, agents);
  await scan.verify(binary, DROPDOWN, (question) => ask(agentdex, question));
  await settle(agentdex.server);
  const { medianMs, p99Ms } = await measure(`${agentdex.url}/graphql`, graphqlRequests(DROPDOWN), { seconds, connections: 1 });
  await agentdex.close();
  return { ...loaded, medianMs, p99Ms };
}

/** @param {Result} result */
function reportOne({ storedSeconds, seconds, rate, medianMs, p99Ms }) {
  const row = table("Measure", "Result", "Target");
  row("Import until stored", secs(storedSeconds), "");
  row("Import until searchable", `${secs(seconds)}, ${whole(rate)} agents/s`, "");
  row(DROPDOWN.name, `median ${ms(medianMs)}, p99 ${ms(p99Ms)}`, latencyVerdict(medianMs));
}

/** @param {Result[][]} sides This binary's rounds, and the other's. */
function reportBoth(sides) {
  const row = table("Median of the rounds", "This binary", "The other", "Ratio, with its range", "Target");
  /** @type {(name: string, figure: keyof Result, show: (value: number) => string, judge?: (value: number) => string) => void} */
  const compare = (name, figure, show, judge) => {
    const [ours, theirs] = sides.map((results) => results.map((result) => result[figure]));
    row(name, show(median(ours)), show(median(theirs)), medianRatio(ours, theirs).text, judge?.(median(ours)) ?? "");
  };
  compare("Import until stored", "storedSeconds", secs);
  compare("Import until searchable, agents/s", "rate", whole);
  compare(`${DROPDOWN.name}: median`, "medianMs", ms, latencyVerdict);
  compare("The same: p99", "p99Ms", ms);
}

/** @param {import("./run.js").Options} options */
export async function core({ agents = 100_000, seconds = 4, rounds = 3, seed, against }) {
  paragraph(`${whole(agents)} agents; ${versionOf("wrk")} on one connection for ${seconds} s.`);
  const other = against && resolve(against);
  if (other) paragraph(`It alternates with ${versionOf(other)} for ${rounds} rounds, each on an empty catalogue.`);
  const folder = temporaryFolder();
  const job = { file: join(folder, "corpus.jsonl"), agents, scan: new Scan({ agents, seed }), seconds };
  await writeCorpus(job.file, agents, (index) => agentRecord(index, { seed }));

  const measureThis = () => measureBinary(agentdexBinary(), job);
  if (other) reportBoth(await alternate(rounds, [measureThis, () => measureBinary(other, job)]));
  else reportOne(await measureThis());
  removeFolder(folder);
}
