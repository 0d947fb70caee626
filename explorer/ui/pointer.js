// Keeps a click on what it was aimed at while the page changes under the pointer.

/** Some presses, such as one that opens a native menu, report no release. */
const LONGEST_CLICK_MS = 500;

let click = Promise.resolve();
let release = () => {};
let ignoresSecondClick = false;

addEventListener("pointerdown", () => {
  click = new Promise((resolve) => {
    release = resolve;
    setTimeout(resolve, LONGEST_CLICK_MS);
  });
});
// The click itself is dispatched just after the release.
addEventListener("pointerup", () => setTimeout(release));

/** @param {MouseEvent} event `detail` counts the clicks that follow each other quickly in one place. */
function dropIfIgnored(event) {
  if (event.detail <= 1) ignoresSecondClick = false;
  if (!ignoresSecondClick) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("mousedown", dropIfIgnored, true);
addEventListener("click", dropIfIgnored, true);

/** A click is lost if its target is redrawn between press and release. This resolves once none is under way. */
export const clickFinished = () => click;

/** For a click that moves something else under the pointer, which the rest of a double click would hit. */
export function ignoreSecondClick() {
  ignoresSecondClick = true;
}
