// Lean generated agents, three in five of which are copies. A group of copies shares a description, skills and an address.

import { agentTraits, creationTime } from "../corpus/agents.js";
import { seeded } from "../corpus/random.js";
import { drawFiller, FILLER_WORDS } from "../corpus/vocabulary.js";

const BLOCK = 5;
const ORIGINALS_PER_BLOCK = 2;
/** Gives the largest group about 2.5% of a million agents, which is its share among real registrations. */
const SKEW = 4;
const HOSTS = 5000;

/**
 * @param {import("../corpus/random.js").Random} random
 * @param {number} count
 */
const words = (random, count) => Array.from({ length: count }, () => FILLER_WORDS[drawFiller(random)]).join(" ");

/**
 * How many of the first agents are originals.
 *
 * @param {number} agents
 */
const originalsAmong = (agents) =>
  ORIGINALS_PER_BLOCK * Math.floor(agents / BLOCK) + Math.min(ORIGINALS_PER_BLOCK, agents % BLOCK);

export class Corpus {
  /** @param {{ agents: number, seed: number }} options */
  constructor({ agents, seed }) {
    this.agents = agents;
    this.seed = seed;
    /** Each has a description of its own, which is the only text that is embedded. */
    this.groups = Array.from({ length: originalsAmong(agents) }, (_, group) => {
      const { skills, topics } = agentTraits(group, { seed });
      const random = seeded(seed, group, 0, 2);
      const tail = words(random, 2 + Math.floor(random() * 9));
      return { skills, description: `${words(random, 4)} ${topics[0]} ${words(random, 4)} ${topics[1]} ${tail}.` };
    });
  }

  /** @param {number} index */
  groupOf(index) {
    if (index % BLOCK < ORIGINALS_PER_BLOCK) return originalsAmong(index);
    return Math.floor(seeded(this.seed, index, 0, 3)() ** SKEW * this.groups.length);
  }

  /**
   * A record for `agentdex import`.
   *
   * @param {number} index
   */
  record(index) {
    const group = this.groupOf(index);
    const { skills, description } = this.groups[group];
    const name = words(seeded(this.seed, index, 0, 4), 2);
    const services = [{ name: "A2A", endpoint: `https://host${group % HOSTS}.invalid/${group}`, a2aSkills: skills }];
    return { chainId: 1, agentId: String(index), createdAtTime: creationTime(index), rawJson: { name, description, services } };
  }
}
