// A company's catalogue with one view. Nothing listens at its agents' addresses, and nothing asks them.

import { startAgentdex } from "../../support/agentdex.js";

/** Nothing resolves it: ARD needs a domain, and the checks send its requests to the server as to a proxy. */
export const PUBLIC_URL = "http://agents.corp.example";
export const VIEW = "/views/approved";

export const LEDGER = {
  name: "example.corp/ledger",
  description: "Posts invoices to the general ledger",
  version: "1.4.0",
  remotes: [{ type: "streamable-http", url: "http://127.0.0.1:9/ledger/mcp" }],
};
export const RECEIPTS = {
  name: "example.corp/receipts",
  description: "Reads scanned receipts and invoices",
  version: "2.0.1",
  packages: [{ registryType: "npm", identifier: "@corp/receipts", version: "2.0.1", transport: { type: "stdio" } }],
};
/** Outside the view. Its name starts with that of a server inside it. */
export const DRAFT = {
  name: "example.corp/ledger-draft",
  description: "Posts invoices without a review",
  version: "0.1.0",
  remotes: [{ type: "streamable-http", url: "http://127.0.0.1:9/draft/mcp" }],
};
/** It has no record of a registry, so the server makes one up from its registration. */
export const ON_CHAIN = {
  chainId: 8453,
  agentId: "17",
  registration: {
    name: "Tax desk",
    description: "Works out the tax on invoices",
    services: [{ name: "MCP", endpoint: "http://127.0.0.1:9/tax/mcp" }],
  },
};
/** An A2A agent, which only ARD lists. */
export const COLLECTOR = {
  name: "Collector",
  description: "Chases unpaid invoices",
  version: "1.0.0",
  protocolVersion: "0.3.0",
  url: "http://127.0.0.1:9/collector",
  skills: [{ id: "remind", name: "Remind", description: "Sends a reminder.", tags: ["approved"] }],
};

export async function startCatalogue() {
  const settings = `public_url = "${PUBLIC_URL}"\n[views]\napproved = {skillTags_in = ["approved"]}`;
  const agentdex = await startAgentdex({ settings });
  const approvals = [`0:mcp:${LEDGER.name}`, `0:mcp:${RECEIPTS.name}`, "8453:17"].map((id) => ({ id, tags: ["approved"] }));
  const records = [LEDGER, RECEIPTS, DRAFT, ON_CHAIN, COLLECTOR, ...approvals];
  await agentdex.run("import", ["-"], records.map((record) => JSON.stringify(record)).join("\n"));
  await agentdex.indexed();
  return agentdex;
}
