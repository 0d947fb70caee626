// The status page, kept current while it is on show.

import { graphql } from "../api.js";
import { emptyCatalogue } from "../search/empty.js";
import { fill, h } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { clickFinished } from "../ui/pointer.js";
import { poll } from "../ui/polling.js";
import { failure, skeleton } from "../ui/states.js";
import { chainsPanel } from "./chains.js";
import { embeddingPanel } from "./embedding.js";
import { failuresPanel } from "./failures.js";
import { charts, tiles } from "./overview.js";
import { sourcesPanel } from "./sources.js";

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} agents
 * @property {number} pendingFetches
 * @property {number | null} oldestDueFetchAt
 * @property {number} indexLag
 * @property {boolean} fetching
 * @property {import("./chains.js").FollowedChain[]} chains
 * @property {import("./sources.js").Source[]} sources
 * @property {import("./embedding.js").Embedding | null} embedding
 * @property {number} failingFetches
 * @property {import("./failures.js").FailureGroup[]} failures
 */

/**
 * @typedef {object} Catalogue
 * @property {{ skillId: string, count: number }[]} skillCounts
 * @property {import("../ui/labels.js").ChainCount[]} chainCounts
 * @property {{ health: string, count: number }[]} healthCounts
 */

const POLL_MS = 5000;

const STATUS_QUERY = `{
  status {
    version agents pendingFetches oldestDueFetchAt indexLag fetching failingFetches
    chains { chainId name indexedBlock headBlock state reason polledAt skippedLogs }
    sources { name kind agents lastAttemptAt lastSuccessAt error warning isPulled isOverdue withheldRemovals }
    embedding { model embeddedTexts pendingTexts isComplete error }
    failures { host cause fetches }
  }
  catalogue: searchAgentsGraph(first: 0) {
    skillCounts(first: 15) { skillId count }
    chainCounts { chainId name count }
    healthCounts { health count }
  }
}`;

/** @returns {import("../app.js").Page} */
export function statusPage() {
  const body = h("div", { class: "status-body" });
  let drawnAt = 0;

  /** @param {AbortSignal} signal */
  async function update(signal) {
    const parts = await graphql(STATUS_QUERY, { signal }).then(view, (error) => [failure(error)]);
    await clickFinished();
    if (signal.aborted) return;
    drawChanged(body, parts);
    drawnAt = Date.now();
  }

  return {
    element: h("div", { class: "status-page" }, h("h1", {}, "Status"), body),
    async show(_params, signal) {
      document.title = "Status · agentdex";
      // What an earlier visit left must not pass for the present.
      const isStale = Date.now() - drawnAt > 2 * POLL_MS;
      if (isStale || body.querySelector("[role=alert]")) fill(body, skeleton(3));
      await update(signal);
      poll(POLL_MS, signal, () => update(signal));
    },
  };
}

/** @param {{ status: Status, catalogue: Catalogue }} answer */
function view({ status, catalogue }) {
  const sideBySide = [
    chainsPanel(status.chains, catalogue.chainCounts),
    sourcesPanel(status.sources),
    embeddingPanel(status.embedding),
  ];
  for (const panel of sideBySide) panel.classList.add("third");
  return [
    tiles(status, catalogue),
    ...sideBySide,
    failuresPanel(status.failures, status.failingFetches),
    status.agents ? charts(catalogue) : emptyCatalogue(status),
    h("p", { class: "small" }, `agentdex ${status.version}`),
  ];
}

/**
 * Drawing the same thing again would clear a selection and a screen reader's place.
 * @type {(body: HTMLElement, parts: HTMLElement[]) => void}
 */
function drawChanged(body, parts) {
  if (body.children.length !== parts.length || body.querySelector(".skeleton")) return fill(body, parts);
  for (const [index, part] of parts.entries()) {
    const drawn = body.children[index];
    if (drawn.textContent !== part.textContent) keepingFocus(body, () => drawn.replaceWith(part));
  }
}
