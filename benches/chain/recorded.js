// A generated chain whose agents register in its first block, and whose first agent then gathers
// metadata and feedback. Quiet blocks follow, so that no poll reads those logs again.

import { encode, inlineUri, word } from "../../checks/support/abi.js";
import { GeneratedChain, IDENTITY_REGISTRY, METADATA_SET, quantity } from "./generated.js";

/** The address on the mainnets. */
export const REPUTATION_REGISTRY = "0x8004baa17c55a88189ae136b182e5fda19de9b63";

const NEW_FEEDBACK = "0x6a4a61743519c9d648a14e6493f47dbe3ff1aa29e7785c96c8326a205e58febc";
const TAG = Buffer.from("starred");
const TAG_HASH = "0xd6be4ef8f6e81499fcacb6176a8acae193c21b062774e32379bf3b823e83bd19";
const NO_TEXT = Buffer.alloc(0);
const ZERO = `0x${word(0)}`;
const REVIEWERS = 1000;
const QUIET_BLOCKS = 300;

/**
 * @typedef {object} Records
 * @property {number} metadata Entries, one in each block after the first.
 * @property {number} metadataBytes
 * @property {number} feedback Entries, spread over the same blocks.
 */

/** @typedef {{ address: string, topics: string[], data: string }} Event */

export class RecordedChain extends GeneratedChain {
  /**
   * @param {import("./generated.js").ChainShape} shape Its `blocks` is not used.
   * @param {Records} records
   */
  constructor(shape, records) {
    super({ ...shape, blocks: 1 });
    this.records = records;
    this.firstHead = this.firstBlock + records.metadata + QUIET_BLOCKS;
  }

  /** @param {number} block */
  agentsAt(block) {
    return block < this.firstBlock ? 0 : this.shape.agents;
  }

  /**
   * It names no address, so there is nothing to fetch.
   *
   * @param {number} agentId
   */
  agent(agentId) {
    return { ...super.agent(agentId), uri: inlineUri({ name: `Recorded ${agentId}` }) };
  }

  /** @param {number} block */
  #metadataAt(block) {
    return Math.min(Math.max(block - this.firstBlock, 0), this.records.metadata);
  }

  /** @param {number} block */
  #feedbackAt(block) {
    return Math.floor((this.#metadataAt(block) * this.records.feedback) / this.records.metadata);
  }

  /** @type {(from: number, to: number) => number} */
  countRecords(from, to) {
    return this.#metadataAt(to) - this.#metadataAt(from - 1) + this.#feedbackAt(to) - this.#feedbackAt(from - 1);
  }

  /** @type {(serial: number) => Event} */
  #metadata(serial) {
    const key = `entry-${serial}`;
    const data = `0x${encode(Buffer.from(key), Buffer.alloc(this.records.metadataBytes, key))}`;
    // The last topic stands in for the key's hash, which nothing checks.
    return { address: IDENTITY_REGISTRY, topics: [METADATA_SET, ZERO, `0x${word(serial)}`], data };
  }

  /** @type {(serial: number) => Event} */
  #feedback(serial) {
    const [reviewer, index] = [`0x${word(0x10000 + (serial % REVIEWERS))}`, 1 + Math.floor(serial / REVIEWERS)];
    const data = `0x${encode(index, serial % 101, 0, TAG, NO_TEXT, NO_TEXT, NO_TEXT, 0)}`;
    return { address: REPUTATION_REGISTRY, topics: [NEW_FEEDBACK, ZERO, reviewer, TAG_HASH], data };
  }

  /** @type {(from: number, to: number) => Event[]} */
  recordLogs(from, to) {
    const logs = [];
    for (let block = Math.max(from, this.firstBlock + 1); block <= Math.min(to, this.firstBlock + this.records.metadata); block++) {
      const events = [this.#metadata(this.#metadataAt(block - 1))];
      for (let serial = this.#feedbackAt(block - 1); serial < this.#feedbackAt(block); serial++) events.push(this.#feedback(serial));
      const { number, hash, timestamp } = this.header(block);
      const place = { blockNumber: number, blockHash: hash, blockTimestamp: timestamp, transactionHash: `0x7b${word(block).slice(2)}` };
      logs.push(...events.map((event, at) => ({ ...event, ...place, transactionIndex: "0x0", logIndex: quantity(at), removed: false })));
    }
    return logs;
  }
}
