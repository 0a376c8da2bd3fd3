import { withCall } from '../core/call.js';
import { issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { OUTAGE, type Policy } from '../core/retry.js';
import { isNetworkError } from '../rules/launch.js';
import { asText, fieldsOf } from '../rules/thrown.js';
import { failureOf } from '../sdk/failure.js';
import { answered, type Outcome } from '../sdk/outcome.js';
import { abortable } from '../util/signals.js';
import { oneLine } from '../util/text.js';
import { keepLooking, notFoundIn, type Sight, throughServerErrors, withPagesAsOutages } from './loop.js';

/**
 * The values that end no wait.
 * @inline
 */
type Falsy = false | 0 | 0n | '' | null | undefined;

/**
 * The SDK marks its errors. A stub's are plain, with AWS's code as their name, which never ends in `Error`. An error of
 * any other class is the caller's own, whatever its name.
 */
function isFromRequest(error: unknown): boolean {
  const { $metadata, $fault, name } = fieldsOf(error);
  if ($metadata !== undefined || $fault !== undefined) return true;
  const isBuiltIn = /^(Object|Error|TypeError|AggregateError)$/.test(
    asText((error as object | undefined)?.constructor?.name),
  );
  return isBuiltIn && (/^(?!.*Error$)\w/.test(asText(name)) || isNetworkError(error));
}

/**
 * Calls `check` until it gives a truthy value, and gives that, by default for up to 10 minutes. Use it for what has no
 * waiter, and for reads that succeed with stale data. AWS's throttles, 5xx and not-found errors in `check` are waited
 * through, and so are network errors once it has had an answer. Pass its `signal` on to your requests, so that they
 * are cancelled when the wait rejects. A state that it gives to `report` goes into the `waiting` event and the timeout's message.
 *
 * @throws {@link WaitError} when time runs out. Any other error of `check` comes at once, unchanged.
 */
export function waitFor<T>(
  check: (look: { signal: AbortSignal; report: (state: string) => void }) => T | PromiseLike<T>,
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
    let [state, isOver] = ['not yet', false];
    call.defer(() => (isOver = true));
    const look = async (tell: (state: string) => void): Promise<Outcome<Sight<Value>>> => {
      const report = (given: string): void => void (isOver || tell((state = oneLine(String(given)))));
      try {
        const value = await abortable(signal, Promise.resolve(check({ signal, report })));
        return answered(value ? { type: 'done', value: value as Value } : { type: 'pending', state });
      } catch (error) {
        signal.throwIfAborted();
        if (!isFromRequest(error)) throw error;
        const failure = failureOf(error);
        return notFoundIn(failure) ?? withPagesAsOutages(failure);
      }
    };
    const policy: Policy = (failure, usual) => {
      const { reason } = failure;
      // The client has made its own tries, so an endpoint that never answered gets no more.
      const isOutage = usual === OUTAGE;
      return throughServerErrors(
        failure,
        isOutage || reason === 'throttled' || reason === 'contention' ? usual : undefined,
      );
    };
    call.startWait();
    return keepLooking(call, 'the check', look, policy).catch((error: unknown) => {
      // Not after a success, whose value may be a body that is still streaming.
      call.abort(error);
      throw error;
    });
  });
}
