// What the agent page asks the server, and the shape of the answer.

import { SUMMARY_FIELDS } from "../ui/agent-parts.js";

/**
 * @typedef {object} Skill
 * @property {string} skillId
 * @property {string | null} name
 * @property {string | null} description
 * @property {string[]} tags
 * @property {number | null} rate
 * @property {string | null} currency
 * @property {string[]} sources
 */

/**
 * @typedef {object} FetchReport
 * @property {"NONE" | "PENDING" | "OK" | "FAILED"} state
 * @property {string | null} url
 * @property {string | null} error
 * @property {number | null} lastAttemptAt
 * @property {number | null} lastSuccessAt
 * @property {number | null} nextAttemptAt
 */

/**
 * @typedef {object} AgentDetails
 * @property {string | null} image
 * @property {string | null} version
 * @property {string | null} agentCategory
 * @property {string} agentIdentityOwnerAccount
 * @property {string} agentAccount
 * @property {string | null} agentRegistry
 * @property {string | null} agentUri
 * @property {string | null} did
 * @property {boolean | null} active
 * @property {string | null} trustLevel
 * @property {string[]} trustModels
 * @property {number | null} rate
 * @property {string | null} currency
 * @property {number | null} updatedAtTime
 * @property {number | null} lastSeenAt
 * @property {number | null} validationRequestedCount
 * @property {number | null} validationCompletedCount
 * @property {string[]} oasfDomains
 * @property {string[]} mcpTools
 * @property {string[]} a2aSkills
 * @property {Skill[]} skills
 * @property {{ protocol: string, url: string }[]} endpoints
 * @property {string | null} rawJson
 * @property {string | null} agentCardJson
 * @property {{ registration: FetchReport, card: FetchReport, mcp: FetchReport, warnings: string[] }} indexing
 */

/** @typedef {import("../ui/agent-parts.js").AgentSummary & AgentDetails} Agent */

/**
 * @typedef {object} Feedback
 * @property {string} clientAddress
 * @property {string} value
 * @property {number} valueDecimals
 * @property {string} tag1
 * @property {string} tag2
 * @property {string | null} comment
 * @property {string | null} feedbackUri
 * @property {number | null} timestamp
 * @property {boolean | null} isRevoked
 */

/**
 * @typedef {object} AgentAnswer
 * @property {Agent | null} agent
 * @property {{ total: number, feedbacks: Feedback[] }} feedback
 * @property {{ chainCounts: { chainId: number, name: string }[] }} chain
 * @property {{ fetching: boolean }} status
 */

export const AGENT_QUERY = `query ($chainId: Int!, $agentId: String!) {
  agent(chainId: $chainId, agentId: $agentId) {
    ${SUMMARY_FIELDS}
    image version agentCategory agentIdentityOwnerAccount agentAccount agentRegistry agentUri did active
    trustLevel trustModels rate currency updatedAtTime lastSeenAt validationRequestedCount validationCompletedCount
    oasfDomains mcpTools a2aSkills rawJson agentCardJson
    skills { skillId name description tags rate currency sources }
    endpoints { protocol url }
    indexing { registration { ...report } card { ...report } mcp { ...report } warnings }
  }
  feedback: searchFeedbacksGraph(where: { chainId: $chainId, agentId: $agentId }, first: 20) {
    total
    feedbacks { clientAddress value valueDecimals tag1 tag2 comment feedbackUri timestamp isRevoked }
  }
  chain: searchAgentsGraph(where: { chainId: $chainId, agentId: $agentId }, first: 0) { chainCounts { chainId name } }
  status { fetching }
}
fragment report on FetchReport { state url error lastAttemptAt lastSuccessAt nextAttemptAt }`;

export const REFRESH_MUTATION = `mutation ($chainId: Int!, $agentId: String!) {
  indexAgent(chainId: $chainId, agentId: $agentId) { success message }
}`;
