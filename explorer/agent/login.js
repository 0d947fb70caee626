// Which login a request to an A2A address uses, and what that adds to the curl command.

import { isPlainName, word } from "../ui/shell.js";

/** @import { Part } from "../ui/shell.js" */
/** @import { Inputs } from "./inputs.js" */
/** @import { Agent, Interface, SecurityScheme } from "./query.js" */

const AUTHORIZATION_TYPES = ["HTTP", "OAUTH2", "OPEN_ID_CONNECT"];

/**
 * The schemes that a card names without requiring them. Of several cards, it is not known which one names them.
 * @param {Agent} agent
 */
export const optionalSchemes = ({ agentCardsJson, securitySchemes }) =>
  agentCardsJson.length === 1 ? securitySchemes.filter(({ required }) => !required) : [];

/** @param {SecurityScheme} scheme */
const canSend = ({ type, parameterName }) =>
  type === "API_KEY" ? isPlainName(parameterName) : type === "MUTUAL_TLS" || AUTHORIZATION_TYPES.includes(type);

/**
 * Any one login is enough, so this is the first that curl can send whole.
 * @type {(entry: Interface, agent: Agent) => SecurityScheme[]}
 */
export function chosenLogin({ logins }, agent) {
  // A card that names a scheme and leaves out the requirement may want it all the same.
  if (logins.length === 0) return optionalSchemes(agent).filter(canSend).slice(0, 1);
  return (logins.find(({ schemes }) => schemes.every(canSend)) ?? logins[0]).schemes;
}

/**
 * @param {SecurityScheme[]} schemes They all go with the one call.
 * @param {Inputs} inputs
 * @returns {{ options: string[], query: Part[], isWhole: boolean }} `query` has no leading `?` or `&`.
 */
export function loginArguments(schemes, inputs) {
  const options = [];
  // A request has one such header, however many schemes describe it.
  const authorization = schemes.find(({ type }) => AUTHORIZATION_TYPES.includes(type));
  if (authorization) options.push(authorizationOption(authorization, inputs));
  if (schemes.some(({ type }) => type === "MUTUAL_TLS")) {
    options.push(`--cert ${word([inputs.ask("CERTIFICATE", "the file of your client certificate")])}`);
  }

  /** @type {Part[][]} */
  const parameters = [];
  /** @type {Part[][]} */
  const cookies = [];
  for (const { location, parameterName } of schemes.filter(({ type }) => type === "API_KEY").filter(canSend)) {
    const key = inputs.ask("KEY", `the key for ${parameterName}`);
    if (location === "query") parameters.push([`${parameterName}=`, key]);
    else if (location === "cookie") cookies.push([`${parameterName}=`, key]);
    else options.push(`-H ${word([`${parameterName}: `, key])}`);
  }
  if (cookies.length > 0) options.push(`-H ${word(["Cookie: ", ...joined(cookies, "; ")])}`);
  return { options, query: joined(parameters, "&"), isWhole: schemes.every(canSend) };
}

/** @type {(scheme: SecurityScheme, inputs: Inputs) => string} */
function authorizationOption({ type, scheme }, inputs) {
  if (type === "HTTP" && scheme?.toLowerCase() === "basic") {
    return `--user ${word([inputs.ask("USER", "your user name"), ":", inputs.ask("PASSWORD", "your password")])}`;
  }
  const isBearer = !isPlainName(scheme) || scheme?.toLowerCase() === "bearer";
  return `-H ${word([`Authorization: ${isBearer ? "Bearer" : scheme} `, inputs.ask("TOKEN", "your token")])}`;
}

/** @type {(items: Part[][], separator: string) => Part[]} */
const joined = (items, separator) => items.flatMap((item) => [separator, ...item]).slice(1);
