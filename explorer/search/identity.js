// People paste ids and accounts in whatever form they found them. Those are looked up, and not searched as words.

import { graphql } from "../api.js";
import { literal } from "../ui/literals.js";
import { isChainId } from "./state.js";

/**
 * @typedef {object} Identity
 * @property {object} where
 * @property {string} meaning What the text was taken for.
 */

const ADDRESS = String.raw`0x[\da-f]{40}`;
const TOKEN = String.raw`\d{1,78}`;

/** Each gives a chain id and a token id. */
const TOKEN_FORMS = [
  String.raw`^(?:eip155:|(?:uaid:)?did:8004:)?(\d+)[:#/](${TOKEN})(?:;.*)?$`,
  // A registry and a token in it, as ERC-8004 and CAIP-19 write them.
  String.raw`^(?:eip155:)?(\d+)(?::|/erc721:)${ADDRESS}\s*[:#/]\s*(${TOKEN})$`,
].map((form) => new RegExp(form, "i"));

const ACCOUNT_FORM = new RegExp(`^(?:did:ethr:|(?:did:pkh:)?eip155:)?(?:(\\d+|0x[\\da-f]{1,16}):)?(${ADDRESS})$`, "i");
const ACCOUNT_ROLES = ["agentIdentityOwnerAccount", "eoaAgentIdentityOwnerAccount", "agentAccount", "eoaAgentAccount"];

/**
 * @param {string} typed
 * @param {AbortSignal} signal
 * @returns {Promise<Identity | undefined>} Undefined for words.
 */
export async function readIdentity(typed, signal) {
  const text = typed.trim();
  const id = agentIdIn(text);
  if (id) {
    const agent = { where: { id_in: [id] }, meaning: `the agent ${id}` };
    // Two bare numbers may as well be words, such as 24/7 or 16:9.
    return /^\d+\D\d+$/.test(text) ? ifFound(agent, signal) : agent;
  }

  const [, chain, address] = text.match(ACCOUNT_FORM) ?? [];
  if (address) return account(chain && String(BigInt(chain)), address, signal);

  const [, ensChain, ensName] = text.match(/^did:ens:(\d+):(\S+)$/i) ?? [];
  if (ensName && isChainId(ensChain)) {
    const name = { agentName_starts_with_nocase: ensName, agentName_ends_with_nocase: ensName };
    return { where: { chainId: BigInt(ensChain), ...name }, meaning: `the name ${ensName} on chain ${ensChain}` };
  }

  const [, label, token] = text.match(/^(.{0,40}?)[\s:#]*(\d{1,78})$/) ?? [];
  const onAnyChain = { where: { agentId: token }, meaning: `agent #${token} on any chain` };
  if (label === "") return ifFound(onAnyChain, signal);

  // A DID that an agent claims, or an off-chain id as the results show it.
  if (/^[a-z]+:\S+$/i.test(text)) {
    const where = { or: [{ id_in: [`0:${text}`] }, { did: text }] };
    const found = await ifFound({ where, meaning: `the id ${text}` }, signal);
    if (found) return found;
  }
  if (!label || !/[\s:#]\d+$/.test(text)) return undefined;
  return /^agent$/i.test(label) ? ifFound(onAnyChain, signal) : onNamedChain(label, token, signal);
}

/**
 * `CHAIN:AGENTID`, from any form that names one agent without a look at the catalogue.
 * @param {string} text
 * @returns {string | undefined}
 */
export function agentIdIn(text) {
  if (/^0:[a-z]+:./s.test(text)) return text;
  const linked = /^https?:/.test(text) && URL.canParse(text) && new URL(text).searchParams.get("agent");
  if (linked) return agentIdIn(linked);
  const [, chainId, token] = TOKEN_FORMS.map((form) => text.match(form)).find(Boolean) ?? [];
  return token && isChainId(chainId) ? `${chainId}:${token}` : undefined;
}

/**
 * A registry is written just like an account.
 * @type {(chainId: string | undefined, address: string, signal: AbortSignal) => Promise<Identity>}
 */
async function account(chainId, address, signal) {
  if (chainId && isChainId(chainId)) {
    const isRegistry = (await registryOf(chainId, signal)) === `eip155:${chainId}:${address.toLowerCase()}`;
    if (isRegistry) return { where: { chainId: BigInt(chainId) }, meaning: `the identity registry of chain ${chainId}` };
  }
  const value = chainId ? `${chainId}:${address}` : address;
  return {
    where: { or: ACCOUNT_ROLES.map((role) => ({ [role]: value })) },
    meaning: `an owner, a wallet or the controller of either, on ${chainId ? `chain ${chainId}` : "any chain"}`,
  };
}

/**
 * A chain has one registry, but imported records may leave it out, and no filter finds those that name it.
 * So this looks at the newest agents, and at the ones that say most.
 * @type {(chainId: string, signal: AbortSignal) => Promise<string | undefined>}
 */
async function registryOf(chainId, signal) {
  const where = literal({ chainId: BigInt(chainId) });
  const samples = ["agentId", "completeness"].map(
    (order) => `${order}: searchAgentsGraph(where: ${where}, orderBy: ${order}, first: 20) { agents { agentRegistry } }`,
  );
  /** @type {Record<string, { agents: { agentRegistry: string | null }[] }>} */
  const answer = await graphql(`{ ${samples.join(" ")} }`, { signal });
  const agents = Object.values(answer).flatMap((sample) => sample.agents);
  return agents.find((agent) => agent.agentRegistry)?.agentRegistry?.toLowerCase();
}

/**
 * "Base #100". The server names the chains.
 * @type {(label: string, token: string, signal: AbortSignal) => Promise<Identity | undefined>}
 */
async function onNamedChain(label, token, signal) {
  /** @param {string} name */
  const letters = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const query = "{ everyone: searchAgentsGraph(first: 0) { chainCounts { chainId name } } }";
  /** @type {{ everyone: { chainCounts: import("../ui/labels.js").NamedChain[] } }} */
  const { everyone } = await graphql(query, { signal });
  const chain = everyone.chainCounts.find(({ chainId, name }) =>
    [letters(name), chainId, `chain${chainId}`].includes(letters(label)),
  );
  if (!chain) return undefined;
  return ifFound({ where: { id_in: [`${chain.chainId}:${token}`] }, meaning: `${chain.name} #${token}` }, signal);
}

/**
 * For a text that is an id only if some agent has it.
 * @type {(identity: Identity, signal: AbortSignal) => Promise<Identity | undefined>}
 */
async function ifFound(identity, signal) {
  const query = `{ found: searchAgentsGraph(where: ${literal(identity.where)}, first: 0) { total } }`;
  const { found } = await graphql(query, { signal });
  return found.total > 0 ? identity : undefined;
}
