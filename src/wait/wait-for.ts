import { withCall } from '../core/call.js';
import { issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import type { Policy } from '../core/retry.js';
import { asText, fieldsOf } from '../rules/thrown.js';
import { failureOf } from '../sdk/failure.js';
import { answered, type Outcome } from '../sdk/outcome.js';
import { abortable } from '../util/signals.js';
import { isServerError, keepLooking, notFoundIn, type Sight, UNTIL_THE_DEADLINE } from './loop.js';

/**
 * The values that end no wait.
 * @inline
 */
type Falsy = false | 0 | 0n | '' | null | undefined;

/** The SDK gives its errors metadata. A stub's have only AWS's code as their name, which never ends in `Error`. */
const isFromAws = (error: unknown): boolean =>
  fieldsOf(error).$metadata !== undefined || /^(?!.*Error$)\w/.test(asText(fieldsOf(error).name));

const policy: Policy = (failure, usual) =>
  isServerError(failure)
    ? UNTIL_THE_DEADLINE
    : failure.reason === 'throttled' || failure.reason === 'contention'
      ? usual
      : undefined;

/**
 * Calls `check` until it gives a truthy value, and gives that, by default for up to 10 minutes. Use it for what has no
 * waiter, and for reads that succeed with stale data. AWS's throttles, 5xx and not-found errors in `check` are waited
 * through. Pass its `signal` on to your requests, so that the deadline cancels them.
 *
 * @throws {@link WaitError} when time runs out. Any other error of `check` comes at once, unchanged.
 */
export function waitFor<T>(
  check: (look: { signal: AbortSignal }) => T | PromiseLike<T>,
  options: SettleOptions = {},
): Promise<Exclude<T, Falsy | void>> {
  type Value = Exclude<T, Falsy | void>;
  return withCall('read', options, (call) => {
    if (typeof check !== 'function') {
      call.assertValid(
        issue('check', 'It is not a function.', 'Give one that returns a truthy value when the wait is over.'),
      );
    }
    const { signal } = call;
    const look = async (): Promise<Outcome<Sight<Value>>> => {
      try {
        const value = await abortable(signal, Promise.resolve(check({ signal })));
        return answered(value ? { type: 'done', value: value as Value } : { type: 'pending', state: 'not yet' });
      } catch (error) {
        signal.throwIfAborted();
        if (!isFromAws(error)) throw error;
        const failure = failureOf(error);
        return notFoundIn(failure) ?? failure;
      }
    };
    return keepLooking(call, 'the check', look, policy);
  });
}
