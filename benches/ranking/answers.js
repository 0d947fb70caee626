// Checks that both systems do the work that is asked of them, before their speed is measured.

import assert from "node:assert/strict";

import { PAGE_SIZE } from "../support/questions.js";
import { paragraph, percentile, whole } from "../support/report.js";
import {
  agentdexRequest,
  bestMatchRequest,
  FEW_FILTERS,
  FOREIGN_TEXTS,
  MANY_FILTERS,
  meilisearchRequest,
  SENTENCES,
} from "./searches.js";

/** @typedef {import("./side-by-side.js").Rivals} Rivals */

const CHECKED_SENTENCES = 20;
const CHECKED_FILTERS = [...FEW_FILTERS.slice(0, 3), ...MANY_FILTERS.slice(-3)];

/** @param {{ agentId: string }[]} agents */
const idsOf = (agents) => agents.map(({ agentId }) => Number(agentId));

/**
 * Each engine has its own idea of relevance, so this only requires matches, and reports how many each ranks.
 *
 * @param {Rivals} rivals
 */
export async function checkSentences({ agentdex, meilisearch }) {
  const [ours, theirs] = /** @type {number[][]} */ ([[], []]);
  for (const search of SENTENCES.slice(0, CHECKED_SENTENCES)) {
    const { rankedBy, total } = (await agentdex.graphql(agentdexRequest(search).query)).searchAgentsGraph;
    assert.equal(rankedBy, "WORDS");
    assert.ok(total > 0, `agentdex finds nothing for "${search.text}"`);
    ours.push(total);
    theirs.push((await meilisearch.search(meilisearchRequest(search, "page"))).totalHits);
  }
  const [ourMedian, theirMedian] = [ours, theirs].map((totals) => percentile(totals, 0.5));
  assert.ok(theirMedian > 0, "Meilisearch finds nothing for most sentences");
  const totals = `A sentence's median total is ${whole(ourMedian)} in agentdex and ${whole(theirMedian)} in Meilisearch`;
  paragraph(`${totals}, whose \`last\` strategy drops words from the end and so needs the first.`);
}

/**
 * The texts for the search by meaning must match no agent by their words.
 *
 * @param {Rivals["agentdex"]} agentdex Without embeddings.
 */
export async function checkForeignTexts(agentdex) {
  for (const text of FOREIGN_TEXTS) {
    const { total } = (await agentdex.graphql(bestMatchRequest(text).query)).searchAgentsGraph;
    assert.equal(total, 0, `"${text}" matches agents by its words`);
  }
}

/**
 * Compares collapsed totals and first pages with a plain scan.
 *
 * @param {Rivals} rivals Meilisearch must have its distinct attribute.
 * @param {import("./corpus.js").Corpus} corpus
 */
export async function checkCollapsing({ agentdex, meilisearch }, corpus) {
  const representatives = corpus.representatives();
  for (const search of CHECKED_FILTERS) {
    const matches = representatives.filter((index) =>
      corpus.groups[corpus.groupOf(index)].skills.some((skill) => search.skills.includes(skill)),
    );
    const expected = { total: matches.length, page: matches.slice(0, PAGE_SIZE) };
    const ours = (await agentdex.graphql(agentdexRequest(search).query)).searchAgentsGraph;
    const theirs = await meilisearch.search(meilisearchRequest(search, "page"));
    const answers = {
      agentdex: { total: ours.total, page: idsOf(ours.agents) },
      Meilisearch: { total: theirs.totalHits, page: idsOf(theirs.hits) },
    };
    for (const [system, answer] of Object.entries(answers)) {
      try {
        assert.deepEqual(answer, expected);
      } catch (cause) {
        throw new Error(`${system} disagrees with a plain scan on ${JSON.stringify(search)}`, { cause });
      }
    }
  }
}
