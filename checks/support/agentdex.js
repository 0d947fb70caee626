// Drives the real binary, named by AGENTDEX_BIN, as a user would.

import { existsSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { Program, removeFolder, temporaryFolder } from "./program.js";

export { until } from "./until.js";

/**
 * @typedef {object} Options
 * @property {string[]} [flags] Added to `serve`.
 * @property {string} [settings] The text of the settings file, which every command gets.
 * @property {string} [key] Sent with this object's own requests. Give it to the server in `flags`.
 * @property {Record<string, string>} [env] Added to the environment of every command.
 * @property {boolean} [fetches] Leaves out `--no-fetch`. Only for data whose URLs are all on loopback.
 */

export function agentdexBinary() {
  const path = process.env.AGENTDEX_BIN;
  if (!path) throw new Error("set AGENTDEX_BIN to the agentdex binary, such as target/release/agentdex");
  if (!existsSync(path)) throw new Error(`AGENTDEX_BIN names ${path}, which does not exist`);
  return resolve(path);
}

/**
 * Starts a server on an empty temporary catalogue. Call `close` when done.
 *
 * @param {Options} [options]
 */
export async function startAgentdex(options) {
  const agentdex = new Agentdex(options);
  try {
    await agentdex.start();
  } catch (error) {
    await agentdex.close();
    throw error;
  }
  return agentdex;
}

/** One temporary catalogue, with the commands and the server that work on it. */
export class Agentdex {
  /** Such as `http://127.0.0.1:41234`, once started. */
  url = "";
  /** @type {Program | undefined} */
  #server;

  /** @param {Options} [options] */
  constructor(options = {}) {
    this.options = options;
    this.binary = agentdexBinary();
    this.folder = temporaryFolder();
    this.data = join(this.folder, "data");
    this.settingsFile = join(this.folder, "settings.toml");
    // The default gateways are public ones, and no request may leave loopback.
    writeFileSync(this.settingsFile, `ipfs_gateway = []\narweave_gateway = []\n${options.settings ?? ""}`);
  }

  get server() {
    if (!this.#server) throw new Error("the server is not running");
    return this.#server;
  }

  /** @returns {Record<string, string>} */
  get headers() {
    const { key } = this.options;
    return { "content-type": "application/json", ...(key ? { authorization: `Bearer ${key}` } : {}) };
  }

  /**
   * Starts `serve` and waits for `/ready`. After `stop`, it comes back on the same port.
   *
   * @param {{ timeoutMs?: number }} [wait]
   */
  async start(wait) {
    const { flags = [], fetches = false } = this.options;
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const server = this.spawn("serve", ["--listen", address, ...(fetches ? [] : ["--no-fetch"]), ...flags]);
    this.#server = server;
    const announced = () => /listening on (http:\S+)\n/.exec(server.stdout)?.[1];
    this.url = await server.until("it prints its address", announced, wait);
    await server.until("/ready answers 200", () => this.#isReady(), wait);
  }

  async #isReady() {
    const response = await fetch(`${this.url}/ready`);
    await response.arrayBuffer();
    return response.ok;
  }

  /**
   * Starts a command on this catalogue without waiting for it.
   *
   * @param {string} command
   * @param {string[]} [args]
   */
  spawn(command, args = []) {
    // The caller's own AGENTDEX_* settings must not reach the catalogue under test.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("AGENTDEX_"));
    const env = { ...Object.fromEntries(inherited), ...this.options.env };
    return new Program(this.binary, [command, "--data", this.data, "--config", this.settingsFile, ...args], { env });
  }

  /**
   * Runs a command, which must succeed, and returns its standard output.
   *
   * @param {string} command
   * @param {string[]} [args]
   * @param {string} [input]
   */
  run(command, args = [], input = "") {
    const program = this.spawn(command, args);
    program.child.stdin.end(input);
    return program.succeeded();
  }

  /**
   * Imports whole records and, if the server is running, waits until they are searchable.
   *
   * @param {Iterable<object>} records
   */
  async import(records) {
    await this.run("import", ["--replace", "-"], Array.from(records, (record) => `${JSON.stringify(record)}\n`).join(""));
    if (this.#server) await this.indexed();
  }

  /** Waits until the server's index has every change that the store has. */
  async indexed() {
    const hasCaughtUp = async () => (await this.graphql("{ status { indexLag } }")).status.indexLag === 0;
    await this.server.until("the index has caught up", hasCaughtUp);
  }

  /**
   * Runs `index`, which must leave no text without a vector, and returns the seconds that it ran.
   *
   * @param {string[]} [flags] Those that choose a model, unless the settings do.
   */
  async embed(flags = []) {
    const start = performance.now();
    const { embedding } = JSON.parse(await this.run("index", ["--no-fetch", "--json", ...flags]));
    if (!embedding || embedding.error || embedding.pendingTexts !== 0) {
      throw new Error(`\`index\` did not embed every text: ${JSON.stringify(embedding)}`);
    }
    return (performance.now() - start) / 1000;
  }

  /**
   * Waits until the server has a vector for every text, and returns their number.
   *
   * @param {{ timeoutMs?: number }} [wait]
   * @returns {Promise<number>}
   */
  async embeddedTexts(wait) {
    const ifComplete = async () => {
      const { embedding } = (await this.graphql("{ status { embedding { embeddedTexts isComplete error } } }")).status;
      if (!embedding || embedding.error) throw new Error(`the server is not embedding: ${JSON.stringify(embedding)}`);
      return embedding.isComplete && embedding;
    };
    return (await this.server.until("every text is embedded", ifComplete, wait)).embeddedTexts;
  }

  /**
   * Returns the answer's `data`, and throws on any error.
   *
   * @param {string} query
   * @param {object} [variables]
   * @param {string} [path]
   * @returns {Promise<any>}
   */
  async graphql(query, variables, path = "/graphql") {
    const body = JSON.stringify({ query, variables });
    const response = await fetch(`${this.url}${path}`, { method: "POST", headers: this.headers, body });
    const text = await response.text();
    const answer = response.ok ? JSON.parse(text) : undefined;
    if (!answer || answer.errors) throw new Error(`GraphQL failed with HTTP ${response.status}: ${text.slice(0, 2000)}`);
    return answer.data;
  }

  /** Stops the server and keeps the catalogue. A server that crashed or ignores SIGTERM is an error. */
  async stop() {
    const server = this.#server;
    this.#server = undefined;
    await server?.stop();
    await server?.succeeded();
  }

  /** Stops the server and deletes the catalogue. */
  async close() {
    try {
      await this.stop();
    } finally {
      removeFolder(this.folder);
    }
  }
}
