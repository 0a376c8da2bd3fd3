// Decides whether a refusal is waited out, and says why. Pure.
import { DEFAULT_GRACE_MS } from '../core/options.js';
import type { ListedRule } from '../rules/listed.js';
import { CHANGES_POLICY, onlyReads } from '../rules/naming.js';
import { seconds } from '../util/text.js';
import { mentioning } from './fields.js';
import { type Ground, Grounds, longestOf, shown, timeFor } from './grounds.js';
import { INFERENCES } from './infer.js';
import { writtenBefore } from './listed.js';
import type { Memory } from './memory.js';
import type { Refusal, Sign } from './refusal.js';
import type { SettlePluginOptions } from './settings.js';
import { behindAnothersChange, type Objection, overtaken } from './stale.js';
import { holds } from './user-rules.js';
import type { Evidence } from './write.js';

const OWN_RULE_MS = 60_000;

/** After this, someone else may have mended what was waited for in vain. */
const IN_VAIN_MS = 600_000;

export type Decision =
  /** The wait lasts for as long as any ground does. The one that lasts longest is first, and names the `rule`. */
  | { wait: true; rule: string; grounds: Ground[]; why: string[] }
  /**
   * A `plain` refusal does not read like a race. An `unexplained` one does, but no write explains it. An `overruled`
   * one has a ground to wait, and a stronger reason not to.
   */
  | { wait: false; verdict: 'plain' | 'unexplained' | 'overruled'; why: string[]; evidence?: Evidence | undefined };

export interface Moment {
  /** The time of the request's first refusal of this kind. */
  at: number;
  /** The serial number of the last write before the request began. */
  startedAfter: number;
}

/** Gives a reason not to wait if the same refusal of the same thing has outlasted such a wait, and nothing has changed since. */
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

/** What `expect` names needs no write. */
function addExpected(grounds: Grounds, options: SettlePluginOptions): void {
  const { signs, listed } = grounds.refusal;
  const { expect = [] } = options;
  const has = (sign: Sign): boolean => signs.has(sign);
  if (listed?.wait === 'teardown' && expect.includes('in-use')) {
    grounds.add('expect-in-use', timeFor('teardown', options, listed.ms));
  }
  for (const { when, unless, expected, time = 'after' } of INFERENCES) {
    if (
      expected &&
      expect.includes(expected.kind) &&
      when.some(has) &&
      ![...unless, ...(expected.unless ?? [])].some(has)
    )
      grounds.add(`expect-${expected.kind}`, timeFor(time, options));
  }
}

function addListed(grounds: Grounds, listed: ListedRule, memory: Memory, options: SettlePluginOptions): void {
  const { refusal } = grounds;
  if (listed.wait === 'never') return void grounds.why.push('listed: this text is listed as a mistake');
  const [rule, time] = [`listed-${listed.wait}`, timeFor(listed.wait, options, listed.ms)];
  if (!listed.writes) grounds.add(rule, time);
  else grounds.addAfter(rule, time, writtenBefore(refusal, memory, listed), refusal.signs.has('caller-denied'));
}

function addInferred(grounds: Grounds, memory: Memory, options: SettlePluginOptions): void {
  const { refusal, why } = grounds;
  const has = (sign: Sign): boolean => refusal.signs.has(sign);
  if (options.infer === false) return void why.push('infer is false');
  if (refusal.failure.reason === 'retryable' && !onlyReads(refusal.operation))
    return void why.push("it is left to the SDK's retries");

  for (const { name, when, unless, evidence, time = 'after', isQuiet, expected } of INFERENCES) {
    if (!when.some(has)) continue;
    const veto = unless.find(has);
    if (veto) why.push(`${name}: the refusal reads as "${veto}"`);
    else if (evidence === 'caller') why.push(`${name}: it needs expect: ['${expected?.kind}']`);
    else if (evidence !== 'wording') grounds.addAfter(name, timeFor(time, options), evidence(refusal, memory), isQuiet);
    // Where a write explains the refusal, the time counts from that.
    else if (!grounds.all.some((one) => one.evidence)) grounds.add(name, timeFor(time, options));
  }
}

