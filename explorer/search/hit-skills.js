// The skills in an agent's row. Each leads to the agents that have it.

import { fill, h } from "../ui/dom.js";
import { number, shortened } from "../ui/format.js";
import { ignoreSecondClick } from "../ui/pointer.js";
import { clipped } from "./clipped.js";
import { hasMark, marked } from "./reasons.js";
import { changedHref, includes, isAtOrBelow } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Hit, Skill } from "./query.js" */
/** @import { Search } from "./state.js" */

const MOST_FIRST_CHIPS = 4;
/** About one line of chips. */
const FIRST_CHIPS_CHARS = 64;
const DESCRIPTION_CHARS = 70;

/** @param {string} id */
const lastSegment = (id) => id.split("/").at(-1) || id;

/** @param {Skill} skill */
export const skillTitle = ({ name, skillId }) => shortened(name?.trim() || skillId, 120);

/**
 * The skills that the server matched, with the words marked.
 * @type {(skills: Skill[], agent: Hit, search: Search, words: string[]) => HTMLElement}
 */
export function matchedSkillList(skills, agent, search, words) {
  const items = skills.map((skill) => {
    const { skillId, description } = skill;
    // The words may be anywhere: in the name, in the id's last segment or further up its path.
    const labels = [skillTitle({ ...skill, skillId: lastSegment(skillId) }), lastSegment(skillId), skillId];
    const label = marked(labels.find((text) => hasMark(text, words)) ?? labels[0], words);
    const about = description && h("span", { class: "muted" }, clipped(description, DESCRIPTION_CHARS, words));
    return h("li", {}, chip(skillId, label, agent, search), " ", about);
  });
  return h("ul", { class: "matched-skills", "aria-label": "Matched skills" }, items);
}

/**
 * The skills that were ticked come first, since they are why the agent is listed.
 * @type {(agent: Hit, search: Search) => Child}
 */
export function skillChips(agent, search) {
  if (agent.skills.length === 0) return undefined;
  /** @param {string} id */
  const weight = (id) => Number(isTicked(id, agent, search));
  const ids = agent.skills.map(({ skillId }) => skillId).sort((left, right) => weight(right) - weight(left));
  /** @param {string[]} shown */
  const chips = (shown) => shown.map((id) => chip(id, [lastSegment(id)], agent, search));
  const lengths = ids.slice(0, MOST_FIRST_CHIPS).map((id) => lastSegment(id).length);
  while (lengths.length > 1 && lengths.reduce((sum, length) => sum + length) > FIRST_CHIPS_CHARS) lengths.pop();
  const first = ids.slice(0, lengths.length);
  const rest = ids.slice(first.length);
  const onclick = () => {
    ignoreSecondClick();
    fill(element, chips(ids));
  };
  // The button hands its focus to the first chip that it reveals.
  const attributes = { class: "link", "data-focus": `${agent.id} ${rest[0]}`, onclick };
  const more = h("button", attributes, `+${number(rest.length)} more`);
  const element = h("div", { class: "chips" }, chips(first), rest.length > 0 && more);
  return element;
}

/** @type {(id: string, label: Child[], agent: Hit, search: Search) => HTMLElement} */
function chip(id, label, agent, search) {
  // The chip must find at least the agent that shows it.
  const href = changedHref(search, { skill: [id], under: [], a2aOnly: search.a2aOnly && counts(id, agent, search) });
  const style = isTicked(id, agent, search) ? "chip chosen" : "chip";
  return h("a", { class: style, href, title: id, "data-focus": `${agent.id} ${id}` }, h("span", {}, label));
}

/** @type {(id: string, agent: Hit, search: Search) => boolean} */
const counts = (id, agent, search) => !search.a2aOnly || includes(agent.a2aSkills, id);

/** @type {(id: string, agent: Hit, search: Search) => boolean} */
const isTicked = (id, agent, search) =>
  (includes(search.skill, id) || search.under.some((path) => isAtOrBelow(id, path))) && counts(id, agent, search);
