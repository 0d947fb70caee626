// The links between the pages of one search.

import { h } from "../ui/dom.js";
import { counted, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { placeholder } from "../ui/states.js";
import { PAGE_SIZE, previousPage } from "./paging.js";
import { changedHref, searchHref } from "./state.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Search } from "./state.js" */

/** @param {Search} search */
export const firstPageLink = (search) =>
  h("a", { class: "button", href: changedHref(search, {}) }, "Go to the first page");

/** @type {(search: Search, next: Search | undefined, rows: number) => Child} */
export function pager(search, next, rows) {
  const previous = previousPage(search);
  if (!previous && !next) return undefined;
  /** @type {(target: Search | undefined, ...label: Child[]) => HTMLElement} */
  const step = (target, ...label) =>
    target ? h("a", { class: "button", href: searchHref(target) }, label) : h("span");
  // Agents may have come or gone in front of this page, so the total gives only an estimate.
  const last = next ? Math.max(Math.ceil(rows / PAGE_SIZE), next.page) : search.page;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    step(previous, icon("previous"), previous?.page === search.page - 1 ? "Previous" : "First page"),
    h("span", { class: "muted" }, `Page ${number(search.page)} of ${number(last)}`),
    step(next, "Next", icon("next")),
  );
}

/** @type {(search: Search, rows: number) => HTMLElement} */
export function pastTheEnd(search, rows) {
  if (search.after) return placeholder("search", "Nothing is left after the last page", firstPageLink(search));
  const pages = Math.ceil(rows / PAGE_SIZE);
  const lastPage = h("a", { class: "button", href: searchHref({ ...search, page: pages }) }, "Go to the last page");
  return placeholder("search", `This search has only ${counted(pages, "page")}`, lastPage);
}
