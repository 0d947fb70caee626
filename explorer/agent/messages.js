// What is sent to an agent, in the protocol, version and transport of one of its addresses.

import { isPlainName } from "../ui/shell.js";
import { sampleArguments } from "./schema.js";

/** @import { Agent, Interface, Skill } from "./query.js" */

/**
 * @typedef {object} Call
 * @property {string} purpose
 * @property {string[]} headers
 * @property {string} [path] Added to the address.
 * @property {object} [body]
 * @property {[opening: object, confirmation: object]} [handshake] The messages that open an MCP session for it.
 */

const JSON_TYPE = "Content-Type: application/json";
const MCP_HEADERS = [JSON_TYPE, "Accept: application/json, text/event-stream"];
const MCP_HANDSHAKE_VERSION = "2025-06-18";
/** From this version on, MCP has no handshake. */
const MCP_STATELESS_VERSION = "2026-07-28";
const LONGEST_EXAMPLE = 300;

/**
 * Without a skill, it is a first request of any kind. A string says why there is no call.
 * @type {(entry: Interface, agent: Agent, skill?: Skill) => Call | string}
 */
export function callFor(entry, agent, skill) {
  if (entry.protocol === "A2A") return a2aCall(entry, agent, skill);
  if (entry.protocol === "MCP") return mcpCall(entry, skill);
  return "The agent did not say which requests this address takes.";
}

/** @type {(agent: Agent, skill?: Skill) => { text: string, purpose: string }} */
function wording({ skills }, skill) {
  const examples = (skill ? [skill] : skills).flatMap(({ examples }) => examples);
  const text = examples.find((example) => example.length <= LONGEST_EXAMPLE);
  if (text) return { text, purpose: `Sends one of the ${skill ? "skill" : "agent"}'s own examples.` };
  if (!skill) return { text: "Hello! What can you do?", purpose: "Sends a greeting." };
  return {
    text: `What do you need for your skill "${skill.name ?? skill.skillId}"?`,
    purpose: "An A2A message cannot choose a skill, so this asks for it in words.",
  };
}

/** @type {(entry: Interface, agent: Agent, skill?: Skill) => Call | string} */
function a2aCall({ transport, protocolVersion, tenant, requiredExtensions }, agent, skill) {
  const { text, purpose } = wording(agent, skill);
  // A server may take a repeated id for a repeated message.
  const messageId = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  // A2A reads a request that names no version as 0.3.
  const isVersionOne = /^v?[1-9]/.test(protocolVersion ?? agent.a2aVersion ?? "");
  const headers = isVersionOne ? [JSON_TYPE, "A2A-Version: 1.0"] : [JSON_TYPE];
  if (requiredExtensions.length > 0) {
    const uris = requiredExtensions.map((uri) => uri.replace(/[^!-~]/gu, encodeURIComponent)).join(", ");
    headers.push(`A2A-Extensions: ${uris}`);
    // This was the header's name before 1.0.
    if (!isVersionOne) headers.push(`X-A2A-Extensions: ${uris}`);
  }
  const message = { messageId, role: "ROLE_USER", [isVersionOne ? "parts" : "content"]: [{ text }] };

  const binding = (transport ?? "JSONRPC").toUpperCase().replace(/[^A-Z]/g, "");
  if (binding === "HTTPJSON" || binding === "REST") {
    // Tenants came with 1.0.
    const prefix = tenant ? `/${encodeURIComponent(tenant)}` : "";
    return { path: `${isVersionOne ? prefix : "/v1"}/message:send`, headers, body: { message }, purpose };
  }
  if (!binding.startsWith("JSONRPC")) return "This transport needs an A2A client that speaks it.";
  if (isVersionOne) return { headers, body: jsonRpc("SendMessage", { tenant: tenant ?? undefined, message }), purpose };
  const olderMessage = { kind: "message", messageId, role: "user", parts: [{ kind: "text", text }] };
  return { headers, body: jsonRpc("message/send", { message: olderMessage }), purpose };
}

/** @type {(entry: Interface, tool?: Skill) => Call | string} */
function mcpCall({ url, transport, protocolVersion }, tool) {
  if (/\.json($|[?#])/i.test(url)) return "The address is that of a file which describes a server, and takes no calls.";
  if (/^stdio$/i.test(transport ?? "")) return "This server runs as a program on your own machine.";
  if (/^sse$/i.test(transport ?? "")) {
    if (tool) return "This server answers on an event stream, which needs an MCP client.";
    return {
      headers: ["Accept: text/event-stream"],
      purpose: "Opens the event stream, which says where to send calls.",
    };
  }
  const clientInfo = { name: "curl", version: "1" };
  const isDate = /^\d{4}-\d\d-\d\d$/.test(protocolVersion ?? "");
  const version = protocolVersion && isDate ? protocolVersion : MCP_HANDSHAKE_VERSION;
  const runsTool = "It really runs the tool, so put in your own arguments first.";
  if (version < MCP_STATELESS_VERSION) {
    const opening = jsonRpc("initialize", { protocolVersion: version, capabilities: {}, clientInfo });
    if (!tool) return { headers: MCP_HEADERS, body: opening, purpose: "Opens a session. Each tool has its own call." };
    return {
      headers: MCP_HEADERS,
      handshake: [opening, { jsonrpc: "2.0", method: "notifications/initialized" }],
      body: toolMessage(tool),
      purpose: `Opens a session and makes the call. ${runsTool}`,
    };
  }
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": clientInfo,
  };
  const headers = [...MCP_HEADERS, `MCP-Protocol-Version: ${version}`];
  if (!tool) {
    const body = jsonRpc("tools/list", { _meta });
    return { headers: [...headers, "Mcp-Method: tools/list"], body, purpose: "Lists the server's tools." };
  }
  return {
    headers: [...headers, "Mcp-Method: tools/call", `Mcp-Name: ${mcpHeaderValue(tool.skillId)}`],
    body: toolMessage(tool, _meta),
    purpose: runsTool,
  };
}

/** @type {(tool: Skill, _meta?: object) => object} */
export const toolMessage = ({ skillId, inputSchema }, _meta) =>
  jsonRpc("tools/call", { name: skillId, arguments: sampleArguments(inputSchema), _meta });

/**
 * MCP has this encoding for what a header could not carry.
 * @param {string} text
 */
function mcpHeaderValue(text) {
  if (isPlainName(text)) return text;
  return `=?base64?${btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""))}?=`;
}

/** @type {(method: string, params: object) => object} */
const jsonRpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
