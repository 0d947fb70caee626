// A request to an agent, as a curl command. The explorer never sends it.

import { hasPlaceholder, webUrl } from "../ui/links.js";
import { command, quoted, quotedJson, word } from "../ui/shell.js";
import { Inputs } from "./inputs.js";
import { chosenLogin, loginArguments } from "./login.js";
import { callFor } from "./messages.js";
import { headerArguments, templatedAddress } from "./remote.js";

/** @import { Input } from "./inputs.js" */
/** @import { Call } from "./messages.js" */
/** @import { Agent, Interface, Skill } from "./query.js" */
/** @typedef {{ command: string, purpose: string, inputs: Input[] }} Command */

/**
 * @param {Interface} entry
 * @param {Agent} agent
 * @param {Skill} [skill]
 * @returns {Command | { whyNone: string }}
 */
export function requestFor(entry, agent, skill) {
  const inputs = new Inputs();
  const isTemplate = hasPlaceholder(entry.url);
  const template = isTemplate ? templatedAddress(entry, inputs) : undefined;
  if (isTemplate && !template) return { whyNone: "The address has a placeholder that was never filled in." };
  const call = callFor(entry, agent, skill);
  if (typeof call === "string") return { whyNone: call };
  const url = urlFor(entry, call);
  const address = template ?? (url && [url.href]);
  if (!address) return { whyNone: "The address is not an http or https URL, so there is no request for curl." };

  const login = loginArguments(entry.protocol === "A2A" ? chosenLogin(entry, agent) : [], inputs);
  const declared = headerArguments(entry, call.headers, inputs);
  const target = word(login.query.length > 0 ? [...address, url?.search ? "&" : "?", ...login.query] : address);
  // No public authority certifies this address, and the demo's agents are on it.
  const isSelfCertified = !isTemplate && url?.protocol === "https:" && url.hostname === "127.0.0.1";
  const curl = [
    // Without the flag, curl would read brackets as a range of addresses.
    `curl ${/[[\]]/.test(target) ? "--globoff " : ""}${target}`,
    ...(isSelfCertified ? ["--insecure"] : []),
    ...call.headers.map((header) => `-H ${quoted(header)}`),
    ...login.options,
    ...declared.options,
  ];
  const sentences = [
    call.purpose,
    isSelfCertified && "The address is on your own machine, so its certificate is not checked.",
    !(login.isWhole && declared.isWhole) && "It lacks a login or a header that could not be written for curl.",
  ];
  return { command: script(curl, call), purpose: sentences.filter(Boolean).join(" "), inputs: inputs.all };
}

/** @type {(curl: string[], call: Call) => string} */
function script(curl, { body, handshake }) {
  if (!handshake) return command([...curl, body ? `-d ${quotedJson(body)}` : "--no-buffer"]);
  const [opening, confirmation] = handshake.map(quotedJson);
  // curl leaves out an empty header, which suits a server without sessions.
  const inSession = '-H "Mcp-Session-Id: $MCP_SESSION"';
  return [
    `mcp_post() { ${command([...curl, '--silent --show-error "$@"; }'])}`,
    command([`MCP_SESSION=$(mcp_post -o /dev/null -w '%header{mcp-session-id}'`, `-d ${opening})`]),
    command([`mcp_post ${inSession} -o /dev/null`, `-d ${confirmation}`]),
    command([`mcp_post ${inSession}`, `-d ${quotedJson(body)}`]),
  ].join("\n");
}

/** @type {(entry: Interface, call: Call) => URL | undefined} */
function urlFor(entry, { path }) {
  const url = webUrl(entry.url);
  if (!url) return undefined;
  url.hash = "";
  if (path) url.pathname = url.pathname.replace(/\/*$/, path);
  return url;
}
