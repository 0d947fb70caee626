// The fetches that fail, by host and cause. Each group leads to its agents.

import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { foldedRows } from "../ui/folding.js";
import { counted, number, shortened } from "../ui/format.js";
import { panel } from "../ui/panel.js";

/** @typedef {{ host: string, cause: string, fetches: number }} FailureGroup */

/**
 * @param {FailureGroup[]} groups The largest ones.
 * @param {number} total
 */
export function failuresPanel(groups, total) {
  const heading = { title: "Failing fetches", count: total };
  if (groups.length === 0) return panel(heading, h("p", { class: "muted" }, "No address failed at its last fetch."));
  const columns = ["Host", "Cause", "Addresses"].map((name) => h("th", { scope: "col" }, name));
  const unlisted = total - groups.reduce((sum, group) => sum + group.fetches, 0);
  const { list, button } = foldedRows({ key: "failure groups", list: h("tbody") }, groups, groupRow);
  return panel(
    heading,
    h("table", {}, h("thead", {}, h("tr", {}, columns)), list),
    button,
    h(
      "p",
      { class: "small" },
      unlisted > 0 && `Smaller groups hold ${counted(unlisted, "more address", "more addresses")}. `,
      h("a", { href: hrefOf({ view: "failures" }) }, "List all agents that cannot be read or reached"),
    ),
  );
}

/** @param {FailureGroup} group */
function groupRow({ host, cause, fetches }) {
  const link = h(
    "a",
    { class: "address", href: hrefOf({ view: "failures", host, cause }) },
    shortened(host, 300) || "No host",
  );
  return h("tr", {}, h("th", { scope: "row" }, link), h("td", {}, cause), h("td", {}, number(fetches)));
}
