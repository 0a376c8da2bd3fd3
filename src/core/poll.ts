import { sleep } from '../util/signals.js';

/** What a look returns to ask for another. */
export const AGAIN = Symbol('again');
export type Look<T> = T | typeof AGAIN;

/** A pause of `ms` to twice that. */
export const jitter = (ms: number): number => Math.round(ms * (1 + Math.random()));

/** With a round trip added, this is still under the second between a crowd's batches, so that a call misses none. */
export const briefPauseMs = (): number => jitter(440);

/** Repeats `look` until it returns a value or throws, or the signal aborts. */
export async function poll<T>(signal: AbortSignal, look: () => Promise<Look<T>>, pauseMs = briefPauseMs): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    const result = await look();
    if (result !== AGAIN) return result;
    await sleep(signal, pauseMs());
  }
}
