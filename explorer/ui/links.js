// Addresses that agents supplied. Only http and https ones ever become links.

import { h } from "./dom.js";
import { shortened } from "./format.js";

/** @param {string | null} address */
export function webUrl(address) {
  if (!address || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  return url.protocol === "http:" || url.protocol === "https:" ? url : undefined;
}

/** @param {string} address */
export function addressLink(address) {
  const url = webUrl(address);
  if (!url) return h("span", { class: "address" }, shortened(address, 120));
  // The parsed form is shown, so that look-alike letters and direction marks cannot disguise the target.
  const attributes = { class: "address", href: url.href, target: "_blank", rel: "noopener noreferrer nofollow" };
  return h("a", attributes, shortened(url.href, 200));
}
