// Keeps the keyboard's place while parts of the page are drawn anew.

/** @type {string | undefined} The key of a control that gets the focus as soon as it is drawn. */
let sought;

// Once the visitor acts, the focus is theirs.
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (sought = undefined), true);

/**
 * What a control has in common with its successor: its `data-focus`, or else a link's target.
 * @param {Element | null} control
 */
export const focusKeyOf = (control) =>
  control?.getAttribute("data-focus") ?? control?.getAttribute("href") ?? undefined;

/**
 * Focuses the control with this key, now or when it appears.
 * @param {string | undefined} key
 */
export function seekFocus(key) {
  sought = key;
  if (focusByKey(document.body, sought)) sought = undefined;
}

/**
 * Runs `redraw`. Focus that was inside `parent` returns to the same control or its successor, and
 * without either to the enclosing part of the page.
 * @param {Element} parent
 * @param {() => void} redraw
 */
export function keepingFocus(parent, redraw) {
  const focused = document.activeElement;
  const wasInside = focused instanceof HTMLElement && focused !== parent && parent.contains(focused);
  redraw();
  if (wasInside && focused.isConnected) focused.focus({ preventScroll: true });
  else if (wasInside && !focusByKey(parent, focusKeyOf(focused))) focusAround(parent);
  if (parent.isConnected) seekFocus(sought);
}

/**
 * Focuses the nearest part of the page that holds `element`. Such parts have a `tabindex` of -1.
 * @param {Element} element
 */
export function focusAround(element) {
  const part = element.closest('[tabindex="-1"]');
  if (part instanceof HTMLElement) part.focus({ preventScroll: true });
}

/** @type {(parent: Element, key: string | undefined) => boolean} */
function focusByKey(parent, key) {
  if (key === undefined) return false;
  const value = CSS.escape(key);
  const control = parent.querySelector(`[data-focus="${value}"], a[href="${value}"]:not([data-focus])`);
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  return control !== null && control === document.activeElement;
}
