// What the agent page asks the server, and the shape of the answer.

import { SUMMARY_FIELDS } from "../ui/agent-parts.js";
import { fields, literal } from "../ui/literals.js";

/** @typedef {{ chainId: string, agentId: string }} AgentKey */

/**
 * @typedef {object} Skill
 * @property {string} skillId
 * @property {string | null} name
 * @property {string | null} description
 * @property {string[]} tags
 * @property {string[]} examples
 * @property {number | null} rate
 * @property {string | null} currency
 * @property {string[]} sources
 * @property {unknown} inputSchema
 * @property {unknown} outputSchema
 * @property {unknown} annotations
 */

/**
 * @typedef {object} Package
 * @property {string} registryType
 * @property {string} identifier
 * @property {string | null} version
 * @property {string | null} runtimeHint
 * @property {string | null} transport
 * @property {NeededValue[]} runtimeArguments
 * @property {NeededValue[]} packageArguments
 * @property {NeededValue[]} environmentVariables
 */

/**
 * @typedef {object} Probe
 * @property {string} url
 * @property {string | null} asked
 * @property {string | null} answer
 * @property {"LOGIN" | "PAYMENT" | null} wall
 * @property {string} health
 * @property {number | null} lastAttemptAt
 * @property {number | null} nextAttemptAt
 */

/**
 * @typedef {object} AgentEvent
 * @property {string} kind
 * @property {number} at
 * @property {string | null} subject
 * @property {string | null} before
 * @property {string | null} after
 * @property {string} cursor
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
 * @typedef {object} Interface
 * @property {string} protocol
 * @property {string} url
 * @property {string | null} transport
 * @property {string | null} protocolVersion
 * @property {string | null} tenant
 * @property {string[]} requiredExtensions
 * @property {{ schemes: SecurityScheme[] }[]} logins Any one is enough, with all its schemes.
 * @property {NeededValue[]} headers
 * @property {NeededValue[]} variables
 */

/**
 * @typedef {object} NeededValue
 * @property {string} name
 * @property {string | null} description
 * @property {boolean} isRequired
 * @property {boolean} isSecret
 * @property {string | null} value
 * @property {string | null} default
 * @property {boolean} isPositional
 */

/**
 * @typedef {object} SecurityScheme
 * @property {string} name
 * @property {string} type
 * @property {string | null} description
 * @property {string | null} scheme
 * @property {string | null} location
 * @property {string | null} parameterName
 * @property {string | null} url
 * @property {boolean} required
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
 * @property {number} createdAtBlock
 * @property {number | null} feedbackCount
 * @property {string | null} eoaAgentIdentityOwnerAccount
 * @property {string | null} eoaAgentAccount
 * @property {string | null} a2aVersion
 * @property {string | null} documentationUrl
 * @property {boolean | null} streaming
 * @property {string[]} inputModes
 * @property {string[]} outputModes
 * @property {string[]} tags
 * @property {string[]} sources
 * @property {string[]} mcpPrompts
 * @property {string[]} mcpResources
 * @property {Interface[]} interfaces
 * @property {SecurityScheme[]} securitySchemes
 * @property {{ organization: string | null, url: string | null } | null} provider
 * @property {{ check: string, state: "PASSED" | "FAILED" | "ABSENT" | "PENDING", detail: string | null }[]} evidence
 * @property {{ tags: { tag: string, count: number, average: number }[] }} reputation
 * @property {string[]} a2aSkills
 * @property {Skill[]} skills
 * @property {{ protocol: string, url: string }[]} endpoints
 * @property {string | null} rawJson
 * @property {string[]} agentCardsJson
 * @property {string | null} team
 * @property {string | null} serverName
 * @property {string[]} exampleRequests
 * @property {Package[]} packages
 * @property {number} firstSeenAt
 * @property {number | null} healthSince
 * @property {number | null} dayUptime
 * @property {number | null} weekUptime
 * @property {number | null} monthUptime
 * @property {number | null} responseMs
 * @property {AgentEvent[]} history
 * @property {Record<"registration" | "card" | "mcp", FetchReport> & { probes: Probe[], warnings: string[] }} indexing
 */

/** @typedef {import("../ui/agent-parts.js").AgentSummary & AgentDetails} Agent */

