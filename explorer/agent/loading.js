// Reads an agent, with all of its history.

import { graphql } from "../api.js";
import { agentQuery, historyQuery } from "./query.js";

/** @import { AgentAnswer, AgentKey } from "./query.js" */

/** @type {(key: AgentKey, signal: AbortSignal) => Promise<AgentAnswer>} */
export async function loadAgent(key, signal) {
  /** @type {AgentAnswer} */
  const answer = await graphql(agentQuery(key), { signal });

  // The strip of uptime needs every change of health, and the server bounds the history. It ends with the appearance.
  const history = answer.agent?.history ?? [];
  for (let last = history.at(-1); last && last.kind !== "APPEARED";) {
    const older = (await graphql(historyQuery(key, last.cursor), { signal })).agent?.history ?? [];
    history.push(...older);
    last = older.at(-1);
  }
  return answer;
}
