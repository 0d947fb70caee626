// One page of agents, or the reason why there is none.

import { agentHref } from "../router.js";
import { avatar, displayName, healthBadge, protocolBadges, whereRegistered } from "../ui/agent-parts.js";
import { h } from "../ui/dom.js";
import { counted, number, shortened, time } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { emptyCatalogue, placeholder } from "../ui/states.js";
import { PAGE_SIZE } from "./query.js";
import { fold, includes, searchHref } from "./state.js";

/** @import { Search } from "./state.js" */
/** @typedef {import("../ui/agent-parts.js").AgentSummary & { skills: { skillId: string }[] }} Hit */
/** @typedef {{ total: number, agents: Hit[], chainCounts: { chainId: number, name: string }[] }} Results */

const SKILLS_SHOWN = 4;

/**
 * @param {Search} search
 * @param {{ results: Results, status: { agents: number } }} answer
 */
export function resultsView(search, { results, status }) {
  const pages = Math.ceil(results.total / PAGE_SIZE);
  if (results.total === 0) return status.agents === 0 ? emptyCatalogue() : noMatches();
  if (results.agents.length === 0) {
    const lastPage = h("a", { class: "button", href: searchHref({ ...search, page: pages }) }, "Go to the last page");
    return placeholder("search", `This search has only ${counted(pages, "page")}`, lastPage);
  }
  const hits = results.agents.map((agent) => hit(agent, search, results.chainCounts));
  return [h("ol", { class: "card hits", "aria-label": "Agents" }, hits), pages > 1 && pager(search, pages)];
}

/** @type {(agent: Hit, search: Search, chains: Results["chainCounts"]) => HTMLElement} */
function hit(agent, search, chains) {
  const link = h("a", { href: agentHref(agent.id), dir: "auto", "data-focus": agent.id }, displayName(agent));
  const { feedbackCount, feedbackAverageScore } = agent;
  // The count is of all feedback, and the average only of the ratings among it.
  const feedback =
    feedbackCount &&
    feedbackAverageScore !== null && [
      h("span", {}, `Rated ${number(feedbackAverageScore)}`),
      h("span", {}, counted(feedbackCount, "feedback entry", "feedback entries")),
    ];
  return h(
    "li",
    { class: "hit" },
    avatar(agent),
    h(
      "div",
      { class: "hit-body" },
      h("div", { class: "hit-title" }, h("h3", {}, link), h("span", { class: "badges" }, protocolBadges(agent))),
      agent.description && h("p", { dir: "auto" }, shortened(agent.description, 400)),
      skillChips(agent, search),
    ),
    h(
      "div",
      { class: "hit-facts" },
      healthBadge(agent),
      h("span", {}, whereRegistered(agent, chains)),
      feedback || h("span", {}, "Added ", time(agent.createdAtTime)),
    ),
  );
}

/**
 * The skills that were asked for come first, since they are why the agent is listed.
 * @type {(agent: Hit, search: Search) => HTMLElement | undefined}
 */
function skillChips({ skills }, search) {
  if (skills.length === 0) return undefined;
  /** @param {string} id */
  const isWanted = (id) =>
    includes(search.skill, id) || search.under.some((path) => `${fold(id)}/`.startsWith(`${fold(path)}/`));
  const ids = skills.map(({ skillId }) => skillId);
  const shown = [...ids.filter(isWanted), ...ids.filter((id) => !isWanted(id))].slice(0, SKILLS_SHOWN);
  const chips = shown.map((id) => {
    const href = searchHref({ ...search, skill: [id], under: [], page: 1 });
    return h(
      "a",
      { class: isWanted(id) ? "chip chosen" : "chip", href, title: id },
      h("span", {}, id.split("/").at(-1) || id),
    );
  });
  const rest = ids.length - shown.length;
  return h("div", { class: "chips" }, chips, rest > 0 && h("span", { class: "muted" }, `+${number(rest)} more`));
}

/** @type {(search: Search, pages: number) => HTMLElement} */
function pager(search, pages) {
  /** @type {(page: number, ...label: (Node | string)[]) => HTMLElement} */
  const step = (page, ...label) =>
    page >= 1 && page <= pages ? h("a", { class: "button", href: searchHref({ ...search, page }) }, label) : h("span");
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    step(search.page - 1, icon("previous"), "Previous"),
    h("span", { class: "muted" }, `Page ${number(search.page)} of ${number(pages)}`),
    step(search.page + 1, "Next", icon("next")),
  );
}

function noMatches() {
  return placeholder(
    "search",
    "No agents match",
    h("p", {}, "Try other words or fewer filters."),
    h(
      "p",
      {},
      "Looking for your own agent? Search for its id, as in ",
      h("code", {}, "8453:17"),
      ", or for its owner's address. Its page says what was indexed and what to change.",
    ),
    h("a", { class: "button", href: "./" }, "Show all agents"),
  );
}
