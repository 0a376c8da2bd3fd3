// Decides whether a refusal is waited out, and says why. Pure.
import { DEFAULT_PROPAGATION_MS } from '../core/options.js';
import { type Evidence, INFERENCES, writtenBefore } from './infer.js';
import type { Memory } from './memory.js';
import type { Refusal } from './refusal.js';
import type { SettlePluginOptions } from './settings.js';
import { holds } from './user-rules.js';

const [A_MINUTE_MS, INFERRED_MS] = [60_000, 120_000];

/** One rule's reason to wait: for `ms` from its write, or from the first refusal if it needs no write. */
export interface Ground {
  rule: string;
  ms: number;
  evidence?: Evidence | undefined;
}

export type Decision =
  /** The wait lasts for as long as any ground does. The one that lasts longest is first, and names the `rule`. */
  { wait: true; rule: string; grounds: Ground[] } | { wait: false; why: string[] };

export const endOf = ({ ms, evidence }: Ground, at: number): number => (evidence?.note.write.at ?? at) + ms;

/** `at` is the time of the request's first refusal of this kind. */
export function decide(refusal: Refusal, memory: Memory, options: SettlePluginOptions, at: number): Decision {
  const { signs, known, operation, failure } = refusal;
  const { rules = [], infer = true, propagationTimeoutMs: givenMs } = options;
  const { teardownTimeoutMs = givenMs ?? DEFAULT_PROPAGATION_MS } = options;
  const times = {
    short: givenMs ?? A_MINUTE_MS,
    inferred: givenMs ?? INFERRED_MS,
    long: givenMs ?? DEFAULT_PROPAGATION_MS,
    teardown: teardownTimeoutMs,
  };

  const own = rules.findIndex((one) => holds(one, operation, failure.error));
  const rule = `rules[${own}]`;
  if (own >= 0) return { wait: true, rule, grounds: [{ rule, ms: rules[own]?.retryForMs ?? A_MINUTE_MS }] };
  if (known?.wait === 'never') return { wait: false, why: ['known: this text is listed as a mistake'] };

  const [grounds, why] = [[] as Ground[], [] as string[]];
  const consider = (rule: string, ms: number, evidence: Evidence | undefined): void => {
    if (!evidence) why.push(`${rule}: no write explains it`);
    else if (endOf({ rule, ms, evidence }, at) <= at) why.push(`${rule}: ${evidence.note.write.operation} is too old`);
    else grounds.push({ rule, ms, evidence });
  };
  if (typeof known?.wait === 'string') grounds.push({ rule: `known-${known.wait}`, ms: times[known.wait] });
  else if (known) consider('known-after', times.inferred, writtenBefore(refusal, memory, known.wait.after));

  for (const { name, when, unless, evidence, time = 'inferred' } of infer ? INFERENCES : []) {
    if (!when.some((sign) => signs.has(sign))) continue;
    const veto = unless.find((sign) => signs.has(sign));
    if (veto) why.push(`${name}: the refusal reads as "${veto}"`);
    else if (evidence) consider(name, times[time], evidence(refusal, memory));
    // Where a write explains the refusal, the time counts from that.
    else if (!grounds.some((one) => one.evidence)) grounds.push({ rule: name, ms: times[time] });
  }
  const [best] = grounds.sort((a, b) => endOf(b, at) - endOf(a, at));
  return best ? { wait: true, rule: best.rule, grounds } : { wait: false, why };
}
