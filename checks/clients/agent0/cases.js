// Calls of the SDKs, with what each must find on the chain in `chain.js`. Agents are given by token id.

import { getAddress } from "viem";

import { ADD_MEMBER, JOIN_ALLIANCE } from "../records.js";
import { ALICE, BOB, CAROL, CHAIN_ID, CLIENTS, DAVE, ERIN, OPERATORS, ROSTER_WALLET, timeOf } from "./chain.js";

/** @param {number} token */
export const agentId = (token) => `${CHAIN_ID}:${token}`;

/** The SDKs leave out agent 9 unless asked, since its registration is unread. */
export const WITH_REGISTRATION = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10];

/** @type {[filters: import("agent0-sdk").SearchFilters, tokens: number[]][]} */
export const AGENT_SEARCHES = [
  [{}, WITH_REGISTRATION],
  [{ hasRegistrationFile: true }, WITH_REGISTRATION],
  [{ hasRegistrationFile: false }, [9]],
  [{ agentIds: [agentId(1), "10", agentId(99)] }, [1, 10]],
  [{ name: "KEEPER" }, [0]],
  [{ name: "PRÜF" }, [4]],
  // The registration's name counts, not the one in the metadata.
  [{ name: "roster clerk" }, [1]],
  [{ name: "roster-clerk" }, []],
  [{ description: "Harbours" }, [5, 7]],
  [{ owners: [getAddress(ALICE)] }, [0, 5]],
  [{ owners: [DAVE] }, [2]],
  [{ owners: [BOB, CAROL] }, [1, 3, 4, 6]],
  [{ operators: [getAddress(OPERATORS[0])] }, [1]],
  [{ operators: [OPERATORS[1]] }, [3]],
  [{ operators: OPERATORS }, [1, 3]],
  [{ walletAddress: getAddress(ROSTER_WALLET) }, [1]],
  [{ walletAddress: BOB }, [6]],
  // A transfer clears the wallet, and the new owner does not stand in for it.
  [{ walletAddress: CAROL }, [3]],
  [{ hasWeb: true }, [7, 10]],
  [{ hasWeb: false }, [0, 1, 2, 3, 4, 5, 6, 8]],
  [{ hasMCP: true }, [1, 7]],
  [{ hasMCP: false }, [0, 2, 3, 4, 5, 6, 8, 10]],
  [{ hasA2A: true }, [0, 1, 2, 3, 4, 5, 6]],
  [{ hasA2A: false }, [7, 8, 10]],
  [{ hasOASF: true }, [2, 7]],
  [{ hasOASF: false }, [0, 1, 3, 4, 5, 6, 8, 10]],
  [{ hasEndpoints: true }, [0, 1, 2, 3, 4, 5, 6, 7, 10]],
  [{ hasEndpoints: false }, [8]],
  [{ webContains: "ALMANAC.example" }, [10]],
  [{ mcpContains: "Pilot" }, [7]],
  [{ a2aContains: "TIDES." }, [5]],
  [{ ensContains: "Notary" }, [3]],
  [{ ensContains: ".eth" }, [3, 7]],
  [{ didContains: "WEB:pilot" }, [7]],
  [{ supportedTrust: ["tee-attestation"] }, [4]],
  [{ supportedTrust: ["tee-attestation", "crypto-economic"] }, [4, 7]],
  [{ a2aSkills: [ADD_MEMBER] }, [0, 1, 6]],
  [{ a2aSkills: [JOIN_ALLIANCE, "Tide-Forecast"] }, [2, 5]],
  [{ a2aSkills: ["add_member", "plot_course"] }, []],
  [{ mcpTools: ["find_member"] }, [1]],
  [{ mcpTools: ["list_members", "plot_course"] }, [1, 7]],
  [{ mcpPrompts: ["brief_captain"] }, [7]],
  [{ mcpResources: ["roster_csv"] }, [1]],
  [{ oasfSkills: ["governance_compliance/policy_mapping"] }, [2]],
  [{ oasfDomains: ["transportation/maritime"] }, [7]],
  [{ active: true }, [0, 1, 2, 3, 4, 6, 7]],
  // Agent 8 says neither yes nor no.
  [{ active: false }, [5, 10]],
  [{ x402support: true }, [1, 7]],
  [{ x402support: false }, [0, 2, 3, 4, 5, 6, 10]],
  [{ registeredAtFrom: timeOf(30) }, [7, 8, 10]],
  [{ registeredAtTo: timeOf(13) }, [0, 1, 2, 3]],
  [{ registeredAtFrom: new Date(timeOf(13) * 1000).toISOString(), registeredAtTo: timeOf(14) }, [2, 3, 4]],
  [{ updatedAtFrom: timeOf(38) }, [1, 3, 5, 7]],
  [{ updatedAtTo: timeOf(21) }, [2, 6]],
  [{ hasMetadataKey: "agentName" }, [0, 1]],
  [{ hasMetadataKey: "agentCategory" }, [1, 7]],
  [{ metadataValue: { key: "agentCategory", value: "shipping" } }, [7]],
  [{ feedback: { hasFeedback: true } }, [0, 1, 7]],
  [{ feedback: { hasNoFeedback: true } }, [2, 3, 4, 5, 6, 8, 10]],
  [{ agentIds: ["0", "1", "2"], feedback: { hasNoFeedback: true, tag1: "starred" } }, [0, 2]],
  [{ feedback: { minValue: 50 } }, [1, 7]],
  [{ feedback: { maxValue: 60 } }, [0, 7]],
  [{ feedback: { minCount: 3 } }, [7]],
  [{ feedback: { minCount: 3, includeRevoked: true } }, [0, 7]],
  [{ feedback: { maxCount: 2 } }, [0, 1]],
  [{ feedback: { fromReviewers: [getAddress(CLIENTS[1])] } }, [0, 7]],
  [{ feedback: { endpoint: "ROSTER.example" } }, [1]],
  [{ feedback: { hasResponse: true } }, [0, 7]],
  [{ feedback: { tag1: "starred" } }, [1, 7]],
  [{ feedback: { tag1: "starred", includeRevoked: true } }, [0, 1, 3, 7]],
  [{ feedback: { tag2: "week" } }, [0, 1]],
  [{ feedback: { tag: "starred", minCount: 2 } }, [7]],
  [{ a2aSkills: [ADD_MEMBER], mcpTools: ["find_member", "plot_course"], active: true }, [1]],
  [{ owners: [ERIN], hasMetadataKey: "agentCategory", hasWeb: true, feedback: { tag: "quality" } }, [7]],
];

