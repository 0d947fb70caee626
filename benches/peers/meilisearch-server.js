// A Meilisearch process with one index, on loopback.

import { createReadStream, mkdirSync } from "node:fs";
import { request } from "node:http";
import { availableParallelism } from "node:os";
import { json } from "node:stream/consumers";

import { Program } from "../../checks/support/program.js";
import { send } from "../support/http.js";

const HEADERS = { "content-type": "application/json" };

export const meilisearchBinary = () => process.env.MEILISEARCH_BIN ?? "meilisearch";

export class Meilisearch {
  /** @type {Promise<{ answer: { taskUid?: number } }>[]} */
  #writes = [];

  /**
   * @param {string} folder
   * @param {number} port
   */
  constructor(folder, port) {
    this.url = `http://127.0.0.1:${port}`;
    this.searchUrl = `${this.url}/indexes/agents/search`;
    const args = [
      "--no-analytics",
      "--http-addr",
      `127.0.0.1:${port}`,
      "--log-level",
      "ERROR",
      "--http-payload-size-limit",
      "100GB",
    ];
    // Its default is half of the cores.
    args.push("--max-indexing-threads", String(availableParallelism()));
    mkdirSync(folder, { recursive: true });
    this.server = new Program(meilisearchBinary(), args, { cwd: folder });
  }

  ready() {
    return this.server.until("it answers", () => send("GET", `${this.url}/health`, HEADERS).catch(() => false));
  }

  /** @param {{ taskUid?: number }} receipt */
  async #finished(receipt) {
    if (receipt.taskUid === undefined) throw new Error(`Meilisearch refused a task: ${JSON.stringify(receipt)}`);
    const hasSucceeded = async () => {
      const { answer: task } = await send("GET", `${this.url}/tasks/${receipt.taskUid}`, HEADERS);
      if (task.error) throw new Error(`a Meilisearch task failed: ${task.error.message}`);
      return task.status === "succeeded";
    };
    await this.server.until("its task is done", hasSucceeded, { timeoutMs: Infinity, intervalMs: 100 });
  }

  /** @param {object} changes */
  async configure(changes) {
    await this.#finished((await send("PATCH", `${this.url}/indexes/agents/settings`, HEADERS, changes)).answer);
  }

  /**
   * Adds all documents as one batch, and waits until they are searchable.
   *
   * @param {string} file
   */
  async add(file) {
    const receipt = await new Promise((resolve, reject) => {
      const options = { method: "POST", headers: { "content-type": "application/x-ndjson" } };
      const upload = request(`${this.url}/indexes/agents/documents?primaryKey=id`, options, (response) =>
        resolve(json(response)),
      );
      createReadStream(file, { highWaterMark: 1 << 20 }).pipe(upload.on("error", reject));
    });
    await this.#finished(receipt);
  }

  /**
   * Queues a write without waiting for it.
   *
   * @param {object} document
   */
  replace(document) {
    this.#writes.push(send("POST", `${this.url}/indexes/agents/documents`, HEADERS, [document]));
  }

  /** Waits until every queued write is searchable. */
  async caughtUp() {
    for (const { answer } of await Promise.all(this.#writes.splice(0))) await this.#finished(answer);
  }
}
