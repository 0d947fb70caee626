// Each of an agent's A2A cards, as it was published.

import { h } from "../ui/dom.js";
import { counted, shortened } from "../ui/format.js";
import { panel } from "../ui/panel.js";
import { documentViewer } from "./documents.js";

/** @param {import("./query.js").Agent} agent */
export function cardsPanel({ agentCardsJson: cards }) {
  if (cards.length === 0) return undefined;
  const viewers = cards.map((text, index) => {
    const title = cards.length > 1 ? `Card ${index + 1}` : "Card";
    return documentViewer({ title, text, outline: h("span", { class: "small", dir: "auto" }, outline(text)) });
  });
  return panel({ title: "Agent cards", count: cards.length }, viewers);
}

/**
 * What tells one card from another.
 * @param {string} text
 */
function outline(text) {
  try {
    const { name, version, skills } = JSON.parse(text);
    const parts = [
      typeof name === "string" && shortened(name, 80),
      typeof version === "string" && `version ${shortened(version, 40)}`,
      Array.isArray(skills) && counted(skills.length, "skill"),
    ];
    return parts.filter(Boolean).join(" · ");
  } catch {
    // The server forgives some slips that this parser does not.
    return "";
  }
}
