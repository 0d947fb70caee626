// A list that a button lengthens, one page at a time. Drawn again at the same place, it grows back to its length.

import { keptHere } from "../router.js";
import { fill, h } from "./dom.js";
import { keepingFocus } from "./focus.js";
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
  const button = h("button", { class: "button", hidden: !firstPage.hasMore, onclick }, label);
  const kept = keptHere();
  let pages = 1;

  function onclick() {
    // A button that is really disabled would drop keyboard focus.
    if (button.ariaDisabled === "true") return;
    ignoreSecondClick();
    growTo(pages + 1);
  }

  /** @param {number} wantedPages */
  async function growTo(wantedPages) {
    button.ariaDisabled = "true";
    fill(problem);
    try {
      while (pages < wantedPages && !button.hidden) {
        const { rows, hasMore } = await nextPage();
        keepingFocus(list, () => list.append(...rows));
        if (document.activeElement === button) focusRow(rows[0] ?? list);
        button.hidden = !hasMore;
        pages += 1;
      }
      kept.set(label, pages);
    } catch (error) {
      fill(problem, h("p", { class: "notice bad" }, messageOf(error)));
    }
    button.ariaDisabled = null;
  }

  growTo(Number(kept.get(label) ?? 1));
  return h("div", { class: "growing-list" }, list, problem, button);
}

/** @param {HTMLElement} row */
function focusRow(row) {
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
}
