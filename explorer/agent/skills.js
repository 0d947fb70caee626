// An agent's skills, each with where it was found.

import { skillHref } from "../router.js";
import { h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";
import { panel } from "../ui/panel.js";

/** @type {Record<string, [label: string, meaning: string]>} */
const SOURCES = {
  REGISTRATION: ["Registration", "An A2A skill in the registration"],
  CARD: ["Agent card", "An A2A skill on the agent card"],
  OASF: ["OASF", "An OASF skill in the registration; A2A filters do not match it"],
  MCP: ["MCP tool", "A tool of the agent's MCP server; A2A filters do not match it"],
  DECLARED: ["Declared", "Listed elsewhere in the registration; A2A filters do not match it"],
  REGISTRY: ["Registry", "Given when the agent registered with this server; A2A filters do not match it"],
};

/** @param {import("./query.js").Agent} agent */
export function skillsPanel({ skills }) {
  const body = skills.length
    ? h("ul", { class: "rows" }, skills.map(skillRow))
    : h("p", { class: "muted" }, "No skills were found. The indexing report says why.");
  return panel({ title: "Skills", count: skills.length }, body);
}

/** @param {import("./query.js").Skill} skill */
function skillRow({ skillId, name, description, tags, rate, currency, sources }) {
  const badges = sources.map((source) => {
    const [label, meaning] = SOURCES[source] ?? [source];
    return h("span", { class: "badge", title: meaning }, label);
  });
  const link = h("a", { class: "address", href: skillHref(skillId), title: "Find agents with this skill" }, skillId);
  const hasName = name && name !== skillId;
  const notes = [rate !== null && `Rate: ${rate} ${currency ?? ""}`, tags.length > 0 && `Tags: ${tags.join(", ")}`];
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
