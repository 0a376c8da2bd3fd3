import { AsyncLocalStorage } from 'node:async_hooks';
import { now } from '../util/clock.js';
import { InvalidInputError, issue } from './errors.js';
import {
  defined,
  lambdaLeftMs,
  optionIssues,
  type SettleBlockOptions,
  SHARED_CHECKS,
  SHARED_OPTIONS,
} from './options.js';

/**
 * What holds inside a block, with its outer blocks included. Another installed copy reads this too, so a release may
 * only add to it. The deadlines are functions, since each copy has a clock of its own.
 */
export interface Block {
  options: Omit<SettleBlockOptions, 'timeoutMs' | 'signal' | 'lambdaContext'>;
  signals: AbortSignal[];
  /** Each gives the time that is left of one `timeoutMs`. */
  timeouts: (() => number)[];
  lambdaTimes: (() => number)[];
  outer: Block | null;
  hasEnded: boolean;
}

/** It is global, so that `import` and `require` share it, and is made by the first block, as it slows every promise a little. */
const STORAGE = Symbol.for('aws-settle.block');
const host = globalThis as { [STORAGE]?: AsyncLocalStorage<Block> };

/** A timer or a socket can carry a block's context beyond its end. */
export function currentBlock(): Block | null {
  let block = host[STORAGE]?.getStore() ?? null;
  while (block?.hasEnded) block = block.outer;
  return block;
}

export const leastOf = (times: (() => number)[] = []): number => Math.min(...times.map((leftMs) => leftMs()));

function countingDown(ms: number | undefined): (() => number)[] {
  const endsAt = now() + (ms ?? 0);
  return ms === undefined ? [] : [() => endsAt - now()];
}

/**
 * Runs `work`, and gives its result. Every function of ours, and every call on a client with the plugin, that starts
 * inside gets these options. A call's own option wins over them, and they win over an outer block's and the plugin's.
 * Deadlines and signals all hold.
 *
 * @throws {@link InvalidInputError} for a bad option, before `work` starts. Any other error is that of `work`.
 */
export async function withSettleOptions<T>(options: SettleBlockOptions, work: () => T): Promise<Awaited<T>> {
  const issues = [
    ...optionIssues(options, SHARED_CHECKS),
    ...(typeof work === 'function'
      ? []
      : issue('work', 'It is not a function.', 'Give one, such as () => client.send(command).')),
  ];
  if (issues.length > 0) throw new InvalidInputError(issues);

  const { timeoutMs, signal, lambdaContext, ...rest } = defined(options, SHARED_OPTIONS);
  const outer = currentBlock();
  const block: Block = {
    options: { ...outer?.options, ...rest, ...(rest.expect && { expect: [...rest.expect] }) },
    signals: [...(outer?.signals ?? []), ...(signal ? [signal] : [])],
    timeouts: [...(outer?.timeouts ?? []), ...countingDown(timeoutMs)],
    lambdaTimes: [...(outer?.lambdaTimes ?? []), ...countingDown(lambdaContext && lambdaLeftMs(lambdaContext))],
    outer,
    hasEnded: false,
  };
  try {
    return await (host[STORAGE] ??= new AsyncLocalStorage()).run(block, work);
  } finally {
    block.hasEnded = true;
  }
}
