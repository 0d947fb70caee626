// The only way to the server: its public GraphQL API.

import { askForKey } from "./ui/key-prompt.js";

export const ENDPOINT = new URL("graphql", location.href).href;

const TIME_LIMIT_SECONDS = 20;

// In memory only: GraphiQL runs a CDN's scripts on this origin and could read any storage.
let key = "";

export const usesKey = () => key !== "";

/** The server may still be working on the request. */
export class NoAnswerInTime extends Error {}

/**
 * Asks for a key, and tries again, for as long as the server answers 401.
 * @param {string} query
 * @param {{ variables?: object, signal?: AbortSignal, seconds?: number }} [options] `seconds` limits each attempt.
 * @returns {Promise<any>} The response's `data`. Each `chainId` in it is a string.
 */
export async function graphql(query, { variables, signal, seconds = TIME_LIMIT_SECONDS } = {}) {
  for (;;) {
    const sentKey = key;
    const { status, text } = await post(JSON.stringify({ query, variables }), seconds, signal);
    signal?.throwIfAborted();
    if (status !== 401) {
      const body = parsed(text);
      if (body?.errors?.length) throw new Error(body.errors[0].message);
      if (!body?.data) throw new Error(`The server answered with HTTP status ${status}.`);
      return body.data;
    }
    if (key === sentKey) key = await askForKey({ wasRefused: usesKey() });
  }
}

/**
 * The time limit covers the answer's body too.
 * @param {string} body
 * @param {number} seconds
 * @param {AbortSignal} [signal]
 */
async function post(body, seconds, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), seconds * 1000);
  try {
    const eitherEnd = signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal;
    const response = await fetch(ENDPOINT, { method: "POST", headers, body, signal: eitherEnd });
    return { status: response.status, text: await response.text() };
  } catch (cause) {
    if (deadline.signal.aborted) throw new NoAnswerInTime(`The server did not answer within ${seconds} seconds.`);
    throw new Error("The server could not be reached. Check that agentdex is running.", { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** @param {string} text */
function parsed(text) {
  /**
   * A chain id has up to 63 bits, which a number would round.
   * @type {(name: string, value: unknown, context?: { source?: string }) => unknown}
   */
  const keepChainIds = (name, value, context) => (name === "chainId" ? (context?.source ?? String(value)) : value);
  try {
    return JSON.parse(text, keepChainIds);
  } catch {
    return undefined;
  }
}
