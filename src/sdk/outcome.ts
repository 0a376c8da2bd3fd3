import { isNetwork, type Reading } from '../rules/classify.js';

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

/** How long one kind of failure is retried. Failures with the same key share the budget that the first one had. */
export interface Budget {
  key: unknown;
  /** Counted from the first failure. */
  ms: number;
  /** The wait also goes on until this time. */
  until?: number | undefined;
  /** A limit on the failures in a row. */
  tries?: number | undefined;
}

/** @inline */
export type RetryReason = 'propagation' | 'not-found' | 'throttled' | 'network';

/** A budget from someone who knows more than the error says, such as the plugin, and the words for its retry event. */
export interface Advice {
  budget: Budget;
  /** It takes the place of the usual budget, where it would otherwise add to it. */
  overrides?: boolean | undefined;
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
  /** Calls can share a failure, so each asks for itself, with the options of its block. */
  advise?: ((blockOptions?: object) => Advice | undefined) | undefined;
}

/** What became of one request. */
export type Outcome<T> = { type: 'answered'; output: T } | Failure;

export const answered = <T>(output: T): Outcome<T> => ({ type: 'answered', output });

/** Whether the endpoint spoke, if only to refuse. */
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
