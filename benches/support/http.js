// A lean HTTP client for timed requests. `fetch` adds about as much time as the server takes.

import { Agent, request } from "node:http";

// Idle connections are dropped before the server would drop them.
const agent = new Agent({ keepAlive: true, timeout: 2000 });

export class StatusError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Throws unless the status is 2xx. The time runs until the answer's last byte, before parsing.
 *
 * @param {string} method
 * @param {string} url
 * @param {Record<string, string>} headers
 * @param {object} [body]
 * @returns {Promise<{ answer: any, elapsedMs: number }>}
 */
export async function send(method, url, headers, body) {
  const start = performance.now();
  /** @type {Buffer[]} */
  const chunks = [];
  const status = await new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, agent }, (response) => {
      response.on("data", (chunk) => chunks.push(chunk));
      response.on("end", () => resolve(response.statusCode)).on("error", reject);
    });
    outgoing.on("error", reject).end(body && JSON.stringify(body));
  });
  const elapsedMs = performance.now() - start;
  const text = Buffer.concat(chunks).toString();
  if (status < 200 || status > 299) throw new StatusError(status, `${method} ${url} gave ${status}: ${text.slice(0, 500)}`);
  return { answer: text ? JSON.parse(text) : null, elapsedMs };
}
