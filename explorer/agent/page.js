// One agent's page: loads it, lays it out and refreshes it.

import { graphql } from "../api.js";
import { navigate } from "../router.js";
import { displayName } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { failure, messageOf, placeholder, skeleton } from "../ui/states.js";
import { detailsPanel, endpointsPanel } from "./details.js";
import { documentsPanel } from "./documents.js";
import { feedbackPanel } from "./feedback.js";
import { agentHeader } from "./header.js";
import { indexingPanel } from "./indexing.js";
import { AGENT_QUERY, REFRESH_MUTATION } from "./query.js";
import { skillsPanel } from "./skills.js";

/** @returns {import("../app.js").Page} */
export function agentPage() {
  const element = h("div", { class: "agent-page" });
  return {
    element,
    async show(params, signal) {
      const id = params.get("agent") ?? "";
      const [, chainId, agentId] = id.match(/^(\d{1,16}):(.+)$/s) ?? [];
      document.title = "Agent · agentdex";
      if (!agentId) return fill(element, notFound(id));

      const options = { variables: { chainId: Number(chainId), agentId }, signal };
      const load = async () => fill(element, view(id, await graphql(AGENT_QUERY, options), refresh));
      const refresh = refreshControl(async () => {
        const { indexAgent } = await graphql(REFRESH_MUTATION, options);
        // A failed refresh changes the report too.
        await load();
        return indexAgent;
      });
      fill(element, skeleton(3));
      await load().catch(
        (error) =>
          signal.aborted ||
          fill(
            element,
            failure(error, () => navigate(location.href)),
          ),
      );
    },
  };
}

/**
 * @param {string} id
 * @param {import("./query.js").AgentAnswer} answer
 * @param {ReturnType<typeof refreshControl>} refresh
 */
function view(id, { agent, feedback, chain, status }, refresh) {
  if (!agent) return notFound(id, refresh);
  document.title = `${displayName(agent)} · agentdex`;
  return [
    agentHeader(agent, chain.chainCounts, refresh.button),
    refresh.outcome,
    h(
      "div",
      { class: "agent-columns" },
      h("div", {}, skillsPanel(agent), endpointsPanel(agent), feedbackPanel(agent, feedback), documentsPanel(agent)),
      h("div", {}, indexingPanel(agent, status.fetching), detailsPanel(agent)),
    ),
  ];
}

/** @param {() => Promise<{ success: boolean, message: string }>} refresh */
function refreshControl(refresh) {
  const outcome = h("div", { class: "outcome", role: "status" });
  const button = h("button", { class: "button primary", onclick: run }, icon("refresh"), "Refresh");

  async function run() {
    // A button that is really disabled would drop keyboard focus.
    if (button.getAttribute("aria-disabled") === "true") return;
    button.setAttribute("aria-disabled", "true");
    fill(outcome, h("p", { class: "notice" }, "Reading this agent's documents again…"));
    const { success, message } = await refresh().catch((error) => ({ success: false, message: messageOf(error) }));
    const verdict = h("strong", {}, success ? "Refreshed" : "Not refreshed");
    fill(outcome, h("p", { class: success ? "notice good" : "notice bad" }, verdict, " – ", message));
    button.removeAttribute("aria-disabled");
    // Moving into the redrawn page took the focus from it.
    if (document.activeElement === document.body) button.focus({ preventScroll: true });
  }

  return { button, outcome };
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
