// Follows one request from refusal to refusal. It turns each decision into advice, and tells how the wait ended.
import { debuglog } from 'node:util';
import { notify } from '../core/events.js';
import type { Advice, Because, Failure, Limit, RetryReason } from '../sdk/outcome.js';
import { type Context, operationIn, placeOf } from '../sdk/stack.js';
import { now } from '../util/clock.js';
import { quote, relay, seconds } from '../util/text.js';
import { decide, type Decision, objectionTo } from './decide.js';
import { type Ground, longestOf } from './grounds.js';
import { latestSerial, type Memory } from './memory.js';
import { readRefusal, type Refusal, type Sign } from './refusal.js';
import { optionsOf, type Settings, type SettlePluginOptions } from './settings.js';
import type { Evidence } from './write.js';

/** It gets codes, rules and identifiers. A message may quote the request, so none goes there. */
export const debug = /* @__PURE__ */ debuglog('aws-settle');

const LOOK_ALIKE = 'A new role or policy and a wrong one look alike, so check yours if this does not pass.';

/** The `reason` of the retry event, by rule. For all others it is `propagation`. */
const REASONS: Record<string, RetryReason> = {
  'new-thing': 'not-found',
  grace: 'not-found',
  'expect-not-found': 'not-found',
  'expect-throttled': 'throttled',
};

const becauseOf = ({ write, name }: Evidence): Because => ({
  operation: write.operation,
  name,
  ageMs: now() - write.at,
});

/** The sentence for a retry event. It states what the write did as a fact, and that it will free something as a guess. */
function inWords({ rule, isTeardown }: Ground, { write, name, effect }: Evidence): string {
  const ago = `${seconds(now() - write.at)} ago`;
  if (effect) return `${write.operation} ${effect} ${/identity|key/.test(rule) ? quote(name) : 'it'} ${ago}.`;
  return `${write.operation} ran ${ago}, and ${isTeardown ? 'may still free it' : 'may not have taken effect yet'}.`;
}

const CONFLICTS: Sign[] = ['wrong-state', 'under-way', 'will-pass', 'held', 'taken'];

function adviceFrom({ key, signs }: Refusal, rule: string, grounds: Ground[]): Advice {
  const written = grounds.find(({ evidence }) => evidence);
  const overrides = rule.startsWith('rules');
  const isLookAlike = grounds.some((one) => one.rule === 'listed-short');
  return {
    budget: {
      key: overrides ? rule : key,
      ms: grounds.find(({ evidence }) => !evidence)?.ms ?? 0,
      until: written?.until,
      limit: grounds[0]?.limit,
    },
    overrides,
    isConflict: CONFLICTS.some((sign) => signs.has(sign)),
    reason: REASONS[written?.rule ?? rule] ?? 'propagation',
    because: written?.evidence && becauseOf(written.evidence),
    note: written?.evidence ? inWords(written, written.evidence) : isLookAlike ? LOOK_ALIKE : undefined,
  };
}

export function describe(decision: Decision): string {
  if (!decision.wait) return `no wait (${decision.why.join('; ')})`;
  const reasons = decision.grounds.map(({ rule, ms, evidence }) => {
    return `${rule}: ${seconds(ms)} from ${evidence ? `${evidence.write.operation} ${quote(evidence.name)}` : 'the first refusal'}`;
  });
  return `wait (${reasons.join('; ')})`;
}

/** The first refusal of one kind. The wait's times count from it. */
interface First {
  at: number;
  serial: number;
  decision: Decision;
}

export class Waits {
  readonly #firsts = new Map<string, First>();
  #last: { refusal: Refusal; first: First; decision: Decision } | undefined;

  constructor(
    readonly memory: Memory,
    readonly options: SettlePluginOptions,
    readonly context: Context,
    readonly input: object,
    /** Whose loop repeats the request: the plugin's, the create protocol's, or that of one of our functions. */
    readonly loop: 'plugin' | 'launch' | 'function',
    /** The serial number of the last write before the call began. */
    readonly startedAfter = latestSerial(),
  ) {}

