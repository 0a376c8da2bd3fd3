import type { IAMClient } from '@aws-sdk/client-iam';
import { type Client, serviceOf } from '../sdk/client.js';
import { quote } from '../util/text.js';
import { type InputIssue, InvalidInputError, issue } from './errors.js';
import type { SettleEvent } from './events.js';

/**
 * The options of every function. A function ignores those that are not for it, so one object can serve all, unless it
 * holds an `idempotencyKey`: each launch needs a key of its own.
 */
export interface SettleOptions {
  /**
   * After a profile refusal the call also watches IAM, and so tells a delay from a mistake.
   * @defaultValue none: a mistyped profile is retried for `propagationTimeoutMs`
   */
  iam?: IAMClient | undefined;
  /**
   * How long a propagation error is retried, from the first one. Time spent throttled does not count.
   * @defaultValue `180_000`
   */
  propagationTimeoutMs?: number | undefined;
  /**
   * How long "it does not exist" is given to turn out to be a delay.
   * @defaultValue `15_000`
   */
  notFoundGraceMs?: number | undefined;
  /**
   * One limit for the whole call, requests in flight included.
   * @defaultValue none, but a wait gets `600_000`, an instance refresh `10_800_000`, and a throttle that never lifts `600_000`
   */
  timeoutMs?: number | undefined;
  /**
   * Ends the call. It rejects with the signal's reason only when nothing can have been created.
   * @defaultValue none
   */
  signal?: AbortSignal | undefined;
  /**
   * Ends the call early enough for the handler to answer: it keeps back a quarter of the time left, from 0.25 to 2 s.
   * @defaultValue none
   */
  lambdaContext?: { getRemainingTimeInMillis(): number } | undefined;
  /**
   * For a launch, a fleet or a template: the same key gives the same result, across processes.
   * `input.ClientToken` wins over it.
   * @defaultValue none: every call creates anew
   */
  idempotencyKey?: string | undefined;
  /**
   * For a launch: `'auto'` tags at launch and falls back to CreateTags, `'at-launch'` never falls back, and
   * `'after-launch'` always uses CreateTags.
   * @defaultValue `'auto'`
   */
  tagging?: 'auto' | 'at-launch' | 'after-launch' | undefined;
  /**
   * For a launch or an instant fleet: `'running'` also waits until the instances run, with their profile. For a group,
   * it waits for the capacity. For an instance refresh, it waits until the refresh has succeeded.
   * @defaultValue `'launched'`: the call resolves while they are `pending`
   */
  until?: 'launched' | 'running' | undefined;
  /**
   * For `createAutoScalingGroup`: `'adopt'` accepts an existing group whose settings match the input. For
   * `startInstanceRefresh`, it accepts a running refresh to the same configuration.
   * @defaultValue `'throw'`
   */
  ifExists?: 'throw' | 'adopt' | undefined;
  /**
   * Lets tags contain `${...}` or `[object Object]`.
   * @defaultValue `false`
   */
  allowPlaceholders?: boolean | undefined;
  /**
   * For `waitUntil`, `waitFor` and `waitForInstanceRefresh`: the pause between looks.
   * @defaultValue a second at first, growing to 14 s
   */
  intervalMs?: number | undefined;
  /**
   * Gets an event for each retry, profile check, fallback and so on. A listener that throws or rejects changes nothing.
   * @defaultValue none
   */
  onEvent?: ((event: SettleEvent) => unknown) | undefined;
}

const EXPECTED = ['new-role', 'not-found', 'busy', 'in-use', 'throttled'] as const;

/** The options of a block. Its `timeoutMs` is one deadline, from its start. */
export interface SettleBlockOptions extends Pick<
  SettleOptions,
  'iam' | 'propagationTimeoutMs' | 'notFoundGraceMs' | 'timeoutMs' | 'signal' | 'lambdaContext' | 'onEvent'
> {
  /** A block takes none, since two launches would share it. */
  idempotencyKey?: never;
  /**
   * The kinds of refusal to wait out even though the plugin has seen no write that explains them.
   * @defaultValue none
   */
  expect?: readonly ('new-role' | 'not-found' | 'busy' | 'in-use' | 'throttled')[] | undefined;
  /**
   * With `false` the plugin waits out nothing, and still notes writes.
   * @defaultValue `true`
   */
  wait?: boolean | undefined;
  /**
   * How long after a delete "it is still in use" is waited out.
   * @defaultValue `propagationTimeoutMs`, or `180_000`; `600_000` for a group that has shrunk
   */
  teardownTimeoutMs?: number | undefined;
}

