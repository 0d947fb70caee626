// A generated chain with inline registrations at an even rate. Nothing is stored, so it can be of any length.

import { encode, inlineUri, word } from "../../checks/support/abi.js";
import { agentRecord } from "../corpus/agents.js";

/** The address on the mainnets. */
export const IDENTITY_REGISTRY = "0x8004a169fb4a3325136eb29fa0ceb6d2e539a432";
export const LOGS_PER_AGENT = 4;

const TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef";
const METADATA_UPDATE = "0xf8e1a15aba9398e019f0b49df1a4fde98ee17ae345cb5f6b5e2c27f5033e8ce7";
const REGISTERED = "0xca52e62c367d81bb2e328eb795f7c7ba24afb478408a26c0e201d155c449bc4a";
export const METADATA_SET = "0x2c149ed548c6d2993cd73efe187df6eccabe4538091b33adbd25fafdb8a1468b";
const WALLET_KEY = Buffer.from("agentWallet");
const WALLET_KEY_HASH = "0x2ac6109326e720d1435c0db66f7e35eda7839f52b6f1f5520a60788e132b4e39";

/** @param {number} value */
export const quantity = (value) => `0x${value.toString(16)}`;

/** @param {number} number */
const blockHash = (number) => (number < 0 ? `0x${word(0)}` : `0xb1${word(number).slice(2)}`);

/** @param {string} hash */
export const blockOfHash = (hash) => parseInt(hash.slice(4), 16);

/**
 * @typedef {object} ChainShape
 * @property {number} chainId
 * @property {number} seed
 * @property {number} agents Registered so far, spread over `blocks`.
 * @property {number} blocks From the registry's deployment to the head.
 * @property {number} blockMs
 * @property {number} [firstBlock] That of the deployment; 0 by default.
 * @property {boolean} [grows] It goes on by the clock, with registrations at the same rate.
 */

export class GeneratedChain {
  /** When the last of the shape's blocks was made. */
  #startMs = Date.now();
  /** The highest id that anyone has looked at. */
  highestReadId = -1;

  /** @param {ChainShape} shape */
  constructor(shape) {
    this.shape = shape;
    this.firstBlock = shape.firstBlock ?? 0;
    this.firstHead = this.firstBlock + shape.blocks - 1;
  }

  head() {
    const { grows, blockMs } = this.shape;
    return this.firstHead + (grows ? Math.floor((Date.now() - this.#startMs) / blockMs) : 0);
  }

  /** @param {number} block */
  header(block) {
    const timestamp = quantity(Math.floor((this.#startMs + (block - this.firstHead) * this.shape.blockMs) / 1000));
    return { number: quantity(block), hash: blockHash(block), parentHash: blockHash(block - 1), timestamp, transactions: [] };
  }

  /**
   * How many agents there are once this block is made, which is also the next id.
   *
   * @param {number} block
   */
  agentsAt(block) {
    const { agents, blocks } = this.shape;
    return Math.max(0, Math.floor(((block - this.firstBlock + 1) * agents) / blocks));
  }

  /**
   * Its wallet is its owner, as after a plain `register(uri)`.
   *
   * @param {number} agentId
   */
  agent(agentId) {
    this.highestReadId = Math.max(this.highestReadId, agentId);
    const { rawJson, agentIdentityOwnerAccount } = agentRecord(agentId, { seed: this.shape.seed });
    return { owner: agentIdentityOwnerAccount.split(":")[1], uri: inlineUri(rawJson) };
  }

  /**
   * The logs of an agent's registration, in the order in which the real registry emits them.
   *
   * @param {number} agentId
   */
  logsOf(agentId) {
    const { owner, uri } = this.agent(agentId);
    const [id, holder, nobody] = [agentId, owner, 0].map((value) => `0x${word(value)}`);
    const events = [
      { topics: [TRANSFER, nobody, holder, id], data: "0x" },
      { topics: [METADATA_UPDATE], data: id },
      { topics: [REGISTERED, id, holder], data: `0x${encode(uri)}` },
      { topics: [METADATA_SET, id, WALLET_KEY_HASH], data: `0x${encode(WALLET_KEY, Buffer.from(owner.slice(2), "hex"))}` },
    ];
    const block = this.firstBlock + Math.ceil(((agentId + 1) * this.shape.blocks) / this.shape.agents) - 1;
    const header = this.header(block);
    const place = agentId - this.agentsAt(block - 1);
    return events.map(({ topics, data }, step) => ({
      address: IDENTITY_REGISTRY,
      topics,
      data,
      blockNumber: header.number,
      blockHash: header.hash,
      blockTimestamp: header.timestamp,
      transactionHash: `0x7a${word(agentId).slice(2)}`,
      transactionIndex: quantity(place),
      logIndex: quantity(place * LOGS_PER_AGENT + step),
      removed: false,
    }));
  }
}
