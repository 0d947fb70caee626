// What Linux tells about this machine and its processes.

import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

import { progress, secs, stopwatch } from "./report.js";

const SAMPLE_MS = 50;
const TICKS_PER_SECOND = 100;
const MAX_SETTLE_SECONDS = 120;

export function describeMachine() {
  const memory = `${(totalmem() / 2 ** 30).toFixed(0)} GiB`;
  const load = `load average ${loadavg()[0].toFixed(2)} at the start`;
  return `${availableParallelism()} cores (${cpus()[0]?.model}), ${memory}, ${type()} ${release()}, ${load}`;
}

/**
 * A program's name and version. Fails if the program is missing.
 *
 * @param {string} path
 */
export function versionOf(path) {
  // wrk prints its version with a failing status.
  const { error, stdout } = spawnSync(path, ["--version"], { encoding: "utf8" });
  if (error) throw new Error(`cannot run ${path}: ${error.message}`);
  return stdout.split(/\n| \[/)[0].trim();
}

/**
 * Samples a process's heap: its resident anonymous memory, which leaves out mapped files.
 *
 * @param {number} pid
 */
export function watchHeap(pid) {
  const read = () => Number(/RssAnon:\s+(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024;
  let samples = [read()];
  const timer = setInterval(() => {
    try {
      samples.push(read());
    } catch {
      clearInterval(timer); // The process has ended.
    }
  }, SAMPLE_MS).unref();
  return {
    /** The samples in bytes since the last call. */
    take() {
      const taken = samples;
      samples = taken.slice(-1);
      return taken;
    },
    /** The largest sample since the last call. */
    peak() {
      return this.take().reduce((peak, sample) => Math.max(peak, sample));
    },
  };
}

/** @param {number} pid */
function cpuTimes(pid) {
  const afterName = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/^.*\) /s, "");
  const [user, system, childrenUser, childrenSystem] = afterName.split(" ").slice(11, 15).map(Number);
  return { own: (user + system) / TICKS_PER_SECOND, children: (childrenUser + childrenSystem) / TICKS_PER_SECOND };
}

/** @param {number} pid */
export const cpuSeconds = (pid) => cpuTimes(pid).own;

/** The CPU time of all the programs that this process started and that have ended. */
export const endedProgramsCpuSeconds = () => cpuTimes(process.pid).children;

/**
 * Waits until loading has left no disk writes or background work that would disturb a measurement.
 *
 * @param {{ name: string, pid: number }} server
 */
export async function settle({ name, pid }) {
  const elapsed = stopwatch();
  execFileSync("sync");
  for (let isBusy = true; isBusy && elapsed() < MAX_SETTLE_SECONDS;) {
    const before = cpuSeconds(pid);
    await sleep(500);
    isBusy = cpuSeconds(pid) - before > 0.05;
  }
  if (elapsed() > 2) progress(`waited ${secs(elapsed())} for ${name} and the disk to go quiet`);
}
