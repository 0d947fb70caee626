// The agents behind one group of failing fetches, or behind all, each with its address and its error.

import { DOCUMENT_NAMES, failingProbes } from "../agent/knowledge.js";
import { graphql } from "../api.js";
import { agentHref } from "../router.js";
import { displayName, whereRegistered } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { growingList } from "../ui/growing-list.js";
import { addressLink } from "../ui/links.js";
import { panel } from "../ui/panel.js";
import { failure, placeholder, skeleton } from "../ui/states.js";

/** @typedef {{ agentKey: string, kind: string, address: string | null, error: string | null }} FailingFetch */
/** @typedef {{ id: string, chainId: string, agentId: string, agentName: string }} NamedAgent */
/** @typedef {{ agents: NamedAgent[], chainCounts: import("../ui/labels.js").NamedChain[] }} Names */

const PAGE_SIZE = 50;

// One more than a page shows whether another follows.
const FETCHES_QUERY = `query ($host: String!, $cause: String!, $after: String) {
  fetches: failingFetches(host: $host, cause: $cause, after: $after, first: ${PAGE_SIZE + 1}) {
    agentKey kind address error cursor
  }
}`;

const NAMES_QUERY = `query ($ids: [ID!]) {
  names: searchAgentsGraph(where: { id_in: $ids }, first: ${PAGE_SIZE}) {
    agents { id chainId agentId agentName }
    chainCounts { chainId name }
  }
}`;

const ALL_QUERY = `query ($after: String) {
  names: searchAgentsGraph(
    where: { or: [{ registrationState_in: [FAILED] }, { cardState_in: [FAILED] }, { health_in: [OFFLINE, DEGRADED] }] }
    first: ${PAGE_SIZE}
    after: $after
  ) {
    hasMore
    endCursor
    agents {
      id chainId agentId agentName
      indexing { registration { url error } card { url error } mcp { url error } probes { url answer health } }
    }
    chainCounts { chainId name }
  }
}`;

/** @type {Record<string, string>} */
const KINDS = {
  registration: "Registration",
  card: "Agent card",
  mcp: "MCP tools",
  probe: "Health probe",
  domain: "Domain file",
  keys: "Signing keys",
  controller: "Controller",
};

/** @returns {import("../app.js").Page} */
export function failuresPage() {
  const subject = h("p", { class: "muted" });
  const body = h("div");
  return {
    element: h("div", { class: "status-page" }, h("div", {}, h("h1", {}, "Failing fetches"), subject), body),
    async show(params, signal) {
      const group = { host: params.get("host") ?? "", cause: params.get("cause") ?? "" };
      document.title = "Failing fetches · agentdex";
      const isOfGroup = params.has("cause");
      const ofGroup = [h("code", {}, group.cause), " at ", h("code", {}, group.host)];
      fill(subject, isOfGroup ? ofGroup : "Registrations, cards and addresses to call, of every host and cause");
      fill(body, skeleton(3));
      const nextPage = isOfGroup ? pagesOf(group, signal) : pagesOfAll(signal);
      try {
        const firstPage = await nextPage();
        const hasAny = firstPage.rows.length > 0 || firstPage.hasMore;
        fill(
          body,
          hasAny ? panel({ title: "Agents" }, growingList(firstPage, "Show more agents", nextPage)) : noneLeft(),
        );
      } catch (error) {
        if (!signal.aborted) fill(body, failure(error));
      }
    },
  };
}

/**
 * Each call of the result gives the next page.
 * @param {{ host: string, cause: string }} group
 * @param {AbortSignal} signal
 */
function pagesOf(group, signal) {
  /** @type {string | undefined} */
  let after;
  return async () => {
    /** @type {{ fetches: (FailingFetch & { cursor: string })[] }} */
    const { fetches } = await graphql(FETCHES_QUERY, { variables: { ...group, after }, signal });
    const page = fetches.slice(0, PAGE_SIZE);
    const { names } = await graphql(NAMES_QUERY, { variables: { ids: page.map((fetch) => fetch.agentKey) }, signal });
    after = page.at(-1)?.cursor;
    return { rows: page.flatMap((fetch) => fetchRow(fetch, names) ?? []), hasMore: fetches.length > PAGE_SIZE };
  };
}

/** @param {AbortSignal} signal */
function pagesOfAll(signal) {
  /** @type {string | undefined} */
  let after;
  return async () => {
    const { names } = await graphql(ALL_QUERY, { variables: { after }, signal });
    after = names.endCursor;
    /** @type {FailingFetch[]} */
    const fetches = names.agents.flatMap(failuresOf);
    return { rows: fetches.flatMap((fetch) => fetchRow(fetch, names) ?? []), hasMore: names.hasMore };
  };
}

/** @type {(agent: import("../agent/query.js").Agent) => FailingFetch[]} */
function failuresOf(agent) {
  const documents = DOCUMENT_NAMES.map(([kind]) => ({ kind, ...agent.indexing[kind] })).filter(({ error }) => error);
  const probes = failingProbes(agent)
    .filter((probe) => documents.every(({ url }) => url !== probe.url))
    .map(({ url, answer }) => ({ kind: "probe", url, error: answer }));
  return [...documents, ...probes].map(({ kind, url, error }) => ({ agentKey: agent.id, kind, address: url, error }));
}

/** @type {(fetch: FailingFetch, names: Names) => HTMLElement | undefined} */
function fetchRow({ agentKey, kind, address, error }, { agents, chainCounts }) {
  const agent = agents.find(({ id }) => id === agentKey);
  // It has just been removed or blocked.
  if (!agent) return undefined;
  const link = h("a", { href: agentHref(agent.id), dir: "auto" }, displayName(agent));
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row-title" },
      h("span", {}, h("strong", {}, link), " ", h("span", { class: "small" }, whereRegistered(agent, chainCounts))),
      h(
        "span",
        { class: "badges" },
        h("span", { class: "badge" }, kind.startsWith("a2a-") ? KINDS.probe : (KINDS[kind] ?? kind)),
      ),
    ),
    address && addressLink(address),
    error && h("p", {}, withCode(error)),
  );
}

const noneLeft = () =>
  placeholder(
    "check",
    "Nothing fails in this way now",
    h("a", { class: "button", href: "?view=status" }, "Go to the status"),
  );
