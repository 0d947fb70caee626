// What a call to one address needs, in words: its logins, headers and variables.

import { h } from "../ui/dom.js";
import { foldedText } from "../ui/folding.js";
import { shortened } from "../ui/format.js";
import { addressLink } from "../ui/links.js";
import { optionalSchemes } from "./login.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, Interface, NeededValue, SecurityScheme } from "./query.js" */

/** @type {(entry: Interface, agent: Agent) => [string, Child][]} */
export const needs = (entry, agent) => [
  ["Authentication", authentication(entry, agent)],
  ["Tenant", entry.tenant && h("code", {}, foldedText(entry.tenant, 200))],
  ["Required extensions", list(entry.requiredExtensions, (uri) => h("li", {}, addressLink(uri)))],
  ["Headers", neededList(entry.headers)],
  ["Variables", neededList(entry.variables)],
  ["Payment", payment(entry, agent)],
];

/** @param {NeededValue[]} values */
export const neededList = (values) => list(values, neededRow);

/** @type {(entry: Interface, agent: Agent) => string | null | undefined} */
const wallAt = ({ url }, { indexing }) => indexing.probes.find((probe) => probe.url === url)?.wall;

/** @type {(entry: Interface, agent: Agent) => Child} */
function payment(entry, agent) {
  if (wallAt(entry, agent) === "PAYMENT") return "The server asked for one, with HTTP 402.";
  return agent.x402support && "It takes x402 payments, so a call may be answered with HTTP 402.";
}

/** @type {<T>(items: T[], row: (item: T) => HTMLElement) => HTMLElement | false} */
const list = (items, row) => items.length > 0 && h("ul", {}, items.map(row));

/** @param {string | null} description */
const note = (description) => description && h("p", { class: "small", dir: "auto" }, foldedText(description, 300));

/** @type {(entry: Interface, agent: Agent) => Child} */
function authentication(entry, agent) {
  const { protocol, logins, headers } = entry;
  if (headers.some(({ isSecret }) => isSecret)) return "A secret in a header";
  const optional = protocol === "A2A" ? optionalSchemes(agent) : [];
  if (logins.length === 0 && optional.length === 0 && wallAt(entry, agent) === "LOGIN") {
    return "The server asked for a login, of a kind that is not stated.";
  }
  if (protocol !== "A2A") return "Not stated";
  if (logins.length + optional.length === 0) {
    if (agent.agentCardsJson.length === 0) return "Not known, since no card has been read.";
    return agent.securitySchemes.length > 0 ? "Its card requires none." : "Its card names none.";
  }
  const isChoice = logins.length > 1;
  return h(
    "div",
    { class: "logins" },
    isChoice && "Any one of these:",
    list(logins, ({ schemes }) => loginRow(schemes, isChoice ? "" : " (required)")),
    list(optional, (scheme) => loginRow([scheme], " (not required)")),
  );
}

/** @type {(schemes: SecurityScheme[], remark: string) => HTMLElement} */
function loginRow(schemes, remark) {
  if (schemes.length === 0) return h("li", {}, "No login");
  /** @type {(scheme: SecurityScheme, index: number) => HTMLElement} */
  const line = (scheme, index) =>
    h(
      "div",
      {},
      index > 0 && "together with: ",
      h("span", { class: "login" }, schemeName(scheme)),
      remark,
      scheme.url && [" from ", addressLink(scheme.url)],
      note(scheme.description),
    );
  return h("li", {}, schemes.map(line));
}

/** @param {SecurityScheme} scheme */
function schemeName({ type, name, scheme, location, parameterName }) {
  const place = location === "query" ? "query parameter" : (location ?? "header");
  /** @type {Record<string, string>} */
  const names = {
    API_KEY: parameterName ? `An API key in the ${place} ${parameterName}` : "An API key",
    HTTP: scheme ? `HTTP ${scheme} authentication` : "HTTP authentication",
    OAUTH2: "An OAuth 2.0 token",
    OPEN_ID_CONNECT: "An OpenID Connect token",
    MUTUAL_TLS: "A client certificate",
  };
  return shortened(names[type] ?? name, 200);
}

/** @param {NeededValue} needed */
function neededRow({ name, description, isRequired, isSecret, value, default: fallback }) {
  const remarks = [isRequired && "required", isSecret && "secret"].filter(Boolean).join(", ");
  return h(
    "li",
    {},
    h("code", {}, foldedText([name, value].filter(Boolean).join(": ") || "a value", 300)),
    remarks && ` (${remarks})`,
    fallback && [", by default ", h("code", {}, foldedText(fallback, 200))],
    note(description),
  );
}
