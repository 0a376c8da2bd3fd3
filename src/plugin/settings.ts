import { InvalidInputError } from '../core/errors.js';
import { type Check, CHECKS, copyOptions, duration, flag, optionIssues, type SettleOptions } from '../core/options.js';
import { Memory } from './memory.js';
import { ruleIssues, type SettleRule } from './user-rules.js';

const NOT_TAKEN = ['idempotencyKey', 'tagging', 'until', 'ifExists', 'allowPlaceholders'] as const;

/** The options that apply to retries. Each holds for every covered call, from that call's start. */
export type SettlePluginOptions = Omit<
  SettleOptions,
  'idempotencyKey' | 'tagging' | 'until' | 'ifExists' | 'allowPlaceholders'
> & {
  /**
   * Refusals of your own to wait out. They come before the built-in rules.
   * @defaultValue none
   */
  rules?: SettleRule[] | undefined;
  /**
   * `false` infers nothing from what the script has done, and leaves only the listed rules and your own.
   * @defaultValue `true`
   */
  infer?: boolean | undefined;
  /**
   * How long after a delete "it is still in use" is waited out.
   * @defaultValue `propagationTimeoutMs`, or `180_000`
   */
  teardownTimeoutMs?: number | undefined;
};

/** One plugin object's state. */
export interface Settings {
  /** Read for each call, so that a program can set `lambdaContext` or `signal` on its object. */
  options: SettlePluginOptions;
  rules: SettleRule[];
  memory: Memory;
}

/** The options for one call. */
export function optionsOf({ options, rules }: Settings): SettlePluginOptions {
  const { infer, teardownTimeoutMs } = options;
  return { ...copyOptions(options), infer, teardownTimeoutMs, rules };
}

export function readSettings(options: SettlePluginOptions): Settings {
  const shared = Object.entries(CHECKS).filter(([name]) => !NOT_TAKEN.some((one) => one === name));
  const checks: Record<string, Check> = {
    ...Object.fromEntries(shared),
    infer: flag,
    teardownTimeoutMs: duration,
    rules: [() => true, ''],
  };
  const issues = [...optionIssues(options, checks), ...ruleIssues(options?.rules)];
  if (issues.length > 0) throw new InvalidInputError(issues);
  return { options, rules: (options.rules ?? []).map((rule) => ({ ...rule })), memory: new Memory() };
}
