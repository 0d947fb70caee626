// A mock of the hosts that the guides name: an A2A agent at `/refunds`, an MCP server at `/payroll/mcp`,
// and a list at `/agents.json` that has the first and an agent whose card is missing.

import { createServer } from "node:http";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import { listen } from "../support/loopback.js";

const SKILLS = [
  { id: "refund", name: "Refund", description: "Pays a customer back" },
  { id: "code_review", name: "Code review", description: "Reviews code" },
  { id: "merge_pull_request", name: "Merge", description: "Merges a pull request" },
];

/** @type {import("node:http").RequestListener} */
async function answerAsMcpServer(request, response) {
  const server = new McpServer({ name: "payroll", version: "1.0.0" });
  server.registerTool("get_payslip", { description: "Gives an employee's payslip" }, () => ({ content: [] }));
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

/**
 * @param {import("node:test").TestContext} t
 * @param {string} [login] The `Authorization` that every request needs.
 * @returns {Promise<string>} Its origin.
 */
export async function startHost(t, login) {
  const server = createServer((request, response) => {
    if (request.headers.authorization !== login) return response.writeHead(401).end();
    if (request.url === "/payroll/mcp") return answerAsMcpServer(request, response);
    const body = answers.get(`${request.method} ${request.url}`);
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}));
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  t.after(() => server.close().closeAllConnections());
  /** @type {Map<string, object>} */
  const answers = new Map(
    Object.entries({
      "GET /agents.json": [`${url}/refunds`, { name: "Lost", services: [{ name: "A2A", endpoint: `${url}/lost.json` }] }],
      "GET /refunds/.well-known/agent-card.json": { name: "Refund Desk", url: `${url}/refunds`, skills: SKILLS },
      "POST /refunds": { jsonrpc: "2.0", id: 1, error: { code: -32001, message: "Task not found" } },
    }),
  );
  return url;
}
