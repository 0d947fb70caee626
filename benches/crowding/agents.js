// The crowded catalogue's agents. Each kind has a chain of its own, and only the shared card has an address.

import { gzipSync } from "node:zlib";

import { agentRecord, creationTime } from "../corpus/agents.js";
import { FILLER_WORDS } from "../corpus/vocabulary.js";

export const CHAINS = { longSkills: 31_001, sharedCard: 31_002, records: 31_337 };
export const SKILLS_PER_AGENT = 1000;
/** Every agent with long skills has it. */
export const COMMON_LONG_SKILL = "long/common";

const FULL_AGENTS = 10_000;
/** The commonest words, so that a text search finds these agents, and then padding, which is quick to index. */
const PHRASE = `${FILLER_WORDS.slice(0, 16).join("_")}_`.padEnd(470, "x");

/** @typedef {ReturnType<typeof sizesFor>} Sizes */

/**
 * With fewer ordinary agents than the default, all the rest shrinks too.
 *
 * @param {number} agents
 */
export function sizesFor(agents) {
  /** @param {number} full */
  const scaled = (full) => Math.ceil(full * Math.min(1, agents / FULL_AGENTS));
  return { ordinary: agents, longSkills: scaled(600), sharedCard: scaled(200), metadata: scaled(1500), feedback: scaled(100_000) };
}

/**
 * @param {number} index
 * @param {number} seed
 */
export function ordinaryRecord(index, seed) {
  const record = agentRecord(index, { seed });
  const services = [{ ...record.rawJson.services[0], endpoint: undefined }];
  return { ...record, agentUri: undefined, rawJson: { ...record.rawJson, image: undefined, services } };
}

/**
 * About 480 KB of skills in a URI of a few KB.
 *
 * @param {number} index
 */
export function longSkillsRecord(index, revision = 0) {
  const own = Array.from({ length: SKILLS_PER_AGENT - 1 }, (_, place) => `${PHRASE}/${index}/${place}`);
  const registration = { name: `Long ${index} ${revision}`, services: [{ name: "A2A", a2aSkills: [...own, COMMON_LONG_SKILL] }] };
  return {
    chainId: CHAINS.longSkills,
    agentId: String(index),
    agentUri: `data:application/json;enc=gzip;base64,${gzipSync(JSON.stringify(registration)).toString("base64")}`,
    updatedAtTime: creationTime(index) + revision,
  };
}

/**
 * @param {number} index
 * @param {string} endpoint
 */
export function sharedCardRecord(index, endpoint) {
  const rawJson = { name: `Sharer ${index}`, services: [{ name: "A2A", endpoint }] };
  return { chainId: CHAINS.sharedCard, agentId: String(index), rawJson };
}
