// Generated agents in the shape of a live catalogue: a tenth MCP servers, three tenths registrations, the rest empty.
// The shares and sizes are those of public samples of 1,060 servers and 4,893 registrations, except that servers'
// addresses and packages follow the official MCP registry. Each agent depends only on its index and the seed.

import { creationTime } from "../corpus/agents.js";
import { pick, seeded } from "../corpus/random.js";
import { FIRST_UNIQUE_SKILL, SHARED_TOOLS, skillId, TAXONOMY_SIZE, words, zipf } from "./words.js";

/** @import { Random } from "../corpus/random.js" */

const CHAINS = [1, 56, 8453, 8453, 11155111];
const MOST_TOOLS = 128;
const UNIQUE_TOOL_SHARE = 0.69;
const COPY_SHARE = 0.62;
/** Of the registrations that are not copies. */
const CALLABLE_SHARE = 0.08;
const SKILLED_SHARE = 0.07;
const UNIQUE_HOST_SHARE = 0.35;
const MOST_RANKS = 100_000;

/**
 * What searches depend on; much cheaper than a whole record.
 *
 * @typedef {object} Traits
 * @property {"server" | "original" | "copy" | "empty"} kind
 * @property {number[]} skills
 * @property {number} [template] Of a copy.
 * @property {string} [host] Of its address to call. It can never resolve.
 * @property {boolean} [hasPackage]
 */

/**
 * A rank by a power law, in which the first has about a third of all draws.
 *
 * @param {Random} random
 */
const steepRank = (random) => (Math.floor((1 - random()) ** -1.6) - 1) % MOST_RANKS;

/**
 * A log-normal count of at least 1.
 *
 * @type {(random: Random, median: number, spread: number) => number}
 */
function skewed(random, median, spread) {
  const normal = 2 * (random() + random() + random() - 1.5);
  return Math.max(1, Math.round(median * Math.exp(spread * normal)));
}

/** @type {(random: Random, index: number) => string} */
const drawHost = (random, index) => (random() < UNIQUE_HOST_SHARE ? `own${index}.invalid` : `host${steepRank(random)}.invalid`);

/** @type {(random: Random, index: number) => Traits} */
function serverTraits(random, index) {
  const tools = Array.from({ length: Math.min(MOST_TOOLS, skewed(random, 4, 1.2)) }, (_, at) =>
    random() < UNIQUE_TOOL_SHARE ? FIRST_UNIQUE_SKILL + index * MOST_TOOLS + at : zipf(random, SHARED_TOOLS),
  );
  const host = random() < 0.5 ? drawHost(random, index) : undefined;
  return { kind: "server", skills: [...new Set(tools)], host, hasPackage: !host || random() < 0.3 };
}

/** @type {(random: Random, index: number) => Traits} */
function registrationTraits(random, index) {
  if (random() < COPY_SHARE) return { kind: "copy", skills: [], template: steepRank(random) };
  const share = random();
  const count = share < SKILLED_SHARE ? skewed(random, 4, 0.7) : 0;
  const skills = Array.from({ length: count }, () => SHARED_TOOLS + zipf(random, TAXONOMY_SIZE));
  return { kind: "original", skills: [...new Set(skills)], host: share < CALLABLE_SHARE ? drawHost(random, index) : undefined };
}

/** @type {(index: number, seed: number) => Traits} */
export function liveTraits(index, seed) {
  const random = seeded(seed, index);
  const share = random();
  if (share < 0.1) return serverTraits(random, index);
  return share < 0.4 ? registrationTraits(random, index) : { kind: "empty", skills: [] };
}

/** @type {(random: Random, skill: number) => object} */
function tool(random, skill) {
  const described = { name: skillId(skill), description: `${words(random, skewed(random, 10, 1.2))}.` };
  if (random() < 0.65) return described;
  const parameters = Array.from({ length: skewed(random, 2, 0.7) }, () => [
    words(random, 1),
    { type: "string", description: words(random, 7) },
  ]);
  return { ...described, inputSchema: { type: "object", properties: Object.fromEntries(parameters) } };
}

/** @type {(random: Random, index: number, traits: Traits) => { name: string, description: string } & Record<string, unknown>} */
function serverDocument(random, index, { skills, host, hasPackage }) {
  return {
    name: words(random, 3),
    description: `${words(random, skewed(random, 34, 0.3))}.`,
    tools: skills.map((skill) => tool(random, skill)),
    remotes: host && [{ type: "streamable-http", url: `https://${host}/${index}/mcp` }],
    packages: hasPackage ? [{ registryType: "npm", identifier: `server-${index}`, version: "1.0.0" }] : undefined,
  };
}

/** @type {(random: Random, index: number, traits: Traits) => { name: string, description: string } & Record<string, unknown>} */
function registration(random, index, { skills, host, template }) {
  const text = template === undefined ? random : seeded(template);
  const length = 7 + skewed(text, 3, 1.4);
  const endpoint = `https://${host}/${index}/.well-known/agent-card.json`;
  return {
    type: "https://eips.ethereum.org/EIPS/eip-8004#registration-v1",
    description: `${words(text, length)}.`,
    // The copies of the largest template share their name too.
    name: template === 0 ? words(text, 1) : `${words(random, 1)}_${Math.floor(random() * 10_000)}`,
    image: "",
    active: true,
    x402Support: random() < 0.5,
    services: host && [{ name: "A2A", endpoint, version: "0.3.0", a2aSkills: skills.map(skillId) }],
  };
}

/**
 * A record for `agentdex import`.
 *
 * @param {number} index
 * @param {number} seed
 */
export function liveRecord(index, seed) {
  const traits = liveTraits(index, seed);
  const random = seeded(seed, index, 1);
  const key = { chainId: pick(random, CHAINS), agentId: String(index) };
  if (traits.kind === "empty") return { ...key, createdAtTime: undefined, rawJson: undefined };
  const document = traits.kind === "server" ? serverDocument : registration;
  return { ...key, createdAtTime: creationTime(index), rawJson: document(random, index, traits) };
}
