// The only way to the server: its public GraphQL API.

import { askForKey } from "./ui/key-prompt.js";

export const ENDPOINT = new URL("graphql", location.href).href;

const TIME_LIMIT_SECONDS = 20;

/** These hold an agent's own JSON, in which a `chainId` is not ours. */
const FOREIGN_FIELDS = ["inputSchema", "outputSchema", "annotations"];

// In memory only: GraphiQL runs a CDN's scripts on this origin and could read any storage.
let key = "";

export const usesKey = () => key !== "";

/** The server may still be working on the request. */
export class NoAnswerInTime extends Error {}

/** The server has answered with an error. */
export class Refusal extends Error {
  /** @param {{ message: string, extensions?: { code?: string } }} error */
  constructor({ message, extensions }) {
    super(message);
    this.code = extensions?.code;
  }
}

/**
 * @typedef {object} Options
 * @property {object} [variables]
 * @property {AbortSignal} [signal]
 * @property {number} [seconds] Limits each attempt.
 * @property {string} [ownKey] For this request alone, which then asks for no other. An empty one is the tab's.
 */

/**
 * Asks for a key, and tries again, for as long as the server answers 401.
 * @param {string} query
 * @param {Options} [options]
 * @returns {Promise<any>} The response's `data`. Each `chainId` in it is a string.
 */
export async function graphql(query, { variables, signal, seconds = TIME_LIMIT_SECONDS, ownKey } = {}) {
  for (;;) {
    const sentKey = ownKey || key;
    const { status, text } = await post(JSON.stringify({ query, variables }), sentKey, seconds, signal);
    signal?.throwIfAborted();
    if (status !== 401 || ownKey !== undefined) {
      const body = parsed(text);
      if (body?.errors?.length) throw new Refusal(body.errors[0]);
      if (!body?.data) throw new Error(`The server answered with HTTP status ${status}.`);
      return body.data;
    }
    if (key === sentKey) key = await askForKey({ wasRefused: usesKey() });
  }
}

/**
 * The time limit covers the answer's body too.
 * @param {string} body
 * @param {string} sentKey
 * @param {number} seconds
 * @param {AbortSignal} [signal]
 */
async function post(body, sentKey, seconds, signal) {
  const headers = { "Content-Type": "application/json", ...(sentKey && { Authorization: `Bearer ${sentKey}` }) };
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
  /** @type {Map<object, string>} A chain id has up to 63 bits, which a number would round. */
  const chainIds = new Map();

  /** @type {(this: object, name: string, value: unknown, context?: { source?: string }) => unknown} */
  function noteChainId(name, value, context) {
    if (name === "chainId" && typeof value === "number") chainIds.set(this, context?.source ?? String(value));
    return value;
  }

  /** @param {any} value */
  function putChainIds(value) {
    if (chainIds.has(value)) value.chainId = chainIds.get(value);
    for (const [name, part] of Object.entries(value)) {
      if (part instanceof Object && !FOREIGN_FIELDS.includes(name)) putChainIds(part);
    }
  }

  try {
    const body = JSON.parse(text, noteChainId);
    putChainIds(body);
    return body;
  } catch {
    return undefined;
  }
}
