// A real Ethereum node on loopback, with the stand-in registries deployed on it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import solc from "solc";

import { encode, MULTICALL3 } from "../../support/abi.js";
import { Program } from "../../support/program.js";
import { until } from "../../support/until.js";

export const CHAIN_ID = 31337;

const CONTRACTS = compile();

function compile() {
  const content = readFileSync(new URL("Registries.sol", import.meta.url), "utf8");
  // The eleven arguments of NewFeedback need the IR pipeline's deeper stack.
  const settings = {
    viaIR: true,
    optimizer: { enabled: true },
    outputSelection: { "*": { "*": ["evm.bytecode.object", "evm.methodIdentifiers"] } },
  };
  const output = JSON.parse(solc.compile(JSON.stringify({ language: "Solidity", sources: { source: { content } }, settings })));
  assert.deepEqual(
    (output.errors ?? []).map(({ formattedMessage }) => formattedMessage),
    [],
  );
  return output.contracts.source;
}

/** The program itself: the package's launcher would leave it running if it were killed. */
function anvilBinary() {
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  return createRequire(import.meta.url).resolve(`@foundry-rs/anvil-${process.platform}-${architecture}/bin/anvil`);
}

/** @param {{ hasMulticall?: boolean }} [options] */
export async function startAnvil({ hasMulticall = false } = {}) {
  const program = new Program(anvilBinary(), ["--host", "127.0.0.1", "--port", "0", "--chain-id", String(CHAIN_ID)]);
  const url = `http://${await program.until("it listens", () => /Listening on (\S+)\n/.exec(program.stdout)?.[1])}`;

  /** @type {(method: string, ...params: unknown[]) => Promise<any>} */
  const rpc = async (method, ...params) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const { result, error } = await (
      await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body })
    ).json();
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  };
  const [sender] = await rpc("eth_accounts");

  /**
   * Each transaction is mined at once, in a block of its own.
   *
   * @param {{ to?: string, data: string }} transaction
   */
  async function mine(transaction) {
    const hash = await rpc("eth_sendTransaction", { from: sender, ...transaction });
    const receipt = await until("the transaction is mined", () => rpc("eth_getTransactionReceipt", hash));
    assert.equal(receipt.status, "0x1");
    return receipt;
  }

  /** @param {string} contract */
  async function deploy(contract) {
    const { bytecode, methodIdentifiers } = CONTRACTS[contract].evm;
    const { contractAddress: address } = await mine({ data: `0x${bytecode.object}` });
    /** @type {(method: string, ...args: Parameters<typeof encode>) => { from: string, to: string, data: string }} */
    const transaction = (method, ...args) => {
      const signature = Object.keys(methodIdentifiers).find((candidate) => candidate.startsWith(`${method}(`));
      return { from: sender, to: address, data: `0x${methodIdentifiers[signature]}${encode(...args)}` };
    };
    return { address, transaction, send: (method, ...args) => mine(transaction(method, ...args)) };
  }

  const [identity, reputation, validation] = [await deploy("Identity"), await deploy("Reputation"), await deploy("Validation")];
  const multicallCode = hasMulticall ? await rpc("eth_getCode", (await deploy("Multicall")).address, "latest") : "0x";
  await rpc("anvil_setCode", MULTICALL3, multicallCode);

  /**
   * The settings that follow this chain through the given node.
   *
   * @param {string} rpcUrl
   * @param {number} pollMs
   */
  function settings(rpcUrl, pollMs) {
    const registries = Object.entries({ identity, reputation, validation }).map(
      ([name, { address }]) => `${name}_registry = "${address}"`,
    );
    return ["[[chain]]", `id = ${CHAIN_ID}`, `rpc_url = "${rpcUrl}"`, `poll_ms = ${pollMs}`, ...registries].join("\n");
  }

  return { url, rpc, sender, deploy, identity, reputation, validation, settings, stop: () => program.stop() };
}
