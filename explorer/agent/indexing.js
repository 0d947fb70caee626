// The indexing report in plain words: what was fetched, when, what failed and what to change.

import { h } from "../ui/dom.js";
import { counted, time, withCode } from "../ui/format.js";
import { OFF_CHAIN } from "../ui/labels.js";
import { addressLink } from "../ui/links.js";
import { panel, step } from "../ui/panel.js";
import { adviceFor } from "./advice.js";
import { DOCUMENT_NAMES, hasRegistration, hasWarning, isRegistrationUnread } from "./knowledge.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { DocumentKind } from "./advice.js" */
/** @import { Agent, FetchReport } from "./query.js" */

const NAMES = { registration: "Registration", card: "Agent card", mcp: "MCP tools" };

const STATES = /** @type {const} */ ({
  OK: { iconName: "check", outcome: "read" },
  FAILED: { iconName: "alert", outcome: "failed" },
  PENDING: { iconName: "clock", outcome: "not fetched yet" },
  NONE: { iconName: "dash", outcome: "none" },
});

/**
 * @param {Agent} agent
 * @param {boolean} isFetching False when the server runs with `--no-fetch`.
 */
export function indexingPanel(agent, isFetching) {
  const { warnings } = agent.indexing;
  // Only an agent on a chain is expected to have a registration that leads to a card.
  const isExpected = (/** @type {DocumentKind} */ kind) => agent.chainId !== OFF_CHAIN && kind !== "mcp";
  const kinds = DOCUMENT_NAMES.map(([kind]) => kind).filter(
    (kind) => agent.indexing[kind].state !== "NONE" || isExpected(kind),
  );
  const warningRows = warnings.map((text) => h("li", {}, withCode(text)));
  return panel(
    { title: "Indexing report" },
    h("p", {}, withCode(verdict(agent))),
    h(
      "ol",
      { class: "steps" },
      kinds.map((kind) => documentStep(kind, agent, isFetching)),
    ),
    warnings.length > 0 &&
      h(
        "div",
        { class: "notice warn" },
        h("strong", {}, counted(warnings.length, "warning")),
        h("ul", {}, warningRows),
      ),
  );
}

/** @param {Agent} agent */
function verdict(agent) {
  const { skills, a2aSkills, indexing } = agent;
  const share = a2aSkills.length < skills.length ? `, ${a2aSkills.length} of them through A2A filters` : "";
  if (a2aSkills.length > 0) return `This agent is found by ${counted(skills.length, "skill")}${share}.`;

  const found = skills.length
    ? `Found by ${counted(skills.length, "skill")}, but not by A2A filters.`
    : "No skill filter finds this agent.";
  /** @param {FetchReport} report */
  const isUnread = ({ state }) => state === "PENDING" || state === "FAILED";
  if (isRegistrationUnread(agent)) return `${found} Its registration, which may list skills, has not been read.`;
  if (isUnread(indexing.card)) return `${found} Its card, which may list skills, has not been read.`;
  if (skills.length === 0 && isUnread(indexing.mcp)) return `${found} Its MCP server's tools have not been read.`;
  if (skills.length === 0 && agent.packages.length > 0 && agent.interfaces.length === 0) {
    return `${found} A package lists its tools only once it runs, and this server runs none.`;
  }
  if (agent.chainId === OFF_CHAIN) {
    return agent.a2aEndpoint === null ? found : `${found} A2A skills belong under \`skills\` on the card.`;
  }
  // An agent that is found by other skills may have no use for A2A.
  const mayWantA2a = agent.a2aEndpoint !== null || skills.length === 0;
  if (!mayWantA2a) return found;
  return `${found} A2A skills belong under \`a2aSkills\` on the registration's A2A service, or under \`skills\` on the card.`;
}

/** @type {(kind: DocumentKind, agent: Agent, isFetching: boolean) => HTMLElement} */
function documentStep(kind, agent, isFetching) {
  const report = agent.indexing[kind];
  const { state, url, error } = report;
  const { iconName, outcome } = STATES[state];
  const isUnknown = kind === "card" && state === "NONE" && isRegistrationUnread(agent);
  const story = state === "NONE" ? whyNone(kind, agent) : [...history(kind, agent), ...schedule(report, isFetching)];
  return step(
    { tone: state.toLowerCase(), iconName, headline: `${NAMES[kind]}: ${isUnknown ? "not known" : outcome}` },
    url && addressLink(url),
    h("p", { class: "muted" }, story),
    error && h("p", { class: "notice bad" }, withCode(error)),
    error &&
      h(
        "p",
        {},
        h("strong", {}, "What to change: "),
        withCode(adviceFor(kind, { url, error }, agent.chainId !== OFF_CHAIN)),
      ),
  );
}

/** @type {(kind: DocumentKind, agent: Agent) => string} */
function whyNone(kind, agent) {
  if (kind === "card") {
    if (isRegistrationUnread(agent)) return "The registration would say where a card is, and it has not been read.";
    if (!hasRegistration(agent)) return "Without a registration, nothing says where a card is.";
    return "The agent names no A2A endpoint, so there is no card to look for.";
  }
  if (agent.origin === "CHAIN") return "The agent has no URI. Set one in the identity registry.";
  return "Its imported record has neither a URI nor a registration.";
}

/** @type {(kind: DocumentKind, agent: Agent) => Child[]} */
function history(kind, agent) {
  const { state, url, lastAttemptAt, lastSuccessAt } = agent.indexing[kind];
  if (state === "PENDING") return ["It is in the queue."];
  if (state === "OK" && lastSuccessAt) return ["Fetched ", time(lastSuccessAt), "."];
  if (state === "OK")
    return [url ? "An imported copy is in use." : "It came with the agent, so there is nothing to fetch."];
  const tried = lastAttemptAt ? ["Last tried ", time(lastAttemptAt), "."] : [];
  const worked = lastSuccessAt ? [" Last worked ", time(lastSuccessAt), "."] : [];
  return [...tried, ...worked, standIn(kind, agent)];
}

/**
 * What counts in place of a document that failed. Only an address that once worked has an earlier copy.
 * @type {(kind: DocumentKind, agent: Agent) => Child}
 */
function standIn(kind, agent) {
  const hasWorked = agent.indexing[kind].lastSuccessAt !== null;
  if (kind === "registration" && hasRegistration(agent)) {
    return hasWorked ? " An earlier copy is in use." : " An imported copy is in use.";
  }
  if (kind !== "card" || agent.agentCardsJson.length === 0) return undefined;
  if (hasWorked && !hasWarning(agent, "the card has failed for too long")) return " An earlier copy is in use.";
  return " No card from this address counts; what is shown was imported or comes from another of its addresses.";
}

/** @type {(report: { url: string | null, nextAttemptAt: number | null }, isFetching: boolean) => Child[]} */
export function schedule({ url, nextAttemptAt }, isFetching) {
  if (!isFetching) return [url && " This server runs with --no-fetch, so it fetches nothing."];
  if (nextAttemptAt === null) return [];
  const isDue = nextAttemptAt * 1000 < Date.now() + 5000;
  return isDue ? [" A fetch is due now."] : [" Next check ", time(nextAttemptAt), "."];
}
