import { now } from '../util/clock.js';
import { sleep } from '../util/signals.js';
import { type Call, TimeUp } from './call.js';
import { endedBy } from './limit.js';

/** What a look returns to ask for another. */
export const AGAIN = Symbol('again');
export type Look<T> = T | typeof AGAIN;

/** A pause of `ms` to twice that. */
export const jitter = (ms: number): number => Math.round(ms * (1 + Math.random()));

/** Parallel calls share one batch a second. This pause plus a round trip is shorter, so a call misses no batch. */
export const briefPauseMs = (): number => jitter(440);

/** One look uses up at most this much of the grace time, so that setting the clock forward cannot end the grace time. */
const LONGEST_LOOK_MS = 2000;

/**
 * The time that something has had to show: since the poll began, or since it was renewed. It runs to the start of the
 * current look, so that a slow answer does not pass for a late one. A `key` gives a thing a time of its own.
 */
export interface Grace {
  waitedMs(key?: string): number;
  /** `ms` is `notFoundGraceMs` by default. */
  isOver(ms?: number, key?: string): boolean;
  renew(key?: string): void;
}

interface PollOptions {
  pauseMs?: () => number;
  /** The error at the deadline. Where it gives none, the call ends in a `DeadlineError`. */
  timedOut?: (timeUp: TimeUp) => Error | undefined;
}

/** Repeats `look` until it returns a value or throws, or the call ends. */
export async function poll<T>(
  call: Call,
  look: (grace: Grace) => Promise<Look<T>>,
  { pauseMs = briefPauseMs, timedOut }: PollOptions = {},
): Promise<T> {
  const renewedAt = new Map<string | undefined, number>();
  let watchedMs = 0;
  const grace: Grace = {
    waitedMs: (key) => watchedMs - (renewedAt.get(key) ?? 0),
    isOver: (ms = call.grace.ms, key) => grace.waitedMs(key) >= ms,
    renew: (key) => void renewedAt.set(key, watchedMs),
  };
  try {
    for (;;) {
      call.signal.throwIfAborted();
      const askedAt = now();
      const result = await look(grace);
      if (result !== AGAIN) return result;
      const ms = Math.min(pauseMs(), call.untilLastLookMs(now() - askedAt));
      await sleep(call.signal, ms);
      watchedMs += Math.min(now() - askedAt, ms + LONGEST_LOOK_MS);
    }
  } catch (error) {
    throw (error instanceof TimeUp && endedBy(error.limit, timedOut?.(error))) || error;
  }
}
