// A generated chain whose every block holds a few inline registrations.

import { encode, inlineUri, word } from "../../checks/support/abi.js";
import { agentRecord } from "../corpus/agents.js";

export const CHAIN_ID = 31337;
export const IDENTITY_REGISTRY = `0x${"80".repeat(20)}`;
export const AGENTS_PER_BLOCK = 5;
export const LOGS_PER_BLOCK = 4 * AGENTS_PER_BLOCK;

const TRANSFER = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef";
const METADATA_UPDATE = "0xf8e1a15aba9398e019f0b49df1a4fde98ee17ae345cb5f6b5e2c27f5033e8ce7";
const REGISTERED = "0xca52e62c367d81bb2e328eb795f7c7ba24afb478408a26c0e201d155c449bc4a";
const METADATA_SET = "0x2c149ed548c6d2993cd73efe187df6eccabe4538091b33adbd25fafdb8a1468b";
const WALLET_KEY = Buffer.from("agentWallet");
const WALLET_KEY_HASH = "0x2ac6109326e720d1435c0db66f7e35eda7839f52b6f1f5520a60788e132b4e39";

/** @param {number} value */
export const quantity = (value) => `0x${value.toString(16)}`;

/** @param {number} number */
const blockHash = (number) => (number < 0 ? `0x${word(0)}` : `0xb1${word(number).slice(2)}`);

/** @param {string} hash */
export const blockOfHash = (hash) => parseInt(hash.slice(4), 16);

/** @param {number} number */
export function blockHeader(number) {
  const timestamp = quantity(1_769_000_000 + 2 * number);
  return { number: quantity(number), hash: blockHash(number), parentHash: blockHash(number - 1), timestamp, transactions: [] };
}

/**
 * The logs of `register(uri)`, in the order in which the real registry emits them.
 *
 * @param {number} agentId
 * @param {number} seed
 */
function registration(agentId, seed) {
  const { rawJson, agentIdentityOwnerAccount } = agentRecord(agentId, { seed });
  const owner = agentIdentityOwnerAccount.split(":")[1];
  const [id, holder, nobody] = [agentId, owner, 0].map((value) => `0x${word(value)}`);
  return [
    { topics: [TRANSFER, nobody, holder, id], data: "0x" },
    { topics: [METADATA_UPDATE], data: id },
    { topics: [REGISTERED, id, holder], data: `0x${encode(inlineUri(rawJson))}` },
    { topics: [METADATA_SET, id, WALLET_KEY_HASH], data: `0x${encode(WALLET_KEY, Buffer.from(owner.slice(2), "hex"))}` },
  ];
}

/**
 * @param {number} number
 * @param {number} seed
 */
export function blockLogs(number, seed) {
  const header = blockHeader(number);
  const agentIds = Array.from({ length: AGENTS_PER_BLOCK }, (_, place) => number * AGENTS_PER_BLOCK + place);
  return agentIds.flatMap((agentId, place) =>
    registration(agentId, seed).map((log, step, logs) => ({
      address: IDENTITY_REGISTRY,
      topics: log.topics,
      data: log.data,
      blockNumber: header.number,
      blockHash: header.hash,
      blockTimestamp: header.timestamp,
      transactionHash: `0x7a${word(agentId).slice(2)}`,
      transactionIndex: quantity(place),
      logIndex: quantity(place * logs.length + step),
      removed: false,
    })),
  );
}
