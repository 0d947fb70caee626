// An agent's three checks, each with its evidence or with what to change.

import { h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { CHECKS, CHECK_CLAIMS } from "../ui/labels.js";
import { panel, step } from "../ui/panel.js";

const STATES = /** @type {const} */ ({
  PASSED: { tone: "good", iconName: "check", outcome: "passed" },
  FAILED: { tone: "bad", iconName: "alert", outcome: "failed" },
  PENDING: { tone: "pending", iconName: "clock", outcome: "not checked yet" },
  ABSENT: { tone: "unknown", iconName: "dash", outcome: "not claimed" },
});

/** @param {import("./query.js").Agent} agent */
export function checksPanel({ evidence, a2aEndpoint }) {
  const steps = evidence.map(({ check, state, detail }) => {
    const { tone, iconName, outcome } = STATES[state];
    // The server's advice on signing would be for a card that does not exist.
    const hasNothingToSign = check === "CARD_SIGNATURE" && state === "ABSENT" && a2aEndpoint === null;
    const explanation = hasNothingToSign ? "no A2A card is known" : detail;
    return step(
      { tone, iconName, headline: `${CHECKS[check] ?? check}: ${outcome}` },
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
