// An agent made with the official JavaScript SDK for A2A 0.3, which knows nothing of 1.0.

import { createServer } from "node:http";

import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-0.3/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "a2a-sdk-0.3/server/express";
// @ts-expect-error It comes without types.
import express from "express";

import { CARD_PATH } from "./a2a-agents.js";
import { listen } from "./loopback.js";

/**
 * It serves its card, and takes calls at `/rpc` and `/rest`. `executions` has the text of each run of the executor.
 *
 * @param {object} card In A2A 0.3's JSON, with `ORIGIN` for the agent's own address.
 */
export async function startA2a03Agent(card) {
  const app = express();
  const server = createServer(app);
  const url = `http://127.0.0.1:${await listen(server)}`;
  /** @type {string[]} */
  const executions = [];
  /** @type {import("a2a-sdk-0.3/server").AgentExecutor} */
  const executor = {
    async execute({ userMessage: { parts } }, events) {
      executions.push(parts.map((part) => (part.kind === "text" ? part.text : part.kind)).join(" "));
      events.publish({ kind: "message", messageId: "reply", role: "agent", parts });
      events.finished();
    },
    async cancelTask() {
      executions.push("cancel");
    },
  };
  const served = JSON.parse(JSON.stringify(card).replaceAll("ORIGIN", url));
  const requestHandler = new DefaultRequestHandler(served, new InMemoryTaskStore(), executor);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use(CARD_PATH, agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/rpc", jsonRpcHandler(options));
  app.use("/rest", restHandler(options));
  return { url, executions: () => executions, close: () => server.close().closeAllConnections() };
}
