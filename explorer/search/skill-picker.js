// The skill tree with its counts. It draws only open branches, a few rows of each, however many skills there are.

import { fill, h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { MAX_SKILLS } from "./query.js";
import { skillTree } from "./skill-tree.js";
import { fold, includes, isAtOrBelow, toggled } from "./state.js";

/** @import { ChangeSearch, Search } from "./state.js" */
/** @import { SkillCount, SkillNode } from "./skill-tree.js" */

const FIRST_ROWS = 8;
const MORE_ROWS = 40;

/** @param {ChangeSearch} change */
export function skillPicker(change) {
  /** @type {Search} */
  let search;
  /** @type {SkillCount[] | undefined} */
  let counts;
  /** @type {SkillNode[]} */
  let roots = [];
  /** @type {Map<string, boolean>} Whether a branch is open, by folded path. */
  const opened = new Map();
  /** @type {Map<string, number>} How many rows a list shows, by its branch's folded path. */
  const rowLimits = new Map();

  const finder = h("input", {
    type: "search",
    placeholder: "Find a skill",
    "aria-label": "Find a skill",
    oninput: draw,
  });
  const [any, all] = [false, true].map((matchAll) =>
    h("input", { type: "radio", name: "match", onchange: () => change({ matchAll }) }),
  );
  const a2aOnly = h("input", { type: "checkbox", onchange: (event) => change({ a2aOnly: event.target.checked }) });
  const tree = h("div", { class: "skill-tree" });
  const element = h(
    "section",
    { "aria-label": "Skills" },
    h(
      "div",
      { class: "filter-heading" },
      h("h2", {}, "Skills"),
      h(
        "div",
        { class: "segmented", role: "radiogroup", "aria-label": "How many of the chosen skills an agent needs" },
        h("label", {}, any, "Any"),
        h("label", {}, all, "All"),
      ),
    ),
    finder,
    tree,
    h(
      "label",
      { class: "option muted", title: "Leave out MCP tools, OASF and other declared skills" },
      a2aOnly,
      "A2A skills only",
    ),
  );

  function draw() {
    const isFinding = finder.value.trim() !== "";
    const nodes = isFinding ? findSkills(counts ?? [], finder.value) : roots;
    tree.classList.toggle("found", isFinding);
    const isCutOff = counts?.length === MAX_SKILLS;
    fill(
      tree,
      nodes.length ? list(nodes, "") : counts && h("p", { class: "muted" }, "No skills match."),
      isCutOff &&
        h("p", { class: "muted" }, `These are the ${number(MAX_SKILLS)} most common. Search to reach the rest.`),
    );
  }

  /** @type {(nodes: SkillNode[], key: string) => HTMLElement} */
  function list(nodes, key) {
    const limit = rowLimits.get(key) ?? FIRST_ROWS;
    const shown = nodes.filter((node, index) => index < limit || isChosen(node) || leadsToChoice(node));
    const showMore = () => {
      rowLimits.set(key, limit + MORE_ROWS);
      draw();
    };
    const hidden = nodes.length - shown.length;
    // The button hands its focus to the first row that it reveals.
    const next = nodes.find((node) => !shown.includes(node));
    const more =
      next &&
      h("button", { class: "link", "data-focus": focusKey(next), onclick: showMore }, `Show more (${number(hidden)})`);
    return h("ul", {}, shown.map(item), more && h("li", { class: "more" }, more));
  }

  /** @param {SkillNode} node */
  function item(node) {
    const onchange = () => change(withToggled(search, node));
    const option = h(
      "label",
      { class: "option", title: node.path },
      h("input", { type: "checkbox", checked: isChosen(node), "data-focus": focusKey(node), onchange }),
      h("span", { class: "name" }, node.label),
      h("span", { class: "count" }, countOf(node)),
    );
    if (!node.children) return h("li", {}, h("div", { class: "row" }, option));

    const key = fold(node.path);
    if (!opened.has(key) && leadsToChoice(node)) opened.set(key, true);
    const isOpen = opened.get(key) ?? false;
    const onclick = () => {
      opened.set(key, !isOpen);
      draw();
    };
    const labels = {
      "aria-label": `Skills under ${node.path}`,
      "aria-expanded": String(isOpen),
      "data-focus": `open:${key}`,
    };
    const opener = h("button", { class: "opener", ...labels, onclick }, icon("next"));
    return h("li", {}, h("div", { class: "row branch" }, opener, option), isOpen && list(node.children(), key));
  }

  /** @param {SkillNode} node */
  function countOf(node) {
    // A ticked skill may be missing from the counts only because they are cut off, or have not loaded.
    const isUnknown = node.weight === 0 && (!counts || counts.length === MAX_SKILLS);
    if (isUnknown) return "";
    return node.children ? counted(node.skills, "skill") : number(node.weight);
  }

  /** @param {SkillNode} node */
  const isChosen = (node) => includes(node.children ? search.under : search.skill, node.path);

  /** @param {SkillNode} node */
  const leadsToChoice = (node) =>
    node.children &&
    (search.skill.some((id) => isAtOrBelow(id, node.path)) ||
      search.under.some((path) => fold(path).startsWith(`${fold(node.path)}/`)));

  return {
    element,
    /**
     * @param {Search} newSearch
     * @param {SkillCount[] | undefined} newCounts
     */
    show(newSearch, newCounts) {
      roots = skillTree(newCounts ?? [], newSearch);
      [search, counts] = [newSearch, newCounts];
      (search.matchAll ? all : any).checked = true;
      a2aOnly.checked = search.a2aOnly;
      draw();
    },
  };
}

/**
 * A branch takes in all that lies below it, so one of two such ticks would do nothing. The new one replaces the other.
 * @type {(search: Search, node: SkillNode) => Partial<Search>}
 */
function withToggled(search, { path, children }) {
  const name = children ? "under" : "skill";
  if (includes(search[name], path)) return { [name]: toggled(search[name], path) };
  /** @param {string} other */
  const isTakenIn = (other) => Boolean(children) && isAtOrBelow(other, path);
  const kept = {
    skill: search.skill.filter((id) => !isTakenIn(id)),
    under: search.under.filter((branch) => !isTakenIn(branch) && !isAtOrBelow(path, branch)),
  };
  return { ...kept, [name]: [...kept[name], path] };
}

/** @param {SkillNode} node */
const focusKey = (node) => `${node.children ? "under" : "skill"}:${node.path}`;

/**
 * The skills whose id holds every word, as a flat list.
 * @type {(counts: SkillCount[], text: string) => SkillNode[]}
 */
function findSkills(counts, text) {
  const words = fold(text).split(/\s+/);
  const found = counts.filter(({ skillId }) => words.every((word) => fold(skillId).includes(word)));
  return found.map(({ skillId, count }) => ({ path: skillId, label: skillId, weight: count, skills: 1 }));
}
