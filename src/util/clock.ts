/** No wait goes this long without reading the clock, so a longer step means that the clock was set. */
const LONGEST_STEP_MS = 300_000;

let [elapsed, lastWall, lastMonotonic] = [0, 0, 0];

/**
 * Milliseconds that keep their pace when the system clock is set. `performance.now()` alone would do, but the fake
 * timers of node:test do not move it. So this follows `Date`, except over a step that cannot be real.
 */
export function now(): number {
  const wall = Date.now();
  const monotonic = performance.now();
  const step = wall - lastWall;
  elapsed += step >= 0 && step <= LONGEST_STEP_MS ? step : Math.max(0, Math.round(monotonic - lastMonotonic));
  lastWall = wall;
  lastMonotonic = monotonic;
  return elapsed;
}
