// Mock hosts whose agents never change: `node steady-hosts.js AGENTS` prints the address of a counter, and then one
// origin per host. They answer at once. The counter gives the traffic since it was last asked.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../../checks/support/loopback.js";
import { cardOf, NO_SUCH_TASK } from "./cards.js";
import { isMcpServer, STEADY_HOSTS } from "./steady-agents.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

const agents = Number(process.argv[2]);
const JSON_TYPE = { "content-type": "application/json" };
const ETAG = '"1"';
const TOOLS = ["search", "read", "create", "update", "delete"].map((verb) => ({
  name: `${verb}_record`,
  description: `Use this to ${verb} a record.`,
  inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
}));

const emptyCounts = () => ({
  byAgent: Array(agents).fill(0),
  robots: 0,
  bodies: 0,
  /** @type {number[][]} In milliseconds, for each host. */
  arrivals: Array.from({ length: STEADY_HOSTS }, () => []),
});
let counts = emptyCounts();

/**
 * A server without sessions that wants the handshake, as most do.
 *
 * @type {(request: IncomingMessage, response: ServerResponse) => Promise<unknown>}
 */
async function answerMcp(request, response) {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method } = /** @type {{ id?: number, method: string }} */ (await json(request));
  /** @type {(status: number, fields: object) => unknown} */
  const reply = (status, fields) => response.writeHead(status, JSON_TYPE).end(JSON.stringify({ jsonrpc: "2.0", id, ...fields }));
  const protocolVersion = "2025-06-18";
  if (method === "initialize") {
    return reply(200, { result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "mock", version: "1" } } });
  }
  if (request.headers["mcp-protocol-version"] !== protocolVersion) {
    return reply(400, { error: { code: -32000, message: "Unsupported protocol version" } });
  }
  if (id === undefined) return response.writeHead(202).end();
  if (method !== "tools/list") return reply(200, { error: { code: -32601, message: "Method not found" } });
  counts.bodies++;
  return reply(200, { result: { tools: TOOLS } });
}

/** @type {(host: number, request: IncomingMessage, response: ServerResponse) => unknown} */
function answer(host, request, response) {
  const { url = "", method, headers } = request;
  counts.arrivals[host].push(performance.now());
  if (url === "/robots.txt") counts.robots++;
  if (!url.startsWith("/agents/")) return response.writeHead(404).end();

  const index = Number(url.split("/")[2]);
  counts.byAgent[index]++;
  if (isMcpServer(index)) return answerMcp(request, response);
  if (method === "POST") return response.writeHead(200, JSON_TYPE).end(NO_SUCH_TASK);
  if (headers["if-none-match"] === ETAG) return response.writeHead(304, { etag: ETAG }).end();
  counts.bodies++;
  return response.writeHead(200, { ...JSON_TYPE, etag: ETAG }).end(JSON.stringify(cardOf(`http://${headers.host}${url}`, index)));
}

/** @type {(arrivals: number[]) => import("./steady-agents.js").HostTraffic} */
function trafficOf(arrivals) {
  let peak = 0;
  let first = 0;
  for (const [last, time] of arrivals.entries()) {
    while (time - arrivals[first] >= 1000) first++;
    peak = Math.max(peak, last - first + 1);
  }
  const busyMs = (arrivals.at(-1) ?? 0) - (arrivals[0] ?? 0);
  return { requests: arrivals.length, peak, busySeconds: busyMs / 1000 };
}

const counter = createServer((_, response) => {
  const { arrivals, ...totals } = counts;
  counts = emptyCounts();
  response.end(JSON.stringify({ ...totals, byHost: arrivals.map(trafficOf) }));
});

const urls = [`http://127.0.0.1:${await listen(counter)}`];
for (let host = 0; host < STEADY_HOSTS; host++) {
  const address = `127.0.${1 + Math.floor(host / 250)}.${1 + (host % 250)}`;
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => answer(host, request, response));
  urls.push(`http://${address}:${await listen(server, address)}`);
}
console.log(urls.join(" "));
