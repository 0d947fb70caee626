// One agent's page: loads it and lays it out.

import { graphql } from "../api.js";
import { agentIdIn } from "../search/identity.js";
import { displayName } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { failure, placeholder, skeleton } from "../ui/states.js";
import { callingPanel } from "./calling.js";
import { cardsPanel } from "./cards.js";
import { checksPanel } from "./checks.js";
import { detailsPanel, endpointsPanel } from "./details.js";
import { registrationPanel } from "./documents.js";
import { feedbackPanel } from "./feedback.js";
import { agentHeader } from "./header.js";
import { indexingPanel } from "./indexing.js";
import { agentQuery } from "./query.js";
import { refreshControl } from "./refresh.js";
import { reputationPanel } from "./reputation.js";
import { mcpPanel, skillsPanel } from "./skills.js";

/** @import { Agent, AgentAnswer } from "./query.js" */

/** @returns {import("../app.js").Page} */
export function agentPage() {
  const element = h("div", { class: "agent-page" });
  return {
    element,
    async show(params, signal) {
      const id = params.get("agent") ?? "";
      const [, chainId, agentId] = agentIdIn(id)?.match(/^(\d+):(.+)$/s) ?? [];
      document.title = "Agent · agentdex";
      if (!agentId) return fill(element, notFound(id));

      const key = { chainId, agentId };
      const refresh = refreshControl(key, load, signal);
      async function load() {
        /** @type {AgentAnswer} */
        const answer = await graphql(agentQuery(key), { signal });
        if (answer.agent) document.title = `${displayName(answer.agent)} · agentdex`;
        // Building the view already takes the Refresh button off the page, and the focus with it.
        keepingFocus(element, () =>
          fill(element, answer.agent ? view(answer.agent, answer, refresh, signal) : notFound(id, refresh)),
        );
        return answer;
      }
      fill(element, skeleton(3));
      try {
        await load();
      } catch (error) {
        if (!signal.aborted) fill(element, failure(error));
      }
    },
  };
}

/**
 * @param {Agent} agent
 * @param {AgentAnswer} answer
 * @param {ReturnType<typeof refreshControl>} refresh
 * @param {AbortSignal} signal
 */
function view(agent, { feedback, chain, status }, refresh, signal) {
  const forCallers = [
    callingPanel(agent),
    checksPanel(agent),
    reputationPanel(agent, status),
    cardsPanel(agent),
    skillsPanel(agent),
    mcpPanel(agent),
    feedbackPanel(agent, feedback, signal),
  ];
  const forOwners = [
    detailsPanel(agent),
    endpointsPanel(agent),
    indexingPanel(agent, status.fetching),
    registrationPanel(agent),
  ];
  return [
    agentHeader(agent, chain.chainCounts, refresh.button),
    refresh.outcome,
    h("div", { class: "agent-columns" }, h("div", {}, forCallers), h("div", {}, forOwners)),
  ];
}

/**
 * @param {string} id
 * @param {ReturnType<typeof refreshControl>} [refresh] Asks the chain for an agent that is not indexed yet.
 */
function notFound(id, refresh) {
  return placeholder(
    "search",
    "This agent is not in the catalogue",
    h(
      "p",
      {},
      "Nothing has the id ",
      h("code", {}, id),
      ". An id is a chain id and an agent id, as in ",
      h("code", {}, "8453:17"),
      ".",
    ),
    h(
      "p",
      {},
      "If it was registered a moment ago, ",
      h("a", { href: "?view=status" }, "check that its chain is followed and up to date"),
      ". It may also have been removed or blocked here.",
    ),
    refresh?.button,
    refresh?.outcome,
  );
}
