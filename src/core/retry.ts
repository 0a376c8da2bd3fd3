import type { Client } from '../sdk/client.js';
import type { Budget, Failure, Outcome } from '../sdk/outcome.js';
import { type Command, send } from '../sdk/send.js';
import { notFoundFor, Spending, usualBudget } from './budget.js';
import type { Call } from './call.js';
import { pacerFor } from './pacer.js';
import { AGAIN, jitter, type Look, poll } from './poll.js';
import { relay } from './text.js';

/** Chooses the budget for a failure, given the usual one. With none, the failure is final. */
export type Policy = (failure: Failure, usual: Budget | undefined) => Budget | undefined;

/** The usual budgets, with another time for "not found". */
export const notFoundUpTo =
  (ms: number): Policy =>
  ({ reason }, usual) =>
    reason === 'not-found' ? notFoundFor(ms) : usual;

/** For a request that the call can do without. */
export const onlyThrottles: Policy = ({ reason }, usual) => (reason === 'throttled' ? usual : undefined);

/** Nearly flat: a profile is ready after 5 to 10 s, and a doubling pause would sleep through that moment. */
const backoffMs = (retries: number): number => jitter(Math.min(2000, 450 * 1.015 ** retries));
const LONGEST_RETRY_AFTER_MS = 60_000;

/** Repeats `attempt` for as long as its failure's budget allows, and gives the last outcome. Only an abort throws. */
export function retry<T>(
  call: Call,
  operation: string,
  attempt: () => Promise<Outcome<T>>,
  policy: Policy = (_, usual) => usual,
): Promise<Outcome<T>> {
  const spending = new Spending();
  let [attempts, pauseMs] = [0, 0];

  const look = async (): Promise<Look<Outcome<T>>> => {
    const outcome = await attempt();
    const budget = outcome.type === 'answered' ? undefined : policy(outcome, usualBudget(call, outcome.reason));
    if (outcome.type === 'answered' || !budget || !spending.allows(outcome, budget)) {
      call.retrying(undefined);
      return outcome;
    }
    call.signal.throwIfAborted();
    pauseMs = Math.max(backoffMs(attempts), Math.min(outcome.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS));
    call.retrying(outcome.error);
    const message = `${operation} will be tried again: ${relay(outcome.error)} ${budget.note ?? ''}`.trim();
    call.emit({ type: 'retry', operation, attempt: ++attempts, reason: budget.event }, message);
    return AGAIN;
  };
  return poll(call.signal, look, () => pauseMs);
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
