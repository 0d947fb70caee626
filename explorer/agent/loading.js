// Reads an agent, with the further pages of its lists that the page needs.

import { graphql } from "../api.js";
import { feedbackShown } from "./feedback.js";
import { agentQuery, feedbackQuery, historyQuery } from "./query.js";

/** @import { AgentAnswer, AgentKey } from "./query.js" */

/** @type {(key: AgentKey, signal: AbortSignal) => Promise<AgentAnswer>} */
export async function loadAgent(key, signal) {
  const feedbackWanted = feedbackShown().value;
  /** @type {AgentAnswer} */
  const answer = await graphql(agentQuery(key), { signal });

  // The strip of uptime needs every change of health, and the server bounds the history. It ends with the appearance.
  const history = answer.agent?.history ?? [];
  for (let last = history.at(-1); last && last.kind !== "APPEARED"; ) {
    const older = (await graphql(historyQuery(key, last.cursor), { signal })).agent?.history ?? [];
    history.push(...older);
    last = older.at(-1);
  }

  const { feedback } = answer;
  while (feedback.hasMore && feedback.feedbacks.length < feedbackWanted) {
    const older = (await graphql(feedbackQuery(key, feedback.feedbacks.length), { signal })).feedback;
    feedback.feedbacks.push(...older.feedbacks);
    feedback.hasMore = older.hasMore;
  }
  return answer;
}
