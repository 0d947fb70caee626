// The top of the agent page: who the agent says it is.

import { avatar, copiesLink, displayName, healthBadge, protocolBadges, whereRegistered } from "../ui/agent-parts.js";
import { fill, h } from "../ui/dom.js";
import { focusAround } from "../ui/focus.js";
import { remembered } from "../ui/folding.js";
import { webUrl } from "../ui/links.js";
import { description } from "./description.js";

/**
 * @param {import("./query.js").Agent} agent
 * @param {import("../ui/labels.js").NamedChain[]} chains
 * @param {HTMLElement} action
 */
export function agentHeader(agent, chains, action) {
  const picture = avatar(agent);
  const imageUrl = webUrl(agent.image);
  return h(
    "div",
    { class: "agent-header" },
    picture,
    h(
      "div",
      {},
      h("h1", { dir: "auto" }, displayName(agent)),
      h(
        "div",
        { class: "byline" },
        healthBadge(agent),
        h("span", {}, whereRegistered(agent, chains)),
        agent.team && h("span", {}, "Team ", h("strong", {}, agent.team)),
        copiesLink(agent),
        h(
          "span",
          { class: "badges" },
          protocolBadges(agent),
          agent.active === false && h("span", { class: "badge" }, "Inactive"),
        ),
        imageUrl && imageLoader(imageUrl, picture),
      ),
    ),
    action,
    agent.description && description(agent.description),
  );
}

/**
 * Loading an image tells its host who is looking, so the visitor decides.
 * @param {URL} url
 * @param {HTMLElement} picture
 */
function imageLoader(url, picture) {
  const isWanted = remembered(`image ${url}`, false);
  const load = () => {
    isWanted.value = true;
    const image = h("img", {
      alt: "",
      referrerpolicy: "no-referrer",
      onload: () => {
        fill(picture, image);
        if (document.activeElement === button) focusAround(button);
        button.remove();
      },
      onerror: () => fill(button, "The image did not load. Try again"),
    });
    image.src = url.href;
  };
  const button = h("button", { class: "link", onclick: load }, `Load image from ${url.host}`);
  if (isWanted.value) load();
  return button;
}
