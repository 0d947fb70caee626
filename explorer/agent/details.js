// Where an agent is reached, who owns it, and its other plain facts.

import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { ORIGINS, number, shortened, time } from "../ui/format.js";
import { addressLink } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";

/** @import { Agent } from "./query.js" */

/** @param {Agent} agent */
export function endpointsPanel({ endpoints, mcpTools }) {
  if (endpoints.length === 0) return undefined;
  return panel(
    { title: "Endpoints", count: endpoints.length },
    facts(endpoints.map(({ protocol, url }) => [shortened(protocol, 24) || "Other", addressLink(url)])),
    mcpTools.length > 0 && facts([["MCP tools", listed(mcpTools)]]),
  );
}

/** @param {Agent} agent */
export function detailsPanel(agent) {
  const { agentIdentityOwnerAccount: owner, validationRequestedCount: requested, agentUri } = agent;
  const isInline = agentUri && /^\s*(data:|\{)/i.test(agentUri);
  return panel(
    { title: "Details" },
    facts([
      ["Id", code(agent.id)],
      ["Origin", ORIGINS[agent.origin] ?? agent.origin],
      ["Owner", accountLink(owner)],
      ["Wallet", agent.agentAccount !== owner && accountLink(agent.agentAccount)],
      ["Registry", code(agent.agentRegistry)],
      ["Agent URI", isInline ? "Holds the registration itself" : agentUri && addressLink(agentUri)],
      ["DID", code(agent.did)],
      ["Category", listed([agent.agentCategory])],
      ["Version", listed([agent.version])],
      ["Domains", listed(agent.oasfDomains)],
      ["Trust models", listed(agent.trustModels)],
      ["Trust level", agent.trustLevel?.toLowerCase()],
      ["Lowest rate", agent.rate !== null && listed([`${agent.rate} ${agent.currency ?? ""}`])],
      [
        "Validations",
        requested ? `${number(agent.validationCompletedCount ?? 0)} of ${number(requested)} answered` : null,
      ],
      ["Registered", time(agent.createdAtTime)],
      ["Changed", agent.updatedAtTime ? time(agent.updatedAtTime) : null],
      ["Last seen", agent.lastSeenAt ? time(agent.lastSeenAt) : null],
    ]),
  );
}

/** @param {(string | null)[]} values */
const listed = (values) => shortened(values.join(", "), 1000);

/** @param {string | null} text */
const code = (text) => text && h("span", { class: "address" }, shortened(text, 300));

/** @param {string} account `CHAIN:0x…`, or empty. */
function accountLink(account) {
  const address = account.slice(account.indexOf(":") + 1);
  const href = hrefOf(new URLSearchParams({ q: address }));
  return account && h("a", { class: "address", href, title: "Find this account's agents" }, address);
}
