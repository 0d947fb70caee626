// The filters other than skills, and the row that lists every chosen value.

import { h } from "../ui/dom.js";
import { HEALTHS, ORIGINS, chainName, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { LISTS, PROTOCOLS, filterCount, toggled } from "./state.js";

/** @import { ChainCount } from "../ui/format.js" */
/** @import { ChangeSearch, ListName, Search } from "./state.js" */

/**
 * @param {Search} search
 * @param {ChainCount[]} chains
 * @param {ChangeSearch} change
 */
export function filterGroups(search, chains, change) {
  /** @type {(name: ListName, value: string) => HTMLElement} */
  const checkbox = (name, value) =>
    h("input", {
      type: "checkbox",
      checked: search[name].includes(value),
      "data-focus": `${name}:${value}`,
      onchange: () => change({ [name]: toggled(search[name], value) }),
    });
  /** @type {(name: ListName, labels: Record<string, string>) => HTMLElement} */
  const pills = (name, labels) =>
    h(
      "div",
      { class: "pills" },
      Object.entries(labels).map(([value, label]) => h("label", {}, checkbox(name, value), label)),
    );
  /** @type {(title: string, body: HTMLElement | HTMLElement[]) => HTMLElement} */
  const group = (title, body) => h("fieldset", {}, h("legend", {}, title), body);

  const chainOptions = chains.map(({ chainId, name, count }) =>
    h(
      "label",
      { class: "option" },
      checkbox("chain", String(chainId)),
      h("span", { class: "name" }, name),
      h("span", { class: "count" }, number(count)),
    ),
  );
  return [
    group("Protocol", pills("protocol", PROTOCOLS)),
    group("Health", pills("health", HEALTHS)),
    chains.length > 0 && group("Chain", chainOptions),
    group("Origin", pills("origin", ORIGINS)),
  ];
}

/**
 * @param {Search} search
 * @param {ChainCount[]} chains
 * @param {ChangeSearch} change
 */
export function chosenFilters(search, chains, change) {
  /** @type {Record<ListName, (value: string) => string>} */
  const labels = {
    skill: (id) => id,
    under: (path) => `${path}/*`,
    protocol: (value) => PROTOCOLS[value],
    health: (value) => HEALTHS[value],
    chain: (id) => chainName(Number(id), chains),
    origin: (value) => ORIGINS[value],
  };
  const chips = LISTS.flatMap((name) =>
    search[name].map((value) => {
      const label = labels[name](value);
      const onclick = () => change({ [name]: toggled(search[name], value) });
      return h(
        "button",
        { class: "chip chosen", "aria-label": `Remove filter ${label}`, onclick },
        h("span", {}, label),
        icon("close"),
      );
    }),
  );
  const clear = () => change(Object.fromEntries(LISTS.map((name) => [name, []])));
  return [...chips, filterCount(search) > 1 && h("button", { class: "link", onclick: clear }, "Clear filters")];
}
