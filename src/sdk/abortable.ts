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
