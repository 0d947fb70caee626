// What is failing, at the top of the page. The panels with the details may be far below.

import { h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { DOCUMENT_NAMES, failingProbes } from "./knowledge.js";

/**
 * @param {import("./query.js").Agent} agent
 * @param {{ indexing: HTMLElement, health: HTMLElement }} panels
 */
export function problemsNotice(agent, panels) {
  const failed = DOCUMENT_NAMES.filter(([kind]) => agent.indexing[kind].state === "FAILED");
  const rows = failed.map(([kind, name]) =>
    row(`Its ${name} could not be read`, agent.indexing[kind].error, "What to change", panels.indexing),
  );
  // An MCP server that is down fails both ways, for one reason.
  const [probe] = failingProbes(agent).filter(({ url }) => failed.every(([kind]) => agent.indexing[kind].url !== url));
  if (probe) {
    const subject = agent.indexing.probes.length > 1 ? "One of its addresses" : "Its address to call";
    const fault = probe.health === "OFFLINE" ? "does not answer" : "answers badly";
    rows.push(row(`${subject} ${fault}`, probe.answer, "What was asked", panels.health));
  }
  return rows.length > 0 && h("div", { class: "notice bad problems" }, rows);
}

/** @type {(headline: string, cause: string | null, label: string, panel: HTMLElement) => HTMLElement} */
function row(headline, cause, label, panel) {
  const onclick = () => {
    panel.tabIndex = -1;
    panel.focus({ preventScroll: true });
    panel.scrollIntoView();
  };
  const button = h("button", { class: "link", "data-focus": headline, onclick }, label);
  return h("p", {}, h("strong", {}, headline), cause && [": ", ...withCode(cause)], ". ", button);
}
