// One subscriber to a common skill, which comes back when the server has turned it away for overload.

import { createClient } from "graphql-ws";
import { WebSocket } from "ws";

import { COMMON_SKILLS } from "../corpus/vocabulary.js";

const QUERY = `subscription { agentChanges(where: { a2aSkills_in: ["${COMMON_SKILLS[0]}"] }) { kind agentKey cursor } }`;
const RETRY_MS = 1000;

/**
 * @param {string} url
 * @param {(error: unknown) => void} failed
 */
export function subscribe(url, failed) {
  const client = createClient({ url: `${url.replace("http", "ws")}/graphql`, webSocketImpl: WebSocket, retryAttempts: 0 });
  /** @type {NodeJS.Timeout | undefined} */
  let retry;
  const subscriber = {
    changes: 0,
    overloads: 0,
    stop() {
      clearTimeout(retry);
      return client.dispose();
    },
  };

  function start() {
    /** @param {unknown} errors */
    const refused = (errors) => {
      if (!Array.isArray(errors) || errors[0].extensions?.code !== "UNAVAILABLE") return failed(errors);
      subscriber.overloads++;
      unsubscribe();
      retry = setTimeout(start, RETRY_MS);
    };
    const unsubscribe = client.subscribe(
      { query: QUERY },
      { next: ({ errors }) => (errors ? refused(errors) : subscriber.changes++), error: refused, complete() {} },
    );
  }

  start();
  return subscriber;
}
