// Numbers, times and names as people read them.

import { h } from "./dom.js";

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const relative = new Intl.RelativeTimeFormat("en");

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 365 * 86_400],
  ["month", 30 * 86_400],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

/** @param {number} value */
export const number = (value) => numbers.format(value);

/**
 * @param {number} count
 * @param {string} noun In the singular.
 * @param {string} [plural]
 */
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

/**
 * "3 hours ago", with the exact time as a tooltip.
 * @param {number} unixSeconds
 */
export function time(unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  if (Number.isNaN(date.getTime())) return h("span", {}, "at an unknown time");
  const offset = unixSeconds - Date.now() / 1000;
  const [unit, seconds] = UNITS.find(([, length]) => Math.abs(offset) >= length) ?? ["second", 1];
  const text = Math.abs(offset) < 5 ? "just now" : relative.format(Math.round(offset / seconds), unit);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, text);
}

/**
 * @param {string} text
 * @param {number} limit
 */
export const shortened = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);

/**
 * The server's messages put field names and flags in backticks.
 * @param {string} message
 */
export const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @type {Record<string, string>} */
export const ORIGINS = {
  CHAIN: "ERC-8004",
  IMPORT: "Imported",
  STATIC: "Settings",
  REST: "REST",
  RTFS: "RTFS",
  AGENTCHAT: "AgentChat",
  ANNOUNCE: "Announced",
};

/** @type {Record<string, string>} */
export const HEALTHS = { ONLINE: "Online", DEGRADED: "Degraded", OFFLINE: "Offline", UNKNOWN: "Not checked" };

/** @typedef {{ chainId: number, name: string, count: number }} ChainCount */

/**
 * @param {number} chainId
 * @param {{ chainId: number, name: string }[]} known
 */
export const chainName = (chainId, known) =>
  known.find((chain) => chain.chainId === chainId)?.name ?? `Chain ${chainId}`;
