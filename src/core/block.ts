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

/** What holds inside a block. The deadlines are functions, since the `import` and `require` builds each have a clock. */
export interface Block {
  options: Omit<SettleBlockOptions, 'timeoutMs' | 'signal' | 'lambdaContext'>;
  signals: AbortSignal[];
  /** Each gives the time that is left of one `timeoutMs`. */
  timeouts: (() => number)[];
  lambdaTimes: (() => number)[];
}

/** One call of `withSettleOptions`, with only what that call was given. */
interface Entry extends Block {
  outer: Entry | null;
  hasEnded: boolean;
  hasFailed?: boolean;
}

/**
 * The storage is global, so that the `import` and `require` builds share it. Change the number whenever `Entry`
 * changes, so that another installed version cannot misread it. The first block makes the storage, since it slows every
 * promise a little.
 */
const STORAGE = Symbol.for('aws-settle.block.2');
const host = globalThis as { [STORAGE]?: AsyncLocalStorage<Entry> };

const within = (outer: Block | null, inner: Block): Block => ({
  options: { ...outer?.options, ...inner.options },
  signals: [...(outer?.signals ?? []), ...inner.signals],
  timeouts: [...(outer?.timeouts ?? []), ...inner.timeouts],
  lambdaTimes: [...(outer?.lambdaTimes ?? []), ...inner.lambdaTimes],
});

/**
 * Merges an entry with those around it. A timer or a socket can carry an entry past its block's end, and such an entry
 * is ignored. The exception is a block that failed: work that it left running keeps its deadlines and signals, unless
 * that work has opened a block with a `lambdaContext` of its own, and so belongs to a new invocation.
 */
function blockAt(entry: Entry | null | undefined, isNewInvocation = false): Block | null {
  if (!entry) return null;
  const { hasEnded, hasFailed } = entry;
  const holds = !hasEnded || (hasFailed && !isNewInvocation);
  const outer = blockAt(entry.outer, isNewInvocation || (holds && entry.lambdaTimes.length > 0));
  return holds ? within(outer, hasEnded ? { ...entry, options: {} } : entry) : outer;
}

export const currentBlock = (): Block | null => blockAt(host[STORAGE]?.getStore());

/** Skips entries that no longer apply. A program that starts each block from inside the last would otherwise keep them all. */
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
 * The earliest deadline or signal ends a call, wherever it was given. If `work` rejects, the calls that it left running
 * keep the block's deadlines and signal.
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
  const storage = (host[STORAGE] ??= new AsyncLocalStorage());
  const entry: Entry = {
    options: { ...rest, ...(rest.expect && { expect: [...rest.expect] }) },
    signals: signal ? [signal] : [],
    timeouts: countingDown(timeoutMs),
    lambdaTimes: countingDown(lambdaContext && lambdaLeftMs(lambdaContext)),
    outer: openEntry(storage.getStore(), Boolean(lambdaContext)),
    hasEnded: false,
  };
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
