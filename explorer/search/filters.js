// The filters other than skills.

import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { CHECKS, CHECK_CLAIMS, HEALTHS, chainName } from "../ui/labels.js";
import { ORIGIN_CHOICES, PROTOCOLS, toggled } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { NamedChain } from "../ui/labels.js" */
/** @import { Counts } from "./query.js" */
/** @import { ChangeSearch, ListName, Search } from "./state.js" */

const RATINGS = ["50", "80", "90"];

/** @type {(title: string, ...body: (Child | Child[])[]) => HTMLElement} */
const group = (title, ...body) => h("fieldset", {}, h("legend", {}, title), ...body);

/** @param {number | undefined} value */
const count = (value) => value !== undefined && h("span", { class: "count" }, number(value));

/**
 * @param {Search} search
 * @param {ChangeSearch} change
 */
function callableFilter({ callable }, change) {
  const onchange = () => change({ callable: !callable });
  return h(
    "label",
    { class: "option", title: "Not marked inactive, and with an address that others can reach" },
    h("input", { type: "checkbox", checked: callable, "data-focus": "callable", onchange }),
    h("span", { class: "name" }, "Callable agents only"),
  );
}

/**
 * @param {Search} search
 * @param {{ counts: Counts | undefined, knownChains: NamedChain[] }} catalogue
 * @param {ChangeSearch} change
 */
export function filterGroups(search, { counts, knownChains }, change) {
  /** @type {(name: ListName, value: string) => HTMLElement} */
  const checkbox = (name, value) =>
    h("input", {
      type: "checkbox",
      checked: search[name].includes(value),
      "data-focus": `${name}:${value}`,
      onchange: () => change({ [name]: toggled(search[name], value) }),
    });

  /** @type {(name: ListName, labels: Record<string, string>, tally?: Counts["healths"]) => HTMLElement} */
  function pills(name, labels, tally) {
    /** @param {string} value */
    const countOf = (value) => tally && (tally.find((entry) => entry.value === value.toUpperCase())?.count ?? 0);
    const options = Object.entries(labels).map(([value, label]) =>
      h("label", {}, checkbox(name, value), `${label} `, count(countOf(value))),
    );
    return h("div", { class: "pills" }, options);
  }

  const checks = Object.entries(CHECKS).map(([check, label]) =>
    h(
      "label",
      { class: "option", title: CHECK_CLAIMS[check] },
      checkbox("check", check),
      h("span", { class: "name" }, label),
    ),
  );
  const chains = listedChains(search, counts, knownChains).map((chain) =>
    h(
      "label",
      { class: "option" },
      checkbox("chain", chain.chainId),
      h("span", { class: "name" }, chain.name),
      count(chain.count),
    ),
  );
  return [
    group("Protocol", pills("protocol", PROTOCOLS, counts?.protocols), callableFilter(search, change)),
    group("Health", pills("health", HEALTHS, counts?.healths)),
    group("Checks that must pass", checks),
    group("Rating", ratingPills(search, change)),
    chains.length > 0 && group("Chain", chains),
    group("Origin", pills("origin", ORIGIN_CHOICES)),
  ];
}

/**
 * A ticked chain stays in the list when nothing on it matches.
 * @type {(search: Search, counts: Counts | undefined, known: NamedChain[]) => (NamedChain & { count?: number })[]}
 */
function listedChains(search, counts, known) {
  const matching = counts?.chains ?? [];
  const unmatched = search.chain.filter((id) => !matching.some(({ chainId }) => chainId === id));
  return [
    ...matching,
    ...unmatched.map((chainId) => ({ chainId, name: chainName(chainId, known), count: counts && 0 })),
  ];
}

/** @type {(search: Search, change: ChangeSearch) => HTMLElement} */
function ratingPills(search, change) {
  // An address may name a bound that is not among the usual ones.
  const bounds = [...new Set(["", ...RATINGS, search.rating])].sort((left, right) => Number(left) - Number(right));
  const options = bounds.map((rating) => {
    const checked = rating === search.rating;
    const onchange = () => change({ rating });
    const radio = h("input", { type: "radio", name: "rating", checked, "data-focus": `rating:${rating}`, onchange });
    return h("label", {}, radio, rating ? `${rating}+` : "Any");
  });
  return h("div", { class: "pills" }, options);
}
