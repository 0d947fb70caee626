// The right answers about the live corpus, from plain scans.

import assert from "node:assert/strict";

import { TOP_SKILLS } from "../support/questions.js";
import { liveRecord, liveTraits } from "./corpus.js";
import { FIRST_UNIQUE_SKILL, skillId } from "./words.js";

/** @typedef {{ skillId: string, count: number }} SkillCount */

/**
 * Equal for the copies of a template.
 *
 * @type {(index: number, traits: import("./corpus.js").Traits) => string}
 */
export function copyGroupOf(index, { kind, template }) {
  return kind === "empty" ? kind : `${kind} ${template ?? index}`;
}

/**
 * Counts the whole corpus in one pass.
 *
 * @param {{ agents: number, seed: number }} corpus
 */
export function takeCensus({ agents, seed }) {
  const sharedGroups = new Set();
  const templates = new Set();
  const hosts = new Set();
  /** @type {Map<number, number>} */
  const holders = new Map();
  let originals = 0;
  let onlyInstallable = 0;
  for (let index = 0; index < agents; index++) {
    const traits = liveTraits(index, seed);
    const named = copyGroupOf(index, traits);
    if (traits.kind === "server" || traits.host) originals++;
    else if (!templates.has(named)) {
      // Among millions, a few texts are equal by chance. Without an address, their agents are copies.
      sharedGroups.add(liveRecord(index, seed).rawJson?.description);
      if (traits.kind !== "original") templates.add(named);
    }
    if (traits.host) hosts.add(traits.host);
    else if (traits.hasPackage) onlyInstallable++;
    for (const skill of traits.skills) if (skill < FIRST_UNIQUE_SKILL) holders.set(skill, (holders.get(skill) ?? 0) + 1);
  }
  return { agents, seed, groups: originals + sharedGroups.size, usablePublishers: hosts.size + onlyInstallable, holders };
}

/**
 * Returns a check of the top skill counts. Skills with equal counts may come in any order.
 *
 * @param {Map<number, number>} holders How many agents have each skill.
 * @returns {(counts: SkillCount[]) => void}
 */
export function topSkillsCheck(holders) {
  const largest = [...holders.values()].sort((left, right) => right - left).slice(0, TOP_SKILLS);
  const candidates = [...holders].filter(([, count]) => count >= largest[largest.length - 1]);
  const expected = new Map(candidates.map(([skill, count]) => [skillId(skill), count]));
  return (counts) => {
    for (const { skillId: id, count } of counts) assert.equal(count, expected.get(id), `the count of ${id}`);
    assert.deepEqual(
      counts.map(({ count }) => count),
      largest,
    );
  };
}
