// The searches that are measured, and the request for each that agentdex and Meilisearch get.

import { pick, seeded } from "../corpus/random.js";
import { COMMON_SKILLS, drawFiller, FILLER_WORDS, RARE_SKILLS, TOPICS } from "../corpus/vocabulary.js";
import { PAGE_SIZE } from "../support/questions.js";

/** @typedef {{ text: string } | { skills: string[] }} Search The best matches, or the newest groups with any of the skills. */

export const FIELDS = ["chainId", "agentId", "agentName"];
export const MATCHES = 20;

const OPENINGS = ["who can", "i need a", "find me an", "is there a"];
const LINKS = ["for", "with", "and", "of the", "in my"];
/** The words of the sentences that carry no meaning. */
export const STOP_WORDS = [...new Set([...OPENINGS, ...LINKS].flatMap((phrase) => phrase.split(" ")))];

/** Each has 3 to 6 words that agents have: topics, words as common as in descriptions, and rare words. */
export const SENTENCES = Array.from({ length: 400 }, (_, index) => {
  const random = seeded(index, 5);
  const kinds = [() => pick(random, TOPICS), () => FILLER_WORDS[drawFiller(random)], () => pick(random, FILLER_WORDS)];
  const words = Array.from({ length: 3 + (index % 4) }, () => pick(random, kinds)());
  const linked = words.map((word, at) => (at > 0 && at % 2 === 0 ? `${pick(random, LINKS)} ${word}` : word));
  return { text: `${pick(random, OPENINGS)} ${linked.join(" ")}` };
});

/** agentdex may cut a sentence at "and", and then ranks each clause too. */
export const ONE_CLAUSE_TEXTS = SENTENCES.map(({ text }) => text)
  .filter((text) => !text.includes(" and "))
  .slice(0, 100);

export const FEW_FILTERS = COMMON_SKILLS.map((skill) => ({ skills: [skill] }));
/** About as large as the few, but too many for agentdex to keep their collapsed sets. */
export const MANY_FILTERS = RARE_SKILLS.flatMap((rare) => COMMON_SKILLS.map((common) => ({ skills: [common, rare] })));

/** Spelt so unlike any agent's words that only meaning can rank. They all fit in agentdex's cache of query vectors. */
export const FOREIGN_TEXTS = Array.from({ length: 100 }, (_, index) => {
  const random = seeded(index, 6);
  const word = () => Array.from({ length: 7 }, () => pick(random, [..."chjqwxy"])).join("");
  return `${word()} ${word()} ${word()}`;
});

/**
 * @param {string} args
 * @param {string} [more] Further fields of the result.
 */
const request = (args, more = "") => ({
  query: `{ searchAgentsGraph(${args}) { agents { ${FIELDS.join(" ")} } total ${more}} }`,
});

/**
 * @param {string} text
 * @param {boolean} [collapses]
 */
export function bestMatchRequest(text, collapses = false) {
  return request(
    `text: ${JSON.stringify(text)}, textMode: BEST_MATCH, collapseCopies: ${collapses}, first: ${MATCHES}`,
    "rankedBy ",
  );
}

/** @param {Search} search */
export function agentdexRequest(search) {
  if ("text" in search) return bestMatchRequest(search.text);
  const where = `where: { a2aSkills_in: ${JSON.stringify(search.skills)} }`;
  return request(`${where}, collapseCopies: true, first: ${PAGE_SIZE}, orderBy: createdAtTime, orderDirection: DESC`);
}

/**
 * @param {Search} search
 * @param {"page" | "offset"} paging Only `page` promises an exact total.
 */
export function meilisearchRequest(search, paging) {
  const size = "text" in search ? MATCHES : PAGE_SIZE;
  const page = paging === "page" ? { page: 1, hitsPerPage: size } : { offset: 0, limit: size };
  // The final space spares it a prefix search for the last word.
  if ("text" in search) return { q: `${search.text} `, matchingStrategy: "last", ...page };
  return { filter: `skills IN ${JSON.stringify(search.skills)}`, sort: ["createdAtTime:desc"], ...page };
}
