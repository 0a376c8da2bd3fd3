import pRetry, { type Options } from 'p-retry';
import { pacerFor } from '../pacing/pacer.js';
import type { Client } from '../sdk/client.js';
import type { Budget, Failure, Outcome } from '../sdk/outcome.js';
import { type Command, send } from '../sdk/send.js';
import { sleep } from '../util/signals.js';
import { relay } from '../util/text.js';
import { budgetFor, extended, notFoundFor, Spending } from './budget.js';
import type { Call } from './call.js';

/** Chooses the budget for a failure, given the usual one. With none, the failure is final. */
export type Policy = (failure: Failure, usual: Budget | undefined) => Budget | undefined;

/** The usual budgets, with another time for "not found". */
export const notFoundUpTo =
  (ms: number): Policy =>
  ({ reason, advice }, usual) =>
    reason === 'not-found' ? extended(notFoundFor(ms), advice) : usual;

/** For a request that the call can do without. */
export const onlyThrottles: Policy = ({ reason }, usual) => (reason === 'throttled' ? usual : undefined);

/** p-retry's schedule. Its jitter makes each pause once to twice as long. */
export type Backoff = Required<Pick<Options, 'minTimeout' | 'factor' | 'maxTimeout'>>;

/** Nearly flat: a profile is ready after 5 to 10 s, and a doubling pause would sleep through that moment. */
export const NEARLY_FLAT: Backoff = { minTimeout: 450, factor: 1.015, maxTimeout: 3500 };
const LONGEST_RETRY_AFTER_MS = 60_000;
const JITTER_AT_CAP_MS = 450;

/** p-retry repeats only what throws an Error. */
const FAILED = new Error('The attempt failed.');

/** What p-retry's own pause lacks: AWS's Retry-After, and jitter once the pause has reached its cap. */
function extraPauseMs(
  { retryAfterMs = 0 }: Failure,
  { minTimeout, factor, maxTimeout }: Backoff,
  retries: number,
): number {
  const leastMs = Math.min(maxTimeout, minTimeout * factor ** retries);
  const jitterMs = leastMs === maxTimeout ? Math.random() * JITTER_AT_CAP_MS : 0;
  return Math.max(jitterMs, Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS) - leastMs);
}

/** Repeats `attempt` for as long as its failure's budget allows, and gives the last outcome. Only an abort throws. */
export function retry<T>(
  call: Call,
  operation: string,
  attempt: () => Promise<Outcome<T>>,
  policy: Policy = (_, usual) => usual,
  backoff: Backoff = NEARLY_FLAT,
): Promise<Outcome<T>> {
  const { signal } = call;
  const spending = new Spending();

  // The result goes past p-retry, which drops a success once its signal has aborted, and wraps what is no Error.
  return new Promise((resolve, reject) => {
    const tryOnce = async (attemptNumber: number): Promise<void> => {
      const outcome = await attempt();
      const budget = outcome.type === 'answered' ? undefined : policy(outcome, budgetFor(call, outcome));
      if (outcome.type === 'answered' || !budget || !spending.allows(outcome, budget)) {
        call.retrying(undefined);
        return resolve(outcome);
      }
      signal.throwIfAborted();
      call.retrying(outcome.error);
      const message = `${operation} will be tried again: ${relay(outcome.error)} ${budget.note ?? ''}`.trim();
      const { event: reason, because } = budget;
      call.emit({ type: 'retry', operation, attempt: attemptNumber, reason, ...(because && { because }) }, message);
      const extraMs = extraPauseMs(outcome, backoff, attemptNumber - 1);
      if (extraMs > 0) await sleep(signal, extraMs);
      throw FAILED;
    };
    pRetry(
      (attemptNumber) =>
        tryOnce(attemptNumber).catch((error) => (error === FAILED ? Promise.reject(error) : reject(error))),
      { ...backoff, retries: Infinity, randomize: true, signal },
    ).catch(() => reject(signal.reason));
  });
}

/** Sends one request when the client's pace allows. */
export const sendPaced = <Output>(
  call: Call,
  client: Client,
  operation: string,
  command: Command<Output>,
): Promise<Outcome<Output>> =>
  pacerFor(call, client, operation).run(call.signal, () => send(call.signal, client, command));

/** Sends a request that is safe to repeat, with retries. Each try needs a new command, as sending marks it. */
export const request = <Output>(
  call: Call,
  client: Client,
  operation: string,
  command: () => Command<Output>,
  policy?: Policy,
): Promise<Outcome<Output>> => retry(call, operation, () => sendPaced(call, client, operation, command()), policy);
