// How pulling each other catalogue is going.

import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { counted, time } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { reportRow } from "./report-row.js";

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {string} kind
 * @property {number} agents
 * @property {number | null} lastAttemptAt
 * @property {number | null} lastSuccessAt
 * @property {string | null} error
 * @property {string | null} warning
 */

/** @param {Source[]} sources */
export function sourcesPanel(sources) {
  const flag = h("code", {}, "--source KIND=URL");
  const body = sources.length
    ? h("ul", { class: "rows" }, sources.map(sourceRow))
    : h("p", { class: "muted" }, "None. Start the server with ", flag, " to pull another catalogue.");
  return panel({ title: "Sources" }, body);
}

/** @param {Source} source */
function sourceRow(source) {
  const { name, kind, agents, lastAttemptAt, lastSuccessAt, error, warning } = source;
  return reportRow({
    title: [name, " ", h("span", { class: "badge" }, kind)],
    state: stateOf(source),
    facts: [
      h("a", { href: hrefOf({ from: name }) }, counted(agents, "agent")),
      lastSuccessAt === null ? "No pull has succeeded yet" : ["Last successful pull ", time(lastSuccessAt)],
      error !== null && lastAttemptAt !== null && ["Last tried ", time(lastAttemptAt)],
    ],
    remarks: [error, warning],
  });
}

/** @param {Source} source */
function stateOf({ lastSuccessAt, error, warning }) {
  if (error) return { label: "Failing", tone: "offline" };
  if (warning) return { label: "May be incomplete", tone: "degraded" };
  return lastSuccessAt === null ? { label: "Not pulled yet", tone: "unknown" } : { label: "Pulled", tone: "online" };
}
