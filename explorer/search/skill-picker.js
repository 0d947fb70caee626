// The skills to filter by, with their counts. It loads and draws only open branches, a few rows of each.

import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { clickFinished } from "../ui/pointer.js";
import { flatList, treeLevel } from "./skill-tree.js";
import { fold, includes, isAtOrBelow, toggled } from "./state.js";

/** @import { SkillSource } from "./skill-source.js" */
/** @import { SkillNode } from "./skill-tree.js" */
/** @import { ChangeSearch, Search } from "./state.js" */

/**
 * @typedef {object} Level The rows of the top, of one branch, or of what the finder found.
 * @property {string} key
 * @property {{ node: SkillNode, below?: Level }[]} rows
 * @property {SkillNode} [next] The first that is left for "Show more".
 * @property {boolean} [isCut] The server has further skills.
 * @property {boolean} [isEmpty] The server has none.
 */

const FIRST_ROWS = 8;
const MORE_ROWS = 40;
/** A longer list is asked for only while the shorter has too few rows, as when one branch takes all of it. */
const LIST_LENGTHS = [100, 400, 1600];
/** The key of the finder's level. No path is like it. */
const FOUND = "/";

/** @param {ChangeSearch} change */
export function skillPicker(change) {
  /** @type {Search} */
  let search;
  /** @type {SkillSource | undefined} Without one, only what is ticked is listed. */
  let source;
  /** @type {{ top: Level, source?: SkillSource, hasFailed?: boolean }} */
  let shown = { top: { key: "", rows: [] } };
  /** @type {Map<string, boolean>} Whether a branch is open, by folded path. */
  const opened = new Map();
  /** @type {Map<string, number>} How many rows a level shows, by its key. */
  const rowLimits = new Map();
  let loading = new AbortController();

  const finder = h("input", {
    type: "search",
    placeholder: "Find a skill",
    "aria-label": "Find a skill",
    oninput: () => {
      rowLimits.delete(FOUND);
      update();
    },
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

  async function update() {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    tree.ariaBusy = "true";
    const onlyTicked = async () => ({ ...(await load(undefined, signal)), hasFailed: true });
    const loaded = await load(source, signal).catch(onlyTicked);
    await clickFinished();
    if (signal.aborted) return;
    shown = loaded;
    tree.ariaBusy = "false";
    draw();
  }

  /** @type {(from: SkillSource | undefined, signal: AbortSignal) => Promise<typeof shown>} */
  async function load(from, signal) {
    /** @type {SkillNode[]} */
    const drawn = [];

    /** @type {(path: string, text?: string) => Promise<Level>} */
    async function level(path, text) {
      const key = text ? FOUND : fold(path);
      const limit = rowLimits.get(key) ?? FIRST_ROWS;
      /** @type {import("./skill-source.js").SkillList | undefined} */
      let list;
      /** @type {SkillNode[]} */
      let nodes = [];
      for (const length of LIST_LENGTHS) {
        list = await (text ? from?.find(text, length, signal) : from?.below(path, length, signal));
        const skills = list?.skills ?? [];
        nodes = text ? flatList(skills, search) : treeLevel(skills, search, path);
        if (!list?.isCut || nodes.length > limit) break;
      }
      const visible = nodes.filter((node, index) => index < limit || isChosen(node) || leadsToChoice(node));
      drawn.push(...visible);
      const rows = visible.map(async (node) => ({
        node,
        below: !text && isOpen(node) ? await level(node.path) : undefined,
      }));
      const next = nodes.find((node) => !visible.includes(node));
      const isCut = list?.isCut || (!text && from?.isSample);
      return { key, rows: await Promise.all(rows), next, isCut, isEmpty: list?.skills.length === 0 };
    }

    const top = await level("", finder.value.trim());
    await from?.count(drawn, signal);
    return { top, source: from };
  }

  function draw() {
    const { top, hasFailed } = shown;
    tree.classList.toggle("branched", top.key !== FOUND && top.rows.some(({ node }) => !node.spellings));
    const retry = h("button", { class: "link", "data-focus": "skills", onclick: update }, "Ask again");
    fill(
      tree,
      top.isEmpty && h("p", { class: "muted" }, "No skills match."),
      top.rows.length > 0 && list(top),
      hasFailed && h("p", { class: "notice warn" }, "The skills did not load. ", retry),
    );
  }

  /** @type {(level: Level) => HTMLElement} */
  function list({ key, rows, next, isCut }) {
    const onclick = () => {
      rowLimits.set(key, (rowLimits.get(key) ?? FIRST_ROWS) + MORE_ROWS);
      update();
    };
    // The button hands its focus to the first row that it reveals.
    const more = next
      ? h("button", { class: "link", "data-focus": focusKey(next), onclick }, "Show more")
      : isCut && h("span", { class: "muted" }, `Type ${key === FOUND ? "more" : "above"} to find others.`);
    const items = rows.map(({ node, below }) =>
      node.spellings || key === FOUND ? h("li", {}, h("div", { class: "row" }, option(node))) : branch(node, below),
    );
    return h("ul", {}, items, more && h("li", { class: "more" }, more));
  }

  /** @param {SkillNode} node */
  function option(node) {
    const onchange = () => change(withToggled(search, node));
    return h(
      "label",
      { class: "option", title: node.spellings?.join("\n") ?? node.path },
      h("input", { type: "checkbox", checked: isChosen(node), "data-focus": focusKey(node), onchange }),
      h("span", { class: "name" }, breakable(node.label)),
      h("span", { class: "count" }, shown.source?.countLabel(node)),
    );
  }

  /** @type {(node: SkillNode, below: Level | undefined) => HTMLElement} */
  function branch(node, below) {
    const onclick = () => {
      opened.set(fold(node.path), !below);
      update();
    };
    const labels = {
      "aria-label": `Skills under ${node.path}`,
      "aria-expanded": String(Boolean(below)),
      "data-focus": `open:${fold(node.path)}`,
    };
    const opener = h("button", { class: "opener", ...labels, onclick }, icon("next"));
    return h("li", {}, h("div", { class: "row branch" }, opener, option(node)), below && list(below));
  }

  /**
   * A branch opens by itself, once, to show a tick below it.
   * @param {SkillNode} node
   */
  function isOpen(node) {
    const key = fold(node.path);
    if (!opened.has(key) && leadsToChoice(node)) opened.set(key, true);
    return !node.spellings && opened.get(key);
  }

  /** @param {SkillNode} node */
  const isChosen = (node) => isTicked(search, node);

  /** @param {SkillNode} node */
  const leadsToChoice = (node) =>
    !node.spellings &&
    (search.skill.some((id) => isAtOrBelow(id, node.path)) ||
      search.under.some((path) => fold(path).startsWith(`${fold(node.path)}/`)));

  return {
    element,
    /** @param {Search} newSearch */
    show(newSearch) {
      search = newSearch;
      (search.matchAll ? all : any).checked = true;
      a2aOnly.checked = search.a2aOnly;
      if (source) draw();
      else update();
    },
    /** @param {SkillSource | undefined} newSource */
    read(newSource) {
      source = newSource;
      update();
    },
  };
}

/** @type {(search: Search, node: SkillNode) => boolean} */
const isTicked = ({ skill, under }, { path, spellings }) =>
  spellings ? spellings.some((id) => includes(skill, id)) : includes(under, path);

/**
 * A branch takes in all that lies below it, so one of two such ticks would do nothing. The new one replaces the other.
 * @type {(search: Search, node: SkillNode) => Partial<Search>}
 */
function withToggled(search, node) {
  const { path, spellings } = node;
  if (isTicked(search, node)) {
    return spellings
      ? { skill: search.skill.filter((id) => !includes(spellings, id)) }
      : { under: toggled(search.under, path) };
  }
  const under = search.under.filter((branch) => !isAtOrBelow(path, branch));
  if (spellings) return { skill: [...search.skill, ...spellings], under };
  /** @param {string} other */
  const isOutside = (other) => !isAtOrBelow(other, path);
  return { skill: search.skill.filter(isOutside), under: [...under.filter(isOutside), path] };
}

/** @param {SkillNode} node */
const focusKey = (node) => `${node.spellings ? "skill" : "under"}:${node.path}`;

/**
 * A long name wraps between its words, so that none of it is hidden.
 * @param {string} label
 */
const breakable = (label) => label.split(/(?<=[/_])/).flatMap((part, index) => [index > 0 && h("wbr"), part]);
