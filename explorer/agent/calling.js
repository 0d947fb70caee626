// How to call an agent: each address with its transport, its login and a request to copy.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";
import { addressLink, shownAddress } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";
import { hasWarning, isRegistrationUnread } from "./knowledge.js";
import { requestFor } from "./request.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, Interface, SecurityScheme } from "./query.js" */

/** @param {Agent} agent */
export function callingPanel(agent) {
  const caveat = caveatFor(agent);
  return panel(
    { title: "How to call it" },
    caveat && h("p", { class: "notice warn" }, caveat),
    agent.interfaces.length === 0 && agent.a2aEndpoint && facts([["Card", addressLink(agent.a2aEndpoint)]]),
    agent.interfaces.map((entry, index) => interfaceView(entry, agent, index === 0)),
    agent.documentationUrl && facts([["Docs", addressLink(agent.documentationUrl)]]),
  );
}

/** @param {Agent} agent */
function caveatFor(agent) {
  const { interfaces, callable, a2aEndpoint, agentCardsJson } = agent;
  if (agent.active === false) return "The agent says that it is inactive.";
  if (interfaces.length === 0) {
    if (a2aEndpoint && agentCardsJson.length === 0)
      return "Its card says where to call it, and has not been read here.";
    if (isRegistrationUnread(agent)) return "Its registration has not been read, so no address is known.";
    return "It names no address that takes calls.";
  }
  if (!callable) return "Others cannot call it: each address is private, unfinished or not a web address.";
  return agent.health === "OFFLINE" && "It was offline at its last check.";
}

/** @type {(entry: Interface, agent: Agent, isPreferred: boolean) => HTMLElement} */
function interfaceView(entry, agent, isPreferred) {
  const request = requestFor(entry, agent);
  const isA2a = entry.protocol === "A2A";
  const protocol = shortened([entry.protocol || "Other", entry.protocolVersion].filter(Boolean).join(" "), 60);
  return h(
    "details",
    { class: "interface", open: isPreferred },
    h(
      "summary",
      {},
      h("strong", { class: "protocol" }, protocol),
      " ",
      h("span", { class: "address" }, shownAddress(entry.url)),
    ),
    facts([
      ["Transport", entry.transport ? shortened(entry.transport, 60) : "Not stated"],
      ["Authentication", authentication(entry, agent)],
      ["Payment", agent.x402support && "It takes x402 payments, so a call may be answered with HTTP 402."],
      ["Takes", isA2a && shortened(agent.inputModes.join(", "), 300)],
      ["Gives", isA2a && shortened(agent.outputModes.join(", "), 300)],
      ["Streaming", isA2a && agent.streaming && "Yes"],
    ]),
    "command" in request &&
      h("pre", { class: "request", tabindex: "0", role: "group", "aria-label": "Request" }, request.command),
    h(
      "div",
      { class: "request-actions" },
      h("p", { class: "small" }, "command" in request ? request.purpose : request.whyNone),
      "command" in request && copyButton("Copy the request", () => request.command, "terminal"),
      copyButton("Copy the address", () => entry.url),
    ),
  );
}

/** @type {(entry: Interface, agent: Agent) => Child} */
function authentication({ protocol }, agent) {
  if (protocol === "MCP" && hasWarning(agent, "the MCP server asks for a login")) {
    const hasOneServer = agent.interfaces.filter((entry) => entry.protocol === "MCP").length === 1;
    return `${hasOneServer ? "The server" : "One of its MCP servers"} asked for a login or a payment.`;
  }
  if (protocol !== "A2A") return "Not stated";
  if (agent.securitySchemes.length > 0) return h("ul", {}, agent.securitySchemes.map(loginRow));
  return agent.agentCardsJson.length > 0 ? "Its card names none." : "Not known, since no card has been read.";
}

/** @param {SecurityScheme} login */
function loginRow(login) {
  return h(
    "li",
    {},
    h("span", { class: "login" }, loginName(login)),
    login.required && " (required)",
    login.url && [" from ", addressLink(login.url)],
    login.description && h("p", { class: "small", dir: "auto" }, shortened(login.description, 400)),
  );
}

/** @param {SecurityScheme} login */
function loginName({ type, name, scheme, location, parameterName }) {
  const place = location === "query" ? "query parameter" : (location ?? "header");
  /** @type {Record<string, string>} */
  const names = {
    API_KEY: parameterName ? `An API key in the ${place} ${parameterName}` : "An API key",
    HTTP: scheme ? `HTTP ${scheme} authentication` : "HTTP authentication",
    OAUTH2: "An OAuth 2.0 token",
    OPEN_ID_CONNECT: "An OpenID Connect token",
    MUTUAL_TLS: "A client certificate",
  };
  return shortened(names[type] ?? name, 200);
}
