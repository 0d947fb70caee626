// An agent made with each official A2A SDK. It serves its card, takes calls at `/rpc` and `/rest` in 1.0 and 0.3,
// and answers with the tenant that the SDK found and the text that it was sent.

import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";

import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
// @ts-expect-error It comes without types.
import express from "express";

import { listen } from "./loopback.js";
import { Program } from "./program.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

export const CARD_PATH = "/.well-known/agent-card.json";

const PYTHON = fileURLToPath(new URL("../../.venv/bin/python", import.meta.url));
const PYTHON_AGENT = fileURLToPath(new URL("a2a_agent.py", import.meta.url));

/**
 * @callback StartAgent
 * @param {object} card In A2A 1.0's JSON, with `ORIGIN` for the agent's own address.
 * @param {Record<string, string>} login The headers that every call must have.
 * @returns {Promise<{ url: string, executions: () => string[], close: () => unknown }>}
 *   `executions` has the text of each run of the executor.
 */

/** @type {(executions: string[]) => import("@a2a-js/sdk/server").AgentExecutor} */
const echo = (executions) => ({
  async execute({ userMessage, context }, events) {
    const text = String(userMessage.parts[0]?.content?.value);
    executions.push(text);
    const parts = [{ text: `Tenant [${context.tenant ?? ""}] heard: ${text}` }];
    events.publish(AgentEvent.message(Message.fromJSON({ messageId: "reply", role: "ROLE_AGENT", parts })));
    events.finished();
  },
  async cancelTask() {
    executions.push("cancel");
  },
});

/** @type {StartAgent} */
async function javascript(card, login) {
  const app = express();
  const server = createServer(app);
  const url = `http://127.0.0.1:${await listen(server)}`;
  const served = AgentCard.fromJSON(JSON.parse(JSON.stringify(card).replaceAll("ORIGIN", url)));
  /** @type {string[]} */
  const executions = [];
  const requestHandler = new DefaultRequestHandler(served, new InMemoryTaskStore(), echo(executions));
  const legacyCompat = { enabled: true };
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
  /**
   * The SDK leaves logins to the application.
   * @type {(request: IncomingMessage, response: ServerResponse, next: () => void) => void}
   */
  const guard = ({ headers }, response, next) => {
    if (Object.entries(login).every(([name, value]) => headers[name] === value)) next();
    else response.writeHead(401).end("Log in");
  };
  app.use(CARD_PATH, agentCardHandler({ agentCardProvider: requestHandler, legacyCompat }));
  app.use("/rpc", guard, jsonRpcHandler(options));
  app.use("/rest", guard, restHandler(options));
  return { url, executions: () => executions, close: () => server.close().closeAllConnections() };
}

/** @type {StartAgent} */
async function python(card, login) {
  if (!existsSync(PYTHON)) throw new Error(`${PYTHON} does not exist; run \`npm run venv\` to install the Python SDK`);
  const program = new Program(PYTHON, [PYTHON_AGENT, JSON.stringify(card), JSON.stringify(login)], { env: {} });
  const url = await program.until("it prints its address", () => /^(http:\S+)\n/.exec(program.stdout)?.[1]);
  const executions = () => program.stdout.split("\n").slice(1, -1).map((line) => JSON.parse(line));
  return { url, executions, close: () => program.stop() };
}

export const A2A_AGENTS = { JavaScript: javascript, Python: python };
