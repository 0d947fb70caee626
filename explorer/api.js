// The only way to the server: its public GraphQL API.

import { askForKey } from "./ui/key-prompt.js";

export const ENDPOINT = new URL("graphql", location.href).href;

// In memory only: GraphiQL runs a CDN's scripts on this origin and could read any storage.
let key = "";

export const usesKey = () => key !== "";

/**
 * Asks for a key, and tries again, for as long as the server answers 401.
 * @param {string} query
 * @param {{ variables?: object, signal?: AbortSignal }} [options]
 * @returns {Promise<any>} The response's `data`.
 */
export async function graphql(query, { variables, signal } = {}) {
  for (;;) {
    const sentKey = key;
    const response = await post(JSON.stringify({ query, variables }), signal);
    if (response.status !== 401) {
      const body = await response.json().catch(() => undefined);
      signal?.throwIfAborted();
      if (body?.errors?.length) throw new Error(body.errors[0].message);
      if (!body?.data) throw new Error(`The server answered with HTTP status ${response.status}.`);
      return body.data;
    }
    if (key === sentKey) key = await askForKey({ wasRefused: usesKey() });
  }
}

/**
 * @param {string} body
 * @param {AbortSignal} [signal]
 */
async function post(body, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  try {
    return await fetch(ENDPOINT, { method: "POST", headers, body, signal });
  } catch (cause) {
    throw new Error("The server could not be reached. Check that agentdex is running.", { cause });
  }
}
