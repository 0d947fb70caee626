// How to install an MCP server: each package with what it needs, a command and the settings for a host.

import { copyButton } from "../ui/copy.js";
import { h } from "../ui/dom.js";
import { disclosure } from "../ui/folding.js";
import { shortened } from "../ui/format.js";
import { addressLink, shownAddress, webUrl } from "../ui/links.js";
import { facts, panel } from "../ui/panel.js";
import { commandView } from "./command-view.js";
import { launchOf } from "./launch.js";
import { neededList } from "./needs.js";

/** @import { Agent, Package } from "./query.js" */

/** @param {Agent} agent */
export const installPanel = ({ packages }) =>
  packages.length > 0 && panel({ title: "How to install it" }, packages.map(packageView));

/** @type {(offered: Package, index: number) => HTMLElement} */
function packageView(offered, index) {
  const { registryType, identifier, version } = offered;
  const summary = [
    h("strong", { class: "protocol" }, shortened(registryType, 60)),
    " ",
    h("span", { class: "address" }, shownAddress([identifier, version].filter(Boolean).join(" "))),
  ];
  const key = `package ${registryType} ${identifier} ${offered.transport}`;
  return disclosure({ key, summary, className: "package", isOpen: index === 0 }, () => {
    const launch = launchOf(offered);
    const settings = "settings" in launch && launch.settings;
    return [
      facts([
        ["Download", webUrl(identifier) && addressLink(identifier)],
        ["Transport", offered.transport && shortened(offered.transport, 60)],
        ["Runner", offered.runtimeHint && h("code", {}, shortened(offered.runtimeHint, 200))],
        ["Its options", neededList(offered.runtimeArguments)],
        ["Arguments", neededList(offered.packageArguments)],
        ["Environment", neededList(offered.environmentVariables)],
      ]),
      commandView("command", launch, settings && copyButton("Copy settings for an MCP host", () => settings)),
    ];
  });
}
