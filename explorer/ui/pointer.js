// A click is lost if its target is redrawn between press and release, so a redraw can wait for it.

/** Some presses, such as one that opens a native menu, report no release. */
const LONGEST_CLICK_MS = 500;

let click = Promise.resolve();
let release = () => {};

addEventListener("pointerdown", () => {
  click = new Promise((resolve) => {
    release = resolve;
    setTimeout(resolve, LONGEST_CLICK_MS);
  });
});
// The click itself is dispatched just after the release.
addEventListener("pointerup", () => setTimeout(release));

/** Resolves at once unless a click is under way. */
export const clickFinished = () => click;
