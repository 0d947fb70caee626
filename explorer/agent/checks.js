// An agent's three checks, each with its evidence or with what to change.

import { h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { CHECKS, CHECK_CLAIMS, OFF_CHAIN } from "../ui/labels.js";
import { panel, step } from "../ui/panel.js";
import { isRegistrationUnread } from "./knowledge.js";

/** @import { Agent } from "./query.js" */

const STATES = /** @type {const} */ ({
  PASSED: { tone: "good", iconName: "check", outcome: "passed" },
  FAILED: { tone: "bad", iconName: "alert", outcome: "failed" },
  PENDING: { tone: "pending", iconName: "clock", outcome: "not checked yet" },
  ABSENT: { tone: "unknown", iconName: "dash", outcome: "not claimed" },
});

/** @param {Agent} agent */
export function checksPanel(agent) {
  const { evidence, a2aEndpoint } = agent;
  // The other two tie a registration to a token.
  const isOffChain = agent.chainId === OFF_CHAIN;
  const fitting = evidence.filter(({ check }) => !isOffChain || check === "CARD_SIGNATURE");
  const hasCard = a2aEndpoint !== null || agent.agentCardsJson.length > 0;
  if (isOffChain && !hasCard) return undefined;
  const steps = fitting.map(({ check, state, detail }) => {
    const name = CHECKS[check] ?? check;
    const unread = state === "ABSENT" && unreadDocument(check, agent);
    if (unread) {
      return step(
        { ...STATES.ABSENT, headline: `${name}: not known` },
        h("p", { class: "muted" }, `Reason: its ${unread} has not been read`),
      );
    }
    const { tone, iconName, outcome } = STATES[state];
    // The server's advice on signing would be for a card that does not exist.
    const hasNothingToSign = check === "CARD_SIGNATURE" && state === "ABSENT" && !hasCard;
    const explanation = hasNothingToSign ? "no A2A card is known" : detail;
    return step(
      { tone, iconName, headline: `${name}: ${outcome}` },
      state === "PASSED" && h("p", {}, `${CHECK_CLAIMS[check]}.`),
      explanation && h("p", { class: "muted" }, state === "PASSED" ? "Evidence: " : "Reason: ", withCode(explanation)),
    );
  });
  return panel(
    { title: "Checks" },
    h("p", { class: "small" }, "Each tests one of the agent's claims. None says that it is good or safe."),
    h("ol", { class: "steps" }, steps),
  );
}

/**
 * The server finds no claim in a document that it could not read, though the agent may well make one there.
 * @type {(check: string, agent: Agent) => "registration" | "card" | undefined}
 */
function unreadDocument(check, agent) {
  const isOfCard = check === "CARD_SIGNATURE";
  if (isOfCard && agent.agentCardsJson.length > 0) return undefined;
  if (isOfCard && agent.indexing.card.state === "FAILED") return "card";
  return isRegistrationUnread(agent) ? "registration" : undefined;
}
