// Runs benchmarks against the binary named by AGENTDEX_BIN. Linux only; all traffic stays on loopback,
// except that `relevance` lets agentdex download its model.

import { parseArgs } from "node:util";

import { agentdexBinary } from "../checks/support/agentdex.js";
import { SET_NAMES } from "../checks/support/relevance.js";
import { backfill } from "./chain/backfill.js";
import { capped } from "./chain/capped.js";
import { following } from "./chain/following.js";
import { crawl } from "./crawl/crawl.js";
import { crowding } from "./crowding/crowding.js";
import { live } from "./live/live.js";
import { peers, SYSTEMS } from "./peers/peers.js";
import { ranking } from "./ranking/ranking.js";
import { registry } from "./registry/registry.js";
import { relevance } from "./relevance.js";
import { skills } from "./skills/skills.js";
import { soak } from "./soak/soak.js";
import { sources } from "./sources/sources.js";
import { subgraph } from "./subgraph.js";
import { describeMachine, versionOf } from "./support/machine.js";
import { paragraph } from "./support/report.js";

/**
 * @typedef {object} Options
 * @property {number} [agents]
 * @property {number[]} [sizes]
 * @property {number} [seconds]
 * @property {number} [rounds]
 * @property {number} seed
 * @property {string} [keep]
 * @property {boolean} [requestsOnly]
 * @property {string[]} [only]
 * @property {string} [model]
 * @property {string[]} [set]
 */

/** @type {Record<string, (options: Options) => Promise<void>>} */
const BENCHMARKS = {
  live,
  backfill,
  following,
  capped,
  peers,
  relevance,
  ranking,
  skills,
  registry,
  crawl,
  sources,
  subgraph,
  crowding,
  soak,
};

const USAGE = `usage: node benches/run.js NAME... [options]

  live       import, heap, and usual requests between writes     500,000 and 5,000,000 agents; 20 s of updates
  backfill   catching up with a chain from a mock node            100,000 agents, then three times as many
  following  RPC calls a day at three block times                 for 240 s
  capped     RPC calls under a cap of 10 blocks for logs          100,000 agents
  peers      skill filters side by side with Meilisearch          1,000,000 agents
  relevance  nDCG@5 of the ranking, with and without the model    labelled public queries
  ranking    speed of embedding and searching by meaning          1,000,000 agents with 400,000 texts
  skills     speed of skills_match, suggestions and searchSkills  500,000 agents with a tenth as many skills
  registry   leases, sockets and the four registry protocols      100,000 agents, held for 70 s
  crawl      slow, hanging and crowded hosts, and a quiet day     20,000 agents
  sources    pulling from a mock MCP registry, and pulling again  a third of 60,000 servers, then all
  subgraph   the agent0 SDK's walk through all its pages          100,000 agents
  crowding   memory and a plain search beside the heaviest reads  10,000 agents, 5 s for each kind
  soak       memory under reads, writes and fetches               20,000 agents, for 3,600 s

  --agents N       size of the corpus
  --size N         live: a size of the corpus, in place of its two (repeatable)
  --seconds S      length of each measurement (default 4; a round of peers 1), or of the times above
  --rounds N       live, peers: how often the requests or sides alternate (default 15 and 5); crawl: the day's hours (24)
  --seed N         of the corpus (default 1)
  --keep DIR       live, peers: keep the imported catalogues here, and reuse them
  --requests-only  live: leave out the updates and the figures of the import
  --only SYSTEM    peers: measure only ${SYSTEMS.join(" or ")}
  --model DIR      relevance: use this model, in place of downloading the default one
  --set NAME       relevance: score only ${SET_NAMES.join(", ")} (repeatable)

Programs: AGENTDEX_BIN; wrk on PATH; MEILISEARCH_BIN or meilisearch on PATH;
for crawl, sqlite3 on PATH and libfaketime.
Data for relevance: the folders RELEVANCE_DATA_DIR and REAL_DATA_DIR.
The exit status is 1 if a request failed or an answer was wrong. A missed target is only marked.`;

/**
 * @param {string} name
 * @param {string | undefined} text
 */
function positive(name, text) {
  if (text === undefined) return undefined;
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${name} must be a whole number above 0, got ${text}`);
  return Number(text);
}

function readCommandLine() {
  const text = /** @type {const} */ ({ type: "string" });
  const { values, positionals: names } = parseArgs({
    allowPositionals: true,
    options: {
      agents: text,
      size: { ...text, multiple: true },
      seconds: text,
      rounds: text,
      seed: text,
      keep: text,
      "requests-only": { type: "boolean" },
      only: { ...text, multiple: true },
      model: text,
      set: { ...text, multiple: true },
    },
  });
  if (names.length === 0) throw new Error("name a benchmark");
  for (const name of names) if (!Object.hasOwn(BENCHMARKS, name)) throw new Error(`there is no benchmark named ${name}`);
  for (const name of values.only ?? []) if (!SYSTEMS.includes(name)) throw new Error(`--only knows no system named ${name}`);
  for (const name of values.set ?? []) if (!SET_NAMES.includes(name)) throw new Error(`--set knows no set named ${name}`);
  const options = {
    ...values,
    agents: positive("agents", values.agents),
    sizes: values.size?.map((size) => Number(positive("size", size))),
    requestsOnly: values["requests-only"],
    seconds: positive("seconds", values.seconds),
    rounds: positive("rounds", values.rounds),
    seed: positive("seed", values.seed) ?? 1,
  };
  return { names, options };
}

let command;
try {
  command = readCommandLine();
} catch (error) {
  console.error(`${/** @type {Error} */ (error).message}\n\n${USAGE}`);
  process.exit(2);
}

console.log(`\`node benches/run.js ${process.argv.slice(2).join(" ")}\``);
paragraph(`${describeMachine()}. ${versionOf(agentdexBinary())}, Node ${process.versions.node}.`);
// An error ends this process, which stops every program that it started.
for (const name of command.names) {
  paragraph(`## ${name}`);
  await BENCHMARKS[name](command.options);
}
