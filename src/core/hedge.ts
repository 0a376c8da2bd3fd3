import type { Pacer } from '../pacing/pacer.js';
import type { Client } from '../sdk/client.js';
import type { Outcome } from '../sdk/outcome.js';
import { type Command, send } from '../sdk/send.js';
import { follow } from '../util/signals.js';

const SLOW_MS = 3000;

/**
 * Sends a read, and sends it again beside the first if that is slow, after 3 s and then twice as long each time. The
 * first outcome counts. One request that hangs would otherwise hold up every call that shares it.
 */
export function sendHedged<Output>(
  signal: AbortSignal,
  client: Client,
  pacer: Pacer,
  command: () => Command<Output>,
): Promise<Outcome<Output>> {
  const stop = new AbortController();
  const unfollow = follow(signal, stop);
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Outcome<Output>>((resolve, reject) => {
    const start = (slowMs: number): void => {
      const attempt = (): Promise<Outcome<Output>> => {
        if (!stop.signal.aborted) timer = setTimeout(start, slowMs, slowMs * 2);
        return send(stop.signal, client, command());
      };
      pacer.run(stop, attempt).then(resolve, reject);
    };
    start(SLOW_MS);
  }).finally(() => {
    clearTimeout(timer);
    unfollow();
    stop.abort();
  });
}
