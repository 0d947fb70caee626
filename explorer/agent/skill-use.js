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
/** @import { Agent, Skill } from "./query.js" */
/** @import { Parameter } from "./schema.js" */

/** @type {(skill: Skill, protocol: "A2A" | "MCP", agent: Agent) => Child} */
export function skillUse(skill, protocol, agent) {
  const entries = agent.interfaces.filter((entry) => entry.protocol === protocol);
  const hasSchema = protocol === "MCP" && (skill.inputSchema !== null || skill.outputSchema !== null);
  if (entries.length === 0 && !hasSchema) return undefined;
  const key = `${protocol} skill ${skill.skillId}`;
  const summary = [hasSchema ? "Schema and call" : "Call", h("span", { class: "unseen" }, ` of ${skill.skillId}`)];
  return disclosure({ key, summary, className: "use" }, () => {
    const requests = entries.map((entry) => requestFor(entry, agent, skill));
    const request = requests.find((offer) => "command" in offer) ?? requests[0];
    if (protocol === "A2A") return [commandView("call", request)];
    return [
      schemaView(key, "Takes", "Input schema", skill.inputSchema),
      schemaView(key, "Gives", "Output schema", skill.outputSchema),
      h("h4", {}, "Call"),
      skill.inputSchema === null && h("p", { class: "small" }, "Its arguments are not known here."),
      request && "command" in request ? commandView("call", request) : messageView(skill, request?.whyNone),
    ];
  });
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

/** @type {(tool: Skill, reason?: string) => Child[]} */
function messageView(tool, reason = "No address is known for curl to call.") {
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
