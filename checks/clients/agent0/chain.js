// The recorded chain, and some made-up blocks after it that give each of the SDKs' filters agents to tell apart.

import { readFileSync } from "node:fs";

import { encodeAbiParameters, encodeEventTopics, getAbiItem, parseAbi, toHex, zeroAddress, zeroHash } from "viem";

import { inlineUri, word } from "../../support/abi.js";

/** @typedef {`0x${string}`} Hex */
/** @typedef {{ number: string, hash: string, parentHash: string, timestamp: string }} Block */
/**
 * @typedef {object} Log
 * @property {string} address
 * @property {[Hex, ...Hex[]]} topics
 * @property {Hex} data
 * @property {string} blockNumber
 * @property {string} blockTimestamp
 */

/** @param {string} name */
export const readFixture = (name) => JSON.parse(readFileSync(new URL(`../../../tests/fixtures/${name}`, import.meta.url), "utf8"));

const recorded = readFixture("chain-logs.json");
/** @type {number} */
export const CHAIN_ID = recorded.chainId;
/** @type {{ identity: string, reputation: string, validation: string }} */
export const CONTRACTS = recorded.contracts;
/** @type {Log[]} */
export const RECORDED_LOGS = recorded.response.result;

const IDENTITY_EVENTS = parseAbi([
  "event Transfer(address indexed from, address indexed to, uint256 indexed agentId)",
  "event Approval(address indexed owner, address indexed approved, uint256 indexed agentId)",
  "event Registered(uint256 indexed agentId, string uri, address indexed owner)",
  "event URIUpdated(uint256 indexed agentId, string uri, address indexed updatedBy)",
  "event MetadataSet(uint256 indexed agentId, string indexed indexedKey, string key, bytes value)",
]);
const REPUTATION_EVENTS = parseAbi([
  "event NewFeedback(uint256 indexed agentId, address indexed client, uint64 index, int128 value, uint8 decimals, string indexed indexedTag1, string tag1, string tag2, string endpoint, string uri, bytes32 hash)",
  "event FeedbackRevoked(uint256 indexed agentId, address indexed client, uint64 indexed index)",
  "event ResponseAppended(uint256 indexed agentId, address indexed client, uint64 index, address indexed responder, string uri, bytes32 hash)",
]);
const VALIDATION_EVENTS = parseAbi([
  "event ValidationRequest(address indexed validator, uint256 indexed agentId, string uri, bytes32 indexed requestHash)",
  "event ValidationResponse(address indexed validator, uint256 indexed agentId, bytes32 indexed requestHash, uint8 response, string uri, bytes32 hash, string tag)",
]);
export const EVENTS = [...IDENTITY_EVENTS, ...REPUTATION_EVENTS, ...VALIDATION_EVENTS];

// Accounts of the recorded logs.
export const ALICE = "0x70997970c51812dc3a010c7d01b50e0d17dc79c8";
export const BOB = "0x3c44cdddb6a900fa2b585dd299e03d12fa4293bc";
export const CAROL = "0x90f79bf6eb2c4f870365e785982e1f101e93b906";
export const DAVE = "0x15d34aaf54267db7d7c367839aaf71a00a2c6a65";
export const ROSTER_WALLET = "0x23618e81e3f5cdf7f54c3d65f7fbc0abf5b21e8f";
export const CLIENTS = ["0x9965507d1a55bcc2695c58ba16fb37d819b0a4dc", "0x976ea74026e726554db657fa54763abd0c3a0aa9", `0x${"c3".repeat(20)}`];

export const ERIN = `0x${"e1".repeat(20)}`;
export const OPERATORS = [`0x${"0a".repeat(20)}`, `0x${"0b".repeat(20)}`];

/** @typedef {[name: string, args: Record<string, unknown>]} Event */

/** @type {(agentId: number, key: string, value: string) => Event} */
const metadata = (agentId, key, value) => ["MetadataSet", { agentId, indexedKey: key, key, value }];
/** @type {(agentId: number, owner: string, approved: string) => Event} */
const approval = (agentId, owner, approved) => ["Approval", { agentId, owner, approved }];

/** @type {(agentId: number, document: object | string) => Event[]} */
const registration = (agentId, document) => [
  ["Transfer", { agentId, from: zeroAddress, to: ERIN }],
  ["Registered", { agentId, owner: ERIN, uri: typeof document === "string" ? document : String(inlineUri(document)) }],
  metadata(agentId, "agentWallet", ERIN),
];

/** @type {(agentId: number, client: string, index: number, value: number, tag1: string, rest?: object) => Event} */
const feedback = (agentId, client, index, value, tag1, rest) => [
  "NewFeedback",
  { agentId, client, index, value, decimals: 0, indexedTag1: tag1, tag1, tag2: "", endpoint: "", uri: "", hash: zeroHash, ...rest },
];

/** @type {(responder: string, page: number) => Event} */
const response = (responder, page) => [
  "ResponseAppended",
  { agentId: 7, client: CLIENTS[2], index: 1, responder, uri: `https://pilot.example/replies/${page}`, hash: `0x${word(page)}` },
];

