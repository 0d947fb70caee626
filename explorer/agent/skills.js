// What an agent can do: its skills, each with where it was found, and what it offers over MCP.

import { skillHref } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { foldedRows, foldedText, remembered } from "../ui/folding.js";
import { counted, number } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { asObject } from "./schema.js";
import { skillUse } from "./skill-use.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, Skill } from "./query.js" */

const EXAMPLES_SHOWN = 3;
const NAMES_SHOWN = 50;
/** From this many skills on, a list has a finder. */
const MANY_SKILLS = 13;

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
export function skillsPanel(agent) {
  if (agent.skills.length === 0) {
    return panel(
      { title: "Skills" },
      h("p", { class: "muted" }, "No skills were found. The indexing report says why."),
    );
  }
  // Those are in the MCP panel.
  const others = agent.skills.filter(({ sources }) => sources.some((source) => source !== "MCP"));
  const row = (/** @type {Skill} */ skill) => skillRow(skill, "A2A", agent);
  return others.length > 0 && panel({ title: "Skills", count: others.length }, skillList("skill", others, row));
}

/** @param {Agent} agent */
export function mcpPanel(agent) {
  const { skills, mcpPrompts, mcpResources } = agent;
  const tools = skills.filter(({ sources }) => sources.includes("MCP"));
  if (tools.length + mcpPrompts.length + mcpResources.length === 0) return undefined;
  const row = (/** @type {Skill} */ tool) => skillRow(tool, "MCP", agent);
  return panel(
    { title: "MCP" },
    part("Tools", tools.length, skillList("tool", tools, row)),
    part("Prompts", mcpPrompts.length, names("prompts", mcpPrompts)),
    part("Resources", mcpResources.length, names("resources", mcpResources)),
  );
}

/** @type {(title: string, count: number, body: Child[]) => Child} */
const part = (title, count, body) =>
  count > 0 && h("div", { class: "part" }, h("h3", {}, title, h("span", { class: "count" }, number(count))), body);

/** @type {(key: string, items: string[]) => Child[]} */
function names(key, items) {
  const look = { key, list: h("ul", { class: "names" }), first: NAMES_SHOWN };
  const { list, button } = foldedRows(look, items, (name) => h("li", {}, h("code", {}, name)));
  return [list, button];
}

/**
 * An agent may have a thousand, which would bury the panels below.
 * @type {(noun: string, skills: Skill[], row: (skill: Skill) => HTMLElement) => Child[]}
 */
function skillList(noun, skills, row) {
  const typed = remembered(`find ${noun}`, "");
  const hasFinder = skills.length >= MANY_SKILLS;
  const found = h("p", { class: "small", role: "status" });
  const rows = h("div");

  function draw() {
    const words = hasFinder ? (typed.value.toLowerCase().match(/\S+/g) ?? []) : [];
    const matching = skills.filter(({ skillId, name, description }) => {
      const text = [skillId, name, description].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const { list, button } = foldedRows({ key: `${noun} rows` }, matching, row);
    fill(rows, list, button);
    fill(found, words.length > 0 && `${number(matching.length)} of ${counted(skills.length, noun)}`);
  }

  const label = `Find a ${noun} of this agent`;
  const finder = h("input", {
    type: "search",
    value: typed.value,
    placeholder: label,
    "aria-label": label,
    "data-focus": label,
    oninput: (event) => {
      typed.value = event.target.value;
      draw();
    },
  });
  draw();
  return [hasFinder && h("div", { class: "own-finder" }, finder, found), rows];
}

/** @type {(skill: Skill, protocol: "A2A" | "MCP", agent: Agent) => HTMLElement} */
function skillRow(skill, protocol, agent) {
  const { skillId, name, description, tags, examples, rate, currency } = skill;
  const link = h("a", { class: "address", href: skillHref(skillId), title: "Find agents with this skill" }, skillId);
  const hasName = name && name !== skillId;
  const look = { key: `${protocol} examples ${skillId}`, list: h("div"), first: EXAMPLES_SHOWN };
  const exampleRows = foldedRows(look, examples, (example) => note("Example", example));
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row-title" },
      hasName ? h("strong", { dir: "auto" }, foldedText(name, 200)) : link,
      h("span", { class: "badges" }, badges(skill)),
    ),
    hasName && link,
    description && h("p", { dir: "auto" }, foldedText(description, 300)),
    examples.length > 0 && [exampleRows.list, exampleRows.button],
    rate !== null && note("Rate", `${number(rate)} ${currency ?? ""}`),
    tags.length > 0 && note("Tags", tags.join(", ")),
    skillUse(skill, protocol, agent),
  );
}

/** @type {(name: string, text: string) => HTMLElement} */
const note = (name, text) => h("p", { class: "small" }, `${name}: `, foldedText(text, 300));

/** @param {Skill} skill */
function badges({ sources, annotations }) {
  const { readOnlyHint, destructiveHint } = asObject(annotations);
  const title = "The server's own hint. Nothing has checked it.";
  return [
    readOnlyHint === true && h("span", { class: "badge", title }, "Says it only reads"),
    destructiveHint === true && h("span", { class: "badge warn", title }, "May destroy data"),
    ...sources.map((source) => {
      const [label, meaning] = SOURCES[source] ?? [source];
      return h("span", { class: "badge", title: meaning }, label);
    }),
  ];
}
