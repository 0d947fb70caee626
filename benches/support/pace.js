const TICK_MS = 10;

/**
 * Calls `act` at a steady rate by the clock, whether or not earlier calls have been answered.
 *
 * @param {number} perSecond
 * @param {(serial: number) => void} act
 * @returns {() => number} Stops, and gives the number of calls.
 */
export function pace(perSecond, act) {
  const start = performance.now();
  let serial = 0;
  const timer = setInterval(() => {
    const due = ((performance.now() - start) / 1000) * perSecond;
    while (serial < due) act(serial++);
  }, TICK_MS);
  return () => {
    clearInterval(timer);
    return serial;
  };
}
