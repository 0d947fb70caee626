// Measuring in turns. A change in the machine's speed then affects all sides, and a noisy minute decides nothing.

import { percentile, times } from "./report.js";

/**
 * Runs each measurement once a round, and returns the results of each. Every other round goes
 * backwards, so that no side always has the same place.
 *
 * @template T
 * @param {number} rounds
 * @param {(() => Promise<T>)[]} measurements
 * @returns {Promise<T[][]>}
 */
export async function alternate(rounds, measurements) {
  /** @type {T[][]} */
  const results = measurements.map(() => []);
  const order = [...measurements.keys()];
  for (let round = 0; round < rounds; round++) {
    for (const side of order) results[side].push(await measurements[side]());
    order.reverse();
  }
  return results;
}

/**
 * A failed round gives NaN, and then there is no median.
 *
 * @param {number[]} values
 */
export const median = (values) => (values.some(Number.isNaN) ? NaN : percentile(values, 0.5));

/**
 * The median of the rounds' ratios, and its text with their range.
 *
 * @param {number[]} values
 * @param {number[]} bases
 */
export function medianRatio(values, bases) {
  const ratios = values.map((value, round) => value / bases[round]);
  const ratio = median(ratios);
  return { ratio, text: `${times(ratio)} (${times(Math.min(...ratios))} to ${times(Math.max(...ratios))})` };
}
