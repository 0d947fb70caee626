// PostgreSQL answering the filters in SQL alone: no HTTP or JSON, narrow rows, and skills as small integers.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { removeFolder, temporaryFolder } from "../../checks/support/program.js";
import { agentTraits, lines } from "../corpus/agents.js";
import { SKILLS } from "../corpus/vocabulary.js";
import { FILTERS, PAGE_SIZE } from "../support/questions.js";
import { paragraph, progress, stopwatch, whole } from "../support/report.js";
import { CONNECTIONS, WARM_UP_SECONDS } from "../support/wrk.js";
import { startPostgres } from "./postgresql-server.js";
import { describeLoad } from "./workspace.js";

/**
 * @typedef {Awaited<ReturnType<typeof startPostgres>>} Postgres
 * @typedef {import("../support/questions.js").Question} Question
 */

const SKILL_NUMBERS = new Map(SKILLS.map((skill, number) => [skill, number]));

const TABLES = `
  CREATE TABLE agents (id int NOT NULL, chain_id int NOT NULL, name text NOT NULL, account text NOT NULL);
  CREATE TABLE agent_skills (agent_id int NOT NULL, created_at int NOT NULL, skill smallint NOT NULL)`;

// Pages come from the first three indexes alone. The deduplicated fourth counts one skill fastest,
// and the last counts several without having to remove repeats.
const INDEXES = `
  CREATE UNIQUE INDEX ON agents (id) INCLUDE (chain_id, name, account);
  CREATE INDEX ON agent_skills (skill, created_at) INCLUDE (agent_id);
  CREATE INDEX ON agent_skills (skill, agent_id);
  CREATE INDEX ON agent_skills (skill);
  CREATE TABLE skill_sets AS SELECT array_agg(skill) AS skills FROM agent_skills GROUP BY agent_id;
  CREATE INDEX ON skill_sets USING gin (skills)`;

/**
 * The page comes from the first rows of each skill, so only the total reads every match.
 *
 * @param {Question} question
 */
function statement({ skills, orderBy }) {
  const column = orderBy === "agentId" ? "agent_id" : "created_at";
  const numbers = skills.map((skill) => SKILL_NUMBERS.get(skill));
  const having = numbers.map((number) => `FROM agent_skills WHERE skill = ${number}`);
  const firstRows = having.map((rows) => `(SELECT agent_id, ${column} AS place ${rows} ORDER BY place DESC LIMIT ${PAGE_SIZE})`);
  const matches = numbers.length === 1 ? having[0] : `FROM skill_sets WHERE skills && '{${numbers}}'`;
  return `SELECT (SELECT count(*) ${matches}), chain_id, id, name, account
    FROM (SELECT * FROM (${firstRows.join(" UNION ")}) candidates ORDER BY place DESC LIMIT ${PAGE_SIZE}) page
    JOIN agents ON id = agent_id ORDER BY place DESC`;
}

/**
 * @param {Postgres} postgres
 * @param {Question} question
 */
async function ask(postgres, question) {
  const rows = (await postgres.sql(statement(question)))
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\t"));
  const agents = rows.map(([, chainId, agentId, agentName, agentAccount]) => ({
    chainId: Number(chainId),
    agentId,
    agentName,
    agentAccount,
  }));
  return { total: Number(rows[0]?.[0] ?? 0), agents };
}

/**
 * @param {Postgres} postgres
 * @param {import("./workspace.js").Workspace} workspace
 */
async function load(postgres, workspace) {
  /** @param {number} index */
  const agentRow = (index) => {
    const { chainId, rawJson, agentAccount } = workspace.record(index);
    return [index, chainId, rawJson.name, agentAccount].join("\t");
  };
  /** @param {number} index */
  const skillRows = (index) => {
    const { skills, createdAtTime } = agentTraits(index, { seed: workspace.seed });
    return skills.map((skill) => [index, createdAtTime, SKILL_NUMBERS.get(skill)].join("\t")).join("\n");
  };
  progress(`PostgreSQL: loading ${whole(workspace.agents)} agents`);
  const elapsed = stopwatch();
  await postgres.sql(TABLES);
  await postgres.sql("COPY agents FROM STDIN", lines(workspace.agents, agentRow));
  await postgres.sql("COPY agent_skills FROM STDIN", lines(workspace.agents, skillRows));
  for (const step of [INDEXES, "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT"]) await postgres.sql(step);
  return elapsed();
}

/**
 * Each question is a script of its own, so that it is prepared once with the best plan for its skills.
 *
 * @param {Postgres} postgres
 * @param {Question[]} questions
 * @param {number} seconds
 */
async function pgbench(postgres, questions, seconds) {
  const folder = temporaryFolder();
  const scripts = questions.flatMap((question, index) => {
    const file = join(folder, `${index}.sql`);
    writeFileSync(file, `${statement(question)};\n`);
    return ["--file", file];
  });
  // Prepared statements die with their connection, so the warm-up is the start of the same run.
  const args = ["--no-vacuum", "--protocol=prepared", `--client=${CONNECTIONS}`, `--time=${WARM_UP_SECONDS + seconds}`];
  const run = postgres.client("pgbench", [...args, "--progress=1", "--random-seed=1", ...scripts]);
  await run.succeeded();
  removeFolder(folder);
  const reports = [...run.stderr.matchAll(/progress: ([\d.]+) s, ([\d.]+) tps/g)].map(([, at, rate]) => ({
    at: Number(at),
    rate: Number(rate),
  }));
  const spans = reports
    .map(({ at, rate }, index) => ({ length: at - (reports[index - 1]?.at ?? 0), rate }))
    .slice(WARM_UP_SECONDS);
  if (spans.length === 0) throw new Error(`pgbench reported no rate:\n${run.stderr}`);
  return spans.reduce((sum, { length, rate }) => sum + length * rate, 0) / spans.reduce((sum, { length }) => sum + length, 0);
}

/**
 * Starts it, and loads the corpus unless an earlier run has.
 *
 * @param {import("./workspace.js").Workspace} workspace
 */
export async function loadPostgresql(workspace) {
  const { path, earlier, finish } = workspace.item("postgresql");
  const postgres = await startPostgres(path);
  const loaded = earlier ?? finish(await load(postgres, workspace));
  paragraph(`PostgreSQL's load of only the columns that these queries need, with no text index: ${describeLoad(loaded)}.`);
  return postgres;
}

/**
 * @param {Postgres} postgres
 * @param {import("../support/scan.js").Scan} scan
 * @returns {import("./rates.js").Entrant}
 */
export function postgresqlEntrant(postgres, scan) {
  return async (workload) => {
    if (!FILTERS.includes(workload)) return [];
    await scan.verify("PostgreSQL", workload, (question) => ask(postgres, question));
    return [(seconds) => pgbench(postgres, workload.questions, seconds)];
  };
}
