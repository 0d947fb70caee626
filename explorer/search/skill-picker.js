// The skill tree with its counts. It draws only open branches, a few rows of each, however many skills there are.

import { fill, h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { clickFinished } from "../ui/pointer.js";
import { MAX_SKILLS } from "./query.js";
import { skillTree } from "./skill-tree.js";
import { fold, includes, isAtOrBelow, toggled } from "./state.js";

/** @import { ChangeSearch, Search } from "./state.js" */
/** @import { SkillCount, SkillNode } from "./skill-tree.js" */

const FIRST_ROWS = 8;
const MORE_ROWS = 40;

/**
 * @param {ChangeSearch} change
 * @param {(text: string, signal: AbortSignal) => Promise<string[]>} suggest Gives the ids that complete a text.
 */
export function skillPicker(change, suggest) {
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
  /** @type {{ text: string, ids: string[], hasFailed?: boolean }} The server's last answer to the finder. */
  let suggested = { text: "", ids: [] };
  let suggesting = new AbortController();

  const finder = h("input", {
    type: "search",
    placeholder: "Find a skill",
    "aria-label": "Find a skill",
    oninput: find,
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

  /** Where the counts are cut off, only the server knows the rarer skills. */
  async function find() {
    suggesting.abort();
    suggesting = new AbortController();
    const { signal } = suggesting;
    const text = finder.value.trim();
    draw();
    if (!text || counts?.length !== MAX_SKILLS) return;
    const ids = await suggest(text, signal).catch(() => undefined);
    await clickFinished();
    if (signal.aborted) return;
    suggested = { text, ids: ids ?? [], hasFailed: !ids };
    draw();
  }

  function draw() {
    const text = finder.value.trim();
    const isCutOff = counts?.length === MAX_SKILLS;
    const rarer = isCutOff && text && suggested.text === text ? suggested : undefined;
    const isWaiting = !counts || (isCutOff && text !== "" && !rarer);
    const nodes = text ? findSkills(counts ?? [], text, rarer?.ids ?? []) : roots;
    tree.classList.toggle("found", text !== "");
    /** @param {string} words */
    const remark = (words) => h("p", { class: "muted" }, words);
    fill(
      tree,
      nodes.length ? list(nodes, "") : !isWaiting && remark("No skills match."),
      isCutOff && !text && remark(`These are the ${number(MAX_SKILLS)} most common. Type above to find the rest.`),
      rarer?.hasFailed && remark(`Only the ${number(MAX_SKILLS)} most common could be searched.`),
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
      find();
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
 * The skills whose id holds every word, and then the other suggested ones, as a flat list.
 * @type {(counts: SkillCount[], text: string, suggestedIds: string[]) => SkillNode[]}
 */
function findSkills(counts, text, suggestedIds) {
  const words = fold(text).split(/\s+/);
  const found = counts.filter(({ skillId }) => words.every((word) => fold(skillId).includes(word)));
  const byId = new Map(found.map((skill) => [fold(skill.skillId), skill]));
  // A suggestion's count is over all its spellings, and leaves out the search's text, so it is not shown.
  for (const skillId of suggestedIds) if (!byId.has(fold(skillId))) byId.set(fold(skillId), { skillId, count: 0 });
  return [...byId.values()].map(({ skillId, count }) => ({ path: skillId, label: skillId, weight: count, skills: 1 }));
}
