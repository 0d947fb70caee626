// What an agent's owner can do about a failed fetch. The server's error is always shown beside it.

/** @type {[RegExp, string][]} The first match wins. */
const ADVICE = [
  [/not public/i, "Publish it at a public address, or ask the operator to allow this network with `--allow-network`."],
  [
    /names another/i,
    "Serve the card under the agent's own endpoint, or set the `url` in the host's card to that endpoint.",
  ],
  [/data URI/i, "Encode the registration again, as `data:application/json;base64,…`."],
  [/web page/i, "The address serves a web page. Point it at the JSON document itself."],
  [/not an agent card/i, "Serve an A2A agent card there: a JSON object with a name, a url and a list of skills."],
  [/no registration field/i, "Serve an ERC-8004 registration there: a JSON object with a name and a list of services."],
  [/larger than|nested deeper/i, "Make the document smaller. Link to images instead of embedding them."],
  [/json|is empty/i, "Correct the document. Running `agentdex check` on the file shows how it is read."],
  [
    /\b(404|410)\b/,
    "Publish the document at that address, or correct the address. A card belongs at `/.well-known/agent-card.json` under the A2A endpoint.",
  ],
  [/\b(401|402|403)\b/, "Let anyone read the document, without a login, payment or bot check."],
  [/\b429\b/, "The host is limiting requests. Exempt this document from the limit, or wait for the next check."],
  [/\b5\d\d\b/, "The host has an error of its own. Check its logs, then refresh."],
  [/redirect/i, "Give the document's final address, so that no redirect is needed."],
  [/certificate|tls/i, "Give the host a valid TLS certificate for this name."],
  [/ipfs|gateway/i, "Check the CID, and that the content is pinned where public gateways can reach it."],
  [/does not resolve/i, "Check the spelling of the host name, and that it has a public DNS record."],
  [
    /no complete answer|cannot be reached/i,
    "Check that the host is running, can be reached from the internet and answers quickly.",
  ],
  [/scheme|\bur[il]\b/i, "Use a full https:// or ipfs:// address."],
];

/** @param {string} error */
export function adviceFor(error) {
  // An address in the message, such as one that ends in .json, says nothing about the cause.
  const cause = error.replace(/\w+:\/\/\S+/g, "");
  const match = ADVICE.find(([pattern]) => pattern.test(cause));
  return match?.[1] ?? "Check that the address serves the JSON document to anyone, then refresh.";
}

/** Faults of the host, which need the same change whatever was asked of it. */
const HOST_FAULT = /not public|HTTP (429|5\d\d)|no complete answer|cannot be reached/i;

/** @param {string} error */
export function mcpAdviceFor(error) {
  if (HOST_FAULT.test(error)) return adviceFor(error);
  return "Give the full address of an MCP server that answers `tools/list` over Streamable HTTP, then refresh.";
}
