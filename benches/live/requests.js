// A front end's usual requests, each with a check of its answer.

import assert from "node:assert/strict";

import { seeded } from "../corpus/random.js";
import { TOP_SKILLS } from "../support/questions.js";
import { liveRecord, liveTraits } from "./corpus.js";
import { copyGroupOf, topSkillsCheck } from "./scan.js";
import { sentence } from "./words.js";

/**
 * @typedef {{ agentId: string, description: string | null }} Row
 * @typedef {{ total: number, matches: { agent: Row }[], skillCounts: import("./scan.js").SkillCount[] }} Result
 * @typedef {{ name: string, next: () => string, check: (result: Result) => void }} Request
 */

const ROWS = 20;
/** Few, so that writing the rows does not hide the time of the search. */
const FIELDS = "id agentId agentName description";
const COPY_FIELDS = "copyGroup copyCount";
const MOST_COMPLETE = "collapseCopies: true, orderBy: completeness, orderDirection: DESC";
const USABLE = "where: { or: [{ callable: true }, { installable: true }] }";
/** From this length a description earns a point of completeness. */
const FULL_DESCRIPTION_BYTES = 100;

/** @type {(args: string, moreFields?: string) => string} */
const page = (args, moreFields = "") => `{ searchAgentsGraph(${args}, first: ${ROWS}) {
  total hasMore endCursor matches { agent { ${FIELDS} ${moreFields} } } } }`;

/** @param {Result} result */
const indexesOf = ({ matches }) => matches.map(({ agent }) => Number(agent.agentId));

/** @type {(result: Result, seed: number) => void} */
function checkCollapsed(result, seed) {
  const groups = indexesOf(result).map((index) => copyGroupOf(index, liveTraits(index, seed)));
  assert.equal(new Set(groups).size, Math.min(ROWS, result.total), "each row is of another group");
  for (const { agent } of result.matches) {
    assert.equal(agent.description, liveRecord(Number(agent.agentId), seed).rawJson?.description);
  }
}

/**
 * No agent is more complete than a callable server with a full description, and those fill a page.
 *
 * @type {(result: Result, seed: number) => void}
 */
function checkMostComplete(result, seed) {
  checkCollapsed(result, seed);
  for (const { agent } of result.matches) {
    const { kind, host } = liveTraits(Number(agent.agentId), seed);
    const isFull = (agent.description ?? "").length >= FULL_DESCRIPTION_BYTES;
    assert.ok(kind === "server" && host && isFull, `agent ${agent.agentId} is not among the most complete`);
  }
}

/** @param {number} seed */
function* newSentences(seed) {
  const random = seeded(seed, 0, 2);
  const asked = new Set();
  for (;;) {
    const text = sentence(random);
    if (!asked.has(text)) yield text;
    asked.add(text);
  }
}

/**
 * The plain page comes first.
 *
 * @param {ReturnType<typeof import("./scan.js").takeCensus>} census
 * @returns {Request[]}
 */
export function usualRequests({ agents, seed, groups, usablePublishers, holders }) {
  const sentences = newSentences(seed);
  const checkTopSkills = topSkillsCheck(holders);
  const highestIds = Array.from({ length: ROWS }, (_, place) => agents - 1 - place);
  return [
    {
      name: "A plain page",
      next: () => page("orderBy: agentId, orderDirection: DESC"),
      check: (result) => assert.deepEqual([result.total, indexesOf(result)], [agents, highestIds]),
    },
    {
      name: "The first page: collapsed, by completeness",
      next: () => page(MOST_COMPLETE, COPY_FIELDS),
      check(result) {
        assert.equal(result.total, groups);
        checkMostComplete(result, seed);
      },
    },
    {
      name: "The same, callable or installable, one for each publisher",
      next: () => page(`${USABLE}, collapseHosts: true, ${MOST_COMPLETE}`, `${COPY_FIELDS} publisher publisherCount`),
      check(result) {
        assert.equal(result.total, usablePublishers);
        checkMostComplete(result, seed);
        assert.equal(new Set(indexesOf(result).map((index) => liveTraits(index, seed).host)).size, ROWS);
      },
    },
    {
      name: `Top ${TOP_SKILLS} skill counts`,
      next: () => `{ searchAgentsGraph(first: 0) { total skillCounts(first: ${TOP_SKILLS}) { skillId count } } }`,
      check(result) {
        assert.equal(result.total, agents);
        checkTopSkills(result.skillCounts);
      },
    },
    {
      name: "A sentence, collapsed",
      next: () => page(`text: "${sentences.next().value}", textMode: BEST_MATCH, collapseCopies: true`, COPY_FIELDS),
      check(result) {
        assert.ok(result.total > 0 && result.total <= groups, `a total of ${result.total} among ${groups} groups`);
        checkCollapsed(result, seed);
      },
    },
  ];
}
