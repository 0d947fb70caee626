// What to paste into each kind of client, for the whole catalogue or one view.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { command, quoted } from "../ui/shell.js";
import { snippet, visibleJson } from "../ui/snippet.js";

/**
 * @typedef {object} Offer
 * @property {string | null} publicUrl
 * @property {string} view Empty for the whole catalogue.
 * @property {boolean} needsKey Whether reading takes a key. It is never written into a setting.
 */

/** @param {Offer} offer */
export function settingsPanels(offer) {
  const root = offer.publicUrl ?? new URL(".", location.href).href;
  const base = (offer.view ? `${root}views/${encodeURIComponent(offer.view)}` : root).replace(/\/$/, "");
  return [hostPanel(base, offer), registryPanel(base, offer), ardPanel(base, offer), !offer.view && graphqlPanel(base)];
}

/** @type {(base: string, offer: Offer) => HTMLElement} */
function hostPanel(base, { view, needsKey }) {
  const name = view ? `agentdex-${view}` : "agentdex";
  const server = {
    type: "http",
    url: `${base}/mcp`,
    ...(needsKey && { headers: { Authorization: "Bearer YOUR_KEY" } }),
  };
  return panel(
    { title: "MCP host" },
    text("A model gets tools with which it finds agents and skills, and learns how to call them."),
    needsKey && caution("This catalogue needs a key. Put a read key in place of `YOUR_KEY`."),
    setting("Settings of most hosts", visibleJson({ mcpServers: { [name]: server } }, 2)),
    setting("VS Code's .vscode/mcp.json", visibleJson({ servers: { [name]: server } }, 2)),
  );
}

/** @type {(base: string, offer: Offer) => HTMLElement} */
function registryPanel(base, { needsKey }) {
  const variables = [
    `MCP_REGISTRY_URL=${quoted(base)}`,
    ...(base.startsWith("http:") ? ["MCP_REGISTRY_ALLOW_HTTP=1"] : []),
  ];
  return panel(
    { title: "MCP registry" },
    text("An editor lists the MCP servers here, and installs them. Clients add `/v0.1/servers` to the address."),
    needsKey && caution("These settings have no place for this catalogue's key. They need a proxy that adds it."),
    setting("VS Code's settings.json", visibleJson({ "chat.mcp.gallery.serviceUrl": base }, 2)),
    setting("Command for apm", command([...variables, "apm mcp list"])),
  );
}

/** @type {(base: string, offer: Offer) => HTMLElement} */
function ardPanel(base, { publicUrl, needsKey }) {
  const purpose = text("Clients of Agentic Resource Discovery search the A2A agents and MCP servers here.");
  if (!publicUrl || !new URL(publicUrl).hostname.includes(".")) {
    const reason = "ARD names its entries by a domain, so it is off until the settings have a `public_url` with one.";
    return panel({ title: "ARD" }, purpose, caution(reason));
  }
  return panel(
    { title: "ARD" },
    purpose,
    needsKey && caution("A client has to send a read key, as a bearer token."),
    setting("Manifest", `${base}/.well-known/ard.json`),
    setting("Command for hf-discover", `hf-discover search --registry-url ${quoted(`${base}/ard`)} 'send an email'`),
  );
}

/** @param {string} base */
const graphqlPanel = (base) =>
  panel(
    { title: "GraphQL" },
    text("Your own program can ask all that this explorer does. The search page copies its query."),
    setting("Endpoint", `${base}/graphql`),
  );

/** @param {string} sentences */
const text = (sentences) => h("p", { class: "muted" }, withCode(sentences));

/** @param {string} sentences */
const caution = (sentences) => h("p", { class: "notice warn" }, withCode(sentences));

/** @type {(label: string, content: string) => HTMLElement} */
function setting(label, content) {
  const button = copyButton("Copy", () => content);
  button.ariaLabel = `Copy: ${label}`;
  return h("div", { class: "setting" }, h("h3", {}, label), button, snippet(label, content));
}
