// Child processes and temporary folders, none of which outlives this process.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { basename, join } from "node:path";

import { until } from "./until.js";

const KEPT_LOG_CHARS = 65_536;
const STOP_GRACE_MS = 30_000;

/** @type {Set<import("node:child_process").ChildProcess>} */
const running = new Set();
/** @type {Set<string>} */
const folders = new Set();

process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
  for (const folder of folders) removeFolder(folder);
});
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"])) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "agentdex-"));
  folders.add(folder);
  return folder;
}

/** @param {string} folder */
export function removeFolder(folder) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

export class Program {
  stdout = "";
  /** Only the end is kept. */
  stderr = "";
  hasExited = false;

  /**
   * @param {string} path
   * @param {string[]} args
   * @param {import("node:child_process").SpawnOptionsWithoutStdio} [options]
   */
  constructor(path, args, options = {}) {
    this.name = basename(path);
    this.child = spawn(path, args, options);
    running.add(this.child);
    this.child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    this.child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr = (this.stderr + text).slice(-KEPT_LOG_CHARS)));
    this.child.on("error", (error) => (this.stderr += error.message));
    // A program that stops reading is reported through its exit status.
    this.child.stdin.on("error", () => {});
    /** @type {Promise<number | string | null>} The exit status, or the signal's name. */
    this.exited = new Promise((resolve) => {
      this.child.on("close", (status, signal) => {
        this.hasExited = true;
        running.delete(this.child);
        resolve(status ?? signal);
      });
    });
  }

  get pid() {
    if (this.child.pid === undefined) throw new Error(`${this.name} did not start`);
    return this.child.pid;
  }

  /** Waits for exit status 0, and returns the standard output. */
  async succeeded() {
    const status = await this.exited;
    if (status !== 0) throw new Error(`${this.name} ended with ${status}:\n${this.stderr}${this.stdout.slice(-2000)}`);
    return this.stdout;
  }

  /**
   * Like `until`, but fails at once if the program ends.
   *
   * @template T
   * @param {string} expectation
   * @param {() => T | Promise<T>} probe
   * @param {Parameters<typeof until>[2]} [options]
   */
  until(expectation, probe, options) {
    const whileAlive = () => {
      if (this.hasExited) throw new Error(`${this.name} ended before ${expectation}:\n${this.stderr}`);
      return probe();
    };
    return until(expectation, whileAlive, options);
  }

  /** @param {NodeJS.Signals} [signal] */
  async stop(signal = "SIGTERM") {
    this.child.kill(signal);
    const timer = setTimeout(() => this.child.kill("SIGKILL"), STOP_GRACE_MS);
    const status = await this.exited;
    clearTimeout(timer);
    return status;
  }
}
