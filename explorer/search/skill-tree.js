// Arranges skill ids into a tree along their slashes.

import { fold } from "./state.js";

/** @typedef {{ skillId: string, count: number }} SkillCount */

/**
 * @typedef {object} SkillNode
 * @property {string} path A skill's id, or what a branch's skills start with.
 * @property {string} label The part of the path below the parent.
 * @property {number} weight For a skill, its agents. For a branch, the sum over its skills: good
 *   for ordering but no count of agents, since one agent may have several of them.
 * @property {number} skills
 * @property {() => SkillNode[]} [children] Only on branches, and only worked out when one is opened.
 */

/**
 * @typedef {object} SplitSkill
 * @property {string} skillId
 * @property {number} count
 * @property {string[]} segments
 * @property {boolean} [isBranch] No skill, but a ticked path, which must be drawn as a branch whatever lies below it.
 */

/**
 * Ticked skills and paths are in the tree even when no matching agent has them.
 * @param {SkillCount[]} counts
 * @param {{ skill: string[], under: string[] }} ticked
 * @returns {SkillNode[]} The top level, heaviest first.
 */
export function skillTree(counts, ticked) {
  const known = new Set(ticked.skill.length ? counts.map(({ skillId }) => fold(skillId)) : []);
  const unmatched = ticked.skill.filter((id) => !known.has(fold(id))).map((skillId) => ({ skillId, count: 0 }));
  const paths = ticked.under.map((skillId) => ({ skillId, count: 0, isBranch: true }));
  const split = [...counts, ...unmatched, ...paths].map((skill) => {
    const segments = skill.skillId.split("/");
    // An id with an empty segment, such as a URL, is no path.
    return { ...skill, segments: segments.includes("") ? [skill.skillId] : segments };
  });
  return level(split, 0);
}

/**
 * @param {SplitSkill[]} skills They share their first `depth` segments.
 * @param {number} depth
 */
function level(skills, depth) {
  /** @type {Map<string, SplitSkill[]>} */
  const groups = new Map();
  for (const skill of skills) {
    const key = fold(skill.segments[depth] ?? "");
    if (!groups.get(key)?.push(skill)) groups.set(key, [skill]);
  }
  return [...groups.values()].map((group) => node(group, depth)).sort((left, right) => right.weight - left.weight);
}

/** @type {(group: SplitSkill[], depth: number) => SkillNode} */
function node(group, depth) {
  const [{ skillId, segments, isBranch }] = group;
  const skills = group.filter((skill) => !skill.isBranch);
  const totals = { weight: skills.reduce((sum, skill) => sum + skill.count, 0), skills: skills.length };
  // A skill can be its own branch's path, and then has no segments left to be named by.
  if ((group.length === 1 && !isBranch) || depth >= segments.length) {
    return { ...totals, path: skillId, label: segments.slice(Math.min(depth, segments.length - 1)).join("/") };
  }
  const path = segments.slice(0, depth + 1).join("/");
  const below = group.filter((skill) => !skill.isBranch || skill.segments.length > depth + 1);
  return { ...totals, path, label: segments[depth], children: () => level(below, depth + 1) };
}
