import type { Call } from '../core/call.js';
import { AGAIN, type Grace, type Look, poll } from '../core/poll.js';
import { type Backoff, type Policy, retry } from '../core/retry.js';
import { isNotFound } from '../rules/missing.js';
import { codeOf, fieldsOf, messageOf } from '../rules/thrown.js';
import { lacksCode } from '../sdk/failure.js';
import { answered, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { WaitError } from './error.js';

/** What one look shows. `state` is safe to log, and `output` is not. */
export type Sight<T> = { type: 'done'; value: T } | { type: 'pending' | 'failed'; state: string; output?: unknown };

/** A wait ends at most about an eighth late: a second at first, and never more than 14 s. */
const pauseMs = (elapsedMs: number): number =>
  Math.round(Math.min(14_000, Math.max(1000, 0.12 * elapsedMs)) * (1 - 0.15 * Math.random()));

/** A failed look is repeated no sooner than the next look would have come at first, and then ever more slowly. */
const backoffFor = (intervalMs = 0): Backoff => ({
  minTimeout: Math.max(700, intervalMs),
  factor: 1.2,
  maxTimeout: Math.max(13_000, intervalMs),
});

/** A 5xx is waited through until the deadline. */
export const throughServerErrors: Policy = ({ error }, usual) => {
  const { $metadata, $fault } = fieldsOf(error);
  return Number($metadata?.httpStatusCode) >= 500 || $fault === 'server' ? { key: 'server', ms: Infinity } : usual;
};

/** A reply with no code is a proxy's page, and so an outage. Only AWS's refusal of a HEAD request has no body at all. */
export function withPagesAsOutages(failure: Failure): Failure {
  const { $metadata: { httpStatusCode: status = 0 } = {}, $response } = fieldsOf(failure.error);
  if (status < 300 || status === 408 || failure.reason === 'throttled' || !lacksCode(failure.error)) return failure;
  const isBodiless =
    messageOf(failure.error) === 'UnknownError' && !$response?.headers?.['content-type']?.includes('html');
  return { ...failure, reason: isBodiless ? 'other' : 'no-answer' };
}

/** A thing that is not found may be on its way. */
export const notFoundIn = <T>({ error }: Failure): Outcome<Sight<T>> | undefined =>
  isNotFound(error) ? answered({ type: 'pending', state: `not found (${codeOf(error)})` }) : undefined;

/** Looks until a look is done or has failed, or time is up. `subject` is what is looked at. A look may `report` a state early. */
export function keepLooking<T>(
  call: Call,
  subject: string,
  look: (report: (state: string) => void, grace: Grace) => Promise<Outcome<Sight<T>>>,
  policy: Policy,
  operation = subject,
): Promise<T> {
  const { intervalMs } = call.options;
  const last: { state?: string; output?: unknown } = {};
  call.describeWait(`${subject} to show that it is ready`, () =>
    last.state ? `It last saw: ${last.state}.` : 'It had seen nothing yet.',
  );
  const report = (state: string): void => {
    if (state !== last.state)
      call.emit({ type: 'waiting', state }, `Waiting for ${subject}, which now shows: ${state}.`);
    last.state = state;
  };

  const lookOnce = async (grace: Grace): Promise<Look<T>> => {
    const sight = outputOf(await retry(call, operation, () => look(report, grace), policy, backoffFor(intervalMs)));
    if (sight.type === 'done') return sight.value;
    last.output = sight.output ?? last.output;
    if (sight.type === 'failed')
      throw new WaitError(`${subject} shows a state that ends the wait: ${sight.state}.`, 'failed', last.output);
    report(sight.state);
    return AGAIN;
  };
  return poll(call, lookOnce, {
    pauseMs: () => intervalMs ?? pauseMs(call.elapsedMs()),
    timedOut: ({ message, cause }) => new WaitError(message, 'timeout', last.output, cause),
  });
}
