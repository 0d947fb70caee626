// What a chain's logs add up to, worked out without agentdex. The checks take their expected values from here.

import { decodeEventLog, formatUnits, toEventSelector, zeroAddress } from "viem";

import { CHAIN_ID, EVENTS } from "./chain.js";

const KNOWN_TOPICS = new Set(EVENTS.map((event) => toEventSelector(event)));

/**
 * @typedef {object} Feedback
 * @property {string} agentId As `CHAIN:AGENTID`.
 * @property {string} client
 * @property {number} index
 * @property {number} value
 * @property {string} tag1
 * @property {string} tag2
 * @property {string} endpoint
 * @property {string} uri
 * @property {number} createdAt
 * @property {number} [revokedAt]
 * @property {{ responder: string, uri: string, hash: string, createdAt: number }[]} responses
 */

/**
 * @typedef {object} Agent
 * @property {string} id As `CHAIN:AGENTID`.
 * @property {string} owner
 * @property {string[]} operators
 * @property {string} uri
 * @property {Record<string, string>} metadata
 * @property {Feedback[]} feedback
 * @property {number} createdAt
 * @property {number} updatedAt
 * @property {number} lastActivity
 */

/** @type {(agent: Agent, name: string, args: any, time: number) => void} */
function apply(agent, name, args, time) {
  const [client, index] = [args.client?.toLowerCase(), Number(args.index)];
  const entry = /** @type {Feedback} */ (agent.feedback.find((given) => given.client === client && given.index === index));
  agent.updatedAt = time;
  switch (name) {
    case "Transfer":
      agent.owner = args.to.toLowerCase();
      agent.operators = [];
      break;
    case "Approval":
      agent.operators = args.approved === zeroAddress ? [] : [args.approved.toLowerCase()];
      break;
    case "Registered":
    case "URIUpdated":
      agent.uri = args.uri;
      break;
    case "MetadataSet":
      agent.metadata[args.key] = args.value;
      break;
    case "NewFeedback": {
      const { tag1, tag2, endpoint, uri } = args;
      const value = Number(formatUnits(args.value, args.decimals));
      agent.feedback.push({ agentId: agent.id, client, index, value, tag1, tag2, endpoint, uri, createdAt: time, responses: [] });
      agent.lastActivity = time;
      break;
    }
    case "FeedbackRevoked":
      entry.revokedAt = time;
      break;
    case "ResponseAppended":
      entry.responses.push({ responder: args.responder.toLowerCase(), uri: args.uri, hash: args.hash, createdAt: time });
      break;
  }
}

/**
 * @param {import("./chain.js").Log[]} logs
 * @returns {Agent[]} By token id.
 */
export function replay(logs) {
  /** @type {Agent[]} */
  const agents = [];
  for (const { topics, data, blockTimestamp } of logs.filter(({ topics }) => KNOWN_TOPICS.has(topics[0]))) {
    const { eventName, args } = decodeEventLog({ abi: EVENTS, topics, data });
    const [token, time] = [Number(args.agentId), Number(blockTimestamp)];
    const times = { createdAt: time, updatedAt: time, lastActivity: time };
    agents[token] ??= { id: `${CHAIN_ID}:${token}`, owner: "", operators: [], uri: "", metadata: {}, feedback: [], ...times };
    apply(agents[token], eventName, args, time);
  }
  return agents;
}

/**
 * The JSON inside a `data:` URI, or undefined for any other.
 *
 * @param {string} uri
 */
export function inlineDocument(uri) {
  return uri.startsWith("data:") ? JSON.parse(Buffer.from(uri.split(",")[1], "base64").toString()) : undefined;
}

/** @param {Agent} agent */
export const walletOf = ({ metadata }) => (metadata.agentWallet === "0x" ? undefined : metadata.agentWallet);

/** @param {Agent} agent */
export const standingFeedback = ({ feedback }) => feedback.filter(({ revokedAt }) => !revokedAt);
