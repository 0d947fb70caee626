// Keeps a page current while it is on show.

/**
 * Runs `update` after each pause, until the visit ends. A hidden tab asks nothing.
 * @param {number} pauseMs
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} update
 */
export async function poll(pauseMs, signal, update) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (signal.aborted) return;
    if (!document.hidden) await update();
  }
}
