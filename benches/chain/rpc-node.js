// A mock Ethereum node for a generated chain: `node rpc-node.js SHAPE`, with the shape as JSON, prints its
// address. A POST is JSON-RPC, and a GET gives the tally of the calls so far.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../../checks/support/loopback.js";
import { Contracts } from "./contracts.js";
import { blockOfHash, GeneratedChain, IDENTITY_REGISTRY, LOGS_PER_AGENT, quantity } from "./generated.js";
import { RecordedChain } from "./recorded.js";

/** As at the large providers. */
const MAX_LOGS = 10_000;

/**
 * @typedef {object} NodeTraits
 * @property {number} [maxRange] The most blocks that one `eth_getLogs` may span.
 * @property {boolean} [preparesLogs] Serialises them beforehand, so that it takes little CPU from agentdex.
 * @property {import("./recorded.js").Records} [records] Makes it a `RecordedChain`.
 */

/** @typedef {import("./generated.js").ChainShape & NodeTraits} NodeShape */

/**
 * @typedef {object} Tally
 * @property {number} calls Each call of a batch counts, as providers charge it.
 * @property {Record<string, number>} byMethod
 * @property {number} [callsToLastAgent] Up to the one that first read the last of the shape's agents.
 * @property {{ atMs: number, callsBefore: number }[]} polls One for each request for the latest block.
 * @property {number} agents Registered by now.
 */

/** @type {NodeShape} */
const shape = JSON.parse(process.argv[2]);
const { maxRange = Infinity } = shape;
const recorded = shape.records && new RecordedChain(shape, shape.records);
const chain = recorded ?? new GeneratedChain(shape);

/** @type {Omit<Tally, "agents">} */
const tally = { calls: 0, byMethod: {}, polls: [] };

/**
 * An agent's logs, as list items that follow a comma.
 *
 * @param {number} agentId
 */
const serialise = (agentId) => Buffer.from(`,${JSON.stringify(chain.logsOf(agentId)).slice(1, -1)}`);
const prepared = Array.from({ length: shape.preparesLogs ? shape.agents : 0 }, (_, agentId) => serialise(agentId));

/** @typedef {(string | Buffer)[]} Pieces */

/** @type {(value: unknown) => Pieces} */
const result = (value) => [`"result":${JSON.stringify(value)}`];
/** @type {(code: number, message: string, data?: string) => Pieces} */
const error = (code, message, data) => [`"error":${JSON.stringify({ code, message, data })}`];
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
  if (to - from + 1 > maxRange) {
    const advice = `this block range should work: [${quantity(from)}, ${quantity(from + maxRange - 1)}]`;
    return error(-32600, `you can make eth_getLogs requests with up to a ${maxRange} block range. ${advice}`);
  }
  const firstId = chain.agentsAt(from - 1);
  const addresses = [address].flat();
  const agents = addresses.includes(IDENTITY_REGISTRY) ? chain.agentsAt(to) - firstId : 0;
  const count = agents * LOGS_PER_AGENT + (recorded?.countRecords(from, to) ?? 0);
  if (count > MAX_LOGS) return error(-32005, `query returned more than ${MAX_LOGS} results`);
  const records = (recorded?.recordLogs(from, to) ?? []).filter((log) => addresses.includes(log.address));
  const [first, ...rest] = [
    ...Array.from({ length: agents }, (_, place) => prepared[firstId + place] ?? serialise(firstId + place)),
    ...records.map((log) => Buffer.from(`,${JSON.stringify(log)}`)),
  ];
  if (!first) return result([]);
  return ['"result":[', first.subarray(1), ...rest, "]"];
}

/** @type {(tag: string | undefined, head: number, read: (contracts: Contracts) => Pieces) => Pieces} */
function readState(tag, head, read) {
  const block = blockNumber(tag, head);
  return block <= head ? read(new Contracts(chain, block)) : error(-32000, "header not found");
}

/** @type {(contracts: Contracts, transaction: { to: string, data?: string, input?: string }) => Pieces} */
function execute(contracts, { to, data = "0x", input = data }) {
  const returned = contracts.call(to.toLowerCase(), input.slice(2));
  return returned.succeeded ? result(`0x${returned.data}`) : error(3, "execution reverted", `0x${returned.data}`);
}

/** @type {Record<string, (params: any[], head: number) => Pieces>} */
const METHODS = {
  eth_chainId: () => result(quantity(shape.chainId)),
  eth_blockNumber: (_, head) => result(quantity(head)),
  eth_getBlockByNumber: ([tag], head) => result(blockNumber(tag, head) <= head ? chain.header(blockNumber(tag, head)) : null),
  eth_getLogs: ([filter], head) => logs(filter, head),
  eth_getCode: ([address, tag], head) =>
    readState(tag, head, (contracts) => result(contracts.hasCode(address.toLowerCase()) ? "0x6080" : "0x")),
  eth_call: ([transaction, tag], head) => readState(tag, head, (contracts) => execute(contracts, transaction)),
};

/** @type {(call: { id: unknown, method: string, params: any[] }, head: number) => Pieces} */
function answer({ id, method, params }, head) {
  const startsPoll = method === "eth_getBlockByNumber" && params[0] === "latest";
  if (startsPoll) tally.polls.push({ atMs: performance.now(), callsBefore: tally.calls });
  tally.calls++;
  tally.byMethod[method] = (tally.byMethod[method] ?? 0) + 1;
  const outcome = METHODS[method]?.(params, head) ?? error(-32601, `the method ${method} does not exist`);
  if (chain.highestReadId >= shape.agents - 1) tally.callsToLastAgent ??= tally.calls;
  return [`{"jsonrpc":"2.0","id":${JSON.stringify(id)},`, ...outcome, "}"];
}

/** @type {(request: import("node:http").IncomingMessage) => Promise<Pieces>} */
async function respond(request) {
  if (request.method === "GET") return [JSON.stringify({ ...tally, agents: chain.agentsAt(chain.head()) })];
  /** @type {any} */
  const body = await json(request).catch(() => ({}));
  const head = chain.head();
  return Array.isArray(body) ? ["[", ...body.flatMap((call) => [",", ...answer(call, head)]).slice(1), "]"] : answer(body, head);
}

const server = createServer(async (request, response) => {
  const pieces = await respond(request);
  const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
  response.writeHead(200, { "content-type": "application/json", "content-length": length }).cork();
  for (const piece of pieces) response.write(piece);
  response.end();
});
server.keepAliveTimeout = 0;
console.log(`http://127.0.0.1:${await listen(server)}`);
