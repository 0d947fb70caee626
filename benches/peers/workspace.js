// Where the corpus and the peers' data live, and what an earlier run has already done there.

import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { removeFolder, temporaryFolder } from "../../checks/support/program.js";
import { agentRecord } from "../corpus/agents.js";
import { secs } from "../support/report.js";
import { clientView } from "../support/scan.js";

/** @typedef {{ seconds: number, keptFrom?: string }} LoadTime */

export class Workspace {
  /**
   * @param {{ agents: number, seed: number, keep?: string }} options
   * @param {(index: number) => object} [sampleOf] What is kept here about an agent, if the corpus is not the usual one.
   */
  constructor({ agents, seed, keep }, sampleOf = (index) => clientView(agentRecord(index, { seed }))) {
    this.agents = agents;
    this.seed = seed;
    this.isKept = keep !== undefined;
    // Named after its content, so that data from another seed or generator is never reused.
    const sample = Array.from({ length: 100 }, (_, index) => sampleOf(index));
    const fingerprint = createHash("sha256").update(JSON.stringify(sample)).digest("hex").slice(0, 8);
    this.folder = keep === undefined ? temporaryFolder() : resolve(keep, `${agents}-agents-${fingerprint}`);
    mkdirSync(this.folder, { recursive: true });
    chmodSync(this.folder, 0o755); // PostgreSQL may run as another user.
  }

  /** @param {number} index */
  record(index) {
    return agentRecord(index, { seed: this.seed });
  }

  /**
   * A file or folder that is made once. What an interrupted run left there is deleted.
   *
   * @param {string} name
   * @returns {{ path: string, earlier?: LoadTime, finish: (seconds: number) => LoadTime }}
   */
  item(name) {
    const path = join(this.folder, name);
    const receipt = `${path}.done.json`;
    const earlier = existsSync(receipt) && existsSync(path) ? JSON.parse(readFileSync(receipt, "utf8")) : undefined;
    if (!earlier) for (const leftover of [path, receipt]) rmSync(leftover, { recursive: true, force: true });
    /** @param {number} seconds */
    const finish = (seconds) => {
      writeFileSync(receipt, JSON.stringify({ seconds, keptFrom: new Date().toISOString() }));
      return { seconds };
    };
    return { path, earlier, finish };
  }

  close() {
    if (!this.isKept) removeFolder(this.folder);
  }
}

/** @param {LoadTime} load */
export function describeLoad({ seconds, keptFrom }) {
  return keptFrom ? `${secs(seconds)} (kept from the run of ${keptFrom.slice(0, 16).replace("T", " ")} UTC)` : secs(seconds);
}
