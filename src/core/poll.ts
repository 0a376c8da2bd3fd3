import pRetry from 'p-retry';

/** What a look returns to ask for another. */
export const AGAIN = Symbol('again');
export type Look<T> = T | typeof AGAIN;

/** A pause is `minTimeout` to twice that, growing by `factor` up to `maxTimeout`. */
export interface Pauses {
  minTimeout: number;
  factor: number;
  maxTimeout?: number;
}

/** With a round trip added, still under the second between a crowd's batches, so that a call misses none of them. */
const STEADY: Pauses = { minTimeout: 440, factor: 1 };

const NOT_DONE = new Error('Not done yet');

/** Repeats `look` until it returns a value or throws, or the signal aborts. Every pause in the library is made here. */
export async function poll<T>(
  signal: AbortSignal,
  look: () => Promise<Look<T>> | Look<T>,
  pauses: Pauses = STEADY,
): Promise<T> {
  // The result bypasses p-retry, which would discard a success once the signal has aborted, and wrap some errors.
  let last: Promise<Look<T>> | undefined;
  await pRetry(
    async () => {
      last = (async () => look())();
      if ((await last.catch(() => undefined)) === AGAIN) throw NOT_DONE;
    },
    { ...pauses, randomize: true, retries: Infinity, signal },
  ).catch(() => {});
  const result = last ? await last : AGAIN;
  if (result === AGAIN) throw signal.reason;
  return result;
}
