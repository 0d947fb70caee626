// Arranges skills into one level of a tree. Only ids that share a path make a branch.

import { bySkill, fold, includes, isAtOrBelow, skillKey } from "./state.js";

/** @typedef {{ id: string, spellings: string[], count?: number }} OfferedSkill */
/** @typedef {{ skill: string[], under: string[] }} Ticked */

/**
 * @typedef {object} SkillNode
 * @property {string} path A skill's id, or what a branch's skills start with.
 * @property {string} label The part of the path below the parent.
 * @property {string[]} [spellings] A skill's ids. A branch has none.
 * @property {number} [count] Its agents, where known.
 */

/**
 * The nodes right below a path, in the order of their first skills. What is ticked is among them even when no
 * matching agent has it.
 * @param {OfferedSkill[]} skills
 * @param {Ticked} ticked
 * @param {string} parent Empty for the top.
 * @returns {SkillNode[]}
 */
export function treeLevel(skills, ticked, parent) {
  const depth = parent ? parent.split("/").length : 0;
  const nodes = flatList(skills, ticked).filter(
    ({ path, spellings }) => !parent || (isAtOrBelow(path, parent) && (spellings || fold(path) !== fold(parent))),
  );
  /** @type {Map<string, SkillNode[]>} */
  const groups = new Map();
  for (const node of nodes) {
    const key = fold(segmentsOf(node.path)[depth] ?? `/${node.path}`);
    groups.set(key, [...(groups.get(key) ?? []), node]);
  }
  return [...groups.values()].map(([first, ...others]) => {
    const segments = segmentsOf(first.path);
    // A skill can be its own branch's path, and then has no segments left to be named by.
    const ownLabel = segments.slice(Math.min(depth, segments.length - 1)).join("/");
    if (first.spellings && others.length === 0) return { ...first, label: ownLabel };
    return { path: segments.slice(0, depth + 1).join("/"), label: segments[depth] ?? ownLabel };
  });
}

/**
 * The skills under their whole ids, and after them whatever else is ticked.
 * @type {(skills: OfferedSkill[], ticked: Ticked) => SkillNode[]}
 */
export function flatList(skills, ticked) {
  const unlisted = new Map(bySkill(ticked.skill).map((ids) => [skillKey(ids[0]), ids]));
  const listed = skills.map(({ id, spellings, count }) => {
    const tickedIds = unlisted.get(skillKey(id)) ?? spellings;
    unlisted.delete(skillKey(id));
    // An address may name only some of the spellings, and the count is over all.
    const countFits = spellings.every((spelling) => includes(tickedIds, spelling));
    return { path: id, label: id, spellings: tickedIds, count: countFits ? count : undefined };
  });
  return [
    ...listed,
    ...[...unlisted.values()].map((spellings) => ({ path: spellings[0], label: spellings[0], spellings })),
    ...ticked.under.map((path) => ({ path, label: `${path}/*` })),
  ];
}

/**
 * An id with an empty segment, such as a URL, is no path.
 * @param {string} id
 */
function segmentsOf(id) {
  const segments = id.split("/");
  return segments.includes("") ? [id] : segments;
}
