// Seeded randomness, so that every run and every system gets the same data.

/** @typedef {() => number} Random Uniform in [0, 1). */

/**
 * A counter passed through an integer hash. Neighbouring seeds give unrelated streams.
 *
 * @param {...number} seeds
 * @returns {Random}
 */
export function seeded(...seeds) {
  let counter = seeds.reduce((state, seed) => scramble(state ^ scramble(seed + 1)), 0);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    return scramble(counter) / 2 ** 32;
  };
}

/** @param {number} value */
function scramble(value) {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/**
 * @template T
 * @param {Random} random
 * @param {readonly T[]} items
 */
export function pick(random, items) {
  return items[Math.floor(random() * items.length)];
}

/**
 * Draws indexes in proportion to their weights.
 *
 * @param {number[]} weights
 * @returns {(random: Random) => number}
 */
export function weighted(weights) {
  let sum = 0;
  const limits = weights.map((weight) => (sum += weight));
  return (random) => {
    const target = random() * sum;
    let [low, high] = [0, limits.length - 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (limits[middle] > target) high = middle;
      else low = middle + 1;
    }
    return low;
  };
}

/**
 * @param {Random} random
 * @param {number} bytes A multiple of 4.
 */
export function hex(random, bytes) {
  let digits = "";
  while (digits.length < bytes * 2) digits += (random() * 2 ** 32).toString(16).padStart(8, "0");
  return digits;
}
