// The words, skill ids and sentences of the live corpus.

import { pick, seeded } from "../corpus/random.js";
import { SKILLS, SYLLABLES } from "../corpus/vocabulary.js";

/** @import { Random } from "../corpus/random.js" */

const FUNCTION_WORDS = "the and to a for of with in from by or is your that this on an as".split(" ");
const VOCABULARY_SIZE = 100_000;
const ZIPF_OFFSET = 3;
const OPENINGS = ["who can", "i need a", "find me an", "is there a"];
const LINKS = ["for", "with", "of the", "in my"];

/** Skills are numbered: first the shared tools, most common first, then a taxonomy, then those that occur once. */
export const SHARED_TOOLS = 200_000;
export const TAXONOMY_SIZE = 180;
export const FIRST_UNIQUE_SKILL = SHARED_TOOLS + TAXONOMY_SIZE;

/**
 * A rank below `size` by Zipf's law. The offset flattens the first ranks, as in real texts.
 *
 * @param {Random} random
 * @param {number} size
 */
export function zipf(random, size) {
  return Math.floor(ZIPF_OFFSET * (1 + size / ZIPF_OFFSET) ** random()) - ZIPF_OFFSET;
}

function makeVocabulary() {
  const random = seeded(0);
  const words = new Set(FUNCTION_WORDS);
  while (words.size < VOCABULARY_SIZE) {
    const syllables = 2 + Math.floor(random() * 3);
    words.add(Array.from({ length: syllables }, () => pick(random, SYLLABLES)).join(""));
  }
  return [...words];
}

const VOCABULARY = makeVocabulary();
const CONTENT_WORDS = VOCABULARY.slice(FUNCTION_WORDS.length);

/** Picking from these follows Zipf's law, at a fraction of the cost of a draw. */
const DRAWN_WORDS = Array.from({ length: 2 ** 20 }, (_, at) => VOCABULARY[zipf(() => at / 2 ** 20, VOCABULARY_SIZE)]);

/** @type {(random: Random, count: number) => string} */
export function words(random, count) {
  let text = pick(random, DRAWN_WORDS);
  for (let written = 1; written < count; written++) text += ` ${pick(random, DRAWN_WORDS)}`;
  return text;
}

/**
 * A taxonomy's path, or three words. Different numbers give different ids.
 *
 * @param {number} skill
 */
export function skillId(skill) {
  if (skill >= SHARED_TOOLS && skill < FIRST_UNIQUE_SKILL) return SKILLS[skill - SHARED_TOOLS];
  // Multiplying by an odd number permutes the 32-bit integers.
  const bits = Math.imul(skill, 0x9e3779b1) >>> 0;
  return `${CONTENT_WORDS[bits >>> 26]}_${CONTENT_WORDS[(bits >>> 13) & 0x1fff]}_${CONTENT_WORDS[bits & 0x1fff]}`;
}

/**
 * A request with three to six words that carry meaning, as common as they are in descriptions.
 *
 * @param {Random} random
 */
export function sentence(random) {
  const parts = [pick(random, OPENINGS)];
  const length = 3 + Math.floor(random() * 4);
  for (let at = 0; at < length; at++) {
    if (at > 0 && at % 2 === 0) parts.push(pick(random, LINKS));
    parts.push(CONTENT_WORDS[zipf(random, CONTENT_WORDS.length)]);
  }
  return parts.join(" ");
}
