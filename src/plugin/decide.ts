// Decides whether a refusal is waited out, and says why. Pure.
import { DEFAULT_GRACE_MS, DEFAULT_PROPAGATION_MS } from '../core/options.js';
import type { KnownRace } from '../rules/known.js';
import { CHANGES_POLICY, DELETES, onlyReads } from '../rules/naming.js';
import { HIDDEN } from '../rules/quoted.js';
import type { Time } from '../sdk/outcome.js';
import { quote, seconds } from '../util/text.js';
import { mentioning } from './fields.js';
import { type Evidence, INFERENCES } from './infer.js';
import { writtenBefore } from './listed.js';
import type { Memory } from './memory.js';
import type { Refusal, Sign } from './refusal.js';
import type { SettlePluginOptions } from './settings.js';
import { holds } from './user-rules.js';

const [A_MINUTE_MS, INFERRED_MS] = [60_000, 120_000];

/** After this, someone else may have mended what was waited for in vain. */
const IN_VAIN_MS = 600_000;

interface RaceTime extends Time {
  isTeardown?: boolean;
}

/** One rule's reason to wait: for `ms` from its write, or from the first refusal if it needs no write. */
export interface Ground extends RaceTime {
  rule: string;
  until: number;
  evidence?: Evidence | undefined;
}

export type Decision =
  /** The wait lasts for as long as any ground does. The one that lasts longest is first, and names the `rule`. */
  | { wait: true; rule: string; grounds: Ground[]; why: string[] }
  /** A `plain` refusal does not read like a race. An `unexplained` one lacks a write, and an `overruled` one has it. */
  | { wait: false; verdict: 'plain' | 'unexplained' | 'overruled'; why: string[]; evidence?: Evidence | undefined };

const waitOn = (grounds: Ground[], why: string[] = []): Decision => {
  grounds.sort((a, b) => b.until - a.until || (b.evidence?.write.serial ?? 0) - (a.evidence?.write.serial ?? 0));
  return { wait: true, rule: grounds[0]?.rule ?? '', grounds, why };
};

export const longestOf = (grounds: Ground[]): number => Math.max(...grounds.map(({ ms }) => ms));

const USUAL_MS = { short: A_MINUTE_MS, long: DEFAULT_PROPAGATION_MS, after: INFERRED_MS, job: INFERRED_MS };

/** The time for a kind of wait. `ownMs` is a listed rule's own default. */
function timeFor(kind: Exclude<KnownRace['wait'], 'never'>, options: SettlePluginOptions, ownMs?: number): RaceTime {
  const { propagationTimeoutMs: givenMs, teardownTimeoutMs: teardownMs = ownMs } = options;
  if (kind !== 'teardown') return { ms: givenMs ?? ownMs ?? USUAL_MS[kind], limit: 'propagationTimeoutMs' };
  const limit = teardownMs === undefined && givenMs !== undefined ? 'propagationTimeoutMs' : 'teardownTimeoutMs';
  return { ms: teardownMs ?? givenMs ?? DEFAULT_PROPAGATION_MS, limit, isTeardown: true };
}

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
  return `this same refusal outlasted a whole wait ${seconds(at - earlier.endedAt)} ago, and no write since may have mended it`;
}

/** The caller's word stands in for a write. Only `'busy'` waits for a job that is running already. */
function expected({ signs, known }: Refusal, options: SettlePluginOptions): [rule: string, time: RaceTime][] {
  const { expect = [] } = options;
  const has = (sign: Sign): boolean => signs.has(sign);
  const kind = known?.wait === 'job' ? 'busy' : known?.wait === 'teardown' && 'in-use';
  const listed: [string, RaceTime][] =
    known && kind && expect.includes(kind)
      ? [[`expect-${kind}`, timeFor(kind === 'busy' ? 'job' : 'teardown', options, known.ms)]]
      : [];
  const inferred = INFERENCES.flatMap(({ when, unless, expected: one, time }): [string, RaceTime][] =>
    one && expect.includes(one.kind) && when.some(has) && ![...unless, ...(one.unless ?? [])].some(has)
      ? [[`expect-${one.kind}`, timeFor(time ?? 'after', options)]]
      : [],
  );
  return known?.wait === 'job' ? listed : [...listed, ...inferred];
}

