// How to call an agent: each address with its transport, its login and a request to copy.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { shortened } from "../ui/format.js";
import { addressLink, hasPlaceholder, shownAddress } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";
import { isRegistrationUnread } from "./knowledge.js";
import { needs } from "./needs.js";
import { requestFor } from "./request.js";

/** @import { Input } from "./inputs.js" */
/** @import { Agent, Interface } from "./query.js" */

/** @param {Agent} agent */
export function callingPanel(agent) {
  const caveat = caveatFor(agent);
  return panel(
    { title: "How to call it" },
    agent.deprecated && h("p", { class: "notice warn" }, "Its publisher or its registry advises against using it."),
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
  const hasOpenVariables = interfaces.some(({ url, variables }) => variables.length > 0 && hasPlaceholder(url));
  if (!callable && hasOpenVariables) return "It cannot be called until you fill in the variables of its address.";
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
      ...needs(entry, agent),
      ["Payment", agent.x402support && "It takes x402 payments, so a call may be answered with HTTP 402."],
      ["Takes", isA2a && shortened(agent.inputModes.join(", "), 300)],
      ["Gives", isA2a && shortened(agent.outputModes.join(", "), 300)],
      ["Streaming", isA2a && agent.streaming && "Yes"],
    ]),
    "command" in request &&
      h("pre", { class: "request", tabindex: "0", role: "group", "aria-label": "Request" }, request.command),
    "command" in request && inputsLine(request.inputs),
    h(
      "div",
      { class: "request-actions" },
      h("p", { class: "small" }, "command" in request ? request.purpose : request.whyNone),
      "command" in request && copyButton("Copy the request", () => request.command, "terminal"),
      copyButton("Copy the address", () => entry.url),
    ),
  );
}

/** @param {Input[]} inputs */
function inputsLine(inputs) {
  const settings = inputs.flatMap(({ variable, meaning }, index) => [
    index > 0 && "; ",
    h("code", {}, variable),
    ` to ${shortened(meaning, 200)}`,
  ]);
  return inputs.length > 0 && h("p", { class: "small" }, "Set ", settings, ".");
}
