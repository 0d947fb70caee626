// Where the systems' data for one corpus lives, and what an earlier run has already loaded there.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { removeFolder, temporaryFolder } from "../../checks/support/program.js";
import { paragraph } from "../support/report.js";
import { liveRecord } from "./corpus.js";

export class Workspace {
  /** @param {{ agents: number, seed: number, keep?: string }} options */
  constructor({ agents, seed, keep }) {
    this.agents = agents;
    this.seed = seed;
    this.isKept = keep !== undefined;
    // Named after its content, so that data from another seed or generator is never reused.
    const sample = Array.from({ length: 1000 }, (_, index) => liveRecord(index, seed));
    const fingerprint = createHash("sha256").update(JSON.stringify(sample)).digest("hex").slice(0, 8);
    this.folder = keep === undefined ? temporaryFolder() : resolve(keep, `${agents}-agents-${fingerprint}`);
    mkdirSync(this.folder, { recursive: true });
  }

  /**
   * A folder that is filled once. What an interrupted run left there is deleted.
   *
   * @param {string} name
   */
  item(name) {
    const path = join(this.folder, name);
    const receipt = `${path}.done.json`;
    const isFilled = existsSync(receipt) && existsSync(path);
    if (!isFilled) for (const leftover of [path, receipt]) rmSync(leftover, { recursive: true, force: true });

    /**
     * Gives the figures of `load`, from this run or the one that filled the folder.
     *
     * @template T
     * @param {() => Promise<T>} load
     * @returns {Promise<T>}
     */
    async function fillOnce(load) {
      if (!isFilled) writeFileSync(receipt, JSON.stringify({ figures: await load(), at: new Date().toUTCString() }));
      const { figures, at } = JSON.parse(readFileSync(receipt, "utf8"));
      if (isFilled) paragraph(`The data of ${name}, and any figure of its import, is kept from ${at}.`);
      return figures;
    }
    return { path, fillOnce };
  }

  close() {
    if (!this.isKept) removeFolder(this.folder);
  }
}
