import { isNetwork, type Reading } from '../rules/classify.js';
import { copyOfError } from '../rules/thrown.js';

/**
 * The write that explains a refusal.
 * @inline
 */
export interface Because {
  operation: string;
  /** The name, id or ARN of what it wrote. */
  name: string;
  ageMs: number;
}

/**
 * The options that set a time limit.
 * @inline
 */
export type Limit =
  'lambdaContext' | 'timeoutMs' | 'propagationTimeoutMs' | 'notFoundGraceMs' | 'teardownTimeoutMs' | 'retryForMs';

/** A time, with the option that sets it, if one does. */
export interface Time {
  ms: number;
  limit?: Limit | undefined;
}

/** How long one kind of failure is retried. Failures with the same key share the budget that the first one had. */
export interface Budget extends Time {
  key: unknown;
  /** `ms` counts from the first failure. The wait also goes on until this time. */
  until?: number | undefined;
  /** A limit on the failures in a row. */
  tries?: number | undefined;
}

/** @inline */
export type RetryReason = 'propagation' | 'not-found' | 'throttled' | 'network';

/** A budget from someone who knows more than the error says, such as the plugin, and the words for its retry event. */
export interface Advice {
  budget: Budget;
  /** The budget replaces the usual one. Otherwise it can only make a wait longer. */
  overrides?: boolean | undefined;
  /** The refusal is about the thing's state, which an earlier request of the same call may have brought about. */
  isConflict?: boolean | undefined;
  reason: RetryReason;
  because?: Because | undefined;
  /** A sentence for the event's message. */
  note?: string | undefined;
}

export interface Failure extends Reading {
  /** `refused` is proof that the request changed nothing. Without that proof it is `unknown`. */
  type: 'refused' | 'unknown';
  error: unknown;
  /** The request did not reach AWS, so it spent nothing of a rate limit. */
  unsent?: boolean;
  retryAfterMs?: number;
  /** How long the request had waited for its turn. */
  queuedMs?: number;
  /** The request's values that nothing of ours may show. */
  secrets?: Set<string> | undefined;
  /** How long it was on the wire. */
  tookMs?: number | undefined;
  /** It is a throttle, and its client has got no request of this operation through for a long time. */
  isStalled?: boolean | undefined;
  /** Calls can share a failure, so each asks for itself, with its own options and its block's. */
  advise?: ((options?: object) => Advice | undefined) | undefined;
}

/** What became of one request. */
export type Outcome<T> = { type: 'answered'; output: T } | Failure;

export const answered = <T>(output: T): Outcome<T> => ({ type: 'answered', output });

/** One call's failure, for another call to take as its own. */
export const borrowed = (failure: Failure): Failure => ({ ...failure, error: copyOfError(failure.error) });

/** Whether the endpoint answered, with a success or a refusal. */
export const isAnswer = (outcome: Outcome<unknown>): boolean =>
  outcome.type === 'answered' || !(outcome.unsent || isNetwork(outcome.reason));

export const noAnswer = (what: string): Failure => ({
  type: 'unknown',
  reason: 'no-answer',
  error: new Error(`The answer was not ${what}.`),
});

export function outputOf<T>(outcome: Outcome<T>): T {
  if (outcome.type !== 'answered') throw outcome.error;
  return outcome.output;
}
