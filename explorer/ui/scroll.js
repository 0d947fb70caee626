// Returns to a scroll position on a page whose content is still arriving.

/** @type {number | undefined} */
let sought;

// Once the visitor acts, the position is theirs.
for (const type of ["keydown", "pointerdown", "wheel"]) {
  addEventListener(type, () => (sought = undefined), { capture: true, passive: true });
}

new ResizeObserver(() => seekScroll(sought)).observe(document.body);

/**
 * Scrolls there, now or when the page has grown long enough.
 * @param {number | undefined} position
 */
export function seekScroll(position) {
  sought = position;
  if (position === undefined) return;
  scrollTo(0, position);
  if (Math.abs(scrollY - position) < 1) sought = undefined;
}

/** Where the page is, or is about to be. */
export const intendedScroll = () => sought ?? scrollY;
