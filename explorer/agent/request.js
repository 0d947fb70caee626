// A first request to an agent, as a curl command. The explorer never sends it.

import { hasPlaceholder, webUrl } from "../ui/links.js";
import { command, quoted, quotedJson } from "../ui/shell.js";

/** @import { Agent, Interface, SecurityScheme } from "./query.js" */
/** @typedef {{ path?: string, headers?: string[], body?: object, purpose: string }} Call */

const JSON_TYPE = "Content-Type: application/json";
const MCP_ANSWER_TYPES = "Accept: application/json, text/event-stream";
const MCP_HANDSHAKE_VERSION = "2025-06-18";
/** From this version on, MCP has no handshake. */
const MCP_STATELESS_VERSION = "2026-07-28";
const LONGEST_EXAMPLE = 300;

/**
 * @param {Interface} entry
 * @param {Agent} agent
 * @returns {{ command: string, purpose: string } | { whyNone: string }}
 */
export function requestFor(entry, agent) {
  if (hasPlaceholder(entry.url)) return { whyNone: "The address has a placeholder that was never filled in." };
  const call = callFor(entry, agent);
  const url = webUrl(entry.url);
  if (typeof call === "string") return { whyNone: call };
  if (!url) return { whyNone: "The address is not an http or https URL, so there is no request for curl." };

  url.hash = "";
  if (call.path) url.pathname = url.pathname.replace(/\/*$/, call.path);
  // A card's logins are those of its A2A addresses.
  const login = entry.protocol === "A2A" ? loginArgument(agent.securitySchemes) : {};
  const querySuffix = login.query ? `${quoted(url.search ? "&" : "?")}${login.query}` : "";
  // No public authority certifies this address, and the demo's agents are on it.
  const isSelfCertified = url.protocol === "https:" && url.hostname === "127.0.0.1";
  const lines = [
    // Without the flag, curl would read brackets as a range of addresses.
    `curl ${/[[\]]/.test(url.href) ? "--globoff " : ""}${quoted(url.href)}${querySuffix}`,
    ...(isSelfCertified ? ["--insecure"] : []),
    ...(call.headers ?? []).map((header) => `-H ${quoted(header)}`),
    ...(login.option ? [login.option] : []),
    call.body ? `-d ${quotedJson(call.body)}` : "--no-buffer",
  ];
  const caveat = isSelfCertified ? " The address is on your own machine, so its certificate is not checked." : "";
  return { command: command(lines), purpose: call.purpose + caveat };
}

/** @type {(entry: Interface, agent: Agent) => Call | string} A string says why there is no call. */
function callFor(entry, agent) {
  if (entry.protocol === "A2A") return a2aCall(entry, agent);
  if (entry.protocol === "MCP") return mcpCall(entry);
  return "The agent did not say which requests this address takes.";
}

/** @type {(entry: Interface, agent: Agent) => Call | string} */
function a2aCall({ transport, protocolVersion }, { skills, a2aVersion }) {
  const example = skills.flatMap((skill) => skill.examples).find((text) => text.length <= LONGEST_EXAMPLE);
  const text = example ?? "Hello! What can you do?";
  const purpose = example ? "Sends one of the agent's own examples." : "Sends a greeting.";
  // A server may take a repeated id for a repeated message.
  const messageId = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  // A2A reads a request that names no version as 0.3.
  const isVersionOne = /^v?[1-9]/.test(protocolVersion ?? a2aVersion ?? "");
  const headers = isVersionOne ? [JSON_TYPE, "A2A-Version: 1.0"] : [JSON_TYPE];
  const message = { messageId, role: "ROLE_USER", [isVersionOne ? "parts" : "content"]: [{ text }] };

  const binding = (transport ?? "JSONRPC").toUpperCase().replace(/[^A-Z]/g, "");
  if (binding === "HTTPJSON" || binding === "REST") {
    return { path: isVersionOne ? "/message:send" : "/v1/message:send", headers, body: { message }, purpose };
  }
  if (!binding.startsWith("JSONRPC")) return "This transport needs an A2A client that speaks it.";
  if (isVersionOne) return { headers, body: jsonRpc("SendMessage", { message }), purpose };
  const olderMessage = { kind: "message", messageId, role: "user", parts: [{ kind: "text", text }] };
  return { headers, body: jsonRpc("message/send", { message: olderMessage }), purpose };
}

/** @type {(entry: Interface) => Call | string} */
function mcpCall({ url, transport, protocolVersion }) {
  if (/\.json($|[?#])/i.test(url)) return "The address is that of a file which describes a server, and takes no calls.";
  if (/^stdio$/i.test(transport ?? "")) return "This server runs as a program on your own machine.";
  if (/^sse$/i.test(transport ?? "")) {
    return {
      headers: ["Accept: text/event-stream"],
      purpose: "Opens the event stream, which says where to send calls.",
    };
  }
  const clientInfo = { name: "curl", version: "1" };
  const isDate = /^\d{4}-\d\d-\d\d$/.test(protocolVersion ?? "");
  const version = protocolVersion && isDate ? protocolVersion : MCP_HANDSHAKE_VERSION;
  if (version < MCP_STATELESS_VERSION) {
    return {
      headers: [JSON_TYPE, MCP_ANSWER_TYPES],
      body: jsonRpc("initialize", { protocolVersion: version, capabilities: {}, clientInfo }),
      purpose: "Opens a session. To use the tools, give the address to an MCP client.",
    };
  }
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": clientInfo,
  };
  return {
    headers: [JSON_TYPE, MCP_ANSWER_TYPES, `MCP-Protocol-Version: ${version}`, "Mcp-Method: tools/list"],
    body: jsonRpc("tools/list", { _meta }),
    purpose: "Lists the server's tools.",
  };
}

/** @type {(method: string, params: object) => object} */
const jsonRpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });

/**
 * Several logins are usually alternatives, so the request uses one: the first that the card requires.
 * The variables differ from `API_KEY`, which holds this server's key in other copied commands.
 * @param {SecurityScheme[]} schemes
 * @returns {{ option?: string, query?: string }}
 */
function loginArgument(schemes) {
  if (schemes.length === 0) return {};
  const { type, scheme, location, parameterName } = schemes.find(({ required }) => required) ?? schemes[0];
  /** @type {(start: string, variable: string) => { option: string }} */
  const header = (start, variable) => ({ option: `-H ${quoted(start)}"$${variable}"` });
  /** @param {string | null} name */
  const isPlain = (name) => /^\w[\w.-]{0,99}$/.test(name ?? "");

  if (type === "MUTUAL_TLS") return { option: '--cert "$AGENT_CERTIFICATE"' };
  if (type === "HTTP" && scheme?.toLowerCase() === "basic") return { option: '--user "$AGENT_USER:$AGENT_PASSWORD"' };
  if (["HTTP", "OAUTH2", "OPEN_ID_CONNECT"].includes(type)) {
    const isBearer = !isPlain(scheme) || scheme?.toLowerCase() === "bearer";
    return header(`Authorization: ${isBearer ? "Bearer" : scheme} `, "AGENT_TOKEN");
  }
  if (type !== "API_KEY" || !isPlain(parameterName)) return {};
  if (location === "query") return { query: `${parameterName}="$AGENT_KEY"` };
  return header(location === "cookie" ? `Cookie: ${parameterName}=` : `${parameterName}: `, "AGENT_KEY");
}
