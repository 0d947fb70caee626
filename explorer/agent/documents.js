// The documents as the agent published them.

import { copyButton } from "../ui/copy.js";
import { disclosure } from "../ui/folding.js";
import { panel } from "../ui/panel.js";
import { snippet } from "../ui/snippet.js";

/** @param {import("./query.js").Agent} agent */
export function registrationPanel({ rawJson }) {
  return rawJson && panel({ title: "Raw document" }, documentViewer({ title: "Registration", text: rawJson }));
}

/** @param {{ title: string, text: string, key?: string, outline?: HTMLElement, copyLabel?: string }} shown */
export function documentViewer({ title, text, key = title, outline, copyLabel = "Copy the original" }) {
  return disclosure({ key, summary: outline ? [title, " ", outline] : title, className: "document" }, () => [
    snippet(`${title} as JSON`, indented(text)),
    copyButton(copyLabel, () => text),
  ]);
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
