// The agent's health on each of the last days, worked out from the changes in its history.

import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { HEALTHS } from "../ui/labels.js";

/** @import { Agent } from "./query.js" */
/** @typedef {{ from: number, until: number, health: string }} Span In Unix seconds. */

const STRIP_DAYS = 30;
const DAY_SECONDS = 86_400;
const WORST_FIRST = ["OFFLINE", "DEGRADED", "ONLINE"];
/** The server keeps this many changes of health for an agent. */
const MOST_KEPT_CHANGES = 500;

const dayName = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** @type {(agent: Agent) => Span[]} */
function spansOf({ health, healthSince, firstSeenAt, history, indexing }) {
  const changes = history.filter(({ kind }) => kind === "HEALTH_CHANGED");
  // Nothing is known of the time since the last look.
  let until = Math.max(healthSince ?? 0, ...indexing.probes.map(({ lastAttemptAt }) => lastAttemptAt ?? 0));
  if (changes.length === 0) return healthSince === null ? [] : [{ from: healthSince, until, health }];
  const spans = [];
  for (const { at, after } of changes) {
    spans.push({ from: at, until: Math.max(at, until), health: after ?? "" });
    until = at;
  }
  // If older changes were dropped, the state before the first that is left may have been brief.
  const isComplete = changes.length < MOST_KEPT_CHANGES;
  return [...spans, { from: isComplete ? firstSeenAt : until, until, health: changes.at(-1)?.before ?? "" }];
}

/** @param {Agent} agent */
export function uptimeStrip(agent) {
  const spans = spansOf(agent);
  const now = Date.now() / 1000;
  const days = Array.from({ length: STRIP_DAYS }, (_, index) => {
    const end = now - (STRIP_DAYS - 1 - index) * DAY_SECONDS;
    const isToday = index === STRIP_DAYS - 1;
    // The server's clock may be ahead of the visitor's.
    const during = spans.filter(({ from, until }) => (isToday || from <= end) && until > end - DAY_SECONDS);
    const health = WORST_FIRST.find((state) => during.some((span) => span.health === state)) ?? "UNKNOWN";
    return { health, title: `The 24 hours to ${dayName.format(end * 1000)}: ${HEALTHS[health]}` };
  });
  const tally = Object.entries(HEALTHS).flatMap(([state, label]) => {
    const count = days.filter(({ health }) => health === state).length;
    return count > 0 ? [`${label.toLowerCase()} on ${counted(count, "day")}`] : [];
  });
  return h(
    "figure",
    { class: "uptime" },
    h(
      "div",
      { class: "strip", role: "img", "aria-label": `At its worst: ${tally.join(", ")}` },
      days.map(({ health, title }) => h("span", { class: health.toLowerCase(), title })),
    ),
    h(
      "figcaption",
      { class: "small" },
      h("span", {}, `${STRIP_DAYS} days ago`),
      h("span", {}, "Each day at its worst"),
      h("span", {}, "Now"),
    ),
  );
}
