import type { Reading } from '../rules/classify.js';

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

/** How long one kind of failure is retried. */
export interface Budget {
  /** Failures with the same key spend the same budget. */
  key: unknown;
  /** Counted from the first failure. */
  ms: number;
  /** The wait also goes on until this time. A budget that has one is fixed at its first failure. */
  until?: number | undefined;
  /** A limit on the failures in a row. */
  tries?: number;
  /** For the retry event: its `reason`, its `because`, and a sentence to add to its message. */
  event: 'propagation' | 'not-found' | 'throttled' | 'network';
  because?: Because | undefined;
  note?: string | undefined;
  /** It takes the place of the usual budget, where it would otherwise add to it. */
  overrides?: boolean;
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
  /** A budget from someone who knows more than the error says, such as the plugin. */
  advice?: Budget | undefined;
}

/** What became of one request. */
export type Outcome<T> = { type: 'answered'; output: T } | Failure;

export const answered = <T>(output: T): Outcome<T> => ({ type: 'answered', output });

export const noAnswer = (what: string): Failure => ({
  type: 'unknown',
  reason: 'no-answer',
  error: new Error(`The answer was not ${what}.`),
});

export function outputOf<T>(outcome: Outcome<T>): T {
  if (outcome.type !== 'answered') throw outcome.error;
  return outcome.output;
}
