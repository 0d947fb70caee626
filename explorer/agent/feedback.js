// What clients have recorded on the chain about an agent.

import { h } from "../ui/dom.js";
import { counted, number, shortened, time } from "../ui/format.js";
import { addressLink } from "../ui/links.js";
import { panel } from "../ui/panel.js";

/** @import { Agent, AgentAnswer, Feedback } from "./query.js" */

/**
 * @param {Agent} agent
 * @param {AgentAnswer["feedback"]} page
 */
export function feedbackPanel({ chainId, feedbackCount, feedbackAverageScore }, { total, feedbacks }) {
  if (chainId === 0 && !feedbackCount) return undefined;
  // Not every entry is a rating: some are measurements, such as a response time.
  const average = feedbackAverageScore === null ? "" : ` Ratings average ${number(feedbackAverageScore)}.`;
  const summary = feedbackCount ? `${counted(feedbackCount, "entry", "entries")}.${average}` : "No feedback yet.";
  return panel(
    { title: "Feedback" },
    h("p", { class: "muted" }, summary, total > feedbacks.length && ` These are the newest ${feedbacks.length}.`),
    feedbacks.length > 0 && h("ul", { class: "rows" }, feedbacks.map(feedbackRow)),
  );
}

/** @param {Feedback} feedback */
function feedbackRow({ value, valueDecimals, tag1, tag2, isRevoked, comment, feedbackUri, clientAddress, timestamp }) {
  const score = String(Number(`${value}e-${valueDecimals}`));
  const badges = [tag1, tag2, isRevoked && "Revoked"].map(
    (tag) => tag && h("span", { class: "badge" }, shortened(tag, 40)),
  );
  return h(
    "li",
    {},
    h("div", { class: "row-title" }, h(isRevoked ? "s" : "strong", {}, score), h("span", { class: "badges" }, badges)),
    comment && h("p", { dir: "auto" }, shortened(comment, 1000)),
    feedbackUri && addressLink(feedbackUri),
    h(
      "p",
      { class: "small" },
      "From ",
      h("span", { class: "address" }, clientAddress),
      " ",
      timestamp ? time(timestamp) : null,
    ),
  );
}
