// What the generated chain's contracts answer to `eth_call`. Data is hex without a prefix.

import { encode, MULTICALL3, SELECTORS, word } from "../../checks/support/abi.js";
import { IDENTITY_REGISTRY } from "./generated.js";

/** The selector of `ERC721NonexistentToken(uint256)`. */
const NONEXISTENT_TOKEN = "7e273289";

/** @typedef {{ succeeded: boolean, data: string }} Returned */

/**
 * Decodes the argument of `aggregate3((address, bool, bytes)[])`.
 *
 * @param {string} data
 */
function decodeCalls(data) {
  const bytes = Buffer.from(data, "hex");
  /** @param {number} offset */
  const numberAt = (offset) => bytes.readUInt32BE(offset + 28);
  const list = numberAt(0);
  const items = list + 32;
  return Array.from({ length: numberAt(list) }, (_, place) => {
    const call = items + numberAt(items + 32 * place);
    const input = call + numberAt(call + 64);
    return {
      target: `0x${bytes.toString("hex", call + 12, call + 32)}`,
      mayFail: numberAt(call + 32) === 1,
      input: bytes.toString("hex", input + 32, input + 32 + numberAt(input)),
    };
  });
}

/**
 * Encodes its result, `(bool, bytes)[]`.
 *
 * @param {Returned[]} results
 */
function encodeResults(results) {
  let [offsets, items] = ["", ""];
  for (const { succeeded, data } of results) {
    offsets += word(32 * results.length + items.length / 2);
    items += encode(Number(succeeded), Buffer.from(data, "hex"));
  }
  return word(32) + word(results.length) + offsets + items;
}

/** The identity registry and Multicall3 at one block. No other account has code. */
export class Contracts {
  /**
   * @param {import("./generated.js").GeneratedChain} chain
   * @param {number} block
   */
  constructor(chain, block) {
    this.chain = chain;
    this.block = block;
  }

  /** @param {string} address */
  hasCode(address) {
    return address === MULTICALL3 || (address === IDENTITY_REGISTRY && this.block >= this.chain.firstBlock);
  }

  /**
   * @param {string} address
   * @param {string} input
   * @returns {Returned}
   */
  call(address, input) {
    if (!this.hasCode(address)) return { succeeded: true, data: "" };
    const [selector, args] = [input.slice(0, 8), input.slice(8)];
    return address === MULTICALL3 ? this.#multicall(selector, args) : this.#registry(selector, args);
  }

  /** @type {(selector: string, args: string) => Returned} */
  #multicall(selector, args) {
    if (selector !== SELECTORS.aggregate3) return { succeeded: false, data: "" };
    const results = [];
    for (const { target, mayFail, input } of decodeCalls(args)) {
      const result = this.call(target, input);
      if (!result.succeeded && !mayFail) return { succeeded: false, data: "" };
      results.push(result);
    }
    return { succeeded: true, data: encodeResults(results) };
  }

  /** @type {(selector: string, args: string) => Returned} */
  #registry(selector, args) {
    const agentId = parseInt(args, 16);
    const agent = agentId < this.chain.agentsAt(this.block) ? this.chain.agent(agentId) : undefined;
    const nonexistent = { succeeded: false, data: NONEXISTENT_TOKEN + args };
    switch (selector) {
      case SELECTORS.ownerOf:
        return agent ? { succeeded: true, data: word(agent.owner) } : nonexistent;
      case SELECTORS.tokenURI:
        return agent ? { succeeded: true, data: encode(agent.uri) } : nonexistent;
      case SELECTORS.getAgentWallet:
        return { succeeded: true, data: word(agent?.owner ?? 0) };
      default:
        return { succeeded: false, data: "" };
    }
  }
}
