// Agents whose cards are on loopback hosts.

import { agentRecord } from "../corpus/agents.js";
import { send } from "../support/http.js";
import { startMock } from "../support/mock.js";

export const HOSTS = 200;
export const DELAY_MS = 50;
export const ALLOW_LOOPBACK = ["--allow-network", "127.0.0.0/8"];

/** No registration has this skill, so it finds the agents whose card has been read. */
const CARD_SKILL = "declared/only/in_card";
export const HAS_CARD = { a2aSkills_in: [CARD_SKILL] };
export const IS_ONLINE = { health_in: ["ONLINE"] };

/** What an A2A agent answers to a probe. */
export const NO_SUCH_TASK = JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32001, message: "Task not found" } });

/**
 * @param {string} url
 * @param {number} serial Makes every fetch find a changed card.
 */
export function cardOf(url, serial) {
  const ids = [CARD_SKILL, `declared/by/card_${serial % 50}`, `declared/by/host_${serial % 7}`];
  return {
    protocolVersion: "0.3.0",
    name: `Card ${serial}`,
    description: "Answers questions about its own speciality, and hands other work to better suited agents.",
    url: url.replace(/\/\.well-known\/.*/, ""),
    version: `1.0.${serial}`,
    capabilities: { streaming: true, pushNotifications: false },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain", "application/json"],
    skills: ids.map((id) => ({
      id,
      name: id.split("/")[2],
      description: `Carries out ${id} for a caller.`,
      tags: ["generated"],
    })),
  };
}

/**
 * Agent `index` lives on host `index % hosts`, and the first `hanging` hosts never answer.
 *
 * @param {{ hosts?: number, hanging: number, delayMs?: number, seed: number }} options
 */
export async function startCardHosts({ hosts = HOSTS, hanging, delayMs = DELAY_MS, seed }) {
  const { program, urls } = await startMock(new URL("card-hosts.js", import.meta.url), [hosts, hanging, delayMs]);
  /** @param {number} index */
  const recordOf = (index, revision = 0) => {
    // Without an agent URI, only the card and its address to call are asked.
    return { ...agentRecord(index, { seed, revision, origin: urls[index % hosts] }), agentUri: undefined };
  };
  /** How many cards the hosts have served, which each card's version tells. */
  const served = async () => Number((await send("GET", urls[hosts - 1], {})).answer.version.split(".")[2]);
  return { program, recordOf, served };
}
