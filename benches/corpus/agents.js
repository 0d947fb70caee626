// Generated agents. Each depends only on its index and the seed, so a small corpus is the start of a large one.

import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";

import { hex, pick, seeded } from "./random.js";
import { drawFiller, drawSkill, FILLER_WORDS, SKILLS, TOPICS } from "./vocabulary.js";

const CHAINS = [1, 56, 8453, 8453, 11155111];
const CATEGORIES = ["assistant", "analytics", "finance", "infrastructure", "social"];
const FIRST_TIME = 1_769_000_000;
const OWNERS = 20_000;

/**
 * @typedef {object} Variant
 * @property {number} [seed]
 * @property {number} [revision] Another revision is the same agent with another name, text and skills.
 * @property {string} [origin] Where all its URLs point. The default can never resolve.
 */

/** @typedef {ReturnType<typeof agentRecord>} AgentRecord */

/**
 * Distinct for 2^24 agents, so that no order has ties, and unrelated to the order of loading.
 *
 * @param {number} index
 */
export const creationTime = (index) => FIRST_TIME + (Math.imul(index, 0x9e3779b1) & 0xffffff);

/**
 * What searches depend on; much cheaper than a whole record.
 *
 * @param {number} index
 * @param {Variant} [variant]
 */
export function agentTraits(index, { seed = 1, revision = 0 } = {}) {
  const random = seeded(seed, index, revision);
  const skillCount = 1 + Math.floor(random() * 8);
  /** @type {Set<string>} */
  const skills = new Set();
  while (skills.size < skillCount) skills.add(SKILLS[drawSkill(random)]);
  return {
    index,
    skills: [...skills],
    topics: [pick(random, TOPICS), pick(random, TOPICS)],
    createdAtTime: creationTime(index),
  };
}

/**
 * An import record of about 1 KB.
 *
 * @param {number} index
 * @param {Variant} [variant]
 */
export function agentRecord(index, variant = {}) {
  const { seed = 1, revision = 0, origin = `https://host${index % 5000}.invalid` } = variant;
  const { skills, topics, createdAtTime } = agentTraits(index, variant);
  const lasting = seeded(seed, index);
  const chainId = pick(lasting, CHAINS);
  const owner = `${chainId}:0x${hex(seeded(Math.floor(lasting() * OWNERS)), 20)}`;
  const random = seeded(seed, index, revision, 1);
  /** @param {number} count */
  const filler = (count) => Array.from({ length: count }, () => FILLER_WORDS[drawFiller(random)]).join(" ");
  const home = `${origin}/agents/${index}`;
  return {
    chainId,
    agentId: String(index),
    agentUri: `${home}/registration.json`,
    agentAccount: `${chainId}:0x${hex(lasting, 20)}`,
    agentIdentityOwnerAccount: owner,
    createdAtTime,
    createdAtBlock: (createdAtTime - FIRST_TIME) >> 1,
    updatedAtTime: createdAtTime + revision,
    rawJson: {
      type: "https://eips.ethereum.org/EIPS/eip-8004#registration-v1",
      name: `${filler(2)} ${topics[0]}`,
      description: `${filler(4)} ${topics[0]} ${filler(4)} ${topics[1]} ${filler(2 + Math.floor(random() * 13))}.`,
      image: `${home}/logo.png`,
      category: pick(random, CATEGORIES),
      services: [{ name: "A2A", endpoint: `${home}/.well-known/agent-card.json`, version: "0.3.0", a2aSkills: skills }],
      x402Support: random() < 0.3,
      active: random() < 0.9,
      supportedTrust: ["reputation"],
    },
  };
}

/**
 * The lines for agents 0 to `count - 1`, in chunks.
 *
 * @param {number} count
 * @param {(index: number) => string} lineOf
 */
export function* lines(count, lineOf) {
  for (let start = 0; start < count; start += 1000) {
    let chunk = "";
    for (let index = start; index < Math.min(count, start + 1000); index++) chunk += `${lineOf(index)}\n`;
    yield chunk;
  }
}

/**
 * Writes one JSON line per agent; by default, a file for `agentdex import`.
 *
 * @param {string} path
 * @param {number} count
 * @param {(index: number) => object} [recordOf]
 */
export async function writeCorpus(path, count, recordOf = agentRecord) {
  const text = lines(count, (index) => JSON.stringify(recordOf(index)));
  await pipeline(text, createWriteStream(path));
}
