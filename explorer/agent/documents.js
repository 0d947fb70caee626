// The documents as the agent published them.

import { copyButton } from "../ui/copy.js";
import { fill, h } from "../ui/dom.js";
import { panel } from "../ui/panel.js";

/** @param {import("./query.js").Agent} agent */
export function registrationPanel({ rawJson }) {
  return rawJson && panel({ title: "Raw document" }, documentViewer("Registration", rawJson));
}

/** @type {(title: string, text: string, outline?: HTMLElement) => HTMLElement} */
export function documentViewer(title, text, outline) {
  const source = h("pre", { tabindex: "0", role: "group", "aria-label": `${title} as JSON` });
  // A document may be a megabyte long, so it is laid out only when opened.
  const ontoggle = () => source.hasChildNodes() || fill(source, indented(text));
  return h(
    "details",
    { class: "document", ontoggle },
    h("summary", {}, title, outline && [" ", outline]),
    source,
    copyButton("Copy the original", () => text),
  );
}

/**
 * Changes only white space. Parsing and printing would round large numbers and drop repeated keys.
 * @param {string} text
 */
function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 16))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}
