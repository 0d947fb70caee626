// Follows a page as its reader would, in an empty folder and a shell. Only the page's addresses are
// changed, to a free port and to mocks. A block that is neither used nor left out with a reason is a failure.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { agentdexBinary } from "../support/agentdex.js";
import { freePort } from "../support/loopback.js";
import { Program, temporaryFolder } from "../support/program.js";
import { codeBlocks, ROOT } from "./markdown.js";

/**
 * @typedef {object} Options
 * @property {Record<string, string>} [replace] Texts of the page, each with what stands in for it.
 * @property {Record<string, string>} [leaveOut] Lines that cannot be run, each with the reason.
 * @property {string[]} [onlyNamed] Addresses that the page gives but nothing requests. All others must be on loopback.
 * @property {Record<string, string>} [env]
 */

/**
 * @param {import("node:test").TestContext} t
 * @param {string} page
 * @param {Options} options
 * @param {(reader: Reader) => Promise<void>} steps
 */
export async function follow(t, page, options, steps) {
  const { replace = {}, leaveOut = {}, onlyNamed = [], env = {} } = options;
  const address = `127.0.0.1:${await freePort()}`;
  let blocks = codeBlocks(page).map(({ text }) => text);
  for (const [line, reason] of Object.entries(leaveOut)) {
    assert.ok(blocks.some((text) => text.split("\n").includes(line)), `${page} has no line \`${line}\``);
    blocks = blocks.map((text) => text.replace(`${line}\n`, "")).filter(Boolean);
    t.diagnostic(`\`${line}\` is not run: ${reason}`);
  }
  for (const [written, standIn] of Object.entries({ "127.0.0.1:4000": address, ...replace })) {
    blocks = blocks.map((text) => text.replaceAll(written, standIn));
  }
  const isOutside = (/** @type {string} */ url) => ![...onlyNamed, "http://127.0.0.1:"].some((start) => url.startsWith(start));
  assert.deepEqual(blocks.flatMap((text) => text.match(/\w+:\/\/\S+/g) ?? []).filter(isOutside), []);

  const reader = new Reader(blocks, address, env);
  t.after(() => reader.stopServer());
  await steps(reader);
  assert.deepEqual(reader.unused, [], `${page} has blocks that were not used`);
}

class Reader {
  folder = temporaryFolder();
  /** @type {Program | undefined} */
  server;

  /**
   * @param {string[]} blocks
   * @param {string} address
   * @param {Record<string, string>} env
   */
  constructor(blocks, address, env) {
    this.unused = blocks;
    this.url = `http://${address}`;
    const bin = join(this.folder, "bin");
    mkdirSync(bin);
    symlinkSync(agentdexBinary(), join(bin, "agentdex"));
    symlinkSync(join(ROOT, "examples"), join(this.folder, "examples"));
    this.env = {
      PATH: [bin, dirname(process.execPath), process.env.PATH].join(":"),
      HOME: process.env.HOME,
      TMPDIR: this.folder,
      AGENTDEX_LISTEN: address,
      // The default gateways are public ones.
      AGENTDEX_IPFS_GATEWAY: this.url,
      AGENTDEX_ARWEAVE_GATEWAY: this.url,
      ...env,
    };
  }

  /**
   * Takes the page's next block, which must have this text in it.
   *
   * @param {string} part
   */
  next(part) {
    const block = this.unused.shift() ?? "";
    assert.ok(block.includes(part), `the next block should have \`${part}\`, but is:\n${block}`);
    return block;
  }

  /** @type {(name: string, text: string) => void} */
  save = (name, text) => writeFileSync(join(this.folder, name), text);
  /** @type {(name: string) => string} */
  read = (name) => readFileSync(join(this.folder, name), "utf8");

  /** @param {string} script */
  start(script) {
    const program = new Program("bash", ["-euo", "pipefail", "-c", script], { cwd: this.folder, env: this.env });
    program.child.stdin.end();
    return program;
  }

  /**
   * The script must succeed. Gives its standard output.
   *
   * @param {string} script
   */
  run = (script) => this.start(script).succeeded();

  /**
   * Starts a server in place of the last one, and waits until it is ready.
   *
   * @param {string} script
   */
  async serve(script) {
    await this.stopServer();
    // The server takes the shell's place, so that the signal to stop reaches it.
    const server = this.start(script.replace("agentdex serve", "exec $&"));
    this.server = server;
    await server.until("it listens", () => server.stdout.includes(`listening on ${this.url}`));
    await server.until("it is ready", async () => (await fetch(`${this.url}/ready`, { method: "HEAD" })).ok);
    return server;
  }

  async stopServer() {
    await this.server?.stop();
  }

  /**
   * Gives the answer's `data`, and fails on any error.
   *
   * @param {string} query
   * @param {{ variables?: object, key?: string }} [options]
   */
  async graphql(query, { variables, key } = {}) {
    const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    const response = await fetch(`${this.url}/graphql`, { method: "POST", headers, body: JSON.stringify({ query, variables }) });
    const { data, errors } = await response.json();
    assert.equal(errors, undefined, JSON.stringify(errors));
    return data;
  }
}
