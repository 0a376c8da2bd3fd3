import type { Block } from '../core/block.js';
import { InvalidInputError } from '../core/errors.js';
import {
  type Check,
  defined,
  flag,
  optionIssues,
  type SettleBlockOptions,
  type SettleOptions,
  SHARED_CHECKS,
  SHARED_OPTIONS,
} from '../core/options.js';
import { Memory } from './memory.js';
import { ruleIssues, type SettleRule } from './user-rules.js';

/** The options that apply to retries. Each holds for every covered call, from that call's start. */
export type SettlePluginOptions = Omit<
  SettleOptions,
  'idempotencyKey' | 'tagging' | 'until' | 'ifExists' | 'allowPlaceholders' | 'intervalMs'
> &
  Pick<SettleBlockOptions, 'expect' | 'wait' | 'teardownTimeoutMs'> & {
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
  };

/** One plugin object's state. */
export interface Settings {
  /** Read for each call, so that a program can set `lambdaContext` or `signal` on its object. */
  options: SettlePluginOptions;
  rules: SettleRule[];
  memory: Memory;
}

/** The options for one call: its own and its block's win over the plugin's. Deadlines and signals are not merged here, since all apply. */
export const optionsOf = ({ options, rules }: Settings, own: Block['options'] | undefined): SettlePluginOptions => ({
  ...defined(options, [...SHARED_OPTIONS, 'infer']),
  rules,
  ...own,
});

export function readSettings(options: SettlePluginOptions): Settings {
  const checks: Record<string, Check> = { ...SHARED_CHECKS, infer: flag, rules: [() => true, ''] };
  const issues = [...optionIssues(options, checks), ...ruleIssues(options?.rules)];
  if (issues.length > 0) throw new InvalidInputError(issues);
  return { options, rules: (options.rules ?? []).map((rule) => ({ ...rule })), memory: new Memory() };
}
