// The status page: counts, backlog, chains and common skills, kept current while it is on show.

import { graphql } from "../api.js";
import { navigate } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { HEALTHS, counted, number, time } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { emptyCatalogue, failure, skeleton } from "../ui/states.js";
import { barChart } from "./bar-chart.js";
import { chainsPanel } from "./chains.js";

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} agents
 * @property {number} pendingFetches
 * @property {number | null} oldestDueFetchAt
 * @property {number} indexLag
 * @property {boolean} fetching
 * @property {import("./chains.js").FollowedChain[]} chains
 */

/**
 * @typedef {object} Catalogue
 * @property {import("../search/skill-tree.js").SkillCount[]} skillCounts
 * @property {import("../ui/format.js").ChainCount[]} chainCounts
 */

const POLL_MS = 5000;

const healthTotals = Object.keys(HEALTHS).map(
  (health) => `${health}: searchAgentsGraph(where: { health_in: [${health}] }, first: 0) { total }`,
);
const STATUS_QUERY = `{
  status {
    version agents pendingFetches oldestDueFetchAt indexLag fetching
    chains { chainId name indexedBlock headBlock state reason skippedLogs }
  }
  catalogue: searchAgentsGraph(first: 0) { skillCounts(first: 15) { skillId count } chainCounts { chainId name count } }
  ${healthTotals.join("\n")}
}`;

/** @returns {import("../app.js").Page} */
export function statusPage() {
  const body = h("div", { class: "status-body" }, skeleton(3));
  return {
    element: h("div", { class: "status-page" }, h("h1", {}, "Status"), body),
    async show(_params, signal) {
      document.title = "Status · agentdex";
      while (!signal.aborted) {
        if (!document.hidden) await update(body, signal);
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    },
  };
}

/** @type {(body: HTMLElement, signal: AbortSignal) => Promise<void>} */
async function update(body, signal) {
  try {
    const { status, catalogue, ...byHealth } = await graphql(STATUS_QUERY, { signal });
    const next = h("div", {}, view(status, catalogue, byHealth));
    // Drawing the same thing again would clear a selection and a screen reader's place.
    if (next.textContent !== body.textContent) fill(body, [...next.children]);
  } catch (error) {
    if (!signal.aborted)
      fill(
        body,
        failure(error, () => navigate(location.href)),
      );
  }
}

/** @type {(status: Status, catalogue: Catalogue, byHealth: Record<string, { total: number }>) => HTMLElement[]} */
function view(status, { skillCounts, chainCounts }, byHealth) {
  const skills = skillCounts.map(({ skillId, count }) => ({ label: skillId, count, filter: { skill: skillId } }));
  const healths = Object.entries(HEALTHS).map(([health, label]) => ({
    label,
    count: byHealth[health].total,
    filter: { health },
    tone: health.toLowerCase(),
  }));
  const chains = chainCounts.map(({ chainId, name, count }) => ({
    label: name,
    count,
    filter: { chain: String(chainId) },
  }));
  const charts = h(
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
  return [
    h(
      "dl",
      { class: "tiles" },
      tile("Agents", status.agents, "In the catalogue"),
      tile("Online", byHealth.ONLINE.total, "At their last check"),
      tile("Fetch backlog", status.pendingFetches, ...backlogNote(status)),
      tile(
        "Index lag",
        status.indexLag,
        status.indexLag ? `${counted(status.indexLag, "change")} not searchable yet` : "Every change is searchable",
      ),
    ),
    chainsPanel(status.chains),
    status.agents ? charts : emptyCatalogue(),
    h("p", { class: "small" }, `agentdex ${status.version}`),
  ];
}

/** @param {Status} status */
function backlogNote({ fetching, oldestDueFetchAt }) {
  if (!fetching) return ["Fetching is off (--no-fetch)"];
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
