/** What a look returns to ask for another. */
export const AGAIN = Symbol('again');
export type Look<T> = T | typeof AGAIN;

/** Waits until `start` calls back, or the signal aborts. `start` returns a function that cancels what it began. */
export function until<T>(signal: AbortSignal, start: (done: (value: T) => void) => () => unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal.reason);
    };
    signal.addEventListener('abort', abort);
    const cancel = start((value) => {
      signal.removeEventListener('abort', abort);
      resolve(value);
    });
  });
}

/** On the global setTimeout, since not all fake timers replace the one in node:timers/promises. */
export const sleep = (signal: AbortSignal, ms: number): Promise<void> =>
  until(signal, (done) => {
    const timer = setTimeout(done, ms);
    return () => clearTimeout(timer);
  });

/** A pause of `ms` to twice that. */
export const jitter = (ms: number): number => Math.round(ms * (1 + Math.random()));

/**
 * Repeats `look` until it returns a value or throws, or the signal aborts. With a round trip added, the default pause
 * is still under the second between a crowd's batches, so that a call misses none of them.
 */
export async function poll<T>(
  signal: AbortSignal,
  look: () => Promise<Look<T>>,
  pauseMs = (): number => jitter(440),
): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    const result = await look();
    if (result !== AGAIN) return result;
    await sleep(signal, pauseMs());
  }
}