/** @type {(token: number, client: number, index: number) => string} */
const entry = (token, client, index) => `${agentId(token)}:${CLIENTS[client]}:${index}`;

/** @type {[filters: object, bounds: object, newestFirst: string[]][]} */
export const FEEDBACK_SEARCHES = [
  [{ agentId: agentId(0) }, {}, [entry(0, 0, 2), entry(0, 1, 1)]],
  [{ agentId: "0", includeRevoked: true }, {}, [entry(0, 0, 2), entry(0, 1, 1), entry(0, 0, 1)]],
  [{ agentId: agentId(3) }, {}, []],
  [{ agents: [agentId(1), agentId(7)] }, {}, [entry(7, 2, 2), entry(7, 1, 1), entry(1, 0, 1), entry(7, 2, 1)]],
  [{ reviewers: [getAddress(CLIENTS[0])] }, {}, [entry(1, 0, 1), entry(0, 0, 2)]],
  [{ agentId: agentId(7), reviewers: [CLIENTS[0], CLIENTS[1]] }, {}, [entry(7, 1, 1)]],
  [{ tags: ["starred"] }, {}, [entry(7, 1, 1), entry(1, 0, 1), entry(7, 2, 1)]],
  [{ agentId: agentId(0), tags: ["month", "starred"], includeRevoked: true }, {}, [entry(0, 1, 1), entry(0, 0, 1)]],
  [{}, { minValue: 71.5 }, [entry(7, 2, 2), entry(1, 0, 1), entry(0, 1, 1)]],
  [{}, { maxValue: -3.2 }, [entry(0, 0, 2)]],
  [{}, { minValue: 40, maxValue: 71.49 }, [entry(7, 1, 1), entry(7, 2, 1)]],
];
