// Generated agents whose skills have a long tail, and several spellings each.

import { creationTime } from "../corpus/agents.js";
import { pick, seeded, weighted } from "../corpus/random.js";
import { TOPICS } from "../corpus/vocabulary.js";

const AGENTS_PER_SKILL = 10;
const AGENTS_PER_HOST = 25;
const VERBS = 100;
const NOUNS = 5000;

// No English ending can be spelt from the inner letters. So stemming changes no word and no start of one, and a
// plain scan can tell what matches.
const FIRST_CONSONANTS = [..."bcdfghjklmnprstvwz"];
const CONSONANTS = [..."bdfgkmnpvz"];
const VOWELS = [..."aou"];

/** @param {string} word */
const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

/** @type {((words: string[]) => string)[]} The commonest first. */
const SPELLINGS = [
  (words) => words.join("_"),
  (words) => words.join("-"),
  ([first, ...rest]) => first + rest.map(capitalised).join(""),
  (words) => words.join("."),
];

/**
 * Draws ranks by Zipf's law. The offset flattens the head.
 *
 * @param {number} count
 * @param {number} offset
 */
const zipf = (count, offset) => weighted(Array.from({ length: count }, (_, rank) => 1 / (rank + offset)));

const drawVerb = zipf(VERBS, 3);
const drawNoun = zipf(NOUNS, 10);
const drawSpelling = zipf(SPELLINGS.length, 1);

/** Words of 5, 7 or 9 letters, none of which starts another. */
function vocabulary() {
  const random = seeded(7);
  /** @param {string[]} consonants */
  const syllable = (consonants) => pick(random, consonants) + pick(random, VOWELS);
  /** @type {string[]} */
  const words = [];
  while (words.length < VERBS + NOUNS) {
    const middle = Array.from({ length: 1 + (words.length % 3) }, () => syllable(CONSONANTS)).join("");
    const word = syllable(FIRST_CONSONANTS) + middle + pick(random, CONSONANTS);
    if (!words.some((other) => other.startsWith(word) || word.startsWith(other))) words.push(word);
  }
  return { verbs: words.slice(0, VERBS), nouns: words.slice(VERBS) };
}

/**
 * Each is a verb and 1 to 3 nouns, and no two have the same words.
 *
 * @param {number} count
 * @param {number} seed
 */
function distinctSkills(count, seed) {
  const { verbs, nouns } = vocabulary();
  const random = seeded(seed, 7);
  /** @param {number} length */
  const drawNouns = (length) => Array.from({ length }, () => nouns[drawNoun(random)]);
  /** @type {Map<string, { words: string[], ids: string[], name: string, description: string }>} */
  const skills = new Map();
  while (skills.size < count) {
    const words = [verbs[drawVerb(random)], ...new Set(drawNouns(1 + Math.floor(random() * 3)))];
    const name = capitalised(words.join(" "));
    const description = `${name} for ${drawNouns(3 + Math.floor(random() * 6)).join(" ")}.`;
    const key = words.toSorted().join(" ");
    if (!skills.has(key)) skills.set(key, { words, ids: SPELLINGS.map((spell) => spell(words)), name, description });
  }
  return [...skills.values()];
}

export class Corpus {
  /** @param {{ agents: number, seed: number }} options */
  constructor({ agents, seed }) {
    this.agents = agents;
    this.seed = seed;
    /** The most widely held first. */
    this.skills = distinctSkills(Math.ceil(agents / AGENTS_PER_SKILL), seed);
    this.drawSkill = zipf(this.skills.length, 10);
    this.drawHost = zipf(Math.ceil(agents / AGENTS_PER_HOST), 3);
  }

  /**
   * An agent's host, and the id that it gives each of its 1 to 8 skills, by the skill's rank.
   *
   * @param {number} index
   */
  traits(index) {
    const random = seeded(this.seed, index, 7);
    const drawn = Array.from({ length: 1 + Math.floor(random() * 8) }, () => this.drawSkill(random));
    // Chance alone would leave some of the tail without an agent.
    if (index % AGENTS_PER_SKILL === 0) drawn[0] = index / AGENTS_PER_SKILL;
    const ids = new Map(drawn.map((rank) => [rank, this.skills[rank].ids[drawSpelling(random)]]));
    return { host: this.drawHost(random), ids };
  }

  /**
   * For `agentdex import`.
   *
   * @param {number} index
   */
  record(index) {
    const { host, ids } = this.traits(index);
    const random = seeded(this.seed, index, 8);
    const skills = Array.from(ids, ([rank, id]) => {
      const { name, description } = this.skills[rank];
      return { id, name, description };
    });
    const agentCardJson = {
      name: `${capitalised(pick(random, TOPICS))} ${index}`,
      description: `Helps with ${pick(random, TOPICS)} and ${pick(random, TOPICS)}.`,
      url: `https://host${host}.invalid/agents/${index}`,
      skills,
    };
    return { chainId: 1, agentId: String(index), createdAtTime: creationTime(index), agentCardJson };
  }
}
