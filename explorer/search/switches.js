// The controls above the results: what is listed, and how far the list is thinned out.

import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { applicable } from "./conditions.js";

/** @import { Identity } from "./identity.js" */
/** @import { ChangeSearch, Search } from "./state.js" */

/** @param {ChangeSearch} change */
export function listSwitch(change) {
  const [agents, skills] = [false, true].map((listsSkills) =>
    h("input", { type: "radio", name: "list", onchange: () => change({ listsSkills, sort: "" }) }),
  );
  return {
    element: h(
      "div",
      { class: "segmented", role: "radiogroup", "aria-label": "What to list" },
      h("label", {}, agents, "Agents"),
      h("label", {}, skills, "Skills"),
    ),
    /** @param {Search} search */
    show: (search) => ((search.listsSkills ? skills : agents).checked = true),
  };
}

/** @type {(search: Search, identity: Identity | undefined, change: ChangeSearch) => import("../ui/dom.js").Child[]} */
export function scopeChips(search, identity, change) {
  /** @type {(label: string, isOn: boolean, flipped: Partial<Search>) => HTMLElement} */
  const chip = (label, isOn, flipped) =>
    h(
      "button",
      {
        class: isOn ? "chip chosen" : "chip",
        "aria-pressed": String(isOn),
        "data-focus": `scope:${label}`,
        onclick: () => change(flipped),
      },
      label,
      icon("close"),
    );
  const { usable, hosts, copies } = applicable(search, identity);
  return [
    usable && chip("Callable or installable", search.usableOnly, { usableOnly: !search.usableOnly }),
    hosts && chip("One per host", search.onePerHost, { onePerHost: !search.onePerHost }),
    copies && chip("Fold copies", !search.unfolded, { unfolded: !search.unfolded }),
  ];
}
