import pRetry, { type Options } from 'p-retry';
import { pacerFor } from '../pacing/pacer.js';
import { isNetwork } from '../rules/classify.js';
import { type Client, hasAnswered } from '../sdk/client.js';
import {
  type Advice,
  type Budget,
  type Failure,
  isAnswer,
  type Outcome,
  type RetryReason,
  type Time,
} from '../sdk/outcome.js';
import { type Command, send } from '../sdk/send.js';
import { now } from '../util/clock.js';
import { sleep, until } from '../util/signals.js';
import { relay } from '../util/text.js';
import { notFoundFor, Spending, usualBudget } from './budget.js';
import type { Call } from './call.js';

/** Chooses the budget for a failure, given the usual one. With none, the failure is final. */
export type Policy = (failure: Failure, usual: Budget | undefined, advice?: Advice) => Budget | undefined;

/** The usual budgets, with another time for "not found". */
export const notFoundUpTo =
  (time: Time): Policy =>
  ({ reason }, usual, advice) =>
    reason === 'not-found' ? notFoundFor(time, advice) : usual;

/** For a caller that does its own waiting for what is not found. */
export const NO_TIME: Time = { ms: 0 };

/** For a request that the call can do without. */
export const onlyThrottles: Policy = ({ reason }, usual) => (reason === 'throttled' ? usual : undefined);

/** p-retry's schedule. Its jitter makes each pause once to twice as long. */
export type Backoff = Required<Pick<Options, 'minTimeout' | 'factor' | 'maxTimeout'>>;

/** Nearly flat: a profile is ready after 5 to 10 s, and a doubling pause would sleep through that moment. */
export const NEARLY_FLAT: Backoff = { minTimeout: 450, factor: 1.015, maxTimeout: 3500 };
const LONGEST_RETRY_AFTER_MS = 60_000;
const JITTER_AT_CAP_MS = 450;

/** The retry event's `reason`, for the usual budgets whose key is not one already. */
const REASONS: Record<string, RetryReason> = { contention: 'throttled', server: 'network' };

/** p-retry repeats what throws an Error. */
class FailedAttempt extends Error {
  constructor(readonly failure: Failure) {
    super();
  }
}

const leastPauseMs = ({ minTimeout, factor, maxTimeout }: Backoff, retries: number): number =>
  Math.min(maxTimeout, minTimeout * factor ** retries);

/** What p-retry's own pause lacks: AWS's Retry-After, and jitter once the pause has reached its cap. */
function extraPauseMs({ retryAfterMs = 0 }: Failure, backoff: Backoff, retries: number): number {
  const leastMs = leastPauseMs(backoff, retries);
  const jitterMs = leastMs === backoff.maxTimeout ? Math.random() * JITTER_AT_CAP_MS : 0;
  return Math.max(jitterMs, Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS) - leastMs);
}

/** The calls that have had an answer, which shows that their endpoint is not mistyped. */
const answeredCalls = new WeakSet<Call>();

/** A wait has a deadline, and an endpoint that has answered will do so again, so a wait outlasts any network failure. */
export const OUTAGE: Budget = { key: 'network', ms: Infinity };

function isOutage(call: Call, { reason }: Failure): boolean {
  if (!call.wait || !(isNetwork(reason) || reason === 'retryable')) return false;
  return answeredCalls.has(call) || (call.wait.client !== undefined && hasAnswered(call.wait.client));
}

/** Repeats `attempt` for as long as its failure's budget allows, and gives the last outcome. Only an abort throws. */
export async function retry<T>(
  call: Call,
  operation: string,
  attempt: () => Promise<Outcome<T>>,
  policy: Policy = (_, usual) => usual,
  backoff: Backoff = NEARLY_FLAT,
): Promise<Outcome<T>> {
  const { signal } = call;
  const spending = new Spending();
  // The latest attempt, until it has been decided to make another.
  let latest: Promise<Outcome<T>> | undefined;

  let [startedAt, isLastLook] = [0, false];

  const tryOnce = async (): Promise<void> => {
    startedAt = now();
    const outcome = await (latest = attempt());
    if (isAnswer(outcome)) answeredCalls.add(call);
    if (outcome.type !== 'answered') throw new FailedAttempt(outcome);
  };
  const onFailedAttempt: Options['onFailedAttempt'] = async ({ error, attemptNumber }) => {
    if (!(error instanceof FailedAttempt)) return;
    const { failure } = error;
    const advice = failure.advise?.({ ...call.block?.options, ...call.options });
    const usual = advice?.overrides ? undefined : isOutage(call, failure) ? OUTAGE : usualBudget(call, failure, advice);
    const budget = policy(failure, usual ?? advice?.budget, advice);
    if (!budget || !spending.allows(failure, budget)) return;

    latest = undefined;
    signal.throwIfAborted();
    call.retrying(failure.error);
    const { because, note = '' } = advice ?? {};
    const key = budget.key as RetryReason;
    const reason = key === advice?.budget.key ? advice.reason : (REASONS[key] ?? key);
    const message = `${operation} will be tried again: ${relay(failure.error)} ${note}`.trim();
    call.emit({ type: 'retry', operation, attempt: attemptNumber, reason, ...(because && { because }) }, message);
    // Where p-retry's own pause could be too long for a wait's last look, ours takes its place.
    const lastLookMs = call.untilLastLookMs(now() - startedAt);
    isLastLook =
      lastLookMs < Math.min(backoff.maxTimeout, 2 * leastPauseMs(backoff, attemptNumber - 1)) + JITTER_AT_CAP_MS;
    const extraMs = Math.max(isLastLook ? lastLookMs : 0, extraPauseMs(failure, backoff, attemptNumber - 1));
    if (extraMs > 0) await sleep(signal, extraMs);
  };

  try {
    await pRetry(tryOnce, {
      ...backoff,
      retries: Infinity,
      randomize: true,
      signal,
      shouldConsumeRetry: () => !isLastLook,
      onFailedAttempt,
      shouldRetry: () => !latest,
    });
  } catch (error) {
    // If there is a last attempt, its outcome is returned, since p-retry drops a success once its signal has aborted, and replaces what is no Error.
    if (!latest) throw signal.aborted ? signal.reason : error;
  }
  call.retrying(undefined);
  return latest as Promise<Outcome<T>>;
}

/** A refusal that was slower than this says little about the next one, and the call should not idle for longer. */
const LONGEST_HOLD_MS = 5000;

/**
 * Comes before a write is repeated, whose refusal took `refusalMs`. A repeat that the deadline cuts off would turn a
 * refusal into an unknown outcome. So if it may well not end in time, this waits for the deadline instead.
 */
export async function holdLateRepeat(call: Call, refusalMs: number): Promise<void> {
  if (refusalMs > 0 && call.leftMs() < Math.min(2 * refusalMs, LONGEST_HOLD_MS))
    await until(call.signal, () => () => {});
}

/** Sends one request when the client's pace allows, and `hold` after that. */
export const sendPaced = <Output>(
  call: Call,
  client: Client,
  operation: string,
  command: Command<Output>,
  hold?: () => Promise<void>,
): Promise<Outcome<Output>> =>
  pacerFor(call, client, operation).run(call, async () => {
    await hold?.();
    return send(call.signal, client, command);
  });

/** Sends a request that is safe to repeat, with retries. Each try needs a new command, as sending marks it. */
export const request = <Output>(
  call: Call,
  client: Client,
  operation: string,
  command: () => Command<Output>,
  policy?: Policy,
): Promise<Outcome<Output>> => retry(call, operation, () => sendPaced(call, client, operation, command()), policy);
