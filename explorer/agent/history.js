// The agent's past: each change, with what there was before.

import { h } from "../ui/dom.js";
import { disclosure, foldedRows, foldedText } from "../ui/folding.js";
import { time } from "../ui/format.js";
import { HEALTHS } from "../ui/labels.js";
import { shownAddress } from "../ui/links.js";
import { panel } from "../ui/panel.js";
import { visibleJson } from "../ui/snippet.js";
import { changedFields } from "./differences.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, AgentEvent } from "./query.js" */

/** @type {Record<string, string>} */
const SKILL_EVENTS = { SKILL_ADDED: "Skill added", SKILL_REMOVED: "Skill removed", SKILL_CHANGED: "Skill changed" };

/** Up to this many fields of a changed skill are shown at once. */
const FEW_FIELDS = 3;

/** @param {Agent} agent */
export function historyPanel({ history }) {
  const { list, button } = foldedRows({ key: "history" }, history, eventRow);
  return panel({ title: "History", count: history.length }, list, button);
}

/** @param {AgentEvent} event */
function eventRow(event) {
  const [headline, ...body] = story(event);
  const when = h("span", { class: "small" }, time(event.at));
  return h("li", {}, h("div", { class: "row-title" }, h("span", {}, headline), when), ...body);
}

/** @type {(event: AgentEvent) => (Child | Child[])[]} A headline, and what goes below it. */
function story(event) {
  const { kind, subject, before, after } = event;
  const name = h("code", {}, foldedText(subject ?? "", 200));
  if (kind in SKILL_EVENTS) return [[`${SKILL_EVENTS[kind]}: `, name], skillChange(event)];
  switch (kind) {
    case "APPEARED":
      return ["First seen by this catalogue"];
    case "HEALTH_CHANGED": {
      const state = h("span", { class: `health ${after?.toLowerCase()}` }, HEALTHS[after ?? ""]);
      return [[state, `, after being ${before?.toLowerCase()}`]];
    }
    case "OWNER_CHANGED":
      return ["Owner changed", change(lines(before), lines(after))];
    case "ADDRESS_CHANGED": {
      const [earlier, later] = [before, after].map((text) => lines(text).map(shownAddress));
      const gone = earlier.filter((address) => !later.includes(address));
      const added = later.filter((address) => !earlier.includes(address));
      return [["Address changed: ", name], change(gone, added)];
    }
    default:
      return [["Written by ", name]];
  }
}

/** @param {string | null} text */
const lines = (text) => (text ? text.split("\n") : []);

/** @param {AgentEvent} event */
function skillChange({ kind, before, after, cursor }) {
  const fields = changedFields(before, after);
  if (fields.length === 0) {
    return (
      kind === "SKILL_CHANGED" && h("p", { class: "small" }, "The change is in a part that was too large to keep.")
    );
  }
  /** @param {unknown} value */
  const shown = (value) => (value === undefined ? [] : [typeof value === "string" ? value : visibleJson(value)]);
  const body = () => {
    const { list, button } = foldedRows({ key: `fields ${cursor}`, list: h("div") }, fields, (field) =>
      h(
        "div",
        {},
        h("p", { class: "small" }, foldedText(field.path, 200)),
        change(shown(field.before), shown(field.after)),
      ),
    );
    return [list, button];
  };
  const isChange = kind === "SKILL_CHANGED";
  if (isChange && fields.length <= FEW_FIELDS) return body();
  return disclosure(
    { key: `event ${cursor}`, summary: isChange ? "What changed" : "Its definition", className: "use" },
    body,
  );
}

/** @type {(gone: string[], added: string[]) => HTMLElement} */
function change(gone, added) {
  /** @type {(tag: "del" | "ins", label: string, text: string) => HTMLElement} */
  const line = (tag, label, text) =>
    h(tag, { class: tag === "del" ? "bad" : "good" }, h("span", { class: "unseen" }, label), foldedText(text, 300));
  return h(
    "div",
    { class: "change" },
    gone.map((text) => line("del", "Before: ", text)),
    added.map((text) => line("ins", "After: ", text)),
  );
}
