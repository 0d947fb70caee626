// Whether a fetch costs more when the whole backlog is on one host, as much of a real one is.

import assert from "node:assert/strict";
import { join } from "node:path";

import { Agentdex } from "../../checks/support/agentdex.js";
import { writeCorpus } from "../corpus/agents.js";
import { endedProgramsCpuSeconds } from "../support/machine.js";
import { ms, paragraph, secs, stopwatch, table, times, verdict, whole } from "../support/report.js";
import { ALLOW_LOOPBACK, startCardHosts } from "./cards.js";

const MANY_HOSTS = 40;
/** The card, and a probe of its address to call. */
const FETCHES_PER_AGENT = 2;

/**
 * @param {number} hosts
 * @param {{ agents: number, seed: number }} corpus
 */
async function fetchAll(hosts, { agents, seed }) {
  // With a delay or a limit on its rate, one host's few connections would mostly measure waiting.
  const { program, recordOf } = await startCardHosts({ hosts, hanging: 0, delayMs: 0, seed });
  const agentdex = new Agentdex({ settings: "[fetch]\nper_host_per_second = 0\n" });
  const file = join(agentdex.folder, "corpus.jsonl");
  await writeCorpus(file, agents, recordOf);
  await agentdex.run("import", [file]);
  // Whatever else `index` has to do after an import is not counted.
  await agentdex.run("index", ["--no-fetch"]);

  const [elapsed, cpuBefore] = [stopwatch(), endedProgramsCpuSeconds()];
  const { fetched, failed } = JSON.parse(await agentdex.run("index", ["--json", ...ALLOW_LOOPBACK]));
  const measured = { seconds: elapsed(), cpu: endedProgramsCpuSeconds() - cpuBefore };
  assert.deepEqual({ fetched, failed }, { fetched: FETCHES_PER_AGENT * agents, failed: 0 });
  await program.stop();
  await agentdex.close();
  return measured;
}

/** @param {{ agents: number, seed: number }} corpus */
export async function skew(corpus) {
  paragraph(
    `One \`index\` fetches ${whole(corpus.agents)} cards, and probes the address that each names. ` +
      "The hosts answer at once, and the limit on a host's rate is lifted.",
  );
  const row = table("Hosts", "Time", "CPU time", "CPU time a fetch");
  const cpuTimes = [];
  for (const hosts of [MANY_HOSTS, 1]) {
    const { seconds, cpu } = await fetchAll(hosts, corpus);
    row(whole(hosts), secs(seconds), secs(cpu), ms((cpu * 1000) / (FETCHES_PER_AGENT * corpus.agents)));
    cpuTimes.push(cpu);
  }
  const ratio = cpuTimes[1] / cpuTimes[0];
  paragraph(`On one host, a fetch takes ${times(ratio)} the CPU time. Target ${verdict("at most 1.5×", ratio <= 1.5)}.`);
}
