// A mock Ethereum node for the chain in `chain.js`.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { encode, SELECTORS, word } from "../../support/abi.js";
import { listen } from "../../support/loopback.js";
import { BLOCKS, CHAIN_ID, CONTRACTS, LOGS } from "./chain.js";
import { replay, walletOf } from "./ledger.js";

const REVERTED = { error: { code: 3, message: "execution reverted" } };

/** @param {string} [tag] */
const blockNumber = (tag) => (tag?.startsWith("0x") ? Number(tag) : BLOCKS.length - 1);

/** @type {(from: number, to: number) => typeof LOGS} */
const logsBetween = (from, to) => LOGS.filter((log) => from <= Number(log.blockNumber) && Number(log.blockNumber) <= to);

/** @param {string} address */
const hasCode = (address) => Object.values(CONTRACTS).includes(address.toLowerCase());

/** @param {{ address: string | string[], topics?: (string | string[])[], fromBlock?: string, toBlock?: string, blockHash?: string }} filter */
function getLogs({ address, topics: [wanted] = [], fromBlock, toBlock, blockHash }) {
  const named = BLOCKS.find(({ hash }) => hash === blockHash)?.number;
  return logsBetween(blockNumber(named ?? fromBlock), blockNumber(named ?? toBlock))
    .filter((log) => [address].flat().includes(log.address))
    .filter((log) => !wanted || [wanted].flat().includes(log.topics[0]));
}

/** @type {(transaction: { to: string, data: string }, tag: string) => object} */
function call({ to, data }, tag) {
  if (!hasCode(to)) return { result: "0x" };
  const agent = replay(logsBetween(0, blockNumber(tag)))[parseInt(data.slice(10), 16)];
  if (!agent || to.toLowerCase() !== CONTRACTS.identity) return REVERTED;
  const returned = {
    [SELECTORS.ownerOf]: word(agent.owner),
    [SELECTORS.tokenURI]: encode(Buffer.from(agent.uri)),
    [SELECTORS.getAgentWallet]: word(walletOf(agent) ?? 0),
  }[data.slice(2, 10)];
  return returned ? { result: `0x${returned}` } : REVERTED;
}

/** @type {Record<string, (...params: any[]) => object>} */
const METHODS = {
  web3_clientVersion: () => ({ result: "mock" }),
  eth_chainId: () => ({ result: `0x${CHAIN_ID.toString(16)}` }),
  eth_getBlockByNumber: (tag) => ({ result: BLOCKS[blockNumber(tag)] ?? null }),
  eth_getLogs: (filter) => ({ result: getLogs(filter) }),
  eth_getCode: (address) => ({ result: hasCode(address) ? "0x6080" : "0x" }),
  eth_call: call,
};

export async function startNode() {
  /** @type {Set<string>} */
  const methodsCalled = new Set();

  /** @param {{ id: unknown, method: string, params?: unknown[] }} request */
  function answer({ id, method, params = [] }) {
    methodsCalled.add(method);
    const outcome = METHODS[method]?.(...params) ?? { error: { code: -32601, message: `the method ${method} does not exist` } };
    return { jsonrpc: "2.0", id, ...outcome };
  }

  const server = createServer(async (request, response) => {
    /** @type {any} */
    const body = await json(request).catch(() => ({}));
    const answers = Array.isArray(body) ? body.map(answer) : answer(body);
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answers));
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const registries = Object.entries(CONTRACTS).map(([kind, address]) => `${kind}_registry = "${address}"`);
  return {
    url,
    methodsCalled,
    /** They make agentdex follow this node. */
    settings: ["[[chain]]", `id = ${CHAIN_ID}`, `rpc_url = "${url}"`, ...registries].join("\n"),
    close: () => server.close().closeAllConnections(),
  };
}
