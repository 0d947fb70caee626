// How to use one skill: what it takes, what it gives, and a call to copy.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { disclosure, foldedRows, foldedText } from "../ui/folding.js";
import { snippet, visibleJson } from "../ui/snippet.js";
import { commandView } from "./command-view.js";
import { documentViewer } from "./documents.js";
import { toolMessage } from "./messages.js";
import { requestFor } from "./request.js";
import { parametersOf } from "./schema.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, Interface, Skill } from "./query.js" */
/** @import { Parameter } from "./schema.js" */

/** @type {(skill: Skill, protocol: "A2A" | "MCP", agent: Agent) => Child} */
export function skillUse(skill, protocol, agent) {
  const entries = agent.interfaces.filter((entry) => entry.protocol === protocol);
  const hasSchema = skill.inputSchema !== null || skill.outputSchema !== null;
  if (entries.length === 0 && !hasSchema) return undefined;
  const key = `${protocol} skill ${skill.skillId}`;
  const summary = [hasSchema ? "Schema and call" : "Call", h("span", { class: "unseen" }, ` of ${skill.skillId}`)];
  return disclosure({ key, summary, className: "use" }, () => [
    schemaView(key, "Takes", "Input schema", skill.inputSchema),
    schemaView(key, "Gives", "Output schema", skill.outputSchema),
    hasSchema && h("h4", {}, "Call"),
    (protocol === "MCP" ? toolCall : skillCall)(skill, entries, agent),
  ]);
}

/**
 * At the most preferred address that curl can call.
 * @type {(skill: Skill, entries: Interface[], agent: Agent) => ReturnType<typeof requestFor>}
 */
function bestRequest(skill, entries, agent) {
  const requests = entries.map((entry) => requestFor(entry, agent, skill));
  return requests.find((offer) => "command" in offer) ?? requests[0] ?? { whyNone: "No address is known to call." };
}

/** @type {(skill: Skill, entries: Interface[], agent: Agent) => Child[]} */
const skillCall = (skill, entries, agent) => commandView("call", bestRequest(skill, entries, agent));

/** @type {(tool: Skill, entries: Interface[], agent: Agent) => Child[]} */
function toolCall(tool, entries, agent) {
  const request = bestRequest(tool, entries, agent);
  const doubts = [
    tool.inputSchema === null && "Its arguments are not known here.",
    new Set(entries.map(({ url }) => url)).size > 1 && "The agent has several MCP addresses, and it may be at another.",
  ];
  return [
    ...doubts.map((doubt) => doubt && h("p", { class: "small" }, doubt)),
    ...("command" in request ? commandView("call", request) : messageView(tool, request.whyNone)),
  ];
}

/** @type {(skillKey: string, heading: string, title: string, schema: unknown) => Child[]} */
function schemaView(skillKey, heading, title, schema) {
  if (schema === null) return [];
  const key = `${skillKey} ${title}`;
  const parameters = parametersOf(schema);
  const look = { key: `${key} rows`, list: h("ul", { class: "parameters" }) };
  const { list, button } = foldedRows(look, parameters, parameterRow);
  return [
    h("h4", {}, heading),
    parameters.length > 0 ? list : h("p", { class: "small" }, "The schema names no fields."),
    button,
    documentViewer({ key, title, text: visibleJson(schema), copyLabel: "Copy the schema" }),
  ];
}

/** @param {Parameter} parameter */
function parameterRow({ name, type, isRequired, description }) {
  return h(
    "li",
    {},
    h("code", {}, foldedText(name, 200)),
    " ",
    h("bdi", { class: "small" }, foldedText(type, 200)),
    isRequired && [" ", h("span", { class: "badge" }, "required")],
    description && h("p", { class: "small", dir: "auto" }, foldedText(description, 300)),
  );
}

/** @type {(tool: Skill, reason: string) => Child[]} */
function messageView(tool, reason) {
  const message = visibleJson(toolMessage(tool), 2);
  return [
    snippet("The message", message),
    h(
      "div",
      { class: "request-actions" },
      h("p", { class: "small" }, `${reason} An MCP client sends this message, with your own arguments.`),
      copyButton("Copy the message", () => message),
    ),
  ];
}
