// Addresses that agents supplied. Only http and https ones ever become links.

import { h } from "./dom.js";
import { shortened } from "./format.js";

/** The longest that the server would fetch. */
const LONGEST_ADDRESS = 2000;

/**
 * Such as `{agentId}` or `<your-domain>`.
 * @param {string} address
 */
export const hasPlaceholder = (address) => /[{}<>]|%7B/i.test(address);

/** @param {string | null} address */
export function webUrl(address) {
  if (!address || !URL.canParse(address)) return undefined;
  const url = new URL(address);
  return url.protocol === "http:" || url.protocol === "https:" ? url : undefined;
}

/**
 * As declared, unless that could disguise the target: a host in look-alike letters is shown as the
 * browser reads it, and characters that cannot be seen are percent-encoded.
 * @param {string} address
 */
export function shownAddress(address) {
  const url = webUrl(address);
  const declaredHost = address.match(/^https?:\/\/([\w.[\]:-]+?)(?::\d+)?(?:[/?#]|$)/i)?.[1].toLowerCase();
  const isHostPlain = !url || url.hostname === declaredHost || (hasPlaceholder(url.host) && /^[ -~]*$/.test(address));
  const text = isHostPlain ? address : url.href;
  return shortened(text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, encodeURIComponent), LONGEST_ADDRESS);
}

/** @param {string} address */
export function addressLink(address) {
  const url = webUrl(address);
  // A template leads nowhere until someone fills it in.
  if (!url || hasPlaceholder(address)) return h("span", { class: "address" }, shownAddress(address));
  const attributes = { class: "address", href: url.href, target: "_blank", rel: "noopener noreferrer nofollow" };
  return h("a", attributes, shownAddress(address));
}
