// A JSON-RPC proxy in front of a node, through which a check sees and may change every call.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../../support/loopback.js";

const HEADERS = { "content-type": "application/json" };

/** @typedef {{ id: unknown, method: string, params: any[] }} Call */
/** @typedef {{ result?: any, error?: { code: number, message: string } }} Outcome */
/** @typedef {(call: Call, forward: () => Promise<Outcome>) => Promise<Outcome>} Handler */

/**
 * @param {string} nodeUrl
 * @param {Handler} handle Gets the calls of a batch one by one, in order.
 */
export async function startProxy(nodeUrl, handle) {
  /** @type {Call[]} */
  const calls = [];

  /** @param {Call} call */
  async function answer(call) {
    calls.push(call);
    const forward = async () => (await fetch(nodeUrl, { method: "POST", headers: HEADERS, body: JSON.stringify(call) })).json();
    return { jsonrpc: "2.0", id: call.id, ...(await handle(call, forward)) };
  }

  const server = createServer(async (request, response) => {
    try {
      const body = await json(request);
      const answers = [];
      for (const call of [body].flat()) answers.push(await answer(call));
      response.writeHead(200, HEADERS).end(JSON.stringify(Array.isArray(body) ? answers : answers[0]));
    } catch {
      response.destroy();
    }
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, calls, close: () => server.close().closeAllConnections() };
}
