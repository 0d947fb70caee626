// Generated entries of the official MCP registry, in the order of their names.

import { agentRecord } from "../corpus/agents.js";

/** Every entry was last changed at this time. */
export const UPDATED_AT = "2026-01-15T12:00:00Z";

/**
 * All have a package, and every other one a remote, about as in the real registry. No URL can resolve.
 *
 * @param {number} index
 * @param {number} seed
 */
export function serverEntry(index, seed) {
  const { name: title, description } = agentRecord(index, { seed }).rawJson;
  const home = `https://host${index % 5000}.invalid/servers/${index}`;
  const version = `1.${index % 20}.0`;
  return {
    server: {
      name: `invalid.publisher${String(index).padStart(8, "0")}/server`,
      title,
      description: description.slice(0, 100),
      version,
      websiteUrl: home,
      repository: { url: `https://code.invalid/publisher${index}/server`, source: "github" },
      packages: [{ registryType: "npm", identifier: `@publisher${index}/server`, version, transport: { type: "stdio" } }],
      remotes: index % 2 === 0 ? [{ type: "streamable-http", url: `${home}/mcp` }] : undefined,
    },
    _meta: {
      "io.modelcontextprotocol.registry/official": {
        status: "active",
        statusChangedAt: UPDATED_AT,
        publishedAt: UPDATED_AT,
        updatedAt: UPDATED_AT,
        isLatest: true,
      },
    },
  };
}
