// The indexing report in plain words: what was fetched, when, what failed and what to change.

import { h } from "../ui/dom.js";
import { counted, time, withCode } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { addressLink } from "../ui/links.js";
import { panel } from "../ui/panel.js";
import { adviceFor, mcpAdviceFor } from "./advice.js";

/** @import { Agent, FetchReport } from "./query.js" */

const ICONS = /** @type {const} */ ({ OK: "check", FAILED: "alert", PENDING: "clock", NONE: "dash" });

/**
 * @param {Agent} agent
 * @param {boolean} isFetching False when the server runs with `--no-fetch`.
 */
export function indexingPanel(agent, isFetching) {
  const { registration, card, mcp, warnings } = agent.indexing;
  const noRegistration =
    agent.chainId === 0 ? "This agent needs none." : "The agent has no URI. Set one in the identity registry.";
  const noCard = "The agent names no A2A endpoint, so there is no card to look for.";
  return panel(
    { title: "Indexing report" },
    h("p", {}, withCode(verdict(agent))),
    h(
      "ol",
      { class: "steps" },
      step(registration, isFetching, {
        name: "Registration",
        whyNone: noRegistration,
        hasCopy: agent.rawJson !== null,
      }),
      step(card, isFetching, { name: "Agent card", whyNone: noCard, hasCopy: agent.agentCardJson !== null }),
      mcp.state !== "NONE" && step(mcp, isFetching, { name: "MCP tools", advise: mcpAdviceFor }),
    ),
    warnings.length > 0 &&
      h(
        "div",
        { class: "notice warn" },
        h("strong", {}, counted(warnings.length, "warning")),
        h(
          "ul",
          {},
          warnings.map((text) => h("li", {}, withCode(text))),
        ),
      ),
  );
}

/** @param {Agent} agent */
function verdict({ skills, a2aSkills }) {
  const fix = "list them under `a2aSkills` on the registration's A2A service, or under `skills` on the agent card.";
  if (skills.length === 0) return `No skill filter finds this agent. To be found by its skills, ${fix}`;
  if (a2aSkills.length === 0)
    return `Found by ${counted(skills.length, "skill")}, but not by A2A filters. To be found by those too, ${fix}`;
  const share = a2aSkills.length < skills.length ? `, ${a2aSkills.length} of them through A2A filters` : "";
  return `This agent is found by ${counted(skills.length, "skill")}${share}.`;
}

/**
 * @param {FetchReport} report
 * @param {boolean} isFetching
 * @param {{ name: string, whyNone?: string, hasCopy?: boolean, advise?: typeof adviceFor }} document
 */
function step(report, isFetching, { name, whyNone, hasCopy = false, advise = adviceFor }) {
  const { state, url, error, nextAttemptAt } = report;
  const headline = { OK: "read", FAILED: "failed", PENDING: "not fetched yet", NONE: "none" }[state];
  const isDue = nextAttemptAt !== null && nextAttemptAt * 1000 < Date.now() + 5000;
  const schedule =
    nextAttemptAt === null ? [] : isDue ? [" A fetch is due now."] : [" Next check ", time(nextAttemptAt), "."];
  const next = isFetching ? schedule : [url && " This server runs with --no-fetch, so it fetches nothing."];
  return h(
    "li",
    { class: state.toLowerCase() },
    h("span", { class: "emblem" }, icon(ICONS[state])),
    h(
      "div",
      {},
      h("h3", {}, `${name}: ${headline}`),
      url && addressLink(url),
      h("p", { class: "muted" }, state === "NONE" ? whyNone : [...history(report, hasCopy), ...next]),
      error && h("p", { class: "notice bad" }, withCode(error)),
      error && h("p", {}, h("strong", {}, "What to change: "), withCode(advise(error))),
    ),
  );
}

/** @type {(report: FetchReport, hasCopy: boolean) => import("../ui/dom.js").Child[]} */
function history({ state, url, lastAttemptAt, lastSuccessAt }, hasCopy) {
  if (state === "PENDING") return ["It is in the queue."];
  if (state === "OK" && lastSuccessAt) return ["Fetched ", time(lastSuccessAt), "."];
  if (state === "OK")
    return [url ? "An imported copy is in use." : "It came with the agent, so there is nothing to fetch."];
  const tried = lastAttemptAt ? ["Last tried ", time(lastAttemptAt), "."] : [];
  const worked = lastSuccessAt ? [" Last worked ", time(lastSuccessAt), "."] : [];
  return [...tried, ...worked, hasCopy && " An earlier copy is in use."];
}
