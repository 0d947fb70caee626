// The button that has the server read an agent again, and says what came of it.

import { NoAnswerInTime, graphql } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { withCode } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { messageOf } from "../ui/states.js";
import { refreshMutation } from "./query.js";
import { outcomeOf } from "./verdict.js";

/** @import { Agent, AgentAnswer, AgentKey } from "./query.js" */
/** @import { Outcome } from "./verdict.js" */

/** The server waits for the chain, and then for each kind of document in turn. */
const TIME_LIMIT_SECONDS = 60;

/**
 * @param {AgentKey} key
 * @param {() => Promise<{ before: Agent | null, answer: AgentAnswer }>} reload Draws the page again.
 * @param {AbortSignal} signal
 */
export function refreshControl(key, reload, signal) {
  const outcome = h("div", { class: "outcome", role: "status" });
  const button = h("button", { class: "button", onclick: run }, icon("refresh"), "Refresh");

  async function run() {
    // A button that is really disabled would drop keyboard focus.
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    fill(outcome, h("p", { class: "notice" }, "Reading this agent again…"));
    const { tone, verdict, detail } = await refresh();
    fill(outcome, h("p", { class: `notice ${tone}` }, h("strong", {}, verdict), " – ", withCode(detail)));
    button.ariaDisabled = null;
  }

  /** @returns {Promise<Outcome>} */
  async function refresh() {
    let refreshed;
    try {
      ({ refreshed } = await graphql(refreshMutation(key), { signal, seconds: TIME_LIMIT_SECONDS }));
    } catch (error) {
      if (!(error instanceof NoAnswerInTime))
        return { tone: "bad", verdict: "Not refreshed", detail: messageOf(error) };
      return { tone: "warn", verdict: "No answer", detail: `${error.message} It may still finish the refresh.` };
    }
    try {
      // A failed refresh changes the report too.
      const { before, answer } = await reload();
      return outcomeOf(refreshed, before, answer);
    } catch (error) {
      return { tone: "warn", verdict: "This page is out of date", detail: `${refreshed.message}. ${messageOf(error)}` };
    }
  }

  return { button, outcome };
}
