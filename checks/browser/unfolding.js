import { eventually } from "./browser.js";

/** Opens all that is folded away, also what appears only then. */
export async function unfoldAll(page) {
  const folded = page.locator("details:not([open]) > summary, .folded-text > button, .more-rows");
  const unfold = async () => {
    await folded.evaluateAll((controls) => controls.forEach((control) => control.click()));
    return page.locator("details:not([open]), details:not(:has(> div)), .folded-text > button, .more-rows").count();
  };
  await eventually(unfold, 0);
}