/**
 * @typedef {object} Feedback
 * @property {string} id
 * @property {string} clientAddress
 * @property {string} value
 * @property {number} valueDecimals
 * @property {string} tag1
 * @property {string} tag2
 * @property {string | null} comment
 * @property {string | null} feedbackUri
 * @property {number | null} timestamp
 * @property {boolean | null} isRevoked
 * @property {number | null} responseCount
 * @property {{ responder: string, responseUri: string | null, timestamp: number }[]} responses
 */

/** @typedef {{ total: number, hasMore: boolean, feedbacks: Feedback[] }} FeedbackPage */
/** @typedef {{ fetching: boolean, chains: { chainId: string, state: string }[] }} ServerStatus */

/**
 * @typedef {object} Refreshed
 * @property {string} message
 * @property {string[]} processedChains
 * @property {boolean} hasFetched
 * @property {string[]} chainErrors
 * @property {string[]} documentErrors
 */

/**
 * @typedef {object} AgentAnswer
 * @property {Agent | null} agent
 * @property {FeedbackPage} feedback
 * @property {{ chainCounts: import("../ui/labels.js").NamedChain[] }} chain
 * @property {ServerStatus} status
 */

const FEEDBACK_PAGE_SIZE = 20;
const EVENT_FIELDS = "kind at subject before after cursor";

/** @param {AgentKey} key */
const keyFields = ({ chainId, agentId }) => fields({ chainId: BigInt(chainId), agentId }).join(", ");

/** @type {(key: AgentKey, skip: number) => string} */
const feedbackField = (key, skip) => `
  feedback: searchFeedbacksGraph(where: { ${keyFields(key)} }, first: ${FEEDBACK_PAGE_SIZE}, skip: ${skip}) {
    total
    hasMore
    feedbacks {
      id clientAddress value valueDecimals tag1 tag2 comment feedbackUri timestamp isRevoked responseCount
      responses { responder responseUri timestamp }
    }
  }`;

/** @param {AgentKey} key */
export const agentQuery = (key) => `{
  agent(${keyFields(key)}) {
    ${SUMMARY_FIELDS}
    image version agentCategory agentRegistry agentUri did active tags sources trustLevel trustModels rate currency
    agentIdentityOwnerAccount eoaAgentIdentityOwnerAccount agentAccount eoaAgentAccount
    createdAtBlock updatedAtTime lastSeenAt feedbackCount validationRequestedCount validationCompletedCount
    a2aVersion documentationUrl streaming inputModes outputModes
    oasfDomains mcpPrompts mcpResources a2aSkills rawJson agentCardsJson
    team serverName exampleRequests firstSeenAt healthSince responseMs
    dayUptime: uptime(days: 1) weekUptime: uptime(days: 7) monthUptime: uptime(days: 30)
    history { ${EVENT_FIELDS} }
    skills { skillId name description tags examples rate currency sources inputSchema outputSchema annotations }
    packages {
      registryType identifier version runtimeHint transport
      runtimeArguments { ...needed } packageArguments { ...needed } environmentVariables { ...needed }
    }
    endpoints { protocol url }
    interfaces {
      protocol url transport protocolVersion tenant requiredExtensions
      logins { schemes { ...scheme } } headers { ...needed } variables { ...needed }
    }
    securitySchemes { ...scheme }
    provider { organization url }
    evidence: checks { check state detail }
    reputation { tags { tag count average } }
    indexing {
      registration { ...report } card { ...report } mcp { ...report } warnings
      probes { url asked answer wall health lastAttemptAt nextAttemptAt }
    }
  }
  ${feedbackField(key, 0)}
  chain: searchAgentsGraph(where: { ${keyFields(key)} }, first: 0) { chainCounts { chainId name } }
  status { fetching chains { chainId state } }
}
fragment scheme on SecurityScheme { name type description scheme location parameterName url required }
fragment needed on NeededValue { name description isRequired isSecret value default isPositional }
fragment report on FetchReport { state url error lastAttemptAt lastSuccessAt nextAttemptAt }`;

/** @type {(key: AgentKey, skip: number) => string} */
export const feedbackQuery = (key, skip) => `{ ${feedbackField(key, skip)} }`;

/** @type {(key: AgentKey, after: string) => string} */
export const historyQuery = (key, after) =>
  `{ agent(${keyFields(key)}) { history(after: ${literal(after)}) { ${EVENT_FIELDS} } } }`;

/** @param {AgentKey} key */
export const refreshMutation = (key) => `mutation {
  refreshed: indexAgent(${keyFields(key)}) { message processedChains hasFetched chainErrors documentErrors }
}`;