function groundsFor(refusal: Refusal, memory: Memory, options: SettlePluginOptions, at: number): Grounds {
  const { listed, operation, failure } = refusal;
  const { rules = [], expect = [], notFoundGraceMs = DEFAULT_GRACE_MS } = options;
  const grounds = new Grounds(refusal, at);

  const own = rules.findIndex((one) => holds(one, operation, failure.error));
  if (own >= 0) {
    grounds.add(`rules[${own}]`, { ms: rules[own]?.retryForMs ?? OWN_RULE_MS, limit: 'retryForMs' });
    return grounds;
  }
  // A repeat would run the job again, so it waits only if the caller says so, or if the script has stopped that job.
  if (listed?.wait === 'job') {
    const time = timeFor('job', options, listed.ms);
    if (expect.includes('busy')) grounds.add('expect-busy', time);
    grounds.addAfter('listed-job', time, writtenBefore(refusal, memory, listed), true);
    grounds.why.push('listed: the job is running already');
    return grounds;
  }

  addExpected(grounds, options);
  if (listed) addListed(grounds, listed, memory, options);
  if (listed?.wait === 'never') return grounds;
  if (refusal.getsGrace) grounds.add('grace', { ms: notFoundGraceMs, limit: 'notFoundGraceMs' });
  addInferred(grounds, memory, options);
  return grounds;
}

/** Says whether a request that has grounds to wait may be stale, and so must not be sent again, or not yet. */
export function objectionTo(
  refusal: Refusal,
  memory: Memory,
  { expect = [] }: SettlePluginOptions,
  { at, startedAfter }: Moment,
  grounds: Ground[],
): Objection | undefined {
  if (expect.includes('busy') || grounds.some(({ rule }) => rule.startsWith('rules'))) return undefined;
  // Such a ground says that the change under way is the script's own.
  const isOwn = grounds.some(
    ({ rule, evidence }) => rule === 'expect-in-use' || (rule.startsWith('listed') && evidence),
  );
  const objections = [
    overtaken(refusal, memory, startedAfter),
    isOwn ? undefined : behindAnothersChange(refusal, memory, at - longestOf(grounds)),
  ];
  return objections.find((one) => one?.isFinal) ?? objections.find(Boolean);
}

export function decide(refusal: Refusal, memory: Memory, options: SettlePluginOptions, moment: Moment): Decision {
  if (options.wait === false) return { wait: false, verdict: 'plain', why: ['wait is false'] };
  const { all: grounds, why, aged, readsLikeRace } = groundsFor(refusal, memory, options, moment.at);
  if (grounds.length === 0) {
    if (why.length === 0) why.push('no rule has this wording');
    return { wait: false, verdict: readsLikeRace ? 'unexplained' : 'plain', why, evidence: aged };
  }

  const objection = objectionTo(refusal, memory, options, moment, grounds);
  if (objection?.isFinal) {
    const { write } = objection;
    const evidence = write && shown({ write, name: write.notes[0]?.names[0] ?? '' }, refusal);
    return { wait: false, verdict: 'overruled', why: [objection.why], evidence };
  }
  // What the caller has asked for is waited out even if the same wait has failed before.
  const isAskedFor = grounds.some(({ rule }) => /^(expect|rules)/.test(rule));
  const inVain = !isAskedFor && waitedInVain(refusal, memory, grounds, moment.at);
  if (inVain)
    return {
      wait: false,
      verdict: 'overruled',
      why: [inVain],
      evidence: grounds.find((one) => one.evidence)?.evidence,
    };

  grounds.sort((a, b) => b.until - a.until || (b.evidence?.write.serial ?? 0) - (a.evidence?.write.serial ?? 0));
  return { wait: true, rule: grounds[0]?.rule ?? '', grounds, why };
}
