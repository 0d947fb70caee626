// The two agent0 SDKs behind one interface. Each can reach only the server and the node that it is given.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { DEFAULT_RPC_URLS, DEFAULT_SUBGRAPH_URLS, SDK } from "agent0-sdk";
import { getAddress } from "viem";

import { fenceIn } from "../../support/fence.js";
import { Program } from "../../support/program.js";
import { CHAIN_ID, CONTRACTS } from "./chain.js";

const PYTHON = fileURLToPath(new URL("../../../.venv/bin/python", import.meta.url));
const DRIVER = fileURLToPath(new URL("driver.py", import.meta.url));

/**
 * @typedef {object} Driver
 * @property {(method: string, ...args: any[]) => Promise<any>} call Takes the TypeScript SDK's arguments.
 * @property {string[]} refused The connections that it tried and was not allowed.
 * @property {() => unknown} close
 */

/** @typedef {ReturnType<typeof configuration>} Configuration */

/**
 * Both constructors take this. It replaces every address that they have built in for a chain.
 *
 * @param {string} serverUrl
 * @param {string} nodeUrl
 * @param {string} [key]
 */
export function configuration(serverUrl, nodeUrl, key) {
  const chains = Object.keys({ ...DEFAULT_RPC_URLS, ...DEFAULT_SUBGRAPH_URLS, [CHAIN_ID]: "" });
  const query = key ? `?key=${encodeURIComponent(key)}` : "";
  return {
    chainId: CHAIN_ID,
    rpcUrl: nodeUrl,
    overrideRpcUrls: Object.fromEntries(chains.map((chain) => [chain, nodeUrl])),
    subgraphOverrides: Object.fromEntries(chains.map((chain) => [chain, `${serverUrl}/subgraphs/${chain}${query}`])),
    // The Python SDK refuses an address without its checksum.
    registryOverrides: { [CHAIN_ID]: { IDENTITY: getAddress(CONTRACTS.identity), REPUTATION: getAddress(CONTRACTS.reputation) } },
  };
}

/** @type {(config: Configuration, allowedUrls: string[]) => Driver} */
function typescript(config, allowedUrls) {
  const { refused, lift } = fenceIn(allowedUrls);
  /** @type {any} */
  const sdk = new SDK(config);
  return { call: async (method, ...args) => sdk[method](...args), refused, close: lift };
}

/** @type {(config: Configuration, allowedUrls: string[]) => Driver} */
function python(config, allowedUrls) {
  if (!existsSync(PYTHON)) throw new Error(`${PYTHON} does not exist; run \`npm run venv\` to install the Python SDK`);
  // An empty environment has no proxy and no SUBGRAPH_URL_* variable.
  const program = new Program(PYTHON, [DRIVER, JSON.stringify(config), ...allowedUrls], { env: {} });
  const answers = createInterface({ input: program.child.stdout })[Symbol.asyncIterator]();
  /** @type {string[]} */
  const refused = [];
  return {
    async call(method, ...args) {
      program.child.stdin.write(`${JSON.stringify({ method, args })}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error(`the Python SDK ended with ${await program.exited}:\n${program.stderr}`);
      const answer = JSON.parse(value);
      refused.push(...answer.refused);
      if (answer.error) throw new Error(answer.error);
      return answer.result;
    },
    refused,
    close: () => program.stop(),
  };
}

export const SDKS = { TypeScript: typescript, Python: python };
