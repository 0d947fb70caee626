// The entries that clients have recorded on the chain about an agent, with their responses.

import { graphql } from "../api.js";
import { h } from "../ui/dom.js";
import { foldedText } from "../ui/folding.js";
import { counted, fixedPoint, shortened, time } from "../ui/format.js";
import { growingList } from "../ui/growing-list.js";
import { addressLink } from "../ui/links.js";
import { panel } from "../ui/panel.js";
import { feedbackQuery } from "./query.js";

/** @import { Agent, Feedback, FeedbackPage } from "./query.js" */

/**
 * @param {Agent} agent
 * @param {FeedbackPage} firstPage
 * @param {AbortSignal} signal
 */
export function feedbackPanel(agent, firstPage, signal) {
  if (firstPage.total === 0) return undefined;
  const shown = new Set();
  let passed = 0;

  /**
   * Feedback has no cursor, but it only grows at the top. So a page may repeat entries, and never skips any.
   * @param {FeedbackPage} page
   */
  function newRows({ feedbacks, hasMore }) {
    const unseen = feedbacks.filter(({ id }) => !shown.has(id));
    unseen.forEach(({ id }) => shown.add(id));
    passed += feedbacks.length;
    return { rows: unseen.map(feedbackRow), hasMore };
  }

  async function older() {
    for (;;) {
      const page = newRows((await graphql(feedbackQuery(agent, passed), { signal })).feedback);
      if (page.rows.length > 0 || !page.hasMore) return page;
    }
  }

  return panel(
    { title: "Feedback", count: firstPage.total },
    growingList(newRows(firstPage), "Show older feedback", older),
  );
}

/** @param {Feedback} feedback */
function feedbackRow(feedback) {
  const { value, valueDecimals, tag1, tag2, isRevoked, comment, feedbackUri, clientAddress, timestamp } = feedback;
  const score = h(isRevoked ? "s" : "strong", {}, fixedPoint(value, valueDecimals));
  const badges = [tag1, tag2].map((tag) => tag && h("span", { class: "badge" }, shortened(tag, 40)));
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row-title" },
      score,
      h("span", { class: "badges" }, badges, isRevoked && h("span", { class: "badge warn" }, "Revoked")),
    ),
    comment && h("p", { dir: "auto" }, foldedText(comment, 400)),
    feedbackUri && details(feedbackUri),
    byline("From ", clientAddress, timestamp),
    responses(feedback),
  );
}

/** @param {Feedback} feedback */
function responses({ responses: kept, responseCount }) {
  if (!responseCount) return undefined;
  const rows = kept.map(({ responder, responseUri, timestamp }) =>
    h("div", {}, byline("Response from ", responder, timestamp), responseUri && details(responseUri)),
  );
  const dropped = responseCount - kept.length;
  return h(
    "div",
    { class: "responses" },
    rows,
    dropped > 0 && h("p", { class: "small" }, `This server did not keep ${counted(dropped, "further response")}.`),
  );
}

/**
 * A `data:` URI can hold a whole document.
 * @param {string} uri
 */
const details = (uri) => addressLink(/^\s*(data:|\{)/i.test(uri) ? shortened(uri, 300) : uri);

/** @type {(start: string, account: string, timestamp: number | null) => HTMLElement} */
const byline = (start, account, timestamp) =>
  h("p", { class: "small" }, start, h("span", { class: "address" }, account), " ", timestamp ? time(timestamp) : null);
