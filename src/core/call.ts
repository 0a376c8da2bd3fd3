import { AsyncResource } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import { codeOf } from '../rules/thrown.js';
import { awsTime, type Client, serviceOf } from '../sdk/client.js';
import type { Limit, Time } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import { follow } from '../util/signals.js';
import { quote, relay, seconds } from '../util/text.js';
import { type Block, currentBlock, leastOf } from './block.js';
import { DeadlineError, type InputIssue, InvalidInputError, issue } from './errors.js';
import { type EventDetail, notify } from './events.js';
import { endedBy } from './limit.js';
import {
  copyOptions,
  DEFAULT_GRACE_MS,
  DEFAULT_PROPAGATION_MS,
  lambdaLeftMs,
  LONGEST_TIMER_MS,
  optionIssues,
  type SettleOptions,
} from './options.js';

/** The reason with which a call's signal aborts at the deadline. */
export class TimeUp extends Error {
  override readonly name = 'TimeoutError';

  constructor(
    message: string,
    readonly waitingFor: string,
    readonly limit: Limit,
    cause: unknown,
  ) {
    super(message, { cause });
    endedBy(limit, this);
  }
}

/** A network error may say what it is only in its code. */
export function lastErrorIn(error: unknown): string {
  const [code, words] = [codeOf(error), relay(error)];
  return error ? `Last error: ${words}${/^E[A-Z_]+$/.test(code) && !words.includes(code) ? ` (${code})` : ''}` : '';
}

/** Turns a `TimeUp` into the public error. `ending` says what was created; a call that only reads has none. */
export const asDeadlineError = (error: unknown, ending = ''): unknown =>
  error instanceof TimeUp
    ? endedBy(error.limit, new DeadlineError(`${error.message} ${ending}`.trim(), error.waitingFor, error.cause))
    : error;

/** One public call: its options, its deadline and its events. */
export class Call {
  readonly options: SettleOptions;
  readonly propagation: Time;
  readonly grace: Time;
  readonly #stop = new AbortController();
  /** Aborts at the deadline, with a `TimeUp`, or with the caller's signal. */
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #startedAt = now();
  readonly #deferred: (() => void)[] = [];
  readonly #creates: boolean;
  readonly #deadlines = new Set<{ at: number }>();
  /** The caller's async context, in which its listener runs. When a shared request ends, another call's context may be current. */
  readonly #context: AsyncResource | undefined;
  /** Set once the call has become a wait, with the client that it waits on, if it has one. */
  wait: { client: Client | undefined } | undefined;
  #waitingFor = 'the call to start';
  #detail: (() => string | undefined) | undefined;
  #lastError: unknown;

  constructor(
    options: SettleOptions,
    creates: boolean,
    readonly block: Block | null,
  ) {
    this.#creates = creates;
    this.assertValid(optionIssues(options));
    this.options = { ...(block && copyOptions(block.options)), ...copyOptions(options) };
    const { timeoutMs, signal, lambdaContext, onEvent } = this.options;
    this.#context = onEvent && new AsyncResource('aws-settle');
    // Each of a call's parallel requests listens.
    setMaxListeners(0, this.signal);
    this.propagation = {
      ms: this.options.propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS,
      limit: 'propagationTimeoutMs',
    };
    this.grace = { ms: this.options.notFoundGraceMs ?? DEFAULT_GRACE_MS, limit: 'notFoundGraceMs' };

    const lambdaMs = lambdaContext && lambdaLeftMs(lambdaContext, creates);
    for (const one of [signal, ...(block?.signals ?? [])]) this.abortWith(one);
    if (lambdaMs !== undefined) this.expireIn(lambdaMs, 'lambdaContext');
    if (block?.lambdaTimes.length) this.expireIn(leastOf(block.lambdaTimes), 'lambdaContext');
    if (timeoutMs !== undefined) this.expireIn(timeoutMs, 'timeoutMs');
    if (block?.timeouts.length) this.expireIn(leastOf(block.timeouts), 'timeoutMs');
  }

  /** Sets a deadline, and gives a function that lifts it. */
  expireIn(ms: number, limit: Limit): () => void {
    const deadline = { at: now() + ms };
    this.#deadlines.add(deadline);
    const expire = (): void => this.abort(this.timeUp(limit));
    if (ms <= 0) expire();
    const timer = ms > 0 && ms <= LONGEST_TIMER_MS ? setTimeout(expire, ms) : undefined;
    const lift = (): void => {
      clearTimeout(timer);
      this.#deadlines.delete(deadline);
    };
    this.defer(lift);
    return lift;
  }

  get hasDeadline(): boolean {
    return this.#deadlines.size > 0;
  }

