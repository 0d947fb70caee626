// What became of one kind of heavy work.

import { progress } from "../support/report.js";

export class Tally {
  answered = 0;
  /** With 503 and `Retry-After`, or with `UNAVAILABLE` on a socket. */
  turnedAway = 0;
  /** Still without an answer well after the end. */
  unanswered = 0;
  /** Events that subscriptions delivered, or fetches that found a changed card. */
  changes = 0;
  failed = 0;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /**
   * The other measurements are still worth having, so the run goes on and fails at its end.
   *
   * @param {string} cause
   */
  fail(cause) {
    if (this.failed++ === 0) progress(`FAILED: ${this.name}: ${cause.slice(0, 500)}`);
    process.exitCode = 1;
  }
}

/**
 * The pause that an allowed refusal asks for, or `undefined` if the response is not one.
 *
 * @param {import("node:http").IncomingMessage} response
 */
export function retryAfterMs({ statusCode, headers }) {
  const seconds = headers["retry-after"] ?? "";
  return statusCode === 503 && /^\d+$/.test(seconds) ? 1000 * Number(seconds) : undefined;
}
