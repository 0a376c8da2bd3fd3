// Decides whether a refusal is waited out, and says why. Pure.
import { DEFAULT_GRACE_MS, DEFAULT_PROPAGATION_MS } from '../core/options.js';
import { CHANGES_POLICY } from '../rules/naming.js';
import { quote, seconds } from '../util/text.js';
import { mentioning } from './fields.js';
import { type Evidence, INFERENCES, writtenBefore } from './infer.js';
import type { Memory } from './memory.js';
import type { Refusal, Sign } from './refusal.js';
import type { SettlePluginOptions } from './settings.js';
import { holds } from './user-rules.js';

const [A_MINUTE_MS, INFERRED_MS] = [60_000, 120_000];

/** After this, someone else may have mended what was waited for in vain. */
const IN_VAIN_MS = 600_000;

/** One rule's reason to wait: for `ms` from its write, or from the first refusal if it needs no write. */
export interface Ground {
  rule: string;
  ms: number;
  until: number;
  evidence?: Evidence | undefined;
}

export type Decision =
  /** The wait lasts for as long as any ground does. The one that lasts longest is first, and names the `rule`. */
  | { wait: true; rule: string; grounds: Ground[] }
  /** A `plain` refusal does not read like a race. An `unexplained` one lacks a write, and an `overruled` one has it. */
  | { wait: false; verdict: 'plain' | 'unexplained' | 'overruled'; why: string[]; evidence?: Evidence | undefined };

const waitOn = (grounds: Ground[]): Decision => {
  grounds.sort((a, b) => b.until - a.until || (b.evidence?.write.serial ?? 0) - (a.evidence?.write.serial ?? 0));
  return { wait: true, rule: grounds[0]?.rule ?? '', grounds };
};

export const longestOf = (grounds: Ground[]): number => Math.max(...grounds.map(({ ms }) => ms));

/** Says so if the same refusal of the same thing has had this much time before, and nothing is new since. */
function waitedInVain(refusal: Refusal, memory: Memory, grounds: Ground[], at: number): string | undefined {
  const { subject, place, signs } = refusal;
  const earlier = memory.waitInVain(subject.key);
  // A wait that was already under way when the other ended keeps its time.
  if (!earlier || earlier.endedAt > at || at - earlier.endedAt >= IN_VAIN_MS || longestOf(grounds) > earlier.ms)
    return undefined;
  if (grounds.some(({ evidence }) => evidence && !earlier.operations.includes(evidence.write.operation)))
    return undefined;
  const namesIt = mentioning(subject.names);
  const mending = memory.writes(
    place,
    ({ serial, fields, operation }) =>
      serial > earlier.serial && (namesIt(fields) || (signs.has('identity') && CHANGES_POLICY.test(operation))),
  );
  if (mending.length > 0) return undefined;
  return `a wait for this same refusal ended in vain ${seconds(at - earlier.endedAt)} ago, and no write since may have mended it`;
}

/** `at` is the time of the request's first refusal of this kind. */
export function decide(refusal: Refusal, memory: Memory, options: SettlePluginOptions, at: number): Decision {
  const { signs, known, operation, failure } = refusal;
  const {
    rules = [],
    expect = [],
    infer = true,
    notFoundGraceMs = DEFAULT_GRACE_MS,
    propagationTimeoutMs: givenMs,
  } = options;
  const times = {
    short: givenMs ?? A_MINUTE_MS,
    inferred: givenMs ?? INFERRED_MS,
    long: givenMs ?? DEFAULT_PROPAGATION_MS,
    teardown: options.teardownTimeoutMs ?? givenMs ?? DEFAULT_PROPAGATION_MS,
  };
  const fromNow = (rule: string, ms: number): Ground => ({ rule, ms, until: at + ms });

  if (options.wait === false) return { wait: false, verdict: 'plain', why: ['wait is false'] };
  const own = rules.findIndex((one) => holds(one, operation, failure.error));
  if (own >= 0) return waitOn([fromNow(`rules[${own}]`, rules[own]?.retryForMs ?? A_MINUTE_MS)]);

  const has = (sign: Sign): boolean => signs.has(sign);
  // The caller's word stands in for a write, and overrides what a wait in vain has shown.
  const grounds = INFERENCES.flatMap(({ when, unless, expected, time }) =>
    expected && expect.includes(expected.kind) && when.some(has) && ![...unless, ...(expected.unless ?? [])].some(has)
      ? fromNow(`expect-${expected.kind}`, times[time ?? 'inferred'])
      : [],
  );
  const isExpected = grounds.length > 0;
  if (known?.wait === 'never') {
    return isExpected
      ? waitOn(grounds)
      : { wait: false, verdict: 'plain', why: ['known: this text is listed as a mistake'] };
  }

  const [why, aged] = [[] as string[], [] as Evidence[]];
  let readsLikeRace = false;
  const consider = (rule: string, ms: number, found: Evidence[], isQuiet = false): void => {
    const recent = found.filter(({ write }) => write.at + ms > at);
    grounds.push(...recent.map((evidence) => ({ rule, ms, until: evidence.write.at + ms, evidence })));
    if (recent.length > 0) return;
    const [old] = found;
    if (old) aged.push(old);
    readsLikeRace ||= !isQuiet || old !== undefined;
    const age =
      old &&
      `${old.write.operation} ${quote(old.name)} is ${seconds(at - old.write.at)} old, and counts for ${seconds(ms)}`;
    why.push(`${rule}: ${age ?? 'no write explains it'}`);
  };

  if (refusal.getsGrace) grounds.push(fromNow('grace', notFoundGraceMs));
  if (typeof known?.wait === 'string') grounds.push(fromNow(`known-${known.wait}`, times[known.wait]));
  else if (known) {
    const ms = known.wait.isTeardown ? times.teardown : times.inferred;
    consider('known-after', ms, writtenBefore(refusal, memory, known.wait), signs.has('caller-denied'));
  }
  for (const { name, when, unless, evidence, time = 'inferred', isQuiet, expected } of infer ? INFERENCES : []) {
    if (!when.some(has)) continue;
    const veto = unless.find(has);
    if (veto) why.push(`${name}: the refusal reads as "${veto}"`);
    else if (evidence === 'caller') why.push(`${name}: it needs expect: ['${expected?.kind}']`);
    else if (evidence !== 'wording') consider(name, times[time], evidence(refusal, memory), isQuiet);
    // Where a write explains the refusal, the time counts from that.
    else if (!grounds.some((one) => one.evidence)) grounds.push(fromNow(name, times[time]));
  }

  if (grounds.length === 0) {
    if (why.length === 0)
      why.push(infer ? 'no rule has this wording' : 'no listed rule has this wording, and infer is false');
    return { wait: false, verdict: readsLikeRace ? 'unexplained' : 'plain', why, evidence: aged[0] };
  }
  const inVain = !isExpected && waitedInVain(refusal, memory, grounds, at);
  const evidence = grounds.find((one) => one.evidence)?.evidence;
  return inVain ? { wait: false, verdict: 'overruled', why: [inVain], evidence } : waitOn(grounds);
}
