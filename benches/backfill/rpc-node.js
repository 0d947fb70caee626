// A mock Ethereum node: `node rpc-node.js BLOCKS SEED` prints its address, and the path `/N` then serves
// a chain of the first N blocks. Logs are serialised beforehand, so that it takes little CPU from agentdex.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../../checks/support/loopback.js";
import { blockHeader, blockLogs, blockOfHash, CHAIN_ID, IDENTITY_REGISTRY, LOGS_PER_BLOCK, quantity } from "./chain.js";

/** As at the large providers. */
const MAX_LOGS = 10_000;

const [blocks, seed] = process.argv.slice(2).map(Number);
/** Each block's logs, as list items that each follow a comma. */
const serialised = Array.from({ length: blocks }, (_, number) =>
  Buffer.from(`,${JSON.stringify(blockLogs(number, seed)).slice(1, -1)}`),
);

/** @typedef {(string | Buffer)[]} Pieces */

/** @type {(value: unknown) => Pieces} */
const result = (value) => [`"result":${JSON.stringify(value)}`];
/** @type {(code: number, message: string) => Pieces} */
const error = (code, message) => [`"error":${JSON.stringify({ code, message })}`];
/** @type {(tag: string | undefined, head: number) => number} */
const blockNumber = (tag, head) => (tag?.startsWith("0x") ? Number(tag) : tag === "earliest" ? 0 : head);

/**
 * @param {{ address?: string | string[], blockHash?: string, fromBlock?: string, toBlock?: string }} filter
 * @param {number} head
 * @returns {Pieces}
 */
function logs({ address = IDENTITY_REGISTRY, blockHash, fromBlock, toBlock }, head) {
  const [from, to] = [fromBlock, toBlock].map((tag) => (blockHash ? blockOfHash(blockHash) : blockNumber(tag, head)));
  if (!(from <= to && to <= head)) return error(-32602, "invalid block range params");
  if (![address].flat().includes(IDENTITY_REGISTRY)) return result([]);
  if ((to - from + 1) * LOGS_PER_BLOCK > MAX_LOGS) return error(-32005, `query returned more than ${MAX_LOGS} results`);
  return ['"result":[', serialised[from].subarray(1), ...serialised.slice(from + 1, to + 1), "]"];
}

/** @type {Record<string, (params: any[], head: number) => Pieces>} */
const METHODS = {
  eth_chainId: () => result(quantity(CHAIN_ID)),
  eth_blockNumber: (_, head) => result(quantity(head)),
  eth_getBlockByNumber: ([tag], head) => result(blockNumber(tag, head) <= head ? blockHeader(blockNumber(tag, head)) : null),
  eth_getLogs: ([filter], head) => logs(filter, head),
  eth_getCode: () => result("0x"),
};

/** @type {(call: { id: unknown, method: string, params: any[] }, head: number) => Pieces} */
function answer({ id, method, params }, head) {
  const outcome = METHODS[method]?.(params, head) ?? error(-32601, `the method ${method} does not exist`);
  return [`{"jsonrpc":"2.0","id":${JSON.stringify(id)},`, ...outcome, "}"];
}

const server = createServer(async (request, response) => {
  const head = Number(request.url?.slice(1)) - 1;
  /** @type {any} */
  const body = await json(request).catch(() => ({}));
  const pieces = Array.isArray(body)
    ? ["[", ...body.flatMap((call) => [",", ...answer(call, head)]).slice(1), "]"]
    : answer(body, head);
  const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
  response.writeHead(200, { "content-type": "application/json", "content-length": length }).cork();
  for (const piece of pieces) response.write(piece);
  response.end();
});
server.keepAliveTimeout = 0;
console.log(`http://127.0.0.1:${await listen(server)}`);
