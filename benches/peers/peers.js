// agentdex, Meilisearch and PostgreSQL on the same agents and questions. All are up, and one is asked at a time.

import { settle, versionOf } from "../support/machine.js";
import { paragraph, times, verdict, whole } from "../support/report.js";
import { Scan } from "../support/scan.js";
import { CONNECTIONS } from "../support/wrk.js";
import { agentdexEntrant, corpusFile, loadAgentdex } from "./agentdex.js";
import { measureAlone } from "./alone.js";
import { meilisearchBinary } from "./meilisearch-server.js";
import { loadMeilisearch, meilisearchEntrant } from "./meilisearch.js";
import { postgresProgram } from "./postgresql-server.js";
import { loadPostgresql, postgresqlEntrant } from "./postgresql.js";
import { compareRates } from "./rates.js";
import { Workspace } from "./workspace.js";

/** @typedef {{ workspace: Workspace, scan: Scan, seconds: number, rounds: number }} Contest */

export const SYSTEMS = ["agentdex", "meilisearch", "postgresql"];

/**
 * Does all that a later run with the same `--keep` can reuse.
 *
 * @param {Workspace} workspace
 * @param {string[]} only
 */
async function prepareOnly(workspace, only) {
  if (only.includes("agentdex")) await corpusFile(workspace);
  if (only.includes("meilisearch")) await (await loadMeilisearch(workspace)).meilisearch.server.stop("SIGINT");
  if (only.includes("postgresql")) await (await loadPostgresql(workspace)).server.stop("SIGINT");
}

/** @param {import("../run.js").Options} options */
export async function peers({ agents = 1_000_000, seconds = 1, rounds = 5, seed, keep, prepare, only = SYSTEMS }) {
  // Asked first, so that a missing program fails the run before anything is loaded.
  const versions = [versionOf("wrk")];
  if (only.includes("meilisearch")) versions.push(versionOf(meilisearchBinary()));
  if (only.includes("postgresql")) versions.push(versionOf(postgresProgram("postgres")));
  paragraph(`${whole(agents)} agents; ${versions.join(", ")}.`);
  const workspace = new Workspace({ agents, seed, keep });
  if (prepare) return prepareOnly(workspace, only);

  const theirs = only.includes("meilisearch") ? await loadMeilisearch(workspace) : undefined;
  const postgres = only.includes("postgresql") ? await loadPostgresql(workspace) : undefined;
  const ours = only.includes("agentdex") ? await loadAgentdex(workspace) : undefined;
  if (ours && theirs) {
    const speed = theirs.loaded.seconds / ours.loaded.seconds;
    paragraph(`agentdex imports at ${times(speed)} the rate of Meilisearch; ${verdict("no slower", speed >= 1)}.`);
  }

  const scan = new Scan({ agents, seed });
  const contest = { workspace, scan, seconds, rounds };
  /** @type {Map<string, import("./rates.js").Entrant>} */
  const entrants = new Map();
  if (ours) entrants.set("agentdex", agentdexEntrant(ours.agentdex, scan));
  if (theirs) entrants.set("meilisearch", meilisearchEntrant(theirs.meilisearch, scan));
  if (postgres) entrants.set("postgresql", postgresqlEntrant(postgres, scan));
  const rivals = [theirs?.meilisearch.server, postgres?.server].filter((server) => server !== undefined);
  for (const server of rivals) await settle(server);

  paragraph(
    `Figures are medians of ${rounds} alternating rounds of ${seconds} s, or longer for a slow system, and a ratio is ` +
      `the median of the rounds' ratios, with their range. Rates are over ${CONNECTIONS} connections, and latencies ` +
      "on one unless stated. Each workload's answers are first checked against a plain scan.",
  );
  await compareRates(entrants, contest);
  for (const server of rivals) await server.stop("SIGINT");
  if (ours) await measureAlone(ours, contest);
  workspace.close();
}
