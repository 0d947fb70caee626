// One row of the results: an agent, or a skill with its agent.

import { agentHref, hrefOf } from "../router.js";
import {
  avatar,
  copiesLink,
  displayName,
  healthBadge,
  passedCheckBadges,
  protocolBadges,
  whereRegistered,
} from "../ui/agent-parts.js";
import { h } from "../ui/dom.js";
import { counted, roughly, shortened, time } from "../ui/format.js";
import { OFF_CHAIN } from "../ui/labels.js";
import { clipped } from "./clipped.js";
import { matchedSkillList, skillChips, skillTitle } from "./hit-skills.js";
import { foundWords, marked, reasonsLine } from "./reasons.js";

/** @import { AgentSummary } from "../ui/agent-parts.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { NamedChain } from "../ui/labels.js" */
/** @import { Folding } from "./conditions.js" */
/** @import { Hit, Match, SkillMatch } from "./query.js" */
/** @import { Search } from "./state.js" */

const DESCRIPTION_CHARS = 140;

/**
 * @param {Match} match
 * @param {{ search: Search, hasWords: boolean, folding: Folding, chains: NamedChain[] }} context
 */
export function agentRow({ agent, isWeak, matchReasons, matchedSkills }, { search, hasWords, folding, chains }) {
  const reasons = matchReasons ?? [];
  const words = foundWords(reasons);
  const link = h("a", { href: agentHref(agent.id), dir: "auto" }, marked(displayName(agent), words));
  return row(
    agent,
    chains,
    h("div", { class: "hit-title" }, h("h3", {}, link), badges(agent, hasWords && isWeak)),
    description(agent.description, words),
    hasWords && matchedSkills.length > 0
      ? matchedSkillList(matchedSkills, agent, search, words)
      : skillChips(agent, search),
    h(
      "div",
      { class: "hit-foot" },
      reasonsLine(reasons),
      folding.collapseCopies && copiesLink(agent),
      folding.collapseHosts && hostLink(agent),
    ),
  );
}

/**
 * @param {SkillMatch} match
 * @param {{ words: string[], chains: NamedChain[] }} context
 */
export function skillRow({ skill, agent, isWeak }, { words, chains }) {
  const title = skillTitle(skill);
  const target = { href: agentHref(agent.id), dir: "auto", "data-focus": `${agent.id} ${skill.skillId}` };
  return row(
    agent,
    chains,
    h(
      "div",
      { class: "hit-title" },
      h("h3", {}, h("a", target, marked(title, words))),
      title !== skill.skillId && h("code", {}, marked(shortened(skill.skillId, 120), words)),
    ),
    description(skill.description, words),
    h(
      "div",
      { class: "hit-title offered-by" },
      h("span", {}, "Offered by ", h("b", { dir: "auto" }, marked(displayName(agent), words))),
      badges(agent, isWeak),
    ),
  );
}

/** @type {(agent: AgentSummary, chains: NamedChain[], ...body: Child[]) => HTMLElement} */
const row = (agent, chains, ...body) =>
  h(
    "li",
    { class: "hit" },
    avatar(agent),
    h("div", { class: "hit-body" }, body),
    h(
      "div",
      { class: "hit-facts" },
      agent.health !== "UNKNOWN" && healthBadge(agent),
      h("span", { dir: "auto" }, shortened(whereabouts(agent, chains), 48)),
      standing(agent),
    ),
  );

/**
 * An off-chain id is often a hash, and says less than the host.
 * @type {(agent: AgentSummary, chains: NamedChain[]) => string}
 */
const whereabouts = (agent, chains) => (agent.chainId === OFF_CHAIN && agent.publisher) || whereRegistered(agent, chains);

/** @type {(agent: AgentSummary, isWeak: boolean) => HTMLElement} */
const badges = (agent, isWeak) =>
  h(
    "span",
    { class: "badges" },
    protocolBadges(agent),
    passedCheckBadges(agent),
    isWeak && h("span", { class: "badge warn" }, "Weak match"),
  );

/** @type {(text: string | null, words: string[]) => Child} */
const description = (text, words) => text && h("p", {}, clipped(text, DESCRIPTION_CHARS, words));

/**
 * Leads to every agent of the host, whether or not it matches.
 * @param {Hit} agent
 */
function hostLink({ id, publisher, publisherCount, copyCount }) {
  if (!publisher || publisherCount <= copyCount) return undefined;
  return h(
    "a",
    { class: "copies", href: hrefOf({ publisher }), "data-focus": `host:${id}` },
    `All ${counted(publisherCount, "agent")} on `,
    h("bdi", {}, shortened(publisher, 60)),
  );
}

/** @param {AgentSummary} agent */
function standing({ reputation, feedbackAverageScore, createdAtTime }) {
  if (reputation.rating !== null) {
    return h("span", {}, `Rated ${roughly(reputation.rating)} by ${counted(reputation.reviewerCount, "reviewer")}`);
  }
  // The rating's filter and order count only feedback that this server has read itself.
  if (feedbackAverageScore !== null) return h("span", {}, `Imported score ${roughly(feedbackAverageScore)}`);
  return h("span", {}, "Added ", time(createdAtTime));
}
