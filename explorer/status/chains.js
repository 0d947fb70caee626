// How far each followed chain has been read.

import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { counted, number, time } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { reportRow } from "./report-row.js";

/** @import { ChainCount } from "../ui/labels.js" */

/**
 * @typedef {object} FollowedChain
 * @property {string} chainId
 * @property {string} name
 * @property {number | null} indexedBlock
 * @property {number | null} headBlock
 * @property {keyof typeof STATES} state
 * @property {string | null} reason
 * @property {number | null} polledAt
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

/**
 * @param {FollowedChain[]} chains
 * @param {ChainCount[]} counts
 */
export function chainsPanel(chains, counts) {
  const flag = h("code", {}, "--chain ID=RPC_URL");
  const body = chains.length
    ? h(
        "ul",
        { class: "rows" },
        chains.map((chain) => chainRow(chain, counts)),
      )
    : h("p", { class: "muted" }, "None. Start the server with ", flag, " to follow an ERC-8004 registry.");
  return panel({ title: "Followed chains" }, body);
}

/** @type {(chain: FollowedChain, counts: ChainCount[]) => HTMLElement} */
function chainRow({ chainId, name, indexedBlock, headBlock, state, reason, polledAt, skippedLogs }, counts) {
  const lag = headBlock === null || indexedBlock === null ? 0 : headBlock - indexedBlock;
  const agents = counts.find((chain) => chain.chainId === chainId)?.count ?? 0;
  return reportRow({
    title: name,
    state: STATES[state],
    facts: [
      h("a", { href: hrefOf({ chain: chainId }) }, counted(agents, "agent")),
      polledAt === null ? "No poll has succeeded yet" : ["Last successful poll ", time(polledAt)],
      indexedBlock !== null && `At block ${number(indexedBlock)}`,
      lag > 0 && `${counted(lag, "block")} behind`,
      skippedLogs > 0 && `${counted(skippedLogs, "unreadable log")} skipped`,
    ],
    remarks: [reason],
  });
}
