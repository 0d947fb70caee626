// What can be done about a failed fetch. The server's error is always shown beside it.

/** @typedef {[cause: RegExp, advice: string][]} Table The first match wins. */
/** @typedef {"registration" | "card" | "mcp"} DocumentKind */

const CARD_PLACE = "`/.well-known/agent-card.json` under the A2A endpoint";

/** @type {Table} The address could not even be asked. */
const BAD_ADDRESS = [
  [/data URI/i, "Encode the registration again, as `data:application/json;base64,…`."],
  [/IPFS CID|IPNS name|Arweave (id|transaction)/i, "Give the whole identifier of the content."],
  [/is not an? (absolute|http)|scheme|URL is longer|is not a UR[IL]/i, "Give a full https:// address."],
];

/** @type {Table} */
const BAD_CONTENT = [
  [/web page/i, "The address serves a web page. Point it at the JSON document itself."],
  [/not an agent card/i, "Serve an A2A agent card there: a JSON object with a name, a url and a list of skills."],
  [/no registration field/i, "Serve an ERC-8004 registration there: a JSON object with a name and a list of services."],
  [/larger than|nested deeper/i, "Make the document smaller. Link to images instead of embedding them."],
  [/\bJSON\b|is empty/, "Correct the document. Running `agentdex check` on the file shows how it is read."],
];

/** @type {Table} Faults of the host, which need the same change whatever was asked of it. */
const HOST_FAULTS = [
  [/not public/i, "Publish it at a public address, or ask the operator to allow this network with `--allow-network`."],
  [
    /blocked here/i,
    "It leads to a host that this server's operator has blocked. Use another host, or ask the operator.",
  ],
  [/robots\.txt/, "Allow agentdex in the host's `robots.txt`."],
  [/HTTP 429/, "The host is limiting requests. Exempt this address from the limit, or wait for the next check."],
  [/HTTP 5\d\d/, "The host has an error of its own. Check its logs, then refresh."],
  [/redirect/i, "Give the final address, so that no redirect is needed."],
  [/certificate|tls/i, "Give the host a valid TLS certificate for this name."],
  [/does not resolve/i, "Check the spelling of the host name, and that it has a public DNS record."],
  [
    /no complete answer|cannot be reached/i,
    "Check that the host is running, can be reached from the internet and answers quickly.",
  ],
];

/** @type {Table} The answer came from a gateway, which the agent's owner does not run. */
const GATEWAY_FAULTS = [
  [/gateway is configured/, "Nothing, for the agent's owner. This server's operator has to name a gateway."],
  [
    /HTTP (404|410|504)|no complete answer/,
    "The gateways did not find the content. Check its identifier, and that it is pinned or stored where they can reach it.",
  ],
  [/./, "Nothing, for the agent's owner. This server's gateway failed, and will be asked again."],
];

/** @type {Table} An agent that was given as a URL has no token, and needs no registration. */
const BARE_URL_FAULTS = [
  [/HTTP 40[123]/, "Let anyone read this one document, or give this server a `[[credential]]` for its address."],
  [/./, "Serve an agent card or an MCP server's document there, or publish the agent again under its right address."],
];

/** @type {Record<DocumentKind, Table>} */
const BY_KIND = {
  registration: [
    ...BAD_CONTENT,
    [/HTTP (404|410)/, "Publish the registration at that address, or correct the agent's URI."],
    [/HTTP 40[123]/, "Let anyone read this one file, without a login, payment or bot check."],
    [/./, "Check that the address serves the registration to anyone, then refresh."],
  ],
  card: [
    [
      /HTTP 40[123]/,
      `The agent can keep its login for calls. Only its card has to be open to anyone, at ${CARD_PLACE}.`,
    ],
    [
      /names another/i,
      "Serve the card under the agent's own endpoint, or set the `url` in the host's card to that endpoint.",
    ],
    [/no card was found/, `Publish a card at ${CARD_PLACE}, or give the card's own address as the endpoint.`],
    ...BAD_CONTENT,
    [/HTTP (404|410)/, `Publish the card at that address, or correct the address. A card belongs at ${CARD_PLACE}.`],
    [/./, "Check that the address serves the card to anyone, then refresh."],
  ],
  mcp: [[/./, "Give the full address of an MCP server that answers `tools/list`, then refresh."]],
};

/**
 * @param {DocumentKind} kind
 * @param {{ url: string | null, error: string }} failure
 * @param {boolean} isOnChain
 */
export function adviceFor(kind, { url, error }, isOnChain) {
  // An address in the message, such as one that ends in .json, says nothing about the cause.
  const cause = error.replace(/\w+:\/\/\S+/g, "").replace(/^`[^`]*`/, "");
  const isBareUrl = !isOnChain && kind === "registration" && /^https?:/.test(url ?? "");
  const table = isBareUrl ? [...HOST_FAULTS, ...BARE_URL_FAULTS] : tableFor(kind, url, cause);
  const match = table.find(([pattern]) => pattern.test(cause));
  return match?.[1] ?? "Give a full https:// or ipfs:// address.";
}

/** @type {(kind: DocumentKind, url: string | null, cause: string) => Table} */
function tableFor(kind, url, cause) {
  if (url === null) return [...BAD_ADDRESS, ...BAD_CONTENT];
  if (/^(ipfs|ipns|ar):/.test(url)) return [...BAD_CONTENT, ...GATEWAY_FAULTS];
  // This message lists the answer of each place that was tried, and an endpoint may well refuse a plain GET.
  if (cause.startsWith("no card was found")) return BY_KIND.card;
  return [...HOST_FAULTS, ...BY_KIND[kind]];
}
