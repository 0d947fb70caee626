// How far each followed chain has been read.

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { panel } from "../ui/panel.js";

/**
 * @typedef {object} FollowedChain
 * @property {number} chainId
 * @property {string} name
 * @property {number | null} indexedBlock
 * @property {number | null} headBlock
 * @property {string | null} error
 * @property {number} skippedLogs
 */

/** A fast chain makes this many blocks between two polls, so it is no cause for a warning. */
const USUAL_LAG_BLOCKS = 100;

/** @param {FollowedChain[]} chains */
export function chainsPanel(chains) {
  const heading = { title: "Followed chains" };
  if (chains.length === 0) {
    const flag = h("code", {}, "--chain ID=RPC_URL");
    return panel(
      heading,
      h("p", { class: "muted" }, "None. Start the server with ", flag, " to follow an ERC-8004 registry."),
    );
  }
  const columns = ["Chain", "Indexed block", "Head block", "Lag"].map((name) => h("th", { scope: "col" }, name));
  return panel(heading, h("table", {}, h("thead", {}, h("tr", {}, columns)), h("tbody", {}, chains.map(chainRow))));
}

/** @param {FollowedChain} chain */
function chainRow({ name, indexedBlock, headBlock, error, skippedLogs }) {
  const lag = headBlock === null || indexedBlock === null ? undefined : Math.max(0, headBlock - indexedBlock);
  const lagText = lag === undefined ? "Not started" : lag === 0 ? "Up to date" : `${counted(lag, "block")} behind`;
  const tone = error ? "offline" : lag === undefined ? "unknown" : lag <= USUAL_LAG_BLOCKS ? "online" : "degraded";
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    [indexedBlock, headBlock].map((block) => h("td", {}, block === null ? "–" : number(block))),
    h(
      "td",
      {},
      h("span", { class: `health ${tone}` }, error ? "Failing" : lagText),
      error && h("p", { class: "small" }, lag ? `${lagText}: ${error}` : error),
      skippedLogs > 0 && h("p", { class: "small" }, `${counted(skippedLogs, "unreadable log")} skipped`),
    ),
  );
}
