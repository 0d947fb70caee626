// Agents that never change, on loopback hosts: most have an A2A card, and every tenth is an MCP server.

import { agentRecord } from "../corpus/agents.js";
import { send } from "../support/http.js";
import { startMock } from "../support/mock.js";

export const STEADY_HOSTS = 500;
/** The first host has these agents besides its share. With many more, its limit would set the length of a round. */
export const PLATFORM_AGENTS = 20;

/** @param {number} index */
export const isMcpServer = (index) => index % 10 === 9;

/**
 * @typedef {object} HostTraffic
 * @property {number} requests
 * @property {number} peak The most in any one second.
 * @property {number} busySeconds From its first request to its last.
 *
 * @typedef {object} Traffic
 * @property {number[]} byAgent
 * @property {number} robots Requests for `robots.txt`.
 * @property {number} bodies Cards and lists of tools that were sent in full.
 * @property {HostTraffic[]} byHost
 */

/** @param {{ agents: number, seed: number }} corpus */
export async function startSteadyHosts({ agents, seed }) {
  const { program, urls } = await startMock(new URL("steady-hosts.js", import.meta.url), [agents]);
  const [counter, ...origins] = urls;
  /** @param {number} index */
  const recordOf = (index) => {
    // Ten in a row share a host, so that each host has both kinds.
    const origin = origins[Math.floor(Math.max(0, index - PLATFORM_AGENTS) / 10) % STEADY_HOSTS];
    const record = agentRecord(index, { seed, origin });
    const services = isMcpServer(index) ? [{ name: "MCP", endpoint: `${origin}/agents/${index}/mcp` }] : record.rawJson.services;
    return { ...record, agentUri: undefined, rawJson: { ...record.rawJson, services } };
  };
  /** @type {() => Promise<Traffic>} What has come since the last call. */
  const takeTraffic = async () => (await send("GET", counter, {})).answer;
  return { program, recordOf, takeTraffic };
}
