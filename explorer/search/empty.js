// Why the catalogue is empty, and what would fill it.

import { graphql } from "../api.js";
import { showAgain } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { poll } from "../ui/polling.js";
import { placeholder } from "../ui/states.js";

/** @typedef {{ name: string, state: string, reason: string | null }} Chain */
/** @typedef {{ name: string, error: string | null, lastSuccessAt: number | null, isPulled: boolean }} Source */
/** @typedef {{ agents: number, indexLag: number, chains: Chain[], sources: Source[] }} Status */
/** @typedef {{ name: string, state: string, reason?: string | null, tone?: string }} Feed A chain or a source. */

const POLL_MS = 3000;

const STATUS_QUERY = `{
  status { agents indexLag chains { name state reason } sources { name error lastSuccessAt isPulled } }
}`;

/** @type {Record<string, Omit<Feed, "name">>} */
const CHAIN_STATES = {
  CURRENT: { state: "is up to date, and has no agents" },
  SYNCING: { state: "is still being read" },
  INCOMPLETE: { state: "is incomplete", tone: "bad" },
  THROTTLED: { state: "is throttled", tone: "bad" },
  STALLED: { state: "is stalled", tone: "bad" },
  FAILING: { state: "is failing", tone: "bad" },
};

/**
 * Stays current until the first agent arrives, and then loads the page again.
 * @param {AbortSignal} signal
 */
export async function awaitingAgents(signal) {
  const element = h("div", {}, emptyCatalogue((await graphql(STATUS_QUERY, { signal })).status));
  poll(POLL_MS, signal, async () => {
    // A failed poll is only tried again: the server may be restarting with the flags that the page suggests.
    const answer = await graphql(STATUS_QUERY, { signal }).catch(() => undefined);
    if (!answer) return;
    if (answer.status.agents > 0) return showAgain();
    const current = emptyCatalogue(answer.status);
    if (current.textContent !== element.textContent) fill(element, current);
  });
  return element;
}

/** @param {Status} status */
export function emptyCatalogue({ indexLag, chains, sources }) {
  const feeds = [
    ...chains.filter(({ state }) => state in CHAIN_STATES).map((chain) => ({ ...chain, ...CHAIN_STATES[chain.state] })),
    ...sources.filter(({ isPulled }) => isPulled).map(sourceFeed),
    ...(indexLag > 0 ? [{ name: "The index", state: "is catching up" }] : []),
  ];
  const body = feeds.length > 0 ? feedReport(feeds) : waysToFill();
  return placeholder("tray", "The catalogue is empty", ...body);
}

/** @type {(source: Source) => Feed} */
function sourceFeed({ name, error, lastSuccessAt }) {
  if (error) return { name, state: "is failing", reason: error, tone: "bad" };
  return { name, state: lastSuccessAt === null ? "has not been pulled yet" : "was pulled, and lists no agents" };
}

/** @param {Feed[]} feeds */
function feedReport(feeds) {
  const items = feeds.map(({ name, state, reason, tone = "" }) =>
    h("li", { class: `notice ${tone}` }, h("strong", {}, name), ` ${state}`, reason ? [": ", ...withCode(reason)] : "."),
  );
  return [h("p", {}, "This page shows the agents as soon as they arrive."), h("ul", { class: "feeds" }, items)];
}

function waysToFill() {
  const ways = [
    // An import goes to the folder that its own flags name, which need not be this server's.
    [
      "Import a file, with the same `--data`, `--database-url` or `--config` as this server",
      "agentdex import --data DIR agents.jsonl",
    ],
    ["Follow the ERC-8004 registry of a chain: restart this server with", "--chain 8453=RPC_URL"],
    ["Pull another catalogue: restart this server with", "--source mcp-registry=URL"],
    ["Or look around with sample agents", "agentdex serve --demo"],
  ];
  const list = ways.flatMap(([purpose, command]) => [
    h("dt", {}, withCode(purpose)),
    h("dd", {}, h("code", {}, command)),
  ]);
  return [
    h("p", {}, "Here is how to fill it. This page shows the agents as soon as they arrive."),
    h("dl", { class: "commands" }, list),
  ];
}
