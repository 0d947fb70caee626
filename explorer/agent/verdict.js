// What a refresh came to. `success` is false if any one part failed, and says nothing of what changed, so this also
// goes by the agent as it was before and is now.

import { counted } from "../ui/format.js";
import { shownAddress } from "../ui/links.js";
import { DOCUMENT_NAMES, failingProbes, followedState } from "./knowledge.js";

/** @import { Agent, AgentAnswer, Refreshed } from "./query.js" */
/** @typedef {{ tone: string, verdict: string, detail: string }} Outcome */

const listing = new Intl.ListFormat("en");

/** @type {(refreshed: Refreshed, before: Agent | null, answer: AgentAnswer) => Outcome} */
export function outcomeOf(refreshed, before, { agent, status }) {
  const { message, processedChains, hasFetched, chainErrors, documentErrors } = refreshed;
  if (processedChains.length === 0 || !agent) return { tone: "bad", verdict: "Not refreshed", detail: message };

  const read = hasFetched ? documentsRead(agent, documentErrors) : [];
  const news = newsOf(before, agent);
  const isChainRead = chainErrors.length === 0 && followedState(agent.chainId, status) === "CURRENT";
  const done = [read.length > 0 && `Its ${listing.format(read)} ${read.length > 1 ? "were" : "was"} read.`, news];
  /** @type {(tone: string, verdict: string, ...rest: (string | false)[]) => Outcome} */
  const outcome = (tone, verdict, ...rest) => ({ tone, verdict, detail: [...done, ...rest].filter(Boolean).join(" ") });

  // Where nothing was asked, the errors of documents are old ones.
  const errors = [...chainErrors, ...(hasFetched ? documentErrors : [])];
  const failures = errors.filter((error) => !error.startsWith("address to call"));
  const [probe] = hasFetched ? failingProbes(agent) : [];
  const isAnswering = hasFetched && agent.indexing.probes.some(({ health }) => health === "ONLINE");
  if (failures.length > 0) {
    const failed = `This failed: ${errors.join("; ")}`;
    if (done.some(Boolean)) return outcome("warn", "Partly refreshed", failed);
    // Of several cards or servers, only the worst is reported, and another may have been read.
    const hasSeveral = ["A2A", "MCP"].some(
      (name) => agent.endpoints.filter(({ protocol }) => protocol === name).length > 1,
    );
    const isAnyFresh = hasFetched && (hasSeveral || isAnswering);
    return isAnyFresh ? outcome("warn", "Not all was refreshed", failed) : outcome("bad", "Not refreshed", failed);
  }
  if (probe) {
    const result = `Asking ${shownAddress(probe.url)} gave this: ${probe.answer}`;
    if (isAnswering) return outcome("warn", "Only some of its addresses answer", result);
    return outcome("bad", probe.health === "OFFLINE" ? "It does not answer" : "It answers badly", result);
  }
  if (done.some(Boolean)) return outcome("good", "Refreshed", !news && "Nothing has changed.");
  if (isAnswering) return outcome("good", "Refreshed", "Its address answers, and it has no document to fetch.");
  if (hasFetched) return outcome("", "Nothing new", "Asking again told nothing about it.");
  const reason = status.fetching ? "it has no document that can change." : "this server runs with --no-fetch.";
  return outcome("", "Nothing was fetched", reason, isChainRead && "What its chain says is up to date.");
}

/** @type {(agent: Agent, errors: string[]) => string[]} */
function documentsRead({ indexing }, errors) {
  return DOCUMENT_NAMES.flatMap(([kind, name]) => {
    const { state, lastSuccessAt, nextAttemptAt } = indexing[kind];
    // A paused host leaves the report as it was, and content on IPFS is fetched only once.
    const wasAsked = nextAttemptAt !== null && !errors.some((error) => error.startsWith(`${kind}:`));
    return state === "OK" && lastSuccessAt !== null && wasAsked ? [name] : [];
  });
}

/** @type {(before: Agent | null, agent: Agent) => string | false} */
function newsOf(before, agent) {
  if (!before) return "It is in the catalogue now.";
  /** @type {(one: Agent, other: Agent) => number} */
  const onlyIn = (one, other) => {
    const ids = new Set(other.skills.map(({ skillId }) => skillId));
    return one.skills.filter(({ skillId }) => !ids.has(skillId)).length;
  };
  const added = onlyIn(agent, before);
  const removed = onlyIn(before, agent);
  const changes = [
    added > 0 && `gained ${counted(added, "skill")}`,
    removed > 0 && `lost ${counted(removed, "skill")}`,
  ];
  if (added + removed > 0) return `It has ${changes.filter(Boolean).join(" and ")}.`;
  return content(before) !== content(agent) && "What is known of it has changed.";
}

/**
 * All but the times and results of looking.
 * @param {Agent} agent
 */
const content = (agent) =>
  JSON.stringify([
    [agent.agentName, agent.description, agent.agentUri, agent.rawJson, agent.agentCardsJson],
    [agent.skills, agent.interfaces, agent.packages],
    [agent.agentIdentityOwnerAccount, agent.agentAccount, agent.feedbackCount],
  ]);
