import { setTimeout as sleep } from "node:timers/promises";

/**
 * Polls until `probe` gives something truthy, and returns that. An error from `probe` is not retried.
 * The time-out only turns a hang into a failure, so it is generous.
 *
 * @template T
 * @param {string} expectation What is awaited, for the error message.
 * @param {() => T | Promise<T>} probe
 * @param {{ timeoutMs?: number, intervalMs?: number }} [options]
 * @returns {Promise<Exclude<NonNullable<T>, false>>}
 */
export async function until(expectation, probe, { timeoutMs = 60_000, intervalMs = 20 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const result = await probe();
    if (result) return /** @type {Exclude<NonNullable<T>, false>} */ (result);
    if (performance.now() > deadline) throw new Error(`gave up after ${timeoutMs} ms waiting until ${expectation}`);
    await sleep(intervalMs);
  }
}
