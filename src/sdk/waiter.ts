// Asks one of the SDK's waiters for its verdict on one look, through its public configuration only.
import { asText, fieldsOf, messageOf } from '../rules/thrown.js';
import type { Command } from './send.js';

/** One of the SDK's `waitUntil...` functions. */
export type Waiter = (configuration: never, input: never) => Promise<unknown>;

export type Verdict = 'success' | 'failure' | 'retry';

const VERDICTS: Record<string, Verdict> = {
  SUCCESS: 'success',
  FAILURE: 'failure',
  RETRY: 'retry',
  ABORTED: 'retry',
  TIMEOUT: 'retry',
};

/**
 * Runs a waiter on a stand-in client. Its signal reads as aborted once it has sent, so it stops where it would have
 * paused, and sets no timer. A real signal's event would race with the verdict. It gives nothing for what is no waiter.
 */
export async function verdictOf(
  waiter: Waiter,
  input: object,
  send: (command: Command<object>) => Promise<object>,
): Promise<Verdict | undefined> {
  const abortSignal = { aborted: false, onabort: null };
  const client = {
    send(command: Command<object>): Promise<object> {
      abortSignal.aborted = true;
      return send(command);
    },
  };
  try {
    // The deprecated `waitFor...` waiters return the state that the others throw.
    const result = await waiter({ client, abortSignal, maxWaitTime: 86_400 } as never, input as never);
    return VERDICTS[(result as { state: string }).state];
  } catch (error) {
    // The message is the whole reply as JSON, so it goes no further than here.
    return VERDICTS[/"state":"(\w+)"/.exec(messageOf(error))?.[1] ?? ''];
  }
}

/** The errors that some waiter names last, and retries. The others in the SDK are "not found", or come as a 5xx. */
const NAMED_LAST = /^(InvalidEndPointException|InvalidInstance|RequestInProgressException)$/;

/**
 * Whether a waiter lists an error as one to retry. Its verdict cannot tell us, since it also retries unknown errors. So we
 * count how often it reads the error's name: once for each listed error, up to the first match. A match with the last
 * listed error gives the same count as no match, which is why `NAMED_LAST` exists.
 */
export async function namesError(waiter: Waiter, input: object, error: unknown): Promise<boolean> {
  const readsOf = async (name: string): Promise<number> => {
    let reads = 0;
    const probe = Object.defineProperty(new Error(), 'name', { get: () => (reads++, name) });
    await verdictOf(waiter, input, () => Promise.reject(probe));
    return reads;
  };
  const name = asText(fieldsOf(error).name);
  const all = await readsOf('?');
  return (await readsOf(name)) < all || (all > 0 && NAMED_LAST.test(name));
}
