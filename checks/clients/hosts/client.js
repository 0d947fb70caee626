// Runs `apm` and `hf-discover` as a user would, except that they can reach only the server under test.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { Program, temporaryFolder } from "../../support/program.js";

const VENVS = fileURLToPath(new URL("../../../.venvs", import.meta.url));
const FENCED = fileURLToPath(new URL("../fenced.py", import.meta.url));
/** The exit status by which `fenced.py` reports a refusal. */
export const REFUSED = 99;

/** One user of a client, with an empty home and an empty project. */
export class Client {
  /**
   * @param {string} name
   * @param {string} serverUrl
   * @param {Record<string, string>} env Nothing else is inherited: no proxy, token or registry of the caller's.
   */
  constructor(name, serverUrl, env) {
    const bin = join(VENVS, name, "bin");
    if (!existsSync(join(bin, name))) throw new Error(`${name} is not in ${bin}; run \`npm run venv:hosts\``);
    this.python = join(bin, "python");
    this.args = [FENCED, serverUrl, join(bin, name)];
    const home = temporaryFolder();
    this.project = join(home, "project");
    mkdirSync(this.project);
    // In a wide terminal, tables neither wrap nor cut their cells.
    this.env = { HOME: home, PATH: bin, COLUMNS: "400", ...env };
  }

  /** @param {string[]} args */
  spawn(...args) {
    const program = new Program(this.python, [...this.args, ...args], { cwd: this.project, env: this.env });
    program.child.stdin.end();
    return program;
  }

  /**
   * Runs a command, which must succeed, and returns its standard output.
   *
   * @param {string[]} args
   */
  run(...args) {
    return this.spawn(...args).succeeded();
  }
}
