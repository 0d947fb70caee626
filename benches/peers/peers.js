// agentdex, Meilisearch and PostgreSQL on the same agents and questions. Only one runs at a time.

import { versionOf } from "../support/machine.js";
import { FILTERS, RICHER } from "../support/questions.js";
import { paragraph, secs, table, times, verdict, whole } from "../support/report.js";
import { Scan } from "../support/scan.js";
import { CONNECTIONS } from "../support/wrk.js";
import { measureAgentdex } from "./agentdex.js";
import { meilisearchBinary } from "./meilisearch-server.js";
import { measureMeilisearch } from "./meilisearch.js";
import { postgresProgram } from "./postgresql-server.js";
import { measurePostgresql } from "./postgresql.js";
import { describeLoad, Workspace } from "./workspace.js";

/**
 * @typedef {{ workspace: Workspace, scan: Scan, seconds: number }} Contest
 * @typedef {{ rates: Map<string, number>, loaded: import("./workspace.js").LoadTime }} Results
 */

export const SYSTEMS = ["agentdex", "meilisearch", "postgresql"];

/** @param {import("../run.js").Options} options */
export async function peers({ agents = 1_000_000, seconds = 4, seed, keep, only = SYSTEMS }) {
  // Asked first, so that a missing program fails the run before anything is loaded.
  const versions = [versionOf("wrk")];
  if (only.includes("meilisearch")) versions.push(versionOf(meilisearchBinary()));
  if (only.includes("postgresql")) versions.push(versionOf(postgresProgram("postgres")));
  const method = `Rates are over ${CONNECTIONS} connections for ${seconds} s; medians that are compared are on one connection`;
  paragraph(
    `${whole(agents)} agents; ${versions.join(", ")}. ${method}. Each workload's answers are first checked against a plain scan.`,
  );

  const workspace = new Workspace({ agents, seed, keep });
  const contest = { workspace, seconds, scan: new Scan({ agents, seed }) };
  /**
   * @template T
   * @param {string} system
   * @param {(contest: Contest) => Promise<T>} measure
   */
  const ifChosen = (system, measure) => {
    if (!only.includes(system.toLowerCase())) return undefined;
    paragraph(`### ${system}`);
    return measure(contest);
  };
  const agentdex = await ifChosen("agentdex", measureAgentdex);
  const postgresql = await ifChosen("PostgreSQL", measurePostgresql);
  const meilisearch = await ifChosen("Meilisearch", measureMeilisearch);
  workspace.close();
  if (agentdex && meilisearch) compare(agentdex, meilisearch, postgresql?.rates);
}

/**
 * @param {Results} agentdex
 * @param {Results} meilisearch
 * @param {Map<string, number>} [postgresql]
 */
function compare(agentdex, meilisearch, postgresql) {
  paragraph("### Side by side");
  const row = table(
    "Requests/s",
    "agentdex",
    "Meilisearch (its faster form)",
    "PostgreSQL (SQL only)",
    "Against Meilisearch",
    "Target",
  );
  for (const workload of [...FILTERS, ...RICHER]) {
    const [ours, theirs] = [agentdex, meilisearch].map(({ rates }) => rates.get(workload.name) ?? NaN);
    const sql = postgresql?.get(workload.name);
    const factor = FILTERS.includes(workload) ? 3 : 1;
    const targets = [verdict(`${factor}× Meilisearch`, ours >= factor * theirs)];
    if (sql !== undefined) targets.push(verdict("ahead of PostgreSQL", ours > sql));
    row(workload.name, whole(ours), whole(theirs), sql === undefined ? "" : whole(sql), times(ours / theirs), targets.join("; "));
  }
  const speed = meilisearch.loaded.seconds / agentdex.loaded.seconds;
  row(
    "Import until searchable",
    secs(agentdex.loaded.seconds),
    describeLoad(meilisearch.loaded),
    "",
    times(speed),
    verdict("no slower", speed >= 1),
  );
}
