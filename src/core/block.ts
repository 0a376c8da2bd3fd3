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

/** What holds inside a block. The deadlines are functions, since each installed copy has a clock of its own. */
export interface Block {
  options: Omit<SettleBlockOptions, 'timeoutMs' | 'signal' | 'lambdaContext'>;
  signals: AbortSignal[];
  /** Each gives the time that is left of one `timeoutMs`. */
  timeouts: (() => number)[];
  lambdaTimes: (() => number)[];
}

/**
 * A block as it began, with its outer blocks included. Every installed copy reads and writes this, so a release may
 * only add to it.
 */
interface Entry extends Block {
  outer: Entry | null;
  hasEnded: boolean;
  /** What the block itself was given. */
  own?: Block;
  hasFailed?: boolean;
}

/** It is global, so that `import` and `require` share it, and is made by the first block, as it slows every promise a little. */
const STORAGE = Symbol.for('aws-settle.block');
const host = globalThis as { [STORAGE]?: AsyncLocalStorage<Entry> };

const within = (outer: Block | null, inner: Block): Block => ({
  options: { ...outer?.options, ...inner.options },
  signals: [...(outer?.signals ?? []), ...inner.signals],
  timeouts: [...(outer?.timeouts ?? []), ...inner.timeouts],
  lambdaTimes: [...(outer?.lambdaTimes ?? []), ...inner.lambdaTimes],
});

/**
 * What holds now. A timer or a socket can carry a block's context beyond its end, and then it counts for nothing. But
 * a block that has failed may have left work running, which keeps its limits, unless it is a new invocation.
 */
function blockAt(entry: Entry | null | undefined, isNewInvocation = false): Block | null {
  if (!entry) return null;
  const { own = entry, hasEnded, hasFailed } = entry;
  const holds = !hasEnded || (hasFailed && !isNewInvocation);
  const outer = blockAt(entry.outer, isNewInvocation || (holds && own.lambdaTimes.length > 0));
  return holds ? within(outer, hasEnded ? { ...own, options: {} } : own) : outer;
}

export const currentBlock = (): Block | null => blockAt(host[STORAGE]?.getStore());

/** A block that can hold no more is left out, so that a program which starts each block from the last keeps no chain. */
function openEntry(entry: Entry | null | undefined, isNewInvocation: boolean): Entry | null {
  const isOver = entry?.hasEnded && (!entry.hasFailed || isNewInvocation);
  return isOver ? openEntry(entry.outer, isNewInvocation) : (entry ?? null);
}

export const leastOf = (times: (() => number)[]): number => Math.min(...times.map((leftMs) => leftMs()));

function countingDown(ms: number | undefined): (() => number)[] {
  const endsAt = now() + (ms ?? 0);
  return ms === undefined ? [] : [() => endsAt - now()];
}

/**
 * Runs `work`, and gives its result. Every function of ours, and every call on a client with the plugin, that starts
 * inside gets these options. A call's own option wins over them, and they win over an outer block's and the plugin's.
 * Deadlines and signals all hold, and if `work` rejects, they go on holding for what it left running.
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
  const own: Block = {
    options: { ...rest, ...(rest.expect && { expect: [...rest.expect] }) },
    signals: signal ? [signal] : [],
    timeouts: countingDown(timeoutMs),
    lambdaTimes: countingDown(lambdaContext && lambdaLeftMs(lambdaContext)),
  };
  const storage = (host[STORAGE] ??= new AsyncLocalStorage());
  const outer = openEntry(storage.getStore(), Boolean(lambdaContext));
  const entry: Entry = { ...within(blockAt(outer, Boolean(lambdaContext)), own), own, outer, hasEnded: false };
  try {
    return await storage.run(entry, work);
  } catch (error) {
    // A failed block with no limits has nothing to keep.
    entry.hasFailed = Boolean(signal ?? lambdaContext) || timeoutMs !== undefined;
    throw error;
  } finally {
    entry.hasEnded = true;
  }
}
