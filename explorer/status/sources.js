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
 * @property {boolean} isPulled
 * @property {boolean} isOverdue
 * @property {number} withheldRemovals
 */

const OVERDUE = "No pull has ended for two of its intervals: one hangs, or no process pulls it. The log says which.";
const RETIRED = "It has left the settings. Its agents stay until `agentdex remove --source NAME`.";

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
  const { name, kind, agents, lastAttemptAt, lastSuccessAt, error, warning, isPulled } = source;
  return reportRow({
    title: [name, " ", h("span", { class: "badge" }, kind)],
    state: stateOf(source),
    facts: [
      h("a", { href: hrefOf({ from: name }) }, counted(agents, "agent")),
      lastSuccessAt === null ? "No pull has succeeded yet" : ["Last successful pull ", time(lastSuccessAt)],
      error !== null && lastAttemptAt !== null && ["Last tried ", time(lastAttemptAt)],
    ],
    remarks: [isPulled ? source.isOverdue && OVERDUE : RETIRED, error, warning, withheldRemark(source)],
  });
}

/** @param {Source} source */
function withheldRemark({ withheldRemovals, error, warning }) {
  // The pull that withheld them names the command itself, but a later pull's words may not.
  const isExplained = [error, warning].some((remark) => remark?.includes("--missing"));
  if (withheldRemovals === 0 || isExplained) return null;
  const agents = counted(withheldRemovals, "agent");
  return `It no longer lists ${agents}. If that is right, run \`agentdex remove --source NAME --missing\`.`;
}

/** @param {Source} source */
function stateOf({ lastSuccessAt, error, warning, isPulled, isOverdue, withheldRemovals }) {
  if (!isPulled) return { label: "No longer pulled", tone: "degraded" };
  if (error) return { label: "Failing", tone: "offline" };
  if (isOverdue) return { label: "Overdue", tone: "degraded" };
  if (withheldRemovals > 0) return { label: "Removals withheld", tone: "degraded" };
  if (warning) return { label: "May be incomplete", tone: "degraded" };
  return lastSuccessAt === null ? { label: "Not pulled yet", tone: "unknown" } : { label: "Pulled", tone: "online" };
}
