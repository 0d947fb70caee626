// The row that lists every filter in force, each with a button that lifts it.

import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { CHECKS, HEALTHS, chainName } from "../ui/labels.js";
import { ignoreSecondClick } from "../ui/pointer.js";
import { LISTS, NO_FILTERS, ORIGIN_CHOICES, PROTOCOLS, bySkill, toggled } from "./state.js";

/** @import { NamedChain } from "../ui/labels.js" */
/** @import { ChangeSearch, ListName, Search } from "./state.js" */
/** @typedef {{ label: string, removal: Partial<Search> }} Choice */

/**
 * @param {Search} search
 * @param {NamedChain[]} chains
 * @returns {Choice[]}
 */
export function choicesOf(search, chains) {
  /** @type {Record<Exclude<ListName, "skill">, (value: string) => string>} */
  const labels = {
    under: (path) => `${path}/*`,
    protocol: (value) => PROTOCOLS[value],
    health: (value) => HEALTHS[value],
    check: (value) => `${CHECKS[value]} passed`,
    chain: (id) => chainName(id, chains),
    origin: (value) => ORIGIN_CHOICES[value],
    from: (name) => `Listed by ${name}`,
  };
  const skills = bySkill(search.skill).map((ids) => ({
    label: ids.length > 1 ? `${ids[0]} (${ids.length} spellings)` : ids[0],
    removal: { skill: search.skill.filter((id) => !ids.includes(id)) },
  }));
  const choices = LISTS.filter((name) => name !== "skill").flatMap((name) =>
    search[name].map((value) => ({ label: labels[name](value), removal: { [name]: toggled(search[name], value) } })),
  );
  const hasSeveralSkills = skills.length + search.under.length > 1;
  const others = [
    search.matchAll && hasSeveralSkills && { label: "All of these skills", removal: { matchAll: false } },
    search.a2aOnly && { label: "A2A skills only", removal: { a2aOnly: false } },
    search.callable && { label: "Callable", removal: { callable: false } },
    search.rating !== "" && { label: `Rated ${search.rating} or more`, removal: { rating: "" } },
    search.copies !== "" && { label: "One group of copies", removal: { copies: "" } },
    search.publisher !== "" && { label: `On ${search.publisher}`, removal: { publisher: "" } },
  ];
  return [...skills, ...choices, ...others.filter((choice) => choice !== false)];
}

/**
 * @param {Choice[]} choices
 * @param {ChangeSearch} change
 */
export function choiceChips(choices, change) {
  /** @param {Partial<Search>} removal */
  const remove = (removal) => () => {
    ignoreSecondClick();
    change(removal);
  };
  const chips = choices.map(({ label, removal }) =>
    h(
      "button",
      {
        class: "chip chosen",
        "aria-label": `Remove filter ${label}`,
        "data-focus": `chip:${label}`,
        onclick: remove(removal),
      },
      h("span", {}, label),
      icon("close"),
    ),
  );
  const clear = h("button", { class: "link", "data-focus": "clear", onclick: remove(NO_FILTERS) }, "Clear filters");
  return [...chips, choices.length > 1 && clear];
}
