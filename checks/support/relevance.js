// How well agents and skills are ranked for public queries that their authors labelled, by words alone and with the real model.

import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

import { Agentdex } from "./agentdex.js";
import { inParallel } from "./parallel.js";

/**
 * @typedef {{ text: string, relevant: string[], relevantSkills: [agent: string, skill: string][] }} Query
 * @typedef {"WORDS" | "WORDS_AND_MEANING"} Ranking
 * @typedef {(agentdex: Agentdex, query: Query, ranking: Ranking) => Promise<number>} Scorer
 * @typedef {{ texts: number, seconds: number }} Embedding What one `index` run embedded, and how long it ran.
 * @typedef {{ name: string, queries: number, words: number, semantic: number, embedding: Embedding }} Scores Mean nDCG@5.
 */

/**
 * @typedef {object} QuerySet
 * @property {string} name
 * @property {string} source What the names of its files of agents and queries start with.
 * @property {[folderVariable: string, file: string]} [addition] Imported after its agents.
 * @property {string} [skillsName] Under this name, its skills are scored too.
 */

/** @type {QuerySet[]} */
const SETS = [
  { name: "ToolE", source: "toole" },
  { name: "crowded", source: "toole", addition: ["REAL_DATA_DIR", "registrations.jsonl"] },
  { name: "examples", source: "toole", addition: ["RELEVANCE_DATA_DIR", "toole-examples.jsonl"] },
  { name: "LiveMCP", source: "livemcp" },
  { name: "mcpm", source: "mcpm" },
  { name: "ToolBench", source: "toolbench", skillsName: "ToolBench's skills" },
  { name: "Seal", source: "seal" },
];
export const SET_NAMES = SETS.map(({ name }) => name);

/** How far the score with the model may be below that by words. */
export const MAX_LOSS_BY_MEANING = 0.01;

const DEPTH = 5;
const QUERIES_IN_FLIGHT = 3;
const DATA_VARIABLES = ["RELEVANCE_DATA_DIR", "REAL_DATA_DIR"];

const SEARCH_AGENTS = `query ($text: String) {
  searchAgentsGraph(text: $text, textMode: BEST_MATCH, first: ${DEPTH}) { rankedBy notice agents { chainId agentId } } }`;
const SEARCH_SKILLS = `query ($text: String!) {
  searchSkills(text: $text, first: ${DEPTH}) { rankedBy notice matches { agent { chainId agentId } skill { skillId } } } }`;

/** Says which data is missing, if any is. */
export function missingData() {
  /** @param {string} path */
  const isFolder = (path) => existsSync(path) && statSync(path).isDirectory();
  const missing = DATA_VARIABLES.filter((variable) => !isFolder(process.env[variable] ?? ""));
  if (missing.length === 0) return undefined;
  return `the labelled queries and real registrations are needed, but no folder is named by ${missing.join(" or ")}`;
}

/**
 * @param {string} folderVariable
 * @param {string} file
 */
const dataFile = (folderVariable, file) => join(process.env[folderVariable] ?? "", file);

/**
 * @param {string} file
 * @returns {Query[]}
 */
