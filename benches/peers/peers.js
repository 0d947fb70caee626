// agentdex and Meilisearch on the same agents and skill filters. Both are up, and one is asked at a time.

import { Workspace } from "../live/workspace.js";
import { versionOf } from "../support/machine.js";
import { paragraph, whole } from "../support/report.js";
import { CONNECTIONS } from "../support/wrk.js";
import { agentdexEntrant } from "./agentdex.js";
import { meilisearchBinary } from "./meilisearch-server.js";
import { meilisearchEntrant } from "./meilisearch.js";
import { compareRates, WRITES_PER_SECOND } from "./rates.js";
import { HOW_REQUESTS_VARY, SkilledAgents } from "./workloads.js";

export const SYSTEMS = ["agentdex", "meilisearch"];

/** @param {import("../run.js").Options} options */
export async function peers({ agents = 1_000_000, seconds = 1, rounds = 5, seed, keep, only = SYSTEMS }) {
  // Asked first, so that a missing program fails the run before anything is loaded.
  const versions = [versionOf("wrk")];
  if (only.includes("meilisearch")) versions.push(versionOf(meilisearchBinary()));
  paragraph(`${whole(agents)} agents; ${versions.join(", ")}.`);

  const workspace = new Workspace({ agents, seed, keep });
  const entrants = [];
  if (only.includes("agentdex")) entrants.push(await agentdexEntrant(workspace));
  if (only.includes("meilisearch")) entrants.push(await meilisearchEntrant(workspace));
  paragraph(
    `Rates are medians of ${rounds} alternating rounds of ${seconds} s, or longer for a slow system, over ${CONNECTIONS} ` +
      `connections and under ${WRITES_PER_SECOND} writes a second. Meilisearch's is that of its faster way of paging. ` +
      "A ratio is the median of the rounds' ratios, with their range. Answers are first checked against a plain scan.",
  );
  paragraph(HOW_REQUESTS_VARY);
  await compareRates(entrants, { scan: new SkilledAgents(workspace), seconds, rounds });
  for (const entrant of entrants) await entrant.close();
  workspace.close();
}