const HARBOUR_PILOT = {
  name: "Harbour Pilot",
  description: "Guides ships into harbours.",
  services: [
    { name: "web", endpoint: "https://pilot.example/" },
    { name: "email", endpoint: "desk@pilot.example" },
    { name: "ENS", endpoint: "pilot.example.eth" },
    { name: "DID", endpoint: "did:web:pilot.example" },
    {
      name: "MCP",
      endpoint: "https://pilot.example/mcp",
      version: "2025-11-25",
      mcpTools: ["plot_course"],
      mcpPrompts: ["brief_captain"],
      mcpResources: ["depth_chart"],
    },
    { name: "OASF", endpoint: "https://pilot.example/oasf.json", skills: ["planning/route_planning"], domains: ["transportation/maritime"] },
  ],
  active: true,
  x402Support: true,
  supportedTrust: ["crypto-economic"],
};

const ALMANAC = {
  name: "almanac",
  description: "Lists sunrises.",
  services: [
    { name: "web", endpoint: "https://almanac.example/" },
    { name: "DID", endpoint: "did:web:almanac.example" },
  ],
  active: false,
  x402Support: false,
};

const REVIEW = {
  text: "Found the member at once.",
  mcpTool: "find_member",
  a2aSkills: ["governance_and_trust/membership/verify_membership"],
  a2aContextId: "context-1",
  a2aTaskId: "task-1",
  proofOfPayment: { fromAddress: CLIENTS[0], toAddress: ROSTER_WALLET, chainId: "8453", txHash: `0x${"7f".repeat(32)}` },
};

/** @type {Event[][]} The events of blocks 30 and up. */
const LATER_BLOCKS = [
  [...registration(7, HARBOUR_PILOT), metadata(7, "agentCategory", toHex("shipping"))],
  // It says nothing of `active` or x402, and has no endpoint.
  registration(8, { name: "Quiet Scribe", description: "Takes minutes." }),
  // Nothing is fetched, so it stays without a registration file.
  registration(9, "https://unread.example/agent.json"),
  registration(10, ALMANAC),
  [approval(1, BOB, OPERATORS[0])],
  [approval(3, CAROL, OPERATORS[0]), approval(4, DAVE, OPERATORS[0]), approval(5, ALICE, OPERATORS[1])],
  // The three ways to lose an approval: to another operator, by a transfer, and to nobody.
  [approval(3, CAROL, OPERATORS[1])],
  [metadata(4, "agentWallet", "0x"), ["Transfer", { agentId: 4, from: DAVE, to: CAROL }]],
  [approval(5, ALICE, zeroAddress)],
  [feedback(7, CLIENTS[2], 1, 60, "quality", { tag2: "starred" })],
  [feedback(1, CLIENTS[0], 1, 95, "starred", { tag2: "week", endpoint: "https://roster.example/mcp", uri: String(inlineUri(REVIEW)) })],
  [feedback(7, CLIENTS[1], 1, 40, "starred", { endpoint: "https://pilot.example/mcp" })],
  [feedback(7, CLIENTS[2], 2, 715, "quality", { decimals: 1 })],
  [feedback(3, CLIENTS[2], 1, 10, "starred")],
  [["FeedbackRevoked", { agentId: 3, client: CLIENTS[2], index: 1 }]],
  [response(ERIN, 1)],
  [response(BOB, 2)],
];

/** @param {Event} event */
function encodeEvent([name, args]) {
  /** @type {import("viem").AbiEvent} */
  const event = getAbiItem({ abi: EVENTS, name: /** @type {any} */ (name) });
  const unindexed = event.inputs.filter(({ indexed }) => !indexed);
  return {
    address: IDENTITY_EVENTS.some((known) => known.name === name) ? CONTRACTS.identity : CONTRACTS.reputation,
    topics: /** @type {Log["topics"]} */ (encodeEventTopics({ abi: [event], args })),
    data: encodeAbiParameters(unindexed, unindexed.map((input) => args[String(input.name)])),
  };
}

/** @type {Block[]} */
export const BLOCKS = [...recorded.blocks];
export const LOGS = [...RECORDED_LOGS];

for (const events of LATER_BLOCKS) {
  const parent = BLOCKS[BLOCKS.length - 1];
  const [number, timestamp] = [toHex(BLOCKS.length), toHex(Number(parent.timestamp) + 12)];
  const hash = `0xb1${word(number).slice(2)}`;
  BLOCKS.push({ number, hash, parentHash: parent.hash, timestamp });
  const place = { blockNumber: number, blockHash: hash, blockTimestamp: timestamp, transactionIndex: "0x0", removed: false };
  const transactionHash = `0x7a${word(number).slice(2)}`;
  LOGS.push(...events.map((event, index) => ({ ...encodeEvent(event), ...place, transactionHash, logIndex: toHex(index) })));
}

/** @param {number} block */
export const timeOf = (block) => Number(BLOCKS[block].timestamp);
