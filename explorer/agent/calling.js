// How to call an agent: each address with its transport, its login and a request to copy.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { disclosure, foldedRows, foldedText } from "../ui/folding.js";
import { shortened } from "../ui/format.js";
import { addressLink, hasPlaceholder, shownAddress } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";
import { commandView } from "./command-view.js";
import { failingProbes, isRegistrationUnread } from "./knowledge.js";
import { needs } from "./needs.js";
import { requestFor } from "./request.js";

/** @import { Agent, Interface } from "./query.js" */

const EXAMPLES_SHOWN = 3;

/** @param {Agent} agent */
export function callingPanel(agent) {
  const caveat = caveatFor(agent);
  const isOnlyInstalled = agent.interfaces.length === 0 && agent.packages.length > 0;
  return panel(
    { title: "How to call it" },
    agent.deprecated && h("p", { class: "notice warn" }, "Its publisher or its registry advises against using it."),
    isOnlyInstalled && h("p", {}, "It has no address. Install it, and it runs on your own machine."),
    caveat && h("p", { class: "notice warn" }, caveat),
    agent.interfaces.length === 0 && agent.a2aEndpoint && facts([["Card", addressLink(agent.a2aEndpoint)]]),
    agent.interfaces.map((entry, index) => interfaceView(entry, agent, index === 0)),
    exampleRequests(agent),
    agent.documentationUrl && facts([["Docs", addressLink(agent.documentationUrl)]]),
  );
}

/** @param {Agent} agent */
function exampleRequests({ exampleRequests: examples }) {
  const look = { key: "example requests", list: h("ul"), first: EXAMPLES_SHOWN };
  const { list, button } = foldedRows(look, examples, (text) => h("li", { dir: "auto" }, foldedText(text, 300)));
  return examples.length > 0 && facts([["Examples", h("div", {}, list, button)]]);
}

/** @param {Agent} agent */
function caveatFor(agent) {
  const { interfaces, callable, a2aEndpoint, agentCardsJson } = agent;
  if (agent.active === false) return "The agent says that it is inactive.";
  if (interfaces.length === 0) {
    if (a2aEndpoint && agentCardsJson.length === 0)
      return "Its card says where to call it, and has not been read here.";
    if (isRegistrationUnread(agent)) return "Its registration has not been read, so no address is known.";
    return agent.packages.length === 0 && "It names no address that takes calls.";
  }
  const hasOpenVariables = interfaces.some(({ url, variables }) => variables.length > 0 && hasPlaceholder(url));
  if (!callable && hasOpenVariables) return "It cannot be called until you fill in the variables of its address.";
  if (!callable) return "Others cannot call it: each address is private, unfinished or not a web address.";
  // A failing address is reported at the top of the page.
  return agent.health === "OFFLINE" && failingProbes(agent).length === 0 && "It was offline at its last check.";
}

/** @type {(entry: Interface, agent: Agent, isPreferred: boolean) => HTMLElement} */
function interfaceView(entry, agent, isPreferred) {
  const isA2a = entry.protocol === "A2A";
  const protocol = shortened([entry.protocol || "Other", entry.protocolVersion].filter(Boolean).join(" "), 60);
  const summary = [
    h("strong", { class: "protocol" }, protocol),
    " ",
    h("span", { class: "address" }, shownAddress(entry.url)),
  ];
  const key = `interface ${protocol} ${entry.transport} ${entry.url}`;
  /** @param {string[]} modes */
  const listed = (modes) => isA2a && modes.length > 0 && foldedText(modes.join(", "), 300);
  return disclosure({ key, summary, className: "interface", isOpen: isPreferred }, () => [
    facts([
      ["Transport", entry.transport ? shortened(entry.transport, 60) : "Not stated"],
      ...needs(entry, agent),
      ["Takes", listed(agent.inputModes)],
      ["Gives", listed(agent.outputModes)],
      ["Streaming", isA2a && agent.streaming && "Yes"],
    ]),
    commandView(
      "request",
      requestFor(entry, agent),
      copyButton("Copy the address", () => entry.url),
    ),
  ]);
}
