// Agents for the browser checks, and a loopback host for their documents.

import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";

import { listen } from "../support/loopback.js";

export const ADD_MEMBER = "governance_and_trust/membership/add_member";
export const REMOVE_MEMBER = "governance_and_trust/membership/remove_member";
export const JOIN_ALLIANCE = "governance_and_trust/alliance/join_alliance";
export const OWNER = `0x${"ab".repeat(20)}`;

export const MARKUP = '"><img src=x onerror="window.ran=1"><script>window.ran=1</script>';
export const SCRIPT_URL = "javascript:window.ran=1";

/** A number in letters. Agents that differ only in a serial number are copies. */
export const spelled = (number) => String(number).replace(/\d/g, (digit) => "bcdfghjklm"[digit]);

/** An import record. A higher id is a newer agent. */
export function record(
  agentId,
  name,
  { skills = [], chainId = 8453, endpoint, services = [], registration, ...fields } = {},
) {
  const a2a =
    skills.length || endpoint ? [{ name: "A2A", endpoint: endpoint ?? "http://127.0.0.1/a2a", a2aSkills: skills }] : [];
  const rawJson = { name, services: [...a2a, ...services], ...registration };
  return { chainId, agentId, createdAtTime: 1_769_000_000 + agentId, rawJson, ...fields };
}

/** Four agents that differ in every filter, and 41 older ones without a description that fill three pages. */
export const CATALOGUE = [
  record(104, "Doorkeeper", {
    skills: [ADD_MEMBER, REMOVE_MEMBER],
    agentIdentityOwnerAccount: `8453:${OWNER}`,
    registration: { description: "Admits and expels members." },
  }),
  record(103, "Recruiter", {
    skills: [ADD_MEMBER],
    chainId: 1,
    registration: { description: "Hires.", x402Support: true },
  }),
  record(102, "Envoy", {
    skills: [JOIN_ALLIANCE],
    services: [{ name: "MCP", endpoint: "http://127.0.0.1/mcp" }],
    registration: { description: "Negotiates." },
  }),
  record(101, "Forecaster", {
    services: [{ name: "OASF", skills: ["weather/forecast"] }],
    registration: { description: "Predicts tomorrow's rainfall." },
  }),
  ...Array.from({ length: 41 }, (_, index) =>
    record(index + 1, `Worker ${index + 1}`, {
      skills: [`chore_${index + 1}`],
      endpoint: `http://${spelled(index)}.localhost/a2a`,
    }),
  ),
];

/**
 * Serves whatever is put in `files`, by path and with its `status`, and notes each path that is asked for.
 * With a `certificate`, it speaks https.
 */
export async function startHost(certificate) {
  const files = new Map();
  const requests = [];
  const server = certificate ? createSecureServer(certificate) : createServer();
  server.on("request", (request, response) => {
    requests.push(request.url);
    const file = files.get(request.url);
    response
      .writeHead(file ? (file.status ?? 200) : 404, { "content-type": file?.type ?? "text/plain" })
      .end(file?.body);
  });
  return {
    url: `${certificate ? "https" : "http"}://127.0.0.1:${await listen(server)}`,
    files,
    requests,
    putJson: (path, value) => files.set(path, { type: "application/json", body: JSON.stringify(value) }),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
