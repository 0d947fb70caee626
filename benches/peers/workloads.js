// Skill filters that never repeat, and the right answers to them.

import assert from "node:assert/strict";

import { creationTime } from "../corpus/agents.js";
import { liveRecord, liveTraits } from "../live/corpus.js";
import { topSkillsCheck } from "../live/scan.js";
import { FIRST_UNIQUE_SKILL, skillId } from "../live/words.js";
import { PAGE_SIZE, TOP_SKILLS } from "../support/questions.js";

/**
 * @typedef {object} Workload Asks for the exact total of agents with any of some skills, and for the newest of them.
 * @property {string} name
 * @property {number} target As a multiple of Meilisearch's rate.
 * @property {number} size How many different filters it has.
 * @property {(serial: number) => number[]} skillsOf
 * @property {boolean} [countsSkills] Asks for their top skills in place of the newest.
 */

/** @typedef {{ total: number, agents: object[], counts: import("../live/scan.js").SkillCount[] }} Answer */

export const FIELDS = ["chainId", "agentId", "agentName"];

/** Ranks among the shared tools. */
const COMMON = { first: 0, count: 20 };
const RARE = { first: 200, count: 2000 };
/** Each of three skills comes from its own third of the commonest tools. */
const CHOICES = 100;
/** A prime, which scatters neighbouring serials over all triples. */
const STRIDE = 104_729;
const CHECKED_PER_WORKLOAD = 5;

export const HOW_REQUESTS_VARY =
  `No system gets a filter twice. A common skill is one of the top ${COMMON.count} tools, and a rare one is among the ` +
  `${RARE.count} after the top ${RARE.first}; each is joined by "or" to a skill that only one agent has. ` +
  `Three skills are a new choice among the top ${3 * CHOICES}.`;

/** The agents of the corpus that have skills, newest first. */
export class SkilledAgents {
  /** @type {{ index: number, skills: number[] }[]} */
  #agents = [];

  /** @param {{ agents: number, seed: number }} corpus */
  constructor({ agents, seed }) {
    this.seed = seed;
    for (let index = 0; index < agents; index++) {
      const { skills } = liveTraits(index, seed);
      if (skills.length > 0) this.#agents.push({ index, skills });
    }
    this.#agents.sort((left, right) => creationTime(right.index) - creationTime(left.index));
  }

  /** @returns {Workload[]} */
  workloads() {
    const unique = this.#agents.flatMap(({ skills }) => skills.filter((skill) => skill >= FIRST_UNIQUE_SKILL));
    /** @type {(ranks: typeof COMMON, offset?: number) => Pick<Workload, "size" | "skillsOf">} */
    const pairs = ({ first, count }, offset = 0) => ({
      size: unique.length * count,
      skillsOf(serial) {
        const at = serial % unique.length;
        const lap = Math.floor(serial / unique.length);
        return [first + ((at + lap + offset) % count), unique[at]];
      },
    });
    /** @param {number} serial */
    const triple = (serial) =>
      [0, 1, 2].map((third) => third + 3 * (Math.floor((serial * STRIDE) / CHOICES ** third) % CHOICES));
    // The two workloads of common skills each take half of the pairs.
    const size = (unique.length * COMMON.count) / 2;
    return [
      { name: "A common skill", target: 6, ...pairs(COMMON), size },
      { name: "A rare skill", target: 6, ...pairs(RARE) },
      { name: "Any of three skills", target: 6, size: CHOICES ** 3, skillsOf: triple },
      {
        name: `Top ${TOP_SKILLS} skill counts within a common skill`,
        target: 10,
        ...pairs(COMMON, COMMON.count / 2),
        size,
        countsSkills: true,
      },
    ];
  }

  /**
   * Throws unless `ask` answers as a plain scan does. It gets the workload's last filters, which no round reaches.
   *
   * @param {string} system
   * @param {Workload} workload
   * @param {(skills: number[]) => Promise<Answer>} ask
   * @returns {Promise<number>} The mean total.
   */
  async verify(system, { size, skillsOf, countsSkills }, ask) {
    let sum = 0;
    for (let serial = size - CHECKED_PER_WORKLOAD; serial < size; serial++) {
      const wanted = skillsOf(serial);
      const matches = this.#agents.filter(({ skills }) => skills.some((skill) => wanted.includes(skill)));
      const answer = await ask(wanted);
      try {
        assert.equal(answer.total, matches.length);
        if (countsSkills) topSkillsCheck(holdersAmong(matches))(answer.counts);
        else assert.deepEqual(answer.agents, this.#firstPage(matches));
      } catch (cause) {
        throw new Error(`${system} disagrees with a plain scan on ${wanted.map(skillId).join(" or ")}`, { cause });
      }
      sum += matches.length;
    }
    return sum / CHECKED_PER_WORKLOAD;
  }

  /** @param {{ index: number }[]} matches */
  #firstPage(matches) {
    return matches.slice(0, PAGE_SIZE).map(({ index }) => {
      const { chainId, agentId, rawJson } = liveRecord(index, this.seed);
      return { chainId, agentId, agentName: rawJson?.name };
    });
  }
}

/** @param {{ skills: number[] }[]} agents */
function holdersAmong(agents) {
  /** @type {Map<number, number>} */
  const holders = new Map();
  for (const { skills } of agents) for (const skill of skills) holders.set(skill, (holders.get(skill) ?? 0) + 1);
  return holders;
}
