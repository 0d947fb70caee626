// A first request to an agent, as a curl command. The explorer never sends it.

import { hasPlaceholder, webUrl } from "../ui/links.js";
import { command, quoted, quotedJson, word } from "../ui/shell.js";
import { Inputs } from "./inputs.js";
import { chosenLogin, loginArguments } from "./login.js";
import { headerArguments, templatedAddress } from "./remote.js";

/** @import { Input } from "./inputs.js" */
/** @import { Agent, Interface } from "./query.js" */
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
 * @returns {{ command: string, purpose: string, inputs: Input[] } | { whyNone: string }}
 */
export function requestFor(entry, agent) {
  const inputs = new Inputs();
  const isTemplate = hasPlaceholder(entry.url);
  const template = isTemplate ? templatedAddress(entry, inputs) : undefined;
  if (isTemplate && !template) return { whyNone: "The address has a placeholder that was never filled in." };
  const call = callFor(entry, agent);
  if (typeof call === "string") return { whyNone: call };
  const url = urlFor(entry, call);
  const address = template ?? (url && [url.href]);
  if (!address) return { whyNone: "The address is not an http or https URL, so there is no request for curl." };

  const ownHeaders = call.headers ?? [];
  const login = loginArguments(entry.protocol === "A2A" ? chosenLogin(entry, agent) : [], inputs);
  const declared = headerArguments(entry, ownHeaders, inputs);
  const target = word(login.query.length > 0 ? [...address, url?.search ? "&" : "?", ...login.query] : address);
  // No public authority certifies this address, and the demo's agents are on it.
  const isSelfCertified = !isTemplate && url?.protocol === "https:" && url.hostname === "127.0.0.1";
  const lines = [
    // Without the flag, curl would read brackets as a range of addresses.
    `curl ${/[[\]]/.test(target) ? "--globoff " : ""}${target}`,
    ...(isSelfCertified ? ["--insecure"] : []),
    ...ownHeaders.map((header) => `-H ${quoted(header)}`),
    ...login.options,
    ...declared.options,
    call.body ? `-d ${quotedJson(call.body)}` : "--no-buffer",
  ];
  const sentences = [
    call.purpose,
    isSelfCertified && "The address is on your own machine, so its certificate is not checked.",
    !(login.isWhole && declared.isWhole) && "It lacks a login or a header that could not be written for curl.",
  ];
  return { command: command(lines), purpose: sentences.filter(Boolean).join(" "), inputs: inputs.all };
}

/** @type {(entry: Interface, call: Call) => URL | undefined} */
function urlFor(entry, { path }) {
  const url = webUrl(entry.url);
  if (!url) return undefined;
  url.hash = "";
  if (path) url.pathname = url.pathname.replace(/\/*$/, path);
  return url;
}

/** @type {(entry: Interface, agent: Agent) => Call | string} A string says why there is no call. */
function callFor(entry, agent) {
  if (entry.protocol === "A2A") return a2aCall(entry, agent);
  if (entry.protocol === "MCP") return mcpCall(entry);
  return "The agent did not say which requests this address takes.";
}

/** @type {(entry: Interface, agent: Agent) => Call | string} */
function a2aCall({ transport, protocolVersion, tenant, requiredExtensions }, { skills, a2aVersion }) {
  const example = skills.flatMap((skill) => skill.examples).find((text) => text.length <= LONGEST_EXAMPLE);
  const text = example ?? "Hello! What can you do?";
  const purpose = example ? "Sends one of the agent's own examples." : "Sends a greeting.";
  // A server may take a repeated id for a repeated message.
  const messageId = crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);
  // A2A reads a request that names no version as 0.3.
  const isVersionOne = /^v?[1-9]/.test(protocolVersion ?? a2aVersion ?? "");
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
