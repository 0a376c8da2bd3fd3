import { clearImmediate, setImmediate } from 'node:timers';

/**
 * Rejects when the signal aborts, for work that may ignore it, as credential providers do. The work first gets one
 * turn of the event loop, so that an answer which has arrived and is still being parsed wins.
 */
export function abortable<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let grace: NodeJS.Immediate | undefined;
    const giveUp = (): void => {
      grace = setImmediate(() => reject(signal.reason));
    };
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp, { once: true });
    work
      .finally(() => {
        signal.removeEventListener('abort', giveUp);
        clearImmediate(grace);
      })
      .then(resolve, reject);
  });
}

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

const followers = new WeakMap<AbortSignal, Set<AbortController>>();

function abortFollowers(this: AbortSignal): void {
  for (const follower of followers.get(this) ?? []) follower.abort(this.reason);
}

/**
 * Aborts `follower` when `signal` aborts, until the function that it returns is called. `AbortSignal.any` would keep
 * memory for every call on a long-lived signal, and a listener for each call would make Node print a warning.
 */
export function follow(signal: AbortSignal, follower: AbortController): () => void {
  if (signal.aborted) follower.abort(signal.reason);
  const all = followers.get(signal) ?? new Set();
  followers.set(signal, all.add(follower));
  if (all.size === 1) signal.addEventListener('abort', abortFollowers);
  return () => void (all.delete(follower) && all.size === 0 && signal.removeEventListener('abort', abortFollowers));
}
