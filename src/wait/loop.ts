import type { Call } from '../core/call.js';
import { AGAIN, type Look, poll } from '../core/poll.js';
import { type Backoff, type Policy, retry } from '../core/retry.js';
import { MISSING_CODE } from '../rules/missing.js';
import { codeOf, fieldsOf, wordingOf } from '../rules/thrown.js';
import { answered, type Budget, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { WaitError } from './error.js';

/** What one look shows. `state` is safe to log, and `output` is not. */
export type Sight<T> = { type: 'done'; value: T } | { type: 'pending' | 'failed'; state: string; output?: unknown };

/** A wait ends at most about an eighth late: a second at first, and never more than 14 s. */
const pauseMs = (elapsedMs: number): number =>
  Math.round(Math.min(14_000, Math.max(1000, 0.12 * elapsedMs)) * (1 - 0.15 * Math.random()));

/** A failed look is repeated no sooner than the next look would have come at first, and then ever more slowly. */
const BACKOFF: Backoff = { minTimeout: 700, factor: 1.2, maxTimeout: 13_000 };

export const isServerError = ({ error }: Failure): boolean =>
  Number(fieldsOf(error).$metadata?.httpStatusCode) >= 500 || fieldsOf(error).$fault === 'server';

export const UNTIL_THE_DEADLINE: Budget = { key: 'server', ms: Infinity };

/** A thing that is not found may be on its way, in any service's words. */
export function notFoundIn<T>({ error, reason }: Failure): Outcome<Sight<T>> | undefined {
  const code = codeOf(error);
  const saysSo =
    /^(Validation|InvalidParameter|InvalidInput|InvalidRequest|BadRequest|Client)/.test(code) &&
    /do(es)? not exist|not found/i.test(wordingOf(error));
  const isMissing = reason === 'not-found' || MISSING_CODE.test(code) || saysSo;
  return isMissing ? answered({ type: 'pending', state: `not found (${code})` }) : undefined;
}

/** Looks until a look is done or has failed, or time is up. `subject` is who looks, for messages. */
export function keepLooking<T>(
  call: Call,
  subject: string,
  look: () => Promise<Outcome<Sight<T>>>,
  policy: Policy,
): Promise<T> {
  let last: { state: string; output?: unknown } | undefined;
  call.describeWait(`${subject} to show that it is ready`, () =>
    last ? `It last saw: ${last.state}.` : 'It had seen nothing yet.',
  );
  call.startWait();

  const lookOnce = async (): Promise<Look<T>> => {
    const sight = outputOf(await retry(call, subject, look, policy, BACKOFF));
    if (sight.type === 'done') return sight.value;
    const { state, output = last?.output } = sight;
    if (sight.type === 'failed')
      throw new WaitError(`${subject} shows a state that ends the wait: ${state}.`, 'failed', output);
    if (state !== last?.state)
      call.emit({ type: 'waiting', state }, `Waiting for ${subject}, which now shows: ${state}.`);
    last = { state, output };
    return AGAIN;
  };
  return poll(call, lookOnce, {
    pauseMs: () => pauseMs(call.elapsedMs()),
    timedOut: ({ message, cause }) => new WaitError(message, 'timeout', last?.output, cause),
  });
}
