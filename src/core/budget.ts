import type { Reason } from '../rules/launch.js';
import type { Advice, Budget, Failure, Time } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import type { Call } from './call.js';
import { endedBy } from './limit.js';

/** Time for four requests that get no answer at all. */
const NETWORK_MS = 150_000;

/**
 * Time in the pacer's queue does not count against a budget until this many refusals. If it never counted, many parallel
 * calls with one mistake would take hours to fail.
 */
const REFUSALS_BEFORE_QUEUE_COUNTS = 5;

/** The budget for "not found". The plugin's advice makes it longer if a recent write explains the refusal. */
export function notFoundFor({ ms, limit }: Time, advice?: Advice): Budget {
  const { key = 'not-found', until, ms: advisedMs = 0, limit: advised } = advice?.budget ?? {};
  const isProlonged = Math.max(advisedMs, (until ?? 0) - now()) > ms;
  return { key, until, ms: Math.max(ms, advisedMs), limit: isProlonged ? advised : limit };
}

/** The budget for each reason that may pass. */
export function usualBudget(
  call: Call,
  { reason, isStalled }: Pick<Failure, 'reason' | 'isStalled'>,
  advice?: Advice,
): Budget | undefined {
  if (isStalled && !call.hasDeadline) return { key: 'stalled', ms: 0, limit: 'timeoutMs' };
  const propagation: Budget = { key: 'propagation', ...call.propagation };
  const network = (tries: number): Budget => ({ key: 'network', ms: NETWORK_MS, tries });
  const budgets: Partial<Record<Reason, Budget>> = {
    profile: propagation,
    propagation,
    'not-found': notFoundFor(call.grace, advice),
    throttled: { key: 'throttled', ms: Infinity },
    contention: { ...propagation, key: 'contention' },
    retryable: network(8),
    'no-answer': network(8),
    'not-delivered': network(3),
    'stale-signature': network(3),
  };
  return budgets[reason];
}

interface Account {
  budget: Budget;
  ms: number;
  queuedMs: number;
  failures: number;
}

/** What one retry loop has spent of each budget. The time after a failure is charged to that failure's budget. */
export class Spending {
  readonly #accounts = new Map<unknown, Account>();
  #previous: { key: unknown; at: number } | undefined;

  /** Charges a failure, and says whether its budget allows another try. If its time is up, the error gets the limit's name. */
  allows({ queuedMs = 0, error }: Failure, budget: Budget): boolean {
    const { key } = budget;
    const earlier = this.#accounts.get(this.#previous?.key);
    if (earlier && this.#previous) {
      earlier.ms += now() - this.#previous.at;
      earlier.queuedMs += queuedMs;
    }
    this.#previous = { key, at: now() };
    // An answer from AWS shows that the network works again.
    if (key !== 'network') this.#accounts.delete('network');

    const account = this.#accounts.get(key) ?? { budget, ms: 0, queuedMs: 0, failures: 0 };
    this.#accounts.set(key, account);
    const { ms, until = -Infinity, tries = Infinity } = account.budget;
    const freeMs = ++account.failures < REFUSALS_BEFORE_QUEUE_COUNTS ? account.queuedMs : 0;
    const hasTime = Math.max(0, account.ms - freeMs) < ms || now() < until;
    if (!hasTime) endedBy(account.budget.limit, error);
    return hasTime && account.failures < tries;
  }
}
