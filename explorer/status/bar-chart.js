import { hrefOf } from "../router.js";
import { h } from "../ui/dom.js";
import { number, shortened } from "../ui/format.js";

/**
 * Horizontal bars, each a link to the search that lists its agents.
 * @param {{ label: string, count: number, filter: Record<string, string>, tone?: string }[]} bars
 */
export function barChart(bars) {
  const longest = Math.max(1, ...bars.map((bar) => bar.count));
  const rows = bars.map(({ label, count, filter, tone }) => {
    const href = hrefOf(filter);
    const link = h(
      "a",
      { href, title: label, "data-focus": `bar:${href}` },
      h("span", {}, wrappingAtSlashes(shortened(label, 160))),
      h("span", { class: "count" }, number(count)),
    );
    link.style.setProperty("--share", `${(count / longest) * 100}%`);
    return h("li", { class: tone }, link);
  });
  return h("ol", { class: "bars" }, rows);
}

/**
 * Skills differ at the end of their paths, which an ellipsis would hide on a phone.
 * @param {string} label
 */
const wrappingAtSlashes = (label) => label.split(/(?<=\/)/).flatMap((segment) => [segment, h("wbr")]);
