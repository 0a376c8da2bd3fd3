import type { Reason } from '../rules/rule.js';
import type { Budget, Failure } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import type { Call } from './call.js';

/** Time for four requests that get no answer at all. */
const NETWORK_MS = 150_000;

/** Time in the queue is free until this many refusals. Without a limit, a crowd of mistakes would take hours to fail. */
const REFUSALS_BEFORE_QUEUE_COUNTS = 5;

export const notFoundFor = (ms: number): Budget => ({ key: 'not-found', event: 'not-found', ms });

/** The budget for each reason that may pass. */
export function usualBudget(call: Call, reason: Reason): Budget | undefined {
  const propagation: Budget = { key: 'propagation', event: 'propagation', ms: call.propagationTimeoutMs };
  const network = (tries: number): Budget => ({ key: 'network', event: 'network', ms: NETWORK_MS, tries });
  const budgets: Partial<Record<Reason, Budget>> = {
    profile: propagation,
    propagation,
    'not-found': notFoundFor(call.notFoundGraceMs),
    throttled: { key: 'throttled', event: 'throttled', ms: Infinity },
    contention: { ...propagation, key: 'contention', event: 'throttled' },
    'no-answer': network(8),
    'not-delivered': network(3),
    'stale-signature': network(3),
  };
  return budgets[reason];
}

/** The longer of the two. It keeps the advice's key, so that its wait does not start anew when its write has aged. */
export const extended = (budget: Budget, advice: Budget | undefined): Budget =>
  advice?.until ? { ...advice, ms: budget.ms } : budget;

/** The usual budget, with what the plugin knows. Only "not found" is prolonged: a call's other limits are its own. */
export function budgetFor(call: Call, { reason, advice }: Failure): Budget | undefined {
  const usual = usualBudget(call, reason);
  if (!usual || !advice || advice.overrides) return advice ?? usual;
  return reason === 'not-found' ? extended(usual, advice) : { ...usual, because: advice.because, note: advice.note };
}

interface Account {
  first: Budget;
  ms: number;
  queuedMs: number;
  failures: number;
}

/** What one retry loop has spent of each budget. The time after a failure is charged to that failure's budget. */
export class Spending {
  readonly #accounts = new Map<unknown, Account>();
  #previous: { key: unknown; at: number } | undefined;

  /** Charges a failure, and says whether its budget allows another try. */
  allows({ queuedMs = 0 }: Failure, budget: Budget): boolean {
    const { key } = budget;
    const earlier = this.#accounts.get(this.#previous?.key);
    if (earlier && this.#previous) {
      earlier.ms += now() - this.#previous.at;
      earlier.queuedMs += queuedMs;
    }
    this.#previous = { key, at: now() };
    // An answer from AWS shows that the network works again.
    if (key !== 'network') this.#accounts.delete('network');

    const account = this.#accounts.get(key) ?? { first: budget, ms: 0, queuedMs: 0, failures: 0 };
    this.#accounts.set(key, account);
    const { ms, until = 0, tries = Infinity } = budget.until === undefined ? budget : account.first;
    const freeMs = ++account.failures < REFUSALS_BEFORE_QUEUE_COUNTS ? account.queuedMs : 0;
    return account.failures < tries && (Math.max(0, account.ms - freeMs) < ms || now() < until);
  }
}
