// The form that hands a URL or a document to the catalogue, and says what came of it.

import { NoAnswerInTime, Refusal, graphql } from "../api.js";
import { agentHref } from "../router.js";
import { displayName } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { counted, withCode } from "../ui/format.js";
import { KEY_PATTERN } from "../ui/key-prompt.js";
import { panel } from "../ui/panel.js";
import { messageOf } from "../ui/states.js";

/** @typedef {{ id: string, agentName: string, team: string | null, skills: object[] }} PublishedAgent */

/** The server fetches the agent's documents and asks its address before it answers. */
const TIME_LIMIT_SECONDS = 90;

const PUBLISH = `mutation ($url: String, $document: JSON) {
  published: publishAgent(url: $url, document: $document) { agent { id agentName team skills { skillId } } warnings }
}`;

/** @type {Record<string, string>} By the error's code. */
const ADVICE = {
  BAD_USER_INPUT: "Nothing was changed. Give the full URL of a running agent, or one JSON document that describes it.",
  FORBIDDEN: "Nothing was changed. The operator of this server decides who may publish what.",
  RATE_LIMITED: "Wait a minute and publish again.",
};

export function publishPanel() {
  const content = h("textarea", { id: "published", rows: "7", required: true, spellcheck: "false" });
  // The field has no name, so no submission can put the key in a URL.
  const key = h("input", { id: "write-key", type: "password", autocomplete: "off", pattern: KEY_PATTERN });
  const button = h("button", { class: "button primary" }, "Publish");
  const outcome = h("div", { class: "published", role: "status" });

  /** @param {SubmitEvent} event */
  async function publish(event) {
    event.preventDefault();
    // A button that is really disabled would drop keyboard focus.
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    fill(outcome, h("p", { class: "notice" }, "Reading the agent…"));
    const text = content.value.trim();
    const ownKey = key.value.trim();
    // A document goes as text, so that it is kept as it was written.
    const variables = /^[^\s{["]+$/.test(text) ? { url: text } : { document: text };
    try {
      const { published } = await graphql(PUBLISH, { variables, ownKey, seconds: TIME_LIMIT_SECONDS });
      fill(outcome, success(published));
    } catch (error) {
      fill(outcome, refusal(error, ownKey !== ""));
      if (needsKey(error)) key.focus();
    }
    button.ariaDisabled = null;
  }

  return panel(
    { title: "Publish an agent" },
    h(
      "p",
      { class: "muted" },
      withCode("Give the URL of an A2A agent or an MCP server, or paste its card or `server.json`. "),
      "Publishing it again updates it. Every reader of this catalogue will see it.",
    ),
    h(
      "form",
      { class: "publish", onsubmit: publish },
      h("label", { for: content.id }, "URL or document"),
      content,
      h("label", { for: key.id }, "Write key"),
      key,
      h("p", { class: "small" }, "Your team's or the operator's, unless registration is open. It is not stored."),
      button,
    ),
    outcome,
    h("p", { class: "small" }, withCode("`agentdex publish` does the same from a build.")),
  );
}

/** @param {{ agent: PublishedAgent, warnings: string[] }} published */
function success({ agent, warnings }) {
  const link = h("a", { href: agentHref(agent.id), dir: "auto" }, displayName(agent));
  const story = ` is in the catalogue with ${counted(agent.skills.length, "skill")}`;
  const rows = warnings.map((warning) => h("li", {}, withCode(warning)));
  return [
    h(
      "p",
      { class: "notice good" },
      h("strong", {}, "Published"),
      " – ",
      link,
      story,
      agent.team && `, for the team ${agent.team}`,
      ".",
    ),
    rows.length > 0 &&
      h("div", { class: "notice warn" }, h("strong", {}, counted(rows.length, "warning")), h("ul", {}, rows)),
  ];
}

/** @param {unknown} error */
const needsKey = (error) => error instanceof Refusal && error.code === "UNAUTHENTICATED";

/** @type {(error: unknown, hasKey: boolean) => HTMLElement} */
function refusal(error, hasKey) {
  /** @type {(tone: string, verdict: string, reason: string, advice?: string) => HTMLElement} */
  const notice = (tone, verdict, reason, advice) =>
    h(
      "div",
      { class: `notice ${tone}` },
      h("p", {}, h("strong", {}, verdict), " – ", withCode(reason)),
      advice && h("p", {}, advice),
    );
  if (error instanceof NoAnswerInTime) {
    return notice("warn", "No answer", error.message, "It may still publish the agent. Publishing again does no harm.");
  }
  if (needsKey(error)) {
    const reason = hasKey ? "the server does not take that key for writing." : "publishing here needs a write key.";
    return notice("bad", "Not published", reason, "Ask the operator for your team's key. A read key is not enough.");
  }
  return notice(
    "bad",
    "Not published",
    messageOf(error),
    error instanceof Refusal ? ADVICE[error.code ?? ""] : undefined,
  );
}