  /** `obstacle` says why the request cannot be repeated, if it cannot. */
  advise(failure: Failure, obstacle?: string): Advice | undefined {
    const { memory, context, loop } = this;
    const refusal = readRefusal(operationIn(context), placeOf(context), this.input, failure, loop === 'launch');
    const { key, operation, code } = refusal;
    const { at = now(), serial = latestSerial(), decision: earlier } = this.#firsts.get(key) ?? {};
    let decision = decide(refusal, memory, this.options, { at, startedAfter: this.startedAfter });
    if (decision.wait && obstacle) decision = { wait: false, verdict: 'overruled', why: [obstacle] };
    debug('%s.%s, %s: %s', refusal.place.service, operation, quote(code), describe(decision));
    const first = { at, serial, decision: earlier ?? decision };
    this.#firsts.set(key, first);
    if (decision.wait || failure.reason !== 'throttled') this.#last = { refusal, first, decision };

    if (decision.wait) return adviceFrom(refusal, decision.rule, decision.grounds);
    const none: Advice = { budget: { key, ms: 0 }, reason: 'not-found' };
    // Under the refusal's own key, the budget of a wait that has begun would go on.
    if (loop === 'launch' && decision.verdict === 'overruled')
      return { ...none, budget: { key: 'overruled', ms: 0 }, overrides: true };
    // The same budget key keeps a function's grace time from starting anew once the write is too old to count.
    return loop === 'function' && failure.reason === 'not-found' ? none : undefined;
  }

  /** Asked just before each repeat, since the script's other writes may have begun or ended during the pause. */
  mustHoldBack(): boolean {
    const { refusal, first, decision } = this.#last ?? {};
    if (!refusal || !first || !decision?.wait) return false;
    const moment = { at: first.at, startedAfter: this.startedAfter };
    return objectionTo(refusal, this.memory, this.options, moment, decision.grounds) !== undefined;
  }

  /** The call has failed. A plain mistake gives no event, and only a wait that had all its time counts as in vain. */
  giveUp(startedAt: number, limit?: Limit): void {
    if (!this.#last) return;
    const { refusal, first, decision } = this.#last;
    const { operation, subject, failure } = refusal;
    const waitedMs = first.decision.wait ? now() - first.at : 0;
    const tell = (evidence: Evidence | undefined, why: string): void => {
      const event = {
        type: 'gave-up',
        operation,
        waitedMs,
        ...(evidence && { because: becauseOf(evidence) }),
      } as const;
      notify(this.options.onEvent, event, `${operation} ${why}: ${relay(failure.error)}`, now() - startedAt);
    };
    if (!decision.wait) {
      const why = decision.why.join('; ');
      if (decision.verdict === 'overruled') tell(decision.evidence, `is not tried again, since ${why}`);
      if (decision.verdict === 'unexplained')
        tell(
          decision.evidence,
          `is not tried again. It reads like a race, but no recent write through this plugin explains it (${why})`,
        );
      return;
    }

    const { grounds } = first.decision.wait ? first.decision : decision;
    const isSpent = grounds.every(({ until }) => until <= now());
    if (isSpent) {
      const earlier = this.memory.waitInVain(subject.key)?.operations ?? [];
      const operations = [
        ...new Set([...earlier, ...grounds.flatMap(({ evidence }) => evidence?.write.operation ?? [])]),
      ];
      this.memory.noteWaitInVain(subject.key, {
        serial: first.serial,
        endedAt: now(),
        ms: longestOf(grounds),
        operations,
      });
    }
    const why = isSpent ? 'and the time for this race is up' : 'when the call ended';
    tell(
      grounds.find((one) => one.evidence)?.evidence,
      `was still refused after ${seconds(waitedMs)}${limit ? ` (${limit})` : ''}, ${why}`,
    );
  }
}

/** Advice for the calls of our functions that share a failed request. It is worked out once for each set of options. */
export function adviseFunctions(
  settings: Settings,
  context: Context,
  input: object,
  failure: Failure,
): Failure['advise'] {
  const given = new Map<string, Advice | undefined>();
  return (own) => {
    const options = optionsOf(settings, own);
    const { expect, wait, propagationTimeoutMs, teardownTimeoutMs } = options;
    const key = String([expect, wait, propagationTimeoutMs, teardownTimeoutMs]);
    if (!given.has(key))
      given.set(key, new Waits(settings.memory, options, context, input, 'function').advise(failure));
    return given.get(key);
  };
}
