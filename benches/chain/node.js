import { send } from "../support/http.js";
import { startMock } from "../support/mock.js";
import { IDENTITY_REGISTRY } from "./generated.js";
import { REPUTATION_REGISTRY } from "./recorded.js";

/** As on Alchemy's free tier. */
export const CAP_BLOCKS = 10;

/** @typedef {import("./rpc-node.js").Tally} Tally */

/**
 * Runs the mock node.
 *
 * @param {import("./rpc-node.js").NodeShape} shape
 */
export async function startNode(shape) {
  const { program, urls } = await startMock(new URL("rpc-node.js", import.meta.url), [JSON.stringify(shape)]);
  const [url] = urls;
  const settings = [
    "[[chain]]",
    `id = ${shape.chainId}`,
    `rpc_url = "${url}"`,
    `identity_registry = "${IDENTITY_REGISTRY}"`,
    ...(shape.records ? [`reputation_registry = "${REPUTATION_REGISTRY}"`] : []),
    `start_block = ${shape.firstBlock ?? 0}`,
  ];
  return {
    program,
    /** They name the chain, and leave the pace of following at its default. */
    settings: settings.join("\n"),
    /** @returns {Promise<Tally>} */
    tally: async () => (await send("GET", url, {})).answer,
  };
}
