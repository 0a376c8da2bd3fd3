import { awsTime, type Client, serviceOf } from '../sdk/client.js';
import { now } from '../util/clock.js';
import { follow } from '../util/signals.js';
import { quote, relay, seconds } from '../util/text.js';
import { DeadlineError, type InputIssue, InvalidInputError, issue } from './errors.js';
import { type EventDetail, notify } from './events.js';
import { copyOptions, DEFAULT_GRACE_MS, DEFAULT_PROPAGATION_MS, optionIssues, type SettleOptions } from './options.js';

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

/** Turns a `TimeUp` into the public error. `ending` says what was created; a call that only reads has none. */
export const asDeadlineError = (error: unknown, ending = ''): unknown =>
  error instanceof TimeUp
    ? new DeadlineError(`${error.message} ${ending}`.trim(), error.waitingFor, error.cause)
    : error;

/** Beyond this, setTimeout fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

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
  #waitingFor = 'the call to start';
  #detail: (() => string | undefined) | undefined;
  #lastError: unknown;

  constructor(options: SettleOptions, creates: boolean) {
    this.#creates = creates;
    this.assertValid(optionIssues(options));
    this.options = copyOptions(options);
    const {
      propagationTimeoutMs = DEFAULT_PROPAGATION_MS,
      notFoundGraceMs = DEFAULT_GRACE_MS,
      timeoutMs = Infinity,
    } = this.options;
    const { signal, lambdaContext } = this.options;
    this.propagationTimeoutMs = propagationTimeoutMs;
    this.notFoundGraceMs = notFoundGraceMs;

    const left = lambdaContext ? lambdaContext.getRemainingTimeInMillis() : Infinity;
    if (typeof left !== 'number' || Number.isNaN(left)) {
      const problem = 'getRemainingTimeInMillis() did not return a number.';
      this.assertValid(issue('options.lambdaContext', problem, "Give the handler's context argument."));
    }
    this.abortWith(signal);
    this.#expireIn(Math.min(timeoutMs, left - Math.min(2000, Math.max(250, left / 4))));
  }

  #expireIn(ms: number): void {
    const expire = (): void => this.#stop.abort(this.timeUp());
    if (ms <= 0) expire();
    else if (ms <= LONGEST_TIMER_MS) {
      const timer = setTimeout(expire, ms);
      this.defer(() => clearTimeout(timer));
    }
  }

  abortWith(signal: AbortSignal | undefined): void {
    if (signal) this.defer(follow(signal, this.#stop));
  }

  /** A wait gets ten minutes from now, unless the caller gave `timeoutMs`. */
  startWait(): void {
    if (this.options.timeoutMs === undefined) this.#expireIn(600_000);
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
    const parts = [
      `Time ran out after ${seconds(this.elapsedMs())}, waiting for ${this.#waitingFor}.`,
      this.#lastError ? `Last error: ${relay(this.#lastError)}` : '',
      this.#detail?.(),
    ];
    return new TimeUp(parts.filter(Boolean).join(' '), this.#waitingFor, this.#lastError);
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

/** Runs `work` under the one deadline that the options set. It starts at once, so that it can copy its input in time. */
export async function withCall<T>(
  purpose: 'create' | 'read',
  options: SettleOptions,
  work: (call: Call) => Promise<T>,
): Promise<T> {
  const call = new Call(options, purpose === 'create');
  try {
    return await work(call);
  } catch (error) {
    throw asDeadlineError(error);
  } finally {
    call.end();
  }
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
