// How far the agents' texts have been embedded.

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { reportRow } from "./report-row.js";

/**
 * @typedef {object} Embedding
 * @property {string} model
 * @property {number} embeddedTexts
 * @property {number} pendingTexts
 * @property {boolean} isComplete
 * @property {string | null} error
 */

/** @param {Embedding | null} embedding */
export function embeddingPanel(embedding) {
  const heading = { title: "Search by meaning" };
  if (!embedding) {
    const flag = h("code", {}, "--semantic");
    return panel(heading, h("p", { class: "muted" }, "Off. Start the server with ", flag, " to turn it on."));
  }
  const { model, embeddedTexts, pendingTexts, isComplete, error } = embedding;
  const texts = embeddedTexts + pendingTexts;
  const row = reportRow({
    title: model,
    state: stateOf(embedding),
    facts: [
      `${number(embeddedTexts)} of ${counted(texts, "text")} embedded`,
      !isComplete && "Meanwhile, agents without a vector are found by their words",
    ],
    remarks: [error],
  });
  const amounts = { value: String(embeddedTexts), max: String(Math.max(texts, 1)) };
  return panel(
    heading,
    h("ul", { class: "rows" }, row),
    !isComplete && h("progress", { ...amounts, "aria-label": "Texts embedded" }),
  );
}

/** @param {Embedding} embedding */
function stateOf({ isComplete, error }) {
  if (error) return { label: "Failing", tone: "offline" };
  return isComplete ? { label: "Complete", tone: "online" } : { label: "Embedding", tone: "degraded" };
}
