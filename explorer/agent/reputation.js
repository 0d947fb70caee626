// What an agent's feedback adds up to: its rating, and each tag in its own unit.

import { h } from "../ui/dom.js";
import { counted, number, roughly, shortened } from "../ui/format.js";
import { OFF_CHAIN } from "../ui/labels.js";
import { panel } from "../ui/panel.js";
import { followedState } from "./knowledge.js";

/** @import { Agent, ServerStatus } from "./query.js" */

/**
 * @param {Agent} agent
 * @param {ServerStatus} status
 */
export function reputationPanel(agent, status) {
  const { rating, reviewerCount, tags } = agent.reputation;
  if (agent.chainId === OFF_CHAIN && !agent.feedbackCount && agent.feedbackAverageScore === null) return undefined;
  const state = followedState(agent.chainId, status);
  const title = { title: "Reputation" };
  if (tags.length === 0) return panel(title, h("p", { class: "muted" }, withoutFeedback(agent, state)));

  const caution = `The median over ${counted(reviewerCount, "reviewer")}. Anyone can make up reviewers.`;
  return panel(
    title,
    rating === null
      ? h("p", { class: "muted" }, "None of its feedback is a rating from 0 to 100.")
      : [h("p", { class: "rating" }, h("strong", {}, roughly(rating)), " of 100"), h("p", { class: "small" }, caution)],
    tagTable(tags),
    state !== "CURRENT" && h("p", { class: "small" }, "Its chain is not up to date here, so feedback may be missing."),
  );
}

/** @type {(agent: Agent, chainState: string | undefined) => string} */
function withoutFeedback({ feedbackCount, feedbackAverageScore }, chainState) {
  const imported = [
    feedbackCount && counted(feedbackCount, "feedback entry", "feedback entries"),
    feedbackAverageScore !== null && `a mean score of ${roughly(feedbackAverageScore)}`,
  ].filter(Boolean);
  if (imported.length > 0)
    return `Its imported record gives ${imported.join(" and ")}. This server has not seen that feedback.`;
  if (chainState === "CURRENT") return "It has no feedback that counts.";
  return `Its chain is ${chainState ? "not up to date" : "not followed"} here, so its feedback is not known.`;
}

/** @param {Agent["reputation"]["tags"]} tags */
function tagTable(tags) {
  const columns = ["Tag", "Entries", "Mean"].map((name) => h("th", { scope: "col" }, name));
  const rows = tags.map(({ tag, count, average }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", dir: "auto" }, shortened(tag.trim(), 80) || "Without a tag"),
      h("td", {}, number(count)),
      h("td", {}, roughly(average)),
    ),
  );
  return h("table", { "aria-label": "Feedback by tag" }, h("thead", {}, h("tr", {}, columns)), h("tbody", {}, rows));
}
