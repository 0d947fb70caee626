// HTTP load from wrk, which costs the shared cores far less than a Node client would.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { Program, removeFolder, temporaryFolder } from "../../checks/support/program.js";
import { progress } from "./report.js";

const SCRIPT = fileURLToPath(new URL("requests.lua", import.meta.url));

export const CONNECTIONS = 8;
export const WARM_UP_SECONDS = 1;

/**
 * @typedef {{ requests: number, failures: number, overloads: number, rate: number, medianMs: number, p99Ms: number }} Measurement
 * @typedef {{ seconds: number, connections?: number, mayOverload?: boolean }} Load
 */

/**
 * Posts the bodies in turn, as fast as they are answered. A failed request fails the run.
 * So does an overload, which is a 503 or a time-out, unless `mayOverload` is set.
 *
 * @param {string} url
 * @param {object[]} bodies
 * @param {Load} load
 * @returns {Promise<Measurement>}
 */
export async function wrk(url, bodies, { seconds, connections = CONNECTIONS, mayOverload = false }) {
  const folder = temporaryFolder();
  const file = join(folder, "bodies.jsonl");
  writeFileSync(file, bodies.map((body) => `${JSON.stringify(body)}\n`).join(""));
  const args = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout", "30s", "-s", SCRIPT, url, "--", file];
  const output = await new Program("wrk", args).succeeded();
  removeFolder(folder);
  const measurement = JSON.parse(output.slice(output.lastIndexOf("{")));
  const failures = measurement.failures + (mayOverload ? 0 : measurement.overloads);
  if (failures > 0) {
    // The other measurements are still worth having, so the run goes on and fails at its end.
    const counts = `${failures} of ${measurement.requests} requests to ${url} (${measurement.overloads} by overload)`;
    progress(`FAILED: ${counts}, such as ${JSON.stringify(bodies[0])}`);
    process.exitCode = 1;
    return { ...measurement, rate: NaN, medianMs: NaN, p99Ms: NaN };
  }
  return measurement;
}

/**
 * `wrk`, after a warm-up.
 *
 * @param {string} url
 * @param {object[]} bodies
 * @param {Load} load
 */
export async function measure(url, bodies, load) {
  await wrk(url, bodies, { ...load, seconds: WARM_UP_SECONDS });
  return wrk(url, bodies, load);
}
