import type { Reading } from '../rules/classify.js';

/** How long one kind of failure is retried. */
export interface Budget {
  /** Failures with the same key spend the same budget. */
  key: unknown;
  ms: number;
  /** A limit on the failures in a row. */
  tries?: number;
  /** For the retry event: its `reason`, and a sentence to add to its message. */
  event: 'propagation' | 'not-found' | 'throttled' | 'network';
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
  /** Set by a rule of the plugin, which takes the place of the usual budget. */
  budget?: Budget | undefined;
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
