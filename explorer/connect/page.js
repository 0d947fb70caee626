// The page on which people take the catalogue into their own tools, and put their own agents into it.

import { graphql, usesKey } from "../api.js";
import { hrefOf } from "../router.js";
import { fill, h } from "../ui/dom.js";
import { failure, skeleton } from "../ui/states.js";
import { publishPanel } from "./publish.js";
import { settingsPanels } from "./settings.js";

/** @returns {import("../app.js").Page} */
export function connectPage() {
  const picker = h("div");
  const settings = h("div", { class: "connect-settings" });
  const publishing = publishPanel();
  // On a phone, the form is below all the settings.
  const onclick = () => publishing.querySelector("textarea")?.focus();
  const toForm = h("button", { class: "link", onclick }, "publish your own agent");
  const element = h(
    "div",
    { class: "connect-page" },
    h("h1", {}, "Connect"),
    h("p", { class: "muted" }, "Use this catalogue from a model's host or an editor, or ", toForm, "."),
    picker,
    h("div", { class: "connect-columns" }, settings, publishing),
  );
  return {
    element,
    async show(params, signal) {
      document.title = "Connect · agentdex";
      if (!settings.querySelector(".panel")) fill(settings, skeleton(3));
      try {
        /** @type {{ publicUrl: string | null, views: string[] }} */
        const { publicUrl, views } = await graphql("{ publicUrl views }", { signal });
        const wanted = params.get("of") ?? "";
        const view = views.includes(wanted) ? wanted : "";
        fill(
          picker,
          viewPicker(views, view),
          view !== wanted && h("p", { class: "notice warn" }, "There is no such view. This is the whole catalogue."),
        );
        fill(settings, settingsPanels({ publicUrl, view, needsKey: usesKey() }));
      } catch (error) {
        if (!signal.aborted) fill(settings, failure(error));
      }
    },
  };
}

/** @type {(views: string[], chosen: string) => HTMLElement} */
function viewPicker(views, chosen) {
  if (views.length === 0) {
    const table = h("code", {}, "[views]");
    return h("p", { class: "small" }, "To offer only a part of it, name a filter under ", table, " in the settings.");
  }
  const links = ["", ...views].map((view) => {
    const href = hrefOf({ view: "connect", ...(view && { of: view }) });
    const look = view === chosen ? { class: "chip chosen", "aria-current": "true" } : { class: "chip" };
    return h("a", { href, ...look }, view || "Whole catalogue");
  });
  return h("nav", { class: "chips", "aria-label": "Views" }, h("span", { class: "muted" }, "Settings for"), links);
}