/** `at` is the time of the request's first refusal of this kind. */
export function decide(refusal: Refusal, memory: Memory, options: SettlePluginOptions, at: number): Decision {
  const { signs, known, operation, verb, failure } = refusal;
  const { rules = [], infer = true, notFoundGraceMs = DEFAULT_GRACE_MS } = options;
  const fromNow = (rule: string, time: RaceTime): Ground => ({ ...time, rule, until: at + time.ms });

  if (options.wait === false) return { wait: false, verdict: 'plain', why: ['wait is false'] };
  const own = rules.findIndex((one) => holds(one, operation, failure.error));
  if (own >= 0)
    return waitOn([fromNow(`rules[${own}]`, { ms: rules[own]?.retryForMs ?? A_MINUTE_MS, limit: 'retryForMs' })]);

  const grounds = expected(refusal, options).map(([rule, time]) => fromNow(rule, time));
  // That also overrides what a wait in vain has shown.
  const isExpected = grounds.length > 0;
  if (known?.wait === 'never') {
    return isExpected
      ? waitOn(grounds)
      : { wait: false, verdict: 'plain', why: ['known: this text is listed as a mistake'] };
  }

  const has = (sign: Sign): boolean => signs.has(sign);
  // It is ordinary to look whether a thing exists, or to delete it in case it does.
  const isLook = has('missing') && (onlyReads(operation) || DELETES.test(verb));
  const [why, aged] = [[] as string[], [] as Evidence[]];
  let readsLikeRace = false;
  const consider = (rule: string, time: RaceTime, all: Evidence[], isQuiet = false): void => {
    const found = all.map((one) =>
      one.write.isSecret || failure.secrets?.has(one.name) ? { ...one, name: HIDDEN } : one,
    );
    const recent = found.filter(({ write }) => write.at + time.ms > at);
    grounds.push(...recent.map((evidence) => ({ ...time, rule, until: evidence.write.at + time.ms, evidence })));
    if (recent.length > 0) return;
    const [old] = found;
    if (old) aged.push(old);
    readsLikeRace ||= !isLook && (!isQuiet || old !== undefined);
    const age =
      old &&
      `${old.write.operation} ${quote(old.name)} is ${seconds(at - old.write.at)} old, and counts for ${seconds(time.ms)}`;
    why.push(`${rule}: ${age ?? 'no write explains it'}`);
  };

  if (refusal.getsGrace) grounds.push(fromNow('grace', { ms: notFoundGraceMs, limit: 'notFoundGraceMs' }));
  if (known) {
    const time = timeFor(known.wait, options, known.ms);
    if (!known.writes) grounds.push(fromNow(`known-${known.wait}`, time));
    else
      consider(
        'known-after',
        time,
        writtenBefore(refusal, memory, known),
        has('caller-denied') || known.wait === 'job',
      );
  }
  if (known?.wait === 'job') why.push('known: the job is running already');
  else if (!infer) why.push('infer is false');
  for (const inference of infer && known?.wait !== 'job' ? INFERENCES : []) {
    const { name, when, unless, evidence, time = 'after', isQuiet } = inference;
    if (!when.some(has)) continue;
    const veto = unless.find(has);
    if (veto) why.push(`${name}: the refusal reads as "${veto}"`);
    else if (evidence === 'caller') why.push(`${name}: it needs expect: ['${inference.expected?.kind}']`);
    else if (evidence !== 'wording') consider(name, timeFor(time, options), evidence(refusal, memory), isQuiet);
    // Where a write explains the refusal, the time counts from that.
    else if (!grounds.some((one) => one.evidence)) grounds.push(fromNow(name, timeFor(time, options)));
  }

  if (grounds.length === 0) {
    if (why.length === 0) why.push('no rule has this wording');
    return { wait: false, verdict: readsLikeRace ? 'unexplained' : 'plain', why, evidence: aged[0] };
  }
  const inVain = !isExpected && waitedInVain(refusal, memory, grounds, at);
  const evidence = grounds.find((one) => one.evidence)?.evidence;
  return inVain ? { wait: false, verdict: 'overruled', why: [inVain], evidence } : waitOn(grounds, why);
}