function readQueries(file) {
  const lines = readFileSync(file, "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

/**
 * Normalised discounted cumulative gain, where every relevant agent has a gain of 1.
 *
 * @param {string[]} ranked
 * @param {string[]} relevant
 */
function ndcg(ranked, relevant) {
  /** @param {string[]} ids */
  const gain = (ids) => ids.slice(0, DEPTH).reduce((sum, id, at) => sum + (relevant.includes(id) ? 1 / Math.log2(at + 2) : 0), 0);
  return gain(ranked) / gain(relevant);
}

/** @param {{ chainId: number, agentId: string }} agent */
const idOf = ({ chainId, agentId }) => `${chainId}:${agentId}`;

/**
 * A silent fallback to words must not pass as a result of the model.
 *
 * @param {{ rankedBy: string, notice: string | null }} result
 * @param {string} text
 * @param {Ranking} ranking
 */
function checkRanking({ rankedBy, notice }, text, ranking) {
  if (rankedBy !== ranking) throw new Error(`"${text}" was ranked by ${rankedBy}, not ${ranking} (notice: ${notice})`);
}

/** @type {Scorer} */
async function scoreAgents(agentdex, { text, relevant }, ranking) {
  const result = (await agentdex.graphql(SEARCH_AGENTS, { text })).searchAgentsGraph;
  checkRanking(result, text, ranking);
  return ndcg(result.agents.map(idOf), relevant);
}

/** @type {Scorer} */
async function scoreSkills(agentdex, { text, relevantSkills }, ranking) {
  const result = (await agentdex.graphql(SEARCH_SKILLS, { text })).searchSkills;
  checkRanking(result, text, ranking);
  const ranked = result.matches.map((/** @type {any} */ { agent, skill }) => `${idOf(agent)} ${skill.skillId}`);
  const relevant = relevantSkills.map(([agent, skill]) => `${agent} ${skill}`);
  return ndcg(ranked, relevant);
}

/**
 * The mean of each scorer. A query goes to all of them in turn, while the server still has its vectors.
 *
 * @param {Agentdex} agentdex
 * @param {Query[]} queries
 * @param {Scorer[]} scorers
 * @param {Ranking} ranking
 */
async function meanScores(agentdex, queries, scorers, ranking) {
  const sums = scorers.map(() => 0);
  await inParallel(queries.length, QUERIES_IN_FLIGHT, async (index) => {
    for (const [at, scorer] of scorers.entries()) {
      const score = await scorer(agentdex, queries[index], ranking);
      sums[at] += score;
    }
  });
  return sums.map((sum) => sum / queries.length);
}

/**
 * @param {Agentdex} agentdex
 * @param {string[]} flags
 */
async function restartWith(agentdex, flags) {
  await agentdex.stop();
  agentdex.options.flags = flags;
  await agentdex.start();
  await agentdex.indexed();
}

/**
 * @param {Agentdex} agentdex With the set's agents.
 * @param {QuerySet} set
 * @param {string[]} modelFlags
 * @param {number} textsBefore Those that already have a vector.
 * @returns {Promise<Scores[]>}
 */
async function scoreSet(agentdex, { name, source, skillsName }, modelFlags, textsBefore) {
  const queries = readQueries(dataFile("RELEVANCE_DATA_DIR", `${source}-queries.jsonl`));
  const scorers = skillsName ? [scoreAgents, scoreSkills] : [scoreAgents];
  await restartWith(agentdex, []);
  const words = await meanScores(agentdex, queries, scorers, "WORDS");
  await agentdex.stop();

  const seconds = await agentdex.embed(modelFlags);
  await restartWith(agentdex, modelFlags);
  const embedding = { texts: (await agentdex.embeddedTexts()) - textsBefore, seconds };
  const semantic = await meanScores(agentdex, queries, scorers, "WORDS_AND_MEANING");
  await agentdex.stop();
  const names = skillsName ? [name, skillsName] : [name];
  return names.map((name, at) => ({ name, queries: queries.length, words: words[at], semantic: semantic[at], embedding }));
}

/**
 * Scores the sets through the GraphQL API, and yields each as it is done.
 *
 * @param {object} [options]
 * @param {string} [options.model] A model's folder. Without it, agentdex downloads its default model.
 * @param {string[]} [options.names] Of the sets to score.
 * @returns {AsyncGenerator<Scores>}
 */
export async function* scoreRelevance({ model, names = SET_NAMES } = {}) {
  const missing = missingData();
  if (missing) throw new Error(missing);
  const modelFlags = model === undefined ? ["--semantic"] : ["--model", model];
  /** @type {Map<string, { data: string, texts: number }>} By source. An addition goes into a copy, which has the vectors. */
  const scored = new Map();
  /** @type {Agentdex[]} */
  const catalogues = [];
  try {
    for (const set of SETS.filter(({ name }) => names.includes(name))) {
      const agentdex = new Agentdex();
      catalogues.push(agentdex);
      const base = scored.get(set.source);
      if (base) cpSync(base.data, agentdex.data, { recursive: true });
      else await agentdex.run("import", [dataFile("RELEVANCE_DATA_DIR", `${set.source}-agents.jsonl`)]);
      if (set.addition) await agentdex.run("import", [dataFile(...set.addition)]);

      const scores = await scoreSet(agentdex, set, modelFlags, base?.texts ?? 0);
      if (!set.addition) scored.set(set.source, { data: agentdex.data, texts: scores[0].embedding.texts });
      yield* scores;
    }
  } finally {
    for (const agentdex of catalogues) await agentdex.close();
  }
}
