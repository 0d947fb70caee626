// The skills and words that generated agents are made of.

import { pick, seeded, weighted } from "./random.js";

/** @param {string} text */
const list = (text) => text.trim().split(/\s+/);

const AREAS = list("governance_and_trust data_engineering natural_language commerce operations");
const GROUPS = list("membership alliance delegation records planning billing storage routing review outreach");
const VERBS = list("add remove verify list rank merge split sign");
const NOUNS = list("member report order ticket policy");

/** 2,000 ids, the most widely held first. No id contains another. */
export const SKILLS = NOUNS.flatMap((noun) =>
  VERBS.flatMap((verb) => GROUPS.flatMap((group) => AREAS.map((area) => `${area}/${group}/${verb}_${noun}`))),
);

/** Each is held by about 21% of agents. There are several, so that requests can vary. */
export const COMMON_SKILLS = SKILLS.slice(0, 8);
/** Each is held by about 0.1% of agents. */
export const RARE_SKILLS = SKILLS.slice(455, 555);

const COMMON_WEIGHT = 0.475;
/** Draws an index into `SKILLS`. After the common skills, the weights follow Zipf's law. */
export const drawSkill = weighted(SKILLS.map((_, rank) => (rank < COMMON_SKILLS.length ? COMMON_WEIGHT : 1 / rank)));

/**
 * What text searches ask for. None is a stem, prefix or typo of any other word here, so engines
 * with different tolerances still agree on which agents match.
 */
export const TOPICS = list(`
  weather translation shipping mortgage chemistry football astronomy gardening insurance logistics
  painting robotics taxation wildlife geography nutrition airline blockchain climbing dentistry
  earthquake fishing genetics hospital jewellery knitting lighting museum newspaper orchestra
  pharmacy quantum railway sculpture textbook upholstery vineyard workshop yachting zoology`);

export const SYLLABLES = [..."bdfgklmnprstvz"].flatMap((consonant) => [..."aeiou"].map((vowel) => consonant + vowel));

/** Made-up words that give descriptions a vocabulary of realistic size. */
export const FILLER_WORDS = Array.from({ length: 5000 }, (_, rank) => {
  const random = seeded(rank);
  return Array.from({ length: 2 + (rank % 3) }, () => pick(random, SYLLABLES)).join("");
});

/** Draws an index into `FILLER_WORDS`. */
export const drawFiller = weighted(FILLER_WORDS.map((_, rank) => 1 / (rank + 3)));
