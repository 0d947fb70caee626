// The searches that are measured.

import { pick, seeded } from "../corpus/random.js";
import { drawFiller, FILLER_WORDS, TOPICS } from "../corpus/vocabulary.js";

const MATCHES = 20;

const OPENINGS = ["who can", "i need a", "find me an", "is there a"];
const LINKS = ["for", "with", "and", "of the", "in my"];

/** Each has 3 to 6 words that agents have: topics, words as common as in descriptions, and rare words. */
const SENTENCES = Array.from({ length: 400 }, (_, index) => {
  const random = seeded(index, 5);
  const kinds = [() => pick(random, TOPICS), () => FILLER_WORDS[drawFiller(random)], () => pick(random, FILLER_WORDS)];
  const words = Array.from({ length: 3 + (index % 4) }, () => pick(random, kinds)());
  const linked = words.map((word, at) => (at > 0 && at % 2 === 0 ? `${pick(random, LINKS)} ${word}` : word));
  return `${pick(random, OPENINGS)} ${linked.join(" ")}`;
});

/** agentdex may cut a sentence at "and", and then ranks each clause too. */
export const ONE_CLAUSE_TEXTS = SENTENCES.filter((text) => !text.includes(" and ")).slice(0, 100);

/** Spelt so unlike any agent's words that only meaning can rank. They all fit in agentdex's cache of query vectors. */
export const FOREIGN_TEXTS = Array.from({ length: 100 }, (_, index) => {
  const random = seeded(index, 6);
  const word = () => Array.from({ length: 7 }, () => pick(random, [..."chjqwxy"])).join("");
  return `${word()} ${word()} ${word()}`;
});

/**
 * @param {string} text
 * @param {boolean} [collapses]
 */
export function bestMatchRequest(text, collapses = false) {
  const args = `text: ${JSON.stringify(text)}, textMode: BEST_MATCH, collapseCopies: ${collapses}, first: ${MATCHES}`;
  return { query: `{ searchAgentsGraph(${args}) { agents { chainId agentId agentName } total rankedBy } }` };
}
