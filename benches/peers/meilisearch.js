// Meilisearch, set up to do this work as fast as it can.

import { rmSync } from "node:fs";
import { join } from "node:path";

import { freePort } from "../../checks/support/loopback.js";
import { writeCorpus } from "../corpus/agents.js";
import { settle, watchHeap } from "../support/machine.js";
import { BRIEF_FIELDS, PAGE_SIZE, TOP_SKILLS } from "../support/questions.js";
import { mib, paragraph, progress, stopwatch, whole } from "../support/report.js";
import { clientView } from "../support/scan.js";
import { wrk } from "../support/wrk.js";
import { Meilisearch } from "./meilisearch-server.js";
import { describeLoad } from "./workspace.js";

/** @typedef {import("../support/questions.js").Question} Question */

/** @param {number} agents */
const settings = (agents) => ({
  // The fields that agentdex searches, in its order of weight.
  searchableAttributes: ["agentName", "a2aSkills", "description"],
  filterableAttributes: ["a2aSkills"],
  sortableAttributes: ["createdAtTime", "id"],
  // agentdex does not rank by proximity, so Meilisearch is spared that rule.
  rankingRules: ["sort", "words", "typo", "attribute", "exactness"],
  pagination: { maxTotalHits: agents },
  faceting: { maxValuesPerFacet: TOP_SKILLS, sortFacetValuesBy: { "*": "count" } },
});

/**
 * @param {Question} question
 * @param {"page" | "offset"} paging Only `page` promises an exact total.
 */
function searchRequest({ skills, fields, orderBy, text }, paging) {
  const size = fields ? PAGE_SIZE : 0;
  return {
    filter: `a2aSkills IN ${JSON.stringify(skills)}`,
    ...(paging === "page" ? { page: 1, hitsPerPage: size } : { offset: 0, limit: size }),
    ...(orderBy && { sort: [orderBy === "agentId" ? "id:desc" : "createdAtTime:desc"] }),
    ...(text && { q: text, matchingStrategy: "all" }),
    ...(!fields && { facets: ["a2aSkills"] }),
  };
}

/**
 * @param {Meilisearch} meilisearch
 * @param {Question} question
 */
async function ask(meilisearch, question) {
  const answer = await meilisearch.search(searchRequest(question, "page"));
  const counts = Object.entries(answer.facetDistribution?.a2aSkills ?? {}).map(([skillId, count]) => ({ skillId, count }));
  const nulls = Object.fromEntries((question.fields ?? []).map((field) => [field, null]));
  return { total: answer.totalHits, agents: answer.hits.map((/** @type {object} */ hit) => ({ ...nulls, ...hit })), counts };
}

/**
 * @param {Meilisearch} meilisearch
 * @param {import("./workspace.js").Workspace} workspace
 * @returns {Promise<number>} The seconds from the start of the upload until all is searchable.
 */
async function load(meilisearch, workspace) {
  const file = join(workspace.folder, "meilisearch.jsonl");
  // Meilisearch derives nothing, so it is handed the fields that agentdex reads from a registration.
  // Every field name slows all of its searches, so it is spared those that are null.
  await writeCorpus(file, workspace.agents, (index) => {
    const record = workspace.record(index);
    const known = Object.entries(clientView(record)).filter(([, value]) => value !== null);
    return { id: index, ...Object.fromEntries(known), a2aSkills: record.rawJson.services[0].a2aSkills };
  });
  await meilisearch.configure(settings(workspace.agents));
  await settle(meilisearch.server);
  progress(`Meilisearch: loading ${whole(workspace.agents)} agents`);
  const elapsed = stopwatch();
  await meilisearch.add(file);
  const seconds = elapsed();
  rmSync(file);
  return seconds;
}

/**
 * Starts it, and loads the corpus unless an earlier run has.
 *
 * @param {import("./workspace.js").Workspace} workspace
 */
export async function loadMeilisearch(workspace) {
  const { path, earlier, finish } = workspace.item("meilisearch");
  const meilisearch = new Meilisearch(path, await freePort());
  await meilisearch.ready();
  const heap = watchHeap(meilisearch.server.pid);
  const loaded = earlier ?? finish(await load(meilisearch, workspace));
  const peak = earlier ? "" : `, with a peak heap of ${mib(heap.peak())}`;
  paragraph(`Meilisearch's load until searchable: ${describeLoad(loaded)}${peak}.`);
  return { meilisearch, loaded };
}

/**
 * @param {Meilisearch} meilisearch
 * @param {import("../support/scan.js").Scan} scan
 * @returns {import("./rates.js").Entrant}
 */
export function meilisearchEntrant(meilisearch, scan) {
  return async (workload) => {
    // Faster than `attributesToRetrieve`, which decodes every displayed field before it chooses.
    await meilisearch.configure({ displayedAttributes: workload.questions[0].fields ?? BRIEF_FIELDS });
    await scan.verify("Meilisearch", workload, (question) => ask(meilisearch, question));
    return /** @type {const} */ (["page", "offset"]).map((paging) => {
      const bodies = workload.questions.map((question) => searchRequest(question, paging));
      return async (seconds) => (await wrk(meilisearch.searchUrl, bodies, { seconds })).rate;
    });
  };
}
