// Meilisearch, set up to do this work as fast as it can.

import { rmSync } from "node:fs";
import { join } from "node:path";

import { freePort } from "../../checks/support/loopback.js";
import { writeCorpus } from "../corpus/agents.js";
import { updateTime } from "../live/catalogue.js";
import { liveRecord, liveTraits } from "../live/corpus.js";
import { skillId } from "../live/words.js";
import { settle } from "../support/machine.js";
import { PAGE_SIZE, TOP_SKILLS } from "../support/questions.js";
import { progress, whole } from "../support/report.js";
import { updateAt } from "../support/updates.js";
import { Meilisearch } from "./meilisearch-server.js";
import { FIELDS } from "./workloads.js";

/** @import { Workspace } from "../live/workspace.js" */

/** @param {number} agents */
const settings = (agents) => ({
  // No workload searches text, so it is spared indexing descriptions at each write.
  searchableAttributes: ["agentName"],
  // Faster than `attributesToRetrieve`, which decodes every displayed field before it chooses.
  displayedAttributes: FIELDS,
  filterableAttributes: ["skills"],
  sortableAttributes: ["createdAtTime"],
  rankingRules: ["sort"],
  pagination: { maxTotalHits: agents },
  faceting: { maxValuesPerFacet: TOP_SKILLS, sortFacetValuesBy: { "*": "count" } },
});

/**
 * Meilisearch derives nothing, so it is handed the fields that agentdex reads from a record.
 *
 * @type {(index: number, seed: number) => object}
 */
function documentOf(index, seed) {
  const { chainId, agentId, createdAtTime, rawJson } = liveRecord(index, seed);
  const skills = liveTraits(index, seed).skills.map(skillId);
  return { id: index, chainId, agentId, createdAtTime, agentName: rawJson?.name, ...(skills.length > 0 && { skills }) };
}

/**
 * @param {"page" | "offset"} paging Only `page` promises an exact total.
 * @returns {import("./rates.js").Form}
 */
function searchForm(paging) {
  return (skills, { countsSkills }) => {
    const size = countsSkills ? 0 : PAGE_SIZE;
    return {
      filter: `skills IN ${JSON.stringify(skills.map(skillId))}`,
      ...(paging === "page" ? { page: 1, hitsPerPage: size } : { offset: 0, limit: size }),
      ...(countsSkills ? { facets: ["skills"] } : { sort: ["createdAtTime:desc"] }),
    };
  };
}

/** @type {import("./rates.js").Entrant["readAnswer"]} */
function readAnswer({ totalHits, hits, facetDistribution }) {
  const counts = Object.entries(facetDistribution?.skills ?? {}).map(([id, count]) => ({ skillId: id, count }));
  return { total: totalHits, agents: hits, counts };
}

/** @type {(meilisearch: Meilisearch, workspace: Workspace) => Promise<void>} */
async function load(meilisearch, { agents, seed, folder }) {
  progress(`Meilisearch: loading ${whole(agents)} agents`);
  const file = join(folder, "meilisearch.jsonl");
  await writeCorpus(file, agents, (index) => documentOf(index, seed));
  await meilisearch.configure(settings(agents));
  await meilisearch.add(file);
  rmSync(file);
}

/**
 * Starts it, and loads the corpus unless an earlier run has.
 *
 * @param {Workspace} workspace
 * @returns {Promise<import("./rates.js").Entrant>}
 */
export async function meilisearchEntrant(workspace) {
  const { path, fillOnce } = workspace.item("meilisearch");
  const meilisearch = new Meilisearch(path, await freePort());
  await meilisearch.ready();
  await fillOnce(() => load(meilisearch, workspace));
  await settle(meilisearch.server);
  let written = 0;
  return {
    name: "Meilisearch",
    url: meilisearch.searchUrl,
    forms: [searchForm("page"), searchForm("offset")],
    readAnswer,
    write() {
      const { index, revision } = updateAt(written++, workspace.agents);
      meilisearch.replace({ ...documentOf(index, workspace.seed), updatedAtTime: updateTime(revision) });
    },
    caughtUp: () => meilisearch.caughtUp(),
    close: async () => void (await meilisearch.server.stop("SIGINT")),
  };
}
