// The catalogue in figures: its size and backlog, and its agents by skill, health and chain.

import { h } from "../ui/dom.js";
import { counted, number, time } from "../ui/format.js";
import { HEALTHS } from "../ui/labels.js";
import { panel } from "../ui/panel.js";
import { barChart } from "./bar-chart.js";

/** @import { Catalogue, Status } from "./page.js" */

/** @type {(catalogue: Catalogue, health: string) => number} */
const countWith = ({ healthCounts }, health) => healthCounts.find((entry) => entry.health === health)?.count ?? 0;

/** @type {(status: Status, catalogue: Catalogue) => HTMLElement} */
export function tiles(status, catalogue) {
  const { agents, pendingFetches, indexLag } = status;
  const lagNote = indexLag ? `${counted(indexLag, "change")} not searchable yet` : "Every change is searchable";
  // An agent that was never asked may well be online.
  const unknown = countWith(catalogue, "UNKNOWN");
  const onlineNote = unknown ? `Not known for ${counted(unknown, "agent")}` : "At their last check";
  return h(
    "dl",
    { class: "tiles" },
    tile("Agents", agents, "In the catalogue"),
    tile("Online", countWith(catalogue, "ONLINE"), onlineNote),
    tile("Fetch backlog", pendingFetches, ...backlogNote(status)),
    tile("Index lag", indexLag, lagNote),
  );
}

/** @param {Catalogue} catalogue */
export function charts(catalogue) {
  const skills = catalogue.skillCounts.map(({ skillId, count }) => ({
    label: skillId,
    count,
    filter: { skill: skillId },
  }));
  const healths = Object.entries(HEALTHS).map(([health, label]) => ({
    label,
    count: countWith(catalogue, health),
    filter: { health },
    tone: health.toLowerCase(),
  }));
  const chains = catalogue.chainCounts.map(({ chainId, name, count }) => ({
    label: name,
    count,
    filter: { chain: chainId },
  }));
  return h(
    "div",
    { class: "charts" },
    panel(
      { title: "Most common skills" },
      skills.length ? barChart(skills) : h("p", { class: "muted" }, "No agent has a skill yet."),
    ),
    h(
      "div",
      {},
      panel({ title: "Agents by health" }, barChart(healths)),
      panel({ title: "Agents by chain" }, barChart(chains)),
    ),
  );
}

/** @param {Status} status */
function backlogNote({ fetching, oldestDueFetchAt }) {
  if (!fetching) return ["Fetching is off: ", h("code", {}, "--no-fetch")];
  return oldestDueFetchAt ? ["The oldest fell due ", time(oldestDueFetchAt)] : ["Nothing is waiting"];
}

/** @type {(name: string, value: number, ...note: (Node | string)[]) => HTMLElement} */
function tile(name, value, ...note) {
  return h(
    "div",
    { class: "card" },
    h("dt", {}, name),
    h("dd", { class: "figure" }, number(value)),
    h("dd", { class: "small" }, note),
  );
}
