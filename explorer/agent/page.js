// One agent's page: loads it and lays it out.

import { agentIdIn } from "../search/identity.js";
import { displayName } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { OFF_CHAIN } from "../ui/labels.js";
import { failure, placeholder, skeleton } from "../ui/states.js";
import { callingPanel } from "./calling.js";
import { cardsPanel } from "./cards.js";
import { checksPanel } from "./checks.js";
import { detailsPanel, endpointsPanel } from "./details.js";
import { registrationPanel } from "./documents.js";
import { feedbackPanel } from "./feedback.js";
import { agentHeader } from "./header.js";
import { healthPanel } from "./health.js";
import { historyPanel } from "./history.js";
import { indexingPanel } from "./indexing.js";
import { installPanel } from "./install.js";
import { loadAgent } from "./loading.js";
import { problemsNotice } from "./problems.js";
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
      /** @type {Agent | null} */
      let shown = null;
      async function load() {
        const answer = await loadAgent(key, signal);
        const before = shown;
        shown = answer.agent;
        if (answer.agent) document.title = `${displayName(answer.agent)} · agentdex`;
        // Building the view already takes the Refresh button off the page, and the focus with it.
        keepingFocus(element, () =>
          fill(element, answer.agent ? view(answer.agent, answer, refresh, signal) : notFound(id, refresh)),
        );
        return { before, answer };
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
  const health = healthPanel(agent, status.fetching);
  const indexing = indexingPanel(agent, status.fetching);
  const forUse = [
    callingPanel(agent),
    installPanel(agent),
    skillsPanel(agent),
    mcpPanel(agent),
    historyPanel(agent),
    feedbackPanel(agent, feedback, signal),
  ];
  const forTrust = [
    health,
    checksPanel(agent),
    reputationPanel(agent, status),
    detailsPanel(agent),
    endpointsPanel(agent),
    indexing,
    cardsPanel(agent),
    registrationPanel(agent),
  ];
  return [
    agentHeader(agent, chain.chainCounts, refresh.button),
    refresh.outcome,
    problemsNotice(agent, { health, indexing }),
    h("div", { class: "agent-columns" }, h("div", {}, forUse), h("div", {}, forTrust)),
  ];
}

/**
 * @param {string} id
 * @param {ReturnType<typeof refreshControl>} [refresh] Asks the chain for an agent that is not indexed yet.
 */
function notFound(id, refresh) {
  const advice = id.startsWith(`${OFF_CHAIN}:`)
    ? ["If it is yours, ", h("a", { href: "?view=connect" }, "publish it"), ". "]
    : ["If it is new, ", h("a", { href: "?view=status" }, "check that its chain is followed and up to date"), ". "];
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
    h("p", {}, advice, "It may have been removed or blocked here."),
    refresh?.button,
    refresh?.outcome,
  );
}