  leftMs(): number {
    return Math.min(...[...this.#deadlines].map(({ at }) => at)) - now();
  }

  /** The time until a wait must start its last look, for that to end before the deadline. */
  untilLastLookMs(lookMs: number): number {
    const ms = this.leftMs() - 2 * lookMs - 100;
    return this.wait && ms > 0 ? ms : Infinity;
  }

  abort(reason: unknown): void {
    this.#stop.abort(reason);
  }

  abortWith(signal: AbortSignal | undefined): void {
    if (signal) this.defer(follow(signal, this.#stop));
  }

  /** A wait gets `defaultMs` from now, unless the caller or a block gave `timeoutMs`. */
  startWait(client?: Client, defaultMs = 600_000): void {
    this.wait = { client };
    if (this.options.timeoutMs === undefined && !this.block?.timeouts.length) this.expireIn(defaultMs, 'timeoutMs');
  }

  elapsedMs(): number {
    return now() - this.#startedAt;
  }

  /** When the call began, on AWS's clock. */
  startedOn(client: Client): number {
    return awsTime(client) - this.elapsedMs();
  }

  emit(event: EventDetail, message: string): void {
    this.#context?.runInAsyncScope(notify, undefined, this.options.onEvent, event, message, this.elapsedMs());
  }

  /** Says what to report if time runs out. `detail` is asked at that moment. */
  describeWait(what: string, detail?: () => string | undefined): void {
    this.#waitingFor = what;
    this.#detail = detail;
  }

  /** Notes the error that is being retried, or that none is. */
  retrying(error: unknown): void {
    this.#lastError = error;
  }

  timeUp(limit: Limit): TimeUp {
    const opening = `Time ran out after ${seconds(this.elapsedMs())} (${limit}), waiting for ${this.#waitingFor}.`;
    const message = [opening, lastErrorIn(this.#lastError), this.#detail?.()].filter(Boolean).join(' ');
    return new TimeUp(message, this.#waitingFor, limit, this.#lastError);
  }

  /** Throws if there are issues. `limit` names the option that ran out, if the call first waited in case they were a delay. */
  assertValid(issues: InputIssue[], limit?: Limit): void {
    if (issues.length > 0) throw endedBy(limit, new InvalidInputError(issues, undefined, this.#creates));
  }

  /** Runs `cleanUp` when the call ends. */
  defer(cleanUp: () => void): void {
    this.#deferred.push(cleanUp);
  }

  end(): void {
    for (const cleanUp of this.#deferred) cleanUp();
  }
}

/**
 * Runs `work` under the one deadline that the options set. It starts at once, so that it can copy its input in time.
 * A call that we make for another one, or for several, has `null` for its block.
 */
export async function withCall<T>(
  purpose: 'create' | 'read',
  options: SettleOptions,
  work: (call: Call) => Promise<T>,
  block: Block | null = currentBlock(),
): Promise<T> {
  const call = new Call(options, purpose === 'create', block);
  try {
    return await work(call);
  } catch (error) {
    throw asDeadlineError(error);
  } finally {
    call.end();
  }
}

/** Runs one step of a call as a call of its own, which can end, or run out of time, while the whole goes on. */
export function withPart<T>(call: Call, limitMs: number | undefined, work: (part: Call) => Promise<T>): Promise<T> {
  // The deadline of the whole call reaches the part through the signal.
  const timeoutMs = limitMs ?? (call.hasDeadline ? Infinity : undefined);
  return withCall('read', { ...call.options, signal: call.signal, timeoutMs, lambdaContext: undefined }, work, null);
}

type Service = 'EC2' | 'Auto Scaling' | 'IAM';

/** Finds what is no client, or is another service's. */
export function clientIssues(client: Client, service: Service, path = 'client'): InputIssue[] {
  const actual = typeof client?.send === 'function' ? (serviceOf(client) ?? service) : undefined;
  if (actual === service) return [];
  const problem = actual ? `This is a client for ${quote(actual)}.` : 'This is not an SDK v3 client.';
  return issue(path, problem, `Give an ${service.replace(' ', '')}Client.`);
}

/** The output of a request that the call cannot do without. A mock gives nothing for a command that it does not know. */
export function replyOf<Output>(call: Call, operation: string, output: Output): Output {
  const fix = `If the client is a mock, give it an answer for ${operation}Command.`;
  if (!output) call.assertValid(issue('client', `${operation} gave no reply.`, fix));
  return output;
}

/** How a public function opens: it checks its options and its client, and sets its deadline. */
export const withClient = <T>(
  purpose: 'create' | 'read',
  service: Service,
  client: Client,
  options: SettleOptions,
  work: (call: Call) => Promise<T>,
): Promise<T> =>
  withCall(purpose, options, (call) => {
    call.assertValid(clientIssues(client, service));
    return work(call);
  });