/** Beyond this, setTimeout fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Check = [accepts: (value: unknown) => boolean, wanted: string];

export const duration: Check = [
  (value) => typeof value === 'number' && value >= 0,
  'a number of milliseconds, 0 or more',
];
const oneOf = (...values: unknown[]): Check => [(value) => values.includes(value), values.map(quote).join(' or ')];
export const flag = oneOf(true, false);
const withMethod = (name: string, wanted: string): Check => [
  (value) => typeof (value as Record<string, unknown> | null)?.[name] === 'function',
  wanted,
];

const CHECKS: Record<keyof SettleOptions, Check> = {
  iam: [
    (value) => typeof (value as Client | null)?.send === 'function' && (serviceOf(value as Client) ?? 'IAM') === 'IAM',
    'an IAMClient',
  ],
  propagationTimeoutMs: duration,
  notFoundGraceMs: duration,
  timeoutMs: duration,
  signal: withMethod('throwIfAborted', 'an AbortSignal, such as controller.signal'),
  lambdaContext: withMethod('getRemainingTimeInMillis', "the handler's context argument"),
  idempotencyKey: [(value) => typeof value === 'string' && value !== '', 'a string that is not empty'],
  tagging: oneOf('auto', 'at-launch', 'after-launch'),
  until: oneOf('launched', 'running'),
  ifExists: oneOf('throw', 'adopt'),
  allowPlaceholders: flag,
  intervalMs: [
    (value) => duration[0](value) && Number(value) <= LONGEST_TIMER_MS,
    'a finite number of milliseconds, 0 or more',
  ],
  onEvent: [(value) => typeof value === 'function', 'a function'],
};

const RACE_CHECKS: Record<Exclude<keyof SettleBlockOptions, keyof SettleOptions>, Check> = {
  expect: [
    (value) => Array.isArray(value) && Array.from(value).every(oneOf(...EXPECTED)[0]),
    `a list of any of ${EXPECTED.map(quote).join(', ')}`,
  ],
  wait: flag,
  teardownTimeoutMs: duration,
};

/** The options that the plugin and a block both take. */
// prettier-ignore
export const SHARED_OPTIONS = [
  'iam', 'propagationTimeoutMs', 'notFoundGraceMs', 'timeoutMs', 'signal', 'lambdaContext', 'onEvent', 'expect', 'wait', 'teardownTimeoutMs',
] as const;

function sharedChecks(): Record<string, Check> {
  const all = { ...CHECKS, ...RACE_CHECKS };
  return Object.fromEntries(SHARED_OPTIONS.map((name) => [name, all[name]]));
}

export const SHARED_CHECKS = /* @__PURE__ */ sharedChecks();

export const DEFAULT_PROPAGATION_MS = 180_000;
export const DEFAULT_GRACE_MS = 15_000;

const NAMES = Object.keys(CHECKS) as (keyof SettleOptions)[];

/** A copy of the options that are set, since the caller may edit the object for its next call while this one waits. */
export const defined = <Options extends object>(options: Options, names: readonly (keyof Options)[]): Options =>
  Object.fromEntries(names.map((name) => [name, options[name]]).filter(([, value]) => value !== undefined)) as Options;

export const copyOptions = (options: SettleOptions): SettleOptions => defined(options, NAMES);

/** The time that a Lambda has left, less what it keeps back to answer in. */
export function lambdaLeftMs(context: { getRemainingTimeInMillis(): number }, creates = true): number {
  const left = context.getRemainingTimeInMillis();
  if (typeof left === 'number' && !Number.isNaN(left)) return left - Math.min(2000, Math.max(250, left / 4));
  const problem = 'getRemainingTimeInMillis() did not return a number.';
  throw new InvalidInputError(
    issue('options.lambdaContext', problem, "Give the handler's context argument."),
    undefined,
    creates,
  );
}

/** Finds nonsense, and unknown names too: a misspelt `idempotencyKey` would launch twice. */
export function optionIssues(options: object, checks: Record<string, Check> = CHECKS): InputIssue[] {
  if (typeof options !== 'object' || options === null) {
    return issue('options', 'This is not an object.', 'Give an object, or leave it out.');
  }
  return Object.entries(options).flatMap(([key, value]: [string, unknown]): InputIssue[] => {
    if (value === undefined) return [];
    const path = `options.${key}`;
    const check = Object.hasOwn(checks, key) && checks[key];
    if (!check) return issue(path, 'There is no such option here.', `There are: ${Object.keys(checks).join(', ')}.`);
    const [accepts, wanted] = check;
    const shown = typeof value === 'number' ? value : typeof value === 'string' ? quote(value) : 'This value';
    return accepts(value) ? [] : issue(path, `${shown} is not valid.`, `Give ${wanted}.`);
  });
}
