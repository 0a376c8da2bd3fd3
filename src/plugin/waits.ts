// Follows one request from refusal to refusal: it asks for each decision, and puts it into a budget and into words.
import type { Advice, Failure } from '../sdk/outcome.js';
import { type Context, operationIn, placeOf } from '../sdk/stack.js';
import { now } from '../util/clock.js';
import { quote, seconds } from '../util/text.js';
import { decide, endOf, type Ground } from './decide.js';
import type { Evidence } from './infer.js';
import { readRefusal, type Refusal } from './refusal.js';
import type { Settings } from './settings.js';

const LOOK_ALIKE = 'A new role or policy and a wrong one look alike, so check yours if this does not pass.';

function explain(rule: string, { note, name }: Evidence): Pick<Advice, 'because' | 'note'> {
  const { operation, at } = note.write;
  const ageMs = now() - at;
  const did = { made: 'made', changed: 'changed', freed: 'began to free it' }[note.effect];
  const what = note.effect === 'freed' ? '' : /identity|key/.test(rule) ? ` ${quote(name)}` : ' it';
  return { because: { operation, name, ageMs }, note: `${operation} ${did}${what} ${seconds(ageMs)} ago.` };
}

function adviceFrom({ key }: Refusal, rule: string, grounds: Ground[], at: number): Advice {
  const written = grounds.find(({ evidence }) => evidence);
  const ms = grounds.find(({ evidence }) => !evidence)?.ms ?? 0;
  const overrides = rule.startsWith('rules');
  return {
    budget: { key: overrides ? rule : key, ms, until: written && endOf(written, at) },
    overrides,
    reason: written?.rule === 'new-thing' ? 'not-found' : 'propagation',
    ...(written?.evidence
      ? explain(written.rule, written.evidence)
      : { note: grounds.some((one) => one.rule === 'known-short') ? LOOK_ALIKE : undefined }),
  };
}

export class Waits {
  /** When each kind of refusal first came. */
  readonly #since = new Map<string, number>();

  constructor(
    readonly settings: Settings,
    readonly context: Context,
    readonly input: object,
  ) {}

  /** A write may be repeated only if AWS refused it, which the caller must check. */
  advise(failure: Failure): Advice | undefined {
    const { memory, options, rules } = this.settings;
    const refusal = readRefusal(operationIn(this.context), placeOf(this.context), this.input, failure);
    const at = this.#since.get(refusal.key) ?? now();
    this.#since.set(refusal.key, at);
    const decision = decide(refusal, memory, { ...options, rules }, at);
    if (decision.wait) return adviceFrom(refusal, decision.rule, decision.grounds, at);
    // Under the same key, a function's grace time does not start anew when the write has aged.
    return failure.reason === 'not-found' ? { budget: { key: refusal.key, ms: 0 }, reason: 'not-found' } : undefined;
  }
}
