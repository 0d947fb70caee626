// A socket that holds heavy subscriptions, in the graphql-transport-ws protocol.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { WebSocket } from "ws";

import { retryAfterMs } from "./tally.js";

/** An error on a socket has no `Retry-After`. */
const RETRY_MS = 1000;

/** @typedef {import("./scenarios.js").Run} Run */

/** @param {AbortSignal} signal */
export const aborted = async (signal) => void (signal.aborted || (await once(signal, "abort")));

/**
 * Gives no socket if the run ends first.
 *
 * @param {Run} run
 */
async function connect({ url, tally, ended }) {
  while (!ended.aborted) {
    // Under a mask of zeros, the library does not go over every byte that it sends.
    const socket = new WebSocket(url.replace("http", "ws"), "graphql-transport-ws", { generateMask: (mask) => void mask.fill(0) });
    /** @type {import("node:http").IncomingMessage | undefined} */
    const refusal = await new Promise((resolve, reject) => {
      socket.on("open", () => resolve(undefined)).on("error", reject);
      socket.on("unexpected-response", (_, response) => resolve(response));
    });
    if (!refusal) return socket;
    socket.terminate();
    const pause = retryAfterMs(refusal);
    if (pause === undefined) throw new Error(`the socket was refused with HTTP ${refusal.statusCode}`);
    tally.turnedAway++;
    await sleep(pause);
  }
  return undefined;
}

/**
 * Holds one subscription for each payload until the run ends. Those that stand then count as answered.
 *
 * @param {Run} run
 * @param {string[]} payloads As JSON.
 */
export async function subscribe(run, payloads) {
  const { tally, ended, givenUp } = run;
  const socket = await connect(run).catch((error) => tally.fail(String(error)));
  if (!socket) return;
  /** @type {Map<string, string>} */
  const standing = new Map();
  let serial = 0;

  /** @param {string} payload */
  const start = (payload) => {
    if (ended.aborted) return;
    const id = String(serial++);
    standing.set(id, payload);
    socket.send(`{"type":"subscribe","id":"${id}","payload":${payload}}`);
  };

  /** @type {(id: string, errors?: { extensions?: { code: string } }[]) => void} */
  const lose = (id, errors) => {
    const payload = standing.get(id);
    if (payload === undefined) return;
    standing.delete(id);
    if (errors?.[0].extensions?.code !== "UNAVAILABLE") return tally.fail(`a subscription ended: ${JSON.stringify(errors)}`);
    tally.turnedAway++;
    socket.send(JSON.stringify({ type: "complete", id }));
    setTimeout(start, RETRY_MS, payload);
  };

  const lastWord = new Promise((resolve) => {
    socket.on("close", (code, reason) => resolve(`the socket was closed with ${code} ${reason}`));
    socket.on("message", (data) => {
      const { type, id, payload } = JSON.parse(String(data));
      if (type === "connection_ack") payloads.forEach(start);
      else if (type === "ping") socket.send('{"type":"pong"}');
      else if (type === "pong") resolve("pong");
      else if (type === "next" && !payload.errors) tally.changes++;
      else lose(id, payload?.errors ?? payload);
    });
  });
  socket.send('{"type":"connection_init"}');

  await aborted(ended);
  // A subscription is not acknowledged, but the pong shows that the server has read them all.
  socket.send('{"type":"ping"}');
  const outcome = await Promise.race([lastWord, aborted(givenUp)]);
  if (outcome === "pong") tally.answered += standing.size;
  else if (outcome === undefined) tally.unanswered += standing.size;
  else tally.fail(outcome);
  standing.clear();
  socket.terminate();
}
