import { codeOf } from '../rules/thrown.js';
import { awsTime, type Client, hasAnswered, serviceOf } from '../sdk/client.js';
import { now } from '../util/clock.js';
import { follow } from '../util/signals.js';
import { quote, relay, seconds } from '../util/text.js';
import { type Block, currentBlock, leastOf } from './block.js';
import { DeadlineError, type InputIssue, InvalidInputError, issue } from './errors.js';
import { type EventDetail, notify } from './events.js';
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
    cause: unknown,
  ) {
    super(message, { cause });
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
    ? new DeadlineError(`${error.message} ${ending}`.trim(), error.waitingFor, error.cause)
    : error;

/** One public call: its options, its deadline and its events. */
export class Call {
  readonly options: SettleOptions;
  readonly propagationTimeoutMs: number;
  readonly notFoundGraceMs: number;
  readonly #stop = new AbortController();
  /** Aborts at the deadline, with a `TimeUp`, or with the caller's signal. */
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #startedAt = now();
  readonly #deferred: (() => void)[] = [];
  readonly #creates: boolean;
  /** Whether its endpoint has answered, and so is not mistyped. */
  hasHadAnswer = false;
  isWaiting = false;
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
    const { timeoutMs = Infinity, signal, lambdaContext } = this.options;
    this.propagationTimeoutMs = this.options.propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS;
    this.notFoundGraceMs = this.options.notFoundGraceMs ?? DEFAULT_GRACE_MS;

    const lambdaMs = lambdaContext ? lambdaLeftMs(lambdaContext, creates) : Infinity;
    for (const one of [signal, ...(block?.signals ?? [])]) this.abortWith(one);
    this.expireIn(Math.min(timeoutMs, lambdaMs, leastOf(block?.timeouts), leastOf(block?.lambdaTimes)));
  }

  /** Sets a deadline, and gives a function that lifts it. */
  expireIn(ms: number): () => void {
    const expire = (): void => this.abort(this.timeUp());
    if (ms <= 0) expire();
    const timer = ms > 0 && ms <= LONGEST_TIMER_MS ? setTimeout(expire, ms) : undefined;
    const lift = (): void => clearTimeout(timer);
    this.defer(lift);
    return lift;
  }

  abort(reason: unknown): void {
    this.#stop.abort(reason);
  }

  abortWith(signal: AbortSignal | undefined): void {
    if (signal) this.defer(follow(signal, this.#stop));
  }

  /** A wait gets ten minutes from now, unless the caller or a block gave `timeoutMs`. */
  startWait(client?: Client): void {
    this.isWaiting = true;
    this.hasHadAnswer ||= client !== undefined && hasAnswered(client);
    if (this.options.timeoutMs === undefined && !this.block?.timeouts.length) this.expireIn(600_000);
  }

  elapsedMs(): number {
    return now() - this.#startedAt;
  }

  /** When the call began, on AWS's clock. */
  startedOn(client: Client): number {
    return awsTime(client) - this.elapsedMs();
  }

  emit(event: EventDetail, message: string): void {
    notify(this.options.onEvent, event, message, this.elapsedMs());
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

  timeUp(): TimeUp {
    const opening = `Time ran out after ${seconds(this.elapsedMs())}, waiting for ${this.#waitingFor}.`;
    const message = [opening, lastErrorIn(this.#lastError), this.#detail?.()].filter(Boolean).join(' ');
    return new TimeUp(message, this.#waitingFor, this.#lastError);
  }

  assertValid(issues: InputIssue[], cause?: unknown): void {
    if (issues.length > 0) throw new InvalidInputError(issues, cause, this.#creates);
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
export const withPart = <T>(call: Call, timeoutMs: number | undefined, work: (part: Call) => Promise<T>): Promise<T> =>
  withCall('read', { ...call.options, signal: call.signal, timeoutMs, lambdaContext: undefined }, work, null);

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
