// Whether the agent answers: its uptime, and what each address was asked and said.

import { h } from "../ui/dom.js";
import { number, time, withCode } from "../ui/format.js";
import { HEALTHS } from "../ui/labels.js";
import { addressLink } from "../ui/links.js";
import { panel, step } from "../ui/panel.js";
import { schedule } from "./indexing.js";
import { uptimeStrip } from "./uptime-strip.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Agent, Probe } from "./query.js" */

/** @type {Record<string, { iconName: import("../ui/icons.js").IconName, headline: string }>} */
const OUTCOMES = {
  ONLINE: { iconName: "check", headline: "It answers" },
  DEGRADED: { iconName: "alert", headline: "It answers badly" },
  OFFLINE: { iconName: "alert", headline: "It does not answer" },
  UNKNOWN: { iconName: "dash", headline: "Not known" },
};

const WALLS = { LOGIN: "It asks for a login", PAYMENT: "It asks for a payment" };

/** @type {(agent: Agent, isFetching: boolean) => HTMLElement} */
export function healthPanel(agent, isFetching) {
  const probes = agent.indexing.probes.filter(({ lastAttemptAt }) => isFetching || lastAttemptAt !== null);
  const steps = probes.map((probe) => probeStep(probe, isFetching));
  return panel(
    { title: "Health" },
    h("p", {}, standing(agent, isFetching)),
    agent.monthUptime !== null && [uptimeStrip(agent), figures(agent)],
    steps.length > 0 && h("ol", { class: "steps" }, steps),
  );
}

/** @type {(agent: Agent, isFetching: boolean) => Child[]} */
function standing({ health, healthSince, indexing, interfaces }, isFetching) {
  if (health !== "UNKNOWN") {
    if (healthSince === null) return [`${HEALTHS[health]} by its record. This server has not seen that for itself.`];
    return [`${HEALTHS[health]} since `, time(healthSince), "."];
  }
  if (interfaces.length + indexing.probes.length === 0) return ["Not known, as there is no address to ask."];
  return [isFetching ? "Not known, as no address has shown it." : "Not known, as this server runs with --no-fetch."];
}

/** @param {Agent} agent */
function figures({ dayUptime, weekUptime, monthUptime, responseMs }) {
  const rows = [
    ["Last day", percent(dayUptime)],
    ["7 days", percent(weekUptime)],
    ["30 days", percent(monthUptime)],
    ["Response", responseMs === null ? "–" : `${number(responseMs)} ms`],
  ];
  return h(
    "div",
    {},
    h(
      "dl",
      { class: "figures" },
      rows.map(([name, value]) => h("div", {}, h("dt", { class: "small" }, name), h("dd", {}, value))),
    ),
    h("p", { class: "small" }, "The shares are of the time in which this server looked."),
  );
}

/**
 * Rounded down, so that only an agent that never failed has 100%.
 * @param {number | null} share
 */
const percent = (share) => (share === null ? "–" : `${Math.floor(share * 1000) / 10}%`);

/** @type {(probe: Probe, isFetching: boolean) => HTMLElement} */
function probeStep(probe, isFetching) {
  const { url, asked, answer, wall, health, lastAttemptAt } = probe;
  const { iconName, headline } = OUTCOMES[health];
  const wasAsked = asked !== null && lastAttemptAt !== null;
  return step(
    { tone: health.toLowerCase(), iconName, headline: wall ? WALLS[wall] : headline },
    addressLink(url),
    wasAsked && h("p", { class: "muted" }, "Request: ", withCode(asked)),
    answer && h("p", { class: "muted" }, wasAsked ? "Result: " : "Reason: ", withCode(answer)),
    asked !== null &&
      h(
        "p",
        { class: "small" },
        wasAsked ? ["Asked ", time(lastAttemptAt), "."] : "Not asked yet.",
        schedule(probe, isFetching),
      ),
  );
}
