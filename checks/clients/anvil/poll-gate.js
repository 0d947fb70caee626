// A proxy in front of a node that lets a follower poll only when the test says so. That shows what
// one poll achieves without relying on any clock. Each poll starts by asking for the latest block.

import { until } from "../../support/until.js";
import { startProxy } from "./proxy.js";

/** @param {string} nodeUrl */
export async function startPollGate(nodeUrl) {
  /** @type {(() => void)[]} */
  const waiting = [];
  const { url, close } = await startProxy(nodeUrl, async ({ method, params }, forward) => {
    const startsPoll = method === "eth_getBlockByNumber" && params[0] === "latest";
    if (startsPoll) await new Promise((resolve) => waiting.push(resolve));
    return forward();
  });
  const nextPoll = () => until("the follower polls", () => waiting.length > 0);
  return {
    url,
    /** Lets one poll through. It has ended once the next one asks. */
    async allowOnePoll() {
      await nextPoll();
      waiting.shift()();
      await nextPoll();
    },
    close,
  };
}
