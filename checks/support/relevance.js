// How well BEST_MATCH ranks on public queries that their authors labelled, by words alone and with the real model.

import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

import { Agentdex } from "./agentdex.js";
import { inParallel } from "./parallel.js";

/**
 * @typedef {{ text: string, relevant: string[] }} Query
 * @typedef {{ name: string, agentsFile: string, queriesFile: string }} QuerySet
 * @typedef {{ texts: number, seconds: number }} Embedding What one `index` run embedded, and how long it ran.
 * @typedef {{ name: string, queries: number, words: number, semantic: number, embedding: Embedding }} Scores Mean nDCG@5.
 */

const DEPTH = 5;
const QUERIES_IN_FLIGHT = 3;
const DATA_VARIABLES = ["RELEVANCE_DATA_DIR", "REAL_DATA_DIR"];

const SEARCH = `query ($text: String) {
  searchAgentsGraph(text: $text, textMode: BEST_MATCH, first: ${DEPTH}) { rankedBy notice agents { chainId agentId } } }`;

/** Says which data is missing, if any is. */
export function missingData() {
  /** @param {string} path */
  const isFolder = (path) => existsSync(path) && statSync(path).isDirectory();
  const missing = DATA_VARIABLES.filter((variable) => !isFolder(process.env[variable] ?? ""));
  if (missing.length === 0) return undefined;
  return `the labelled queries and real registrations are needed, but no folder is named by ${missing.join(" or ")}`;
}

/** The sets of one list share a catalogue: each adds its agents to those before it, so no agent is embedded twice. */
function catalogues() {
  const missing = missingData();
  if (missing) throw new Error(missing);
  const [labelled, real] = DATA_VARIABLES.map((variable) => process.env[variable] ?? "");
  /** @type {(name: string, prefix: string) => QuerySet} */
  const set = (name, prefix) => ({
    name,
    agentsFile: join(labelled, `${prefix}-agents.jsonl`),
    queriesFile: join(labelled, `${prefix}-queries.jsonl`),
  });
  const crowded = { ...set("ToolE, crowded", "toole"), agentsFile: join(real, "registrations.jsonl") };
  return [[set("ToolE", "toole"), crowded], [set("LiveMCP", "livemcp")]];
}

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

/**
 * @param {Agentdex} agentdex
 * @param {Query[]} queries
 * @param {"WORDS" | "WORDS_AND_MEANING"} ranking A silent fallback to words must not pass as a result of the model.
 */
async function meanNdcg(agentdex, queries, ranking) {
  let sum = 0;
  await inParallel(queries.length, QUERIES_IN_FLIGHT, async (index) => {
    const { text, relevant } = queries[index];
    const { rankedBy, notice, agents } = (await agentdex.graphql(SEARCH, { text })).searchAgentsGraph;
    if (rankedBy !== ranking) throw new Error(`"${text}" was ranked by ${rankedBy}, not ${ranking} (notice: ${notice})`);
    const ids = agents.map((/** @type {{ chainId: number, agentId: string }} */ agent) => `${agent.chainId}:${agent.agentId}`);
    sum += ndcg(ids, relevant);
  });
  return sum / queries.length;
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
 * Scores every set through the GraphQL API, and yields each as it is done.
 *
 * @param {string} [model] A model's folder. Without it, agentdex downloads its default model.
 * @returns {AsyncGenerator<Scores>}
 */
export async function* scoreRelevance(model) {
  const modelFlags = model === undefined ? ["--semantic"] : ["--model", model];
  for (const sets of catalogues()) {
    const agentdex = new Agentdex();
    let textsBefore = 0;
    try {
      for (const { name, agentsFile, queriesFile } of sets) {
        const queries = readQueries(queriesFile);
        await agentdex.run("import", [agentsFile]);
        await restartWith(agentdex, []);
        const words = await meanNdcg(agentdex, queries, "WORDS");
        await agentdex.stop();

        const seconds = await agentdex.embed(modelFlags);
        await restartWith(agentdex, modelFlags);
        const texts = await agentdex.embeddedTexts();
        const semantic = await meanNdcg(agentdex, queries, "WORDS_AND_MEANING");
        await agentdex.stop();
        yield { name, queries: queries.length, words, semantic, embedding: { texts: texts - textsBefore, seconds } };
        textsBefore = texts;
      }
    } finally {
      await agentdex.close();
    }
  }
}
