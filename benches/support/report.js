// Results go to standard output as Markdown; progress goes to standard error.

/** @param {string} text */
export function progress(text) {
  console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${text}`);
}

/** @param {string} text */
export function paragraph(text) {
  console.log(`\n${text}`);
}

/**
 * Prints a table's head, and returns a function that prints a row at once.
 *
 * @param {...string} columns
 */
export function table(...columns) {
  /** @param {...string} cells */
  const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
  console.log();
  row(...columns);
  console.log(`|${"---|".repeat(columns.length)}`);
  return row;
}

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en-US");
/** @param {number} value */
export const ms = (value) => `${value.toFixed(value < 10 ? 2 : 0)} ms`;
/** @param {number} value */
export const secs = (value) => `${value.toFixed(value < 10 ? 2 : 1)} s`;
/** @param {number} bytes */
export const mib = (bytes) => `${whole(bytes / 2 ** 20)} MiB`;
/** @param {number} ratio */
export const times = (ratio) => `${ratio.toFixed(ratio < 10 ? 2 : 1)}×`;

/**
 * @param {string} target
 * @param {boolean} isMet
 */
export const verdict = (target, isMet) => `${target}: ${isMet ? "met" : "**missed**"}`;

/**
 * @param {number[]} samples
 * @param {number} fraction 0.5 gives the median.
 */
export function percentile(samples, fraction) {
  if (samples.length === 0) throw new Error("nothing was measured");
  return samples.toSorted((left, right) => left - right)[Math.max(0, Math.ceil(samples.length * fraction) - 1)];
}

/** @returns {() => number} The seconds since this call. */
export function stopwatch() {
  const start = performance.now();
  return () => (performance.now() - start) / 1000;
}
