// Collects the reasons to wait on a refusal, and the reasons why other rules gave none. Pure.
import { DEFAULT_PROPAGATION_MS } from '../core/options.js';
import type { ListedRule } from '../rules/listed.js';
import { DELETES, onlyReads } from '../rules/naming.js';
import { HIDDEN } from '../rules/quoted.js';
import type { Time } from '../sdk/outcome.js';
import { quote, seconds } from '../util/text.js';
import type { Refusal } from './refusal.js';
import type { SettlePluginOptions } from './settings.js';
import type { Evidence } from './write.js';

interface RaceTime extends Time {
  isTeardown?: boolean;
}

/** One rule's reason to wait: for `ms` from its write, or from the first refusal if it needs no write. */
export interface Ground extends RaceTime {
  rule: string;
  until: number;
  evidence?: Evidence | undefined;
}

export const longestOf = (grounds: Ground[]): number => Math.max(...grounds.map(({ ms }) => ms));

const USUAL_MS = { short: 60_000, long: DEFAULT_PROPAGATION_MS, after: 120_000, job: 120_000 };

/** The time for a kind of wait. `ownMs` is a listed rule's own default. */
export function timeFor(
  kind: Exclude<ListedRule['wait'], 'never'>,
  options: SettlePluginOptions,
  ownMs?: number,
): RaceTime {
  const { propagationTimeoutMs: givenMs, teardownTimeoutMs: teardownMs = ownMs } = options;
  if (kind !== 'teardown') return { ms: givenMs ?? ownMs ?? USUAL_MS[kind], limit: 'propagationTimeoutMs' };
  const limit = teardownMs === undefined && givenMs !== undefined ? 'propagationTimeoutMs' : 'teardownTimeoutMs';
  return { ms: teardownMs ?? givenMs ?? DEFAULT_PROPAGATION_MS, limit, isTeardown: true };
}

/** The same evidence, without a name that is a secret. */
export const shown = (evidence: Evidence, { failure }: Refusal): Evidence =>
  evidence.write.isSecret || failure.secrets?.has(evidence.name) ? { ...evidence, name: HIDDEN } : evidence;

export class Grounds {
  readonly all: Ground[] = [];
  /** Why each of the other rules that were tried gave no ground. */
  readonly why: string[] = [];
  /** A write that would have explained the refusal, had it been more recent. */
  aged: Evidence | undefined;
  /** Some rule knows the wording as that of a race, and found no recent write. */
  readsLikeRace = false;

  constructor(
    readonly refusal: Refusal,
    /** The time of the request's first refusal of this kind. */
    readonly at: number,
  ) {}

  /** Adds a ground that needs no write. */
  add(rule: string, time: RaceTime): void {
    this.all.push({ ...time, rule, until: this.at + time.ms });
  }

  /** Adds a ground for each write that is recent enough. With `isQuiet`, a refusal with no write at all is a plain mistake. */
  addAfter(rule: string, time: RaceTime, writes: Evidence[], isQuiet = false): void {
    const { refusal, at } = this;
    const found = writes.map((one) => shown(one, refusal));
    const recent = found.filter(({ write }) => write.at + time.ms > at);
    this.all.push(...recent.map((evidence) => ({ ...time, rule, until: evidence.write.at + time.ms, evidence })));
    if (recent.length > 0) return;

    const [old] = found;
    this.aged ??= old;
    // It is ordinary to look whether a thing exists, or to delete it in case it does.
    const isLook = refusal.signs.has('missing') && (onlyReads(refusal.operation) || DELETES.test(refusal.verb));
    this.readsLikeRace ||= !isLook && (!isQuiet || old !== undefined);
    const age =
      old &&
      `${old.write.operation} ${quote(old.name)} is ${seconds(at - old.write.at)} old, and counts for ${seconds(time.ms)}`;
    this.why.push(`${rule}: ${age ?? 'no write explains it'}`);
  }
}
