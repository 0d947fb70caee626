// A list that a button lengthens, one page at a time.

import { fill, h } from "./dom.js";
import { ignoreSecondClick } from "./pointer.js";
import { messageOf } from "./states.js";

/** @typedef {{ rows: HTMLElement[], hasMore: boolean }} RowPage */

/**
 * @param {RowPage} firstPage
 * @param {string} label Of the button.
 * @param {() => Promise<RowPage>} nextPage
 */
export function growingList(firstPage, label, nextPage) {
  const list = h("ul", { class: "rows" }, firstPage.rows);
  const problem = h("div", { role: "alert" });
  const button = h("button", { class: "button", hidden: !firstPage.hasMore, onclick: grow }, label);

  async function grow() {
    // A button that is really disabled would drop keyboard focus.
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    ignoreSecondClick();
    fill(problem);
    try {
      const { rows, hasMore } = await nextPage();
      list.append(...rows);
      if (document.activeElement === button) focusRow(rows[0] ?? list);
      button.hidden = !hasMore;
    } catch (error) {
      fill(problem, h("p", { class: "notice bad" }, messageOf(error)));
    }
    button.ariaDisabled = null;
  }

  return h("div", { class: "growing-list" }, list, problem, button);
}

/** @param {HTMLElement} row */
function focusRow(row) {
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
}
