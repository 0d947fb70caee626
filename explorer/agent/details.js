// The addresses that an agent declares, who owns it, and its other plain facts.

import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { foldedText } from "../ui/folding.js";
import { number, shortened, time } from "../ui/format.js";
import { ORIGINS } from "../ui/labels.js";
import { addressLink } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";

/** @import { Agent } from "./query.js" */

/** @param {Agent} agent */
export function endpointsPanel({ endpoints }) {
  if (endpoints.length === 0) return undefined;
  return panel(
    { title: "Endpoints", count: endpoints.length },
    facts(endpoints.map(({ protocol, url }) => [shortened(protocol, 24) || "Other", addressLink(url)])),
  );
}

/** @param {Agent} agent */
export function detailsPanel(agent) {
  const {
    agentIdentityOwnerAccount: owner,
    agentAccount: wallet,
    validationRequestedCount: requested,
    agentUri,
  } = agent;
  const isInline = agentUri && /^\s*(data:|\{)/i.test(agentUri);
  return panel(
    { title: "Details" },
    facts([
      ["Id", h("span", { class: "address" }, agent.id)],
      ["Origin", agent.team && agent.origin === "IMPORT" ? "Published" : (ORIGINS[agent.origin] ?? agent.origin)],
      ["Team", agent.team],
      ["Server name", code(agent.serverName)],
      ["Listed by", agent.sources.length > 0 && h("ul", {}, agent.sources.map(sourceRow))],
      ["Provider", provider(agent)],
      ["Owner", accountLink(owner)],
      [
        "Its controller",
        agent.eoaAgentIdentityOwnerAccount !== owner && accountLink(agent.eoaAgentIdentityOwnerAccount),
      ],
      ["Wallet", wallet !== owner && accountLink(wallet)],
      ["Its controller", wallet !== owner && agent.eoaAgentAccount !== wallet && accountLink(agent.eoaAgentAccount)],
      ["Registry", code(agent.agentRegistry)],
      ["Agent URI", isInline ? "Holds the registration itself" : agentUri && addressLink(agentUri)],
      ["DID", code(agent.did)],
      ["Category", listed([agent.agentCategory])],
      ["Version", listed([agent.version])],
      ["Tags", listed(agent.tags)],
      ["Domains", listed(agent.oasfDomains)],
      ["Trust models", listed(agent.trustModels)],
      ["Trust level", agent.trustLevel?.toLowerCase()],
      ["Lowest rate", agent.rate !== null && listed([`${number(agent.rate)} ${agent.currency ?? ""}`])],
      [
        "Validations",
        requested ? `${number(agent.validationCompletedCount ?? 0)} of ${number(requested)} answered` : null,
      ],
      // Without a block, the time may be only when this catalogue first stored the agent.
      [agent.createdAtBlock > 0 ? "Registered" : "Added", time(agent.createdAtTime)],
      ["Changed", agent.updatedAtTime ? time(agent.updatedAtTime) : null],
      [lastSeenLabel(agent), agent.lastSeenAt ? time(agent.lastSeenAt) : null],
    ]),
  );
}

/**
 * An agent can write to its registry while its own address is closed.
 * @param {Agent} agent
 */
const lastSeenLabel = ({ origin }) => (["CHAIN", "IMPORT"].includes(origin) ? "Last answer" : "Last write or answer");

/** @param {(string | null)[]} values */
const listed = (values) => values.some(Boolean) && foldedText(values.join(", "), 300);

/** @param {string | null} text */
const code = (text) => text && h("span", { class: "address" }, foldedText(text, 300));

/** @param {string} name */
const sourceRow = (name) => h("li", {}, h("a", { href: hrefOf({ from: name }) }, name));

/** @param {Agent} agent */
function provider({ provider }) {
  if (!provider) return undefined;
  const name = provider.organization && h("div", { dir: "auto" }, shortened(provider.organization, 200));
  return h("div", {}, name, provider.url && addressLink(provider.url));
}

/** @param {string | null} account `CHAIN:0x…`, or empty. */
function accountLink(account) {
  if (!account) return undefined;
  const address = account.slice(account.indexOf(":") + 1);
  return h("a", { class: "address", href: hrefOf({ q: address }), title: "Find this account's agents" }, address);
}
