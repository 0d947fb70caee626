// The headers and the address of an MCP remote, with a shell variable for each value that its publisher left open.

import { hasPlaceholder } from "../ui/links.js";
import { isPlainName, isPrintable, word } from "../ui/shell.js";

/** @import { Part } from "../ui/shell.js" */
/** @import { Input, Inputs } from "./inputs.js" */
/** @import { Interface, NeededValue } from "./query.js" */

/** `{token}`, or `${token}` as a client's configuration writes it. Splitting on it puts the names at odd places. */
const PLACEHOLDER = /\$?\{([\w.:-]+)\}/;

/** @param {NeededValue | undefined} needed */
export const kindOf = (needed) => (needed?.isSecret ? "KEY" : "VALUE");

/**
 * Undefined unless it is a web address whose every placeholder is a declared variable.
 * @type {(entry: Interface, inputs: Inputs) => Part[] | undefined}
 */
export function templatedAddress({ url, variables }, inputs) {
  if (!/^https?:\/\//i.test(url) || !isPrintable(url)) return undefined;
  /** @param {string} name */
  const declared = (name) => variables.find((variable) => variable.name === name);
  const pieces = url.replace(/#.*/, "").split(PLACEHOLDER);
  if (!pieces.every((piece, index) => (index % 2 ? declared(piece) : !hasPlaceholder(piece)))) return undefined;
  return pieces.map((piece, index) => (index % 2 ? inputs.ask(kindOf(declared(piece)), `{${piece}}`) : piece));
}

/**
 * @param {Interface} entry
 * @param {string[]} ownHeaders Those of the call itself, as `Name: value`. They are not sent twice.
 * @param {Inputs} inputs
 * @returns {{ options: string[], isWhole: boolean }}
 */
export function headerArguments({ headers }, ownHeaders, inputs) {
  const ownNames = ownHeaders.map((header) => header.split(":")[0].toLowerCase());
  // A secret is sent even if it is not marked as required, since it is the login.
  const wanted = headers
    .filter((header) => header.isRequired || header.isSecret || header.value || header.default)
    .filter(({ name }) => !ownNames.includes(name.toLowerCase()));
  const sendable = wanted.filter(({ name }) => isPlainName(name));
  return {
    options: sendable.map(
      (header) =>
        `-H ${word([`${header.name}: `, ...valueParts(header, `the whole value of ${header.name}`, inputs)])}`,
    ),
    isWhole: sendable.length === wanted.length,
  };
}

/**
 * The value of a header or an argument. `meaning` names it if the publisher gives none that can be written.
 * @type {(needed: NeededValue, meaning: string, inputs: Inputs) => (string | Input)[]}
 */
export function valueParts(needed, meaning, inputs) {
  const template = needed.value ?? needed.default;
  if (!template || !isPrintable(template)) return [inputs.ask(kindOf(needed), meaning)];
  const pieces = template.split(PLACEHOLDER);
  return pieces.map((piece, index) => (index % 2 ? inputs.ask(kindOf(needed), `{${piece}}`) : piece));
}
