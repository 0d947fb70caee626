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
 * @property {keyof typeof STATES} state
 * @property {string | null} reason
 * @property {number} skippedLogs
 */

const STATES = {
  CURRENT: { label: "Up to date", tone: "online" },
  SYNCING: { label: "Syncing", tone: "degraded" },
  INCOMPLETE: { label: "Incomplete", tone: "degraded" },
  THROTTLED: { label: "Throttled", tone: "offline" },
  STALLED: { label: "Stalled", tone: "offline" },
  FAILING: { label: "Failing", tone: "offline" },
  NOT_FOLLOWED: { label: "Not followed", tone: "unknown" },
};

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
  const columns = ["Chain", "Indexed block", "Head block", "State"].map((name) => h("th", { scope: "col" }, name));
  return panel(heading, h("table", {}, h("thead", {}, h("tr", {}, columns)), h("tbody", {}, chains.map(chainRow))));
}

/** @param {FollowedChain} chain */
function chainRow({ name, indexedBlock, headBlock, state, reason, skippedLogs }) {
  const lag = headBlock === null || indexedBlock === null ? 0 : headBlock - indexedBlock;
  const { label, tone } = STATES[state];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    [indexedBlock, headBlock].map((block) => h("td", {}, block === null ? "–" : number(block))),
    h(
      "td",
      {},
      h("span", { class: `health ${tone}` }, label),
      reason && h("p", { class: "small" }, lag > 0 ? `${counted(lag, "block")} behind: ${reason}` : reason),
      skippedLogs > 0 && h("p", { class: "small" }, `${counted(skippedLogs, "unreadable log")} skipped`),
    ),
  );
}
