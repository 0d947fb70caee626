// Numbers, times and texts as people read them.

import { h } from "./dom.js";

const allDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 21 });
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

/**
 * With every digit that it has, and never with an exponent.
 * @param {number} value
 */
export const number = (value) => allDigits.format(value);

/**
 * A mean or a median, shortened to two decimals or three digits. A sign marks any rounding.
 * @param {number} value
 */
export function roughly(value) {
  // A float this large has already lost digits.
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return `≈${value.toExponential(3)}`;
  const rounded = Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(2));
  return `${rounded === value ? "" : "≈"}${number(rounded)}`;
}

/**
 * A fixed-point value from a chain. It is worked on as text, since a number would round it.
 * @param {string} digits A whole number in decimal.
 * @param {number} decimals
 */
export function fixedPoint(digits, decimals) {
  const sign = digits.startsWith("-") ? "-" : "";
  const padded = digits.slice(sign.length).padStart(decimals + 1, "0");
  const point = padded.length - decimals;
  const fraction = padded.slice(point).replace(/0+$/, "");
  return `${sign}${padded.slice(0, point)}${fraction && `.${fraction}`}`;
}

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
export function shortened(text, limit) {
  if (text.length <= limit) return text;
  // The cut may fall inside a character that takes two units.
  return `${text.slice(0, limit - 1).replace(/\p{Surrogate}$/u, "")}…`;
}

/**
 * The server's messages put field names and flags in backticks.
 * @param {string} message
 */
export const withCode = (message) =>
  message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
