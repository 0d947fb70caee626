// One thing that the server keeps up with: a chain, a source or the embedding.

import { h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";

/** @import { Child } from "../ui/dom.js" */

/**
 * @param {object} row
 * @param {Child | Child[]} row.title
 * @param {{ label: string, tone: string }} row.state
 * @param {(Child | Child[])[]} row.facts Short ones, which stand side by side.
 * @param {(string | false | null)[]} row.remarks The server's own words, each with the row's whole width.
 */
export function reportRow({ title, state, facts, remarks }) {
  return h(
    "li",
    {},
    h("div", { class: "row-title" }, h("strong", {}, title), h("span", { class: `health ${state.tone}` }, state.label)),
    h(
      "p",
      { class: "row-facts" },
      facts.flatMap((fact) => (fact ? [h("span", {}, fact), " "] : [])),
    ),
    remarks.map((remark) => remark && h("p", { class: `notice ${state.tone}` }, withCode(remark))),
  );
}
