// What an agent can do: its skills, each with where it was found, and what it offers over MCP.

import { skillHref } from "../router.js";
import { h } from "../ui/dom.js";
import { number, shortened } from "../ui/format.js";
import { panel } from "../ui/panel.js";

/** @import { Agent, Skill } from "./query.js" */

const ROWS_SHOWN = 10;
const EXAMPLES_SHOWN = 3;

/** @type {Record<string, [label: string, meaning: string]>} */
const SOURCES = {
  REGISTRATION: ["Registration", "An A2A skill in the registration"],
  CARD: ["Agent card", "An A2A skill on the agent card"],
  OASF: ["OASF", "An OASF skill in the registration; A2A filters do not match it"],
  MCP: ["MCP tool", "A tool of the agent's MCP server; A2A filters do not match it"],
  DECLARED: ["Declared", "Listed elsewhere in the registration; A2A filters do not match it"],
  REGISTRY: ["Registry", "Given when the agent registered with this server; A2A filters do not match it"],
};

/** @param {Agent} agent */
export function skillsPanel({ skills }) {
  if (skills.length === 0) {
    return panel(
      { title: "Skills" },
      h("p", { class: "muted" }, "No skills were found. The indexing report says why."),
    );
  }
  // Those are in the MCP panel.
  const others = skills.filter(({ sources }) => sources.some((source) => source !== "MCP"));
  return others.length > 0 && panel({ title: "Skills", count: others.length }, skillList(others, "skills"));
}

/** @param {HTMLElement[]} items */
const names = (items) =>
  h(
    "ul",
    { class: "names" },
    items.map((item) => h("li", {}, item)),
  );

/** @param {string} name */
const code = (name) => h("code", {}, name);

/** @param {Skill} skill */
const skillLink = ({ skillId }) =>
  h("a", { class: "address", href: skillHref(skillId), title: "Find agents with this skill" }, skillId);

/** @param {Agent} agent */
export function mcpPanel({ skills, mcpPrompts, mcpResources }) {
  const tools = skills.filter(({ sources }) => sources.includes("MCP"));
  if (tools.length + mcpPrompts.length + mcpResources.length === 0) return undefined;
  /** @type {(title: string, count: number, ...body: import("../ui/dom.js").Child[]) => HTMLElement | false} */
  const part = (title, count, ...body) =>
    count > 0 && h("div", { class: "part" }, h("h3", {}, title, h("span", { class: "count" }, number(count))), body);
  // Until the server has been asked, the registration gives nothing but names.
  const areOnlyNamed = tools.every(({ description }) => !description);
  return panel(
    { title: "MCP" },
    part("Tools", tools.length, ...(areOnlyNamed ? [names(tools.map(skillLink))] : skillList(tools, "tools"))),
    part("Prompts", mcpPrompts.length, names(mcpPrompts.map(code))),
    part("Resources", mcpResources.length, names(mcpResources.map(code))),
  );
}

/**
 * An agent may have a thousand, which would bury the panels below.
 * @type {(skills: Skill[], noun: string) => import("../ui/dom.js").Child[]}
 */
function skillList(skills, noun) {
  /** @param {Skill[]} part */
  const list = (part) => h("ul", { class: "rows" }, part.map(skillRow));
  // Folding away one or two rows would save no room.
  if (skills.length <= ROWS_SHOWN + 2) return [list(skills)];
  const rest = skills.slice(ROWS_SHOWN);
  return [
    list(skills.slice(0, ROWS_SHOWN)),
    h("details", { class: "document" }, h("summary", {}, `${number(rest.length)} more ${noun}`), list(rest)),
  ];
}

/** @param {Skill} skill */
function skillRow(skill) {
  const { skillId, name, description, tags, examples, rate, currency, sources } = skill;
  const badges = sources.map((source) => {
    const [label, meaning] = SOURCES[source] ?? [source];
    return h("span", { class: "badge", title: meaning }, label);
  });
  const link = skillLink(skill);
  const hasName = name && name !== skillId;
  const notes = [
    ...examples.slice(0, EXAMPLES_SHOWN).map((example) => `Example: ${example}`),
    rate !== null && `Rate: ${number(rate)} ${currency ?? ""}`,
    tags.length > 0 && `Tags: ${tags.join(", ")}`,
  ];
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row-title" },
      hasName ? h("strong", { dir: "auto" }, shortened(name, 200)) : link,
      h("span", { class: "badges" }, badges),
    ),
    hasName && link,
    description && h("p", { dir: "auto" }, shortened(description, 1000)),
    notes.map((note) => note && h("p", { class: "small" }, shortened(note, 400))),
  );
}
