// One row of the results.

import { agentHref } from "../router.js";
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
import { counted, number, roughly, shortened, time } from "../ui/format.js";
import { marked, reasonsLine } from "./reasons.js";
import { FIRST_PAGE, includes, isAtOrBelow, searchHref } from "./state.js";

/** @import { Hit, Match } from "./query.js" */
/** @import { Search } from "./state.js" */

const SKILLS_SHOWN = 4;

/**
 * @param {Match} match
 * @param {{ search: Search, isFolded: boolean, chains: import("../ui/labels.js").NamedChain[] }} context
 */
export function hitRow({ agent, matchReasons }, { search, isFolded, chains }) {
  const reasons = matchReasons ?? [];
  const link = h("a", { href: agentHref(agent.id), dir: "auto" }, marked(displayName(agent), "name", reasons));
  return h(
    "li",
    { class: "hit" },
    avatar(agent),
    h(
      "div",
      { class: "hit-body" },
      h(
        "div",
        { class: "hit-title" },
        h("h3", {}, link),
        isFolded && copiesLink(agent),
        h("span", { class: "badges" }, protocolBadges(agent), passedCheckBadges(agent)),
      ),
      agent.description && h("p", { dir: "auto" }, marked(shortened(agent.description, 400), "description", reasons)),
      skillChips(agent, search, reasons),
      reasonsLine(reasons),
    ),
    h(
      "div",
      { class: "hit-facts" },
      healthBadge(agent),
      h("span", {}, shortened(whereRegistered(agent, chains), 48)),
      standing(agent),
    ),
  );
}

/** @param {Hit} agent */
function standing({ reputation, feedbackAverageScore, createdAtTime }) {
  if (reputation.rating !== null) {
    return h("span", {}, `Rated ${roughly(reputation.rating)} by ${counted(reputation.reviewerCount, "reviewer")}`);
  }
  // The rating's filter and order count only feedback that this server has read itself.
  if (feedbackAverageScore !== null) return h("span", {}, `Imported score ${roughly(feedbackAverageScore)}`);
  return h("span", {}, "Added ", time(createdAtTime));
}

/**
 * The skills that were ticked come first, then those with a word of the text, since they are why the agent is listed.
 * @type {(agent: Hit, search: Search, reasons: string[]) => HTMLElement | undefined}
 */
function skillChips({ id: agentId, skills, a2aSkills }, search, reasons) {
  if (skills.length === 0) return undefined;
  /** @param {string} id */
  const counts = (id) => !search.a2aOnly || includes(a2aSkills, id);
  /** @param {string} id */
  const isTicked = (id) =>
    (includes(search.skill, id) || search.under.some((path) => isAtOrBelow(id, path))) && counts(id);
  const words = reasons.find((reason) => reason.startsWith("skills: "))?.match(/(?<=[:,] )[^ ,]+/g) ?? [];
  /** @param {string} id */
  const weight = (id) =>
    isTicked(id) ? words.length + 1 : words.filter((word) => id.toLowerCase().includes(word)).length;

  const ids = skills.map(({ skillId }) => skillId).sort((left, right) => weight(right) - weight(left));
  const chips = ids.slice(0, SKILLS_SHOWN).map((id) => {
    // The chip must find at least the agent that shows it.
    const href = searchHref({
      ...search,
      ...FIRST_PAGE,
      skill: [id],
      under: [],
      a2aOnly: search.a2aOnly && counts(id),
    });
    return h(
      "a",
      { class: isTicked(id) ? "chip chosen" : "chip", href, title: id, "data-focus": `${agentId} ${id}` },
      h("span", {}, id.split("/").at(-1) || id),
    );
  });
  const rest = ids.length - chips.length;
  return h("div", { class: "chips" }, chips, rest > 0 && h("span", { class: "muted" }, `+${number(rest)} more`));
}
