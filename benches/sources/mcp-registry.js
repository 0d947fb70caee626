// A mock of the official MCP registry, with one version of each server: `node mcp-registry.js SERVERS SEED`
// prints its address. `/served` gives the number of entries that it has sent.

import { createServer } from "node:http";

import { listen } from "../../checks/support/loopback.js";
import { serverEntry, UPDATED_AT } from "./servers.js";

const DEFAULT_LIMIT = 30;
const MAX_LIMIT = 100;

const [count, seed] = process.argv.slice(2).map(Number);
let served = 0;

/** @typedef {{ status: number, body: unknown }} Answer */

/** @type {(status: number, title: string) => Answer} */
const problem = (status, title) => ({ status, body: { status, title } });

/**
 * @param {URLSearchParams} query
 * @returns {Answer}
 */
function page(query) {
  const limit = Number(query.get("limit") ?? DEFAULT_LIMIT);
  const start = Number(query.get("cursor") ?? 0);
  const since = Date.parse(query.get("updated_since") ?? UPDATED_AT);
  if (!(limit >= 1 && limit <= MAX_LIMIT)) return problem(422, `limit must be from 1 to ${MAX_LIMIT}`);
  if (!(start >= 0 && start <= count)) return problem(400, "unknown cursor");
  if (Number.isNaN(since)) return problem(400, "updated_since must be an RFC 3339 time");
  if (since > Date.parse(UPDATED_AT)) return { status: 200, body: { servers: [], metadata: { count: 0 } } };

  const end = Math.min(count, start + limit);
  const servers = Array.from({ length: end - start }, (_, place) => serverEntry(start + place, seed));
  served += servers.length;
  const metadata = { count: servers.length, nextCursor: end < count ? String(end) : undefined };
  return { status: 200, body: { servers, metadata } };
}

/**
 * @param {URL} url
 * @returns {Answer}
 */
function answer({ pathname, searchParams }) {
  if (pathname === "/v0.1/servers") return page(searchParams);
  if (pathname === "/served") return { status: 200, body: served };
  return problem(404, "not found");
}

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const { status, body } = answer(new URL(request.url ?? "/", "http://127.0.0.1"));
  const type = status === 200 ? "application/json" : "application/problem+json";
  response.writeHead(status, { "content-type": type }).end(JSON.stringify(body));
});
console.log(`http://127.0.0.1:${await listen(server)}`);
