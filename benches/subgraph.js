// The agent0 SDK downloads every match, a page at a time with a rising `skip`. Do the pages get slower?

import assert from "node:assert/strict";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";

import { startAgentdex } from "../checks/support/agentdex.js";
import { fenceIn } from "../checks/support/fence.js";
import { listen } from "../checks/support/loopback.js";
import { agentRecord } from "./corpus/agents.js";
import { fill } from "./support/catalogue.js";
import { settle } from "./support/machine.js";
import { ms, paragraph, percentile, progress, secs, stopwatch, table, times, verdict, whole } from "./support/report.js";

/** The SDK always asks chain 1, so with this one it asks no other. */
const CHAIN_ID = 1;
const SDK_PAGE = 1000;
const WALKS = 5;
const SORTS = ["updatedAt:desc", "createdAt:asc", "name:asc"];

/**
 * Passes requests on unchanged, and times each until the answer's last byte. That leaves out the SDK's own work.
 *
 * @param {string} serverUrl
 */
async function startTimingProxy(serverUrl) {
  /** @type {number[]} */
  const timesMs = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    const start = performance.now();
    const options = { method: incoming.method, headers: { ...incoming.headers, host: new URL(serverUrl).host } };
    request(`${serverUrl}${incoming.url}`, options, async (answer) => {
      const bytes = await buffer(answer);
      timesMs.push(performance.now() - start);
      response.writeHead(Number(answer.statusCode), answer.headers).end(bytes);
    }).end(body);
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, timesMs, close: () => server.close().closeAllConnections() };
}

/** @param {import("./run.js").Options} options */
export async function subgraph({ agents = 100_000, seed }) {
  const fullPages = Math.floor(agents / SDK_PAGE);
  if (fullPages < 2) throw new Error(`--agents must be at least ${2 * SDK_PAGE}, to fill two pages`);
  paragraph(
    `${whole(agents)} agents of one chain, walked ${WALKS} times in each order by \`searchAgents\` of the TypeScript agent0 SDK. ` +
      `A page has ${whole(SDK_PAGE)} agents, and its time is the median over the walks. The last page is the last full one.`,
  );
  const agentdex = await startAgentdex();
  await fill(agentdex, { agents, seed }, (index) => ({ ...agentRecord(index, { seed }), chainId: CHAIN_ID }));
  await settle(agentdex.server);

  const proxy = await startTimingProxy(agentdex.url);
  const fence = fenceIn([agentdex.url, proxy.url]);
  // It takes a second to load, which the other benchmarks need not pay.
  const { SDK } = await import("agent0-sdk");
  const sdk = new SDK({ chainId: CHAIN_ID, rpcUrl: proxy.url, subgraphOverrides: { [CHAIN_ID]: `${proxy.url}/subgraphs/${CHAIN_ID}` } });

  /** @param {string} sort */
  async function walk(sort) {
    const elapsed = stopwatch();
    const found = await sdk.searchAgents({}, { sort: [sort] });
    const seconds = elapsed();
    const pagesMs = proxy.timesMs.splice(0);
    // The SDK turns a failed request into an empty result.
    const distinct = new Set(found.map(({ agentId }) => agentId)).size;
    assert.deepEqual([found.length, distinct, pagesMs.length, fence.refused], [agents, agents, fullPages + 1, []]);
    return { seconds, pagesMs };
  }

  const row = table("Order", "Whole walk", "First page", "Last page", "Slowest page", "Last to first", "Target");
  for (const sort of SORTS) {
    progress(`walking by ${sort}`);
    /** @type {Awaited<ReturnType<typeof walk>>[]} */
    const walks = [];
    while (walks.length < WALKS) walks.push(await walk(sort));
    /** @param {(walked: (typeof walks)[number]) => number} figure */
    const median = (figure) => percentile(walks.map(figure), 0.5);
    const pages = Array.from({ length: fullPages }, (_, page) => median(({ pagesMs }) => pagesMs[page]));
    const [first, last] = [pages[0], pages[fullPages - 1]];
    const figures = [secs(median(({ seconds }) => seconds)), ms(first), ms(last), ms(Math.max(...pages)), times(last / first)];
    row(`\`${sort}\``, ...figures, verdict("at most 2×", last <= 2 * first));
  }
  fence.lift();
  proxy.close();
  await agentdex.close();
}
