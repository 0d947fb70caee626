// A proxy in front of a node that lets a follower poll only when the test says so. That shows what
// one poll achieves without relying on any clock. Each poll starts with one eth_blockNumber.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { listen } from "../../support/loopback.js";
import { until } from "../../support/until.js";

/** @param {string} nodeUrl */
export async function startPollGate(nodeUrl) {
  /** @type {(() => void)[]} */
  const waiting = [];
  const server = createServer(async (request, response) => {
    try {
      const body = await text(request);
      if (body.includes('"eth_blockNumber"')) await new Promise((resolve) => waiting.push(resolve));
      const headers = { "content-type": "application/json" };
      const answer = await (await fetch(nodeUrl, { method: "POST", headers, body })).text();
      response.writeHead(200, headers).end(answer);
    } catch {
      response.destroy();
    }
  });
  const nextPoll = () => until("the follower polls", () => waiting.length > 0);
  return {
    url: `http://127.0.0.1:${await listen(server)}`,
    /** Lets one poll through. It has ended once the next one asks. */
    async allowOnePoll() {
      await nextPoll();
      waiting.shift()();
      await nextPoll();
    },
    close: () => server.close().closeAllConnections(),
  };
}
