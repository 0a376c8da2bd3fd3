// Decides how long a refusal is waited out: by the user's rules, then by the listed ones and by inference together.
import { DEFAULT_PROPAGATION_MS } from '../core/options.js';
import { RULES } from '../rules/by-service.js';
import { match } from '../rules/classify.js';
import type { Rule } from '../rules/rule.js';
import type { Budget, Failure } from '../sdk/outcome.js';
import { type Context, operationIn, placeOf } from '../sdk/stack.js';
import { now } from '../util/clock.js';
import { quote, seconds } from '../util/text.js';
import { infer, type Inference, saysItWillPass, writtenBefore } from './infer.js';
import { missingIn, readRefusal } from './refusal.js';
import type { Settings } from './settings.js';
import { holds } from './user-rules.js';

const [A_MINUTE_MS, INFERRED_MS] = [60_000, 120_000];
const LOOK_ALIKE = 'A new role or policy and a wrong one look alike, so check yours if this does not pass.';

function explain({ type, evidence: { note, name } }: Inference): Pick<Budget, 'because' | 'note'> {
  const { operation, at } = note.write;
  const ageMs = now() - at;
  const did = { made: 'made', changed: 'changed', freed: 'began to free it' }[note.effect];
  const what = note.effect === 'freed' ? '' : type === 'identity' ? ` ${quote(name)}` : ' it';
  return { because: { operation, name, ageMs }, note: `${operation} ${did}${what} ${seconds(ageMs)} ago.` };
}

/**
 * A write is repeated only if AWS refused it, which the caller must check. The budget's key depends on the refusal
 * alone, so that later writes cannot start its wait anew.
 */
export function adviceFor(settings: Settings, context: Context, input: object, failure: Failure): Budget | undefined {
  const { error, reason, type } = failure;
  const [operation, place] = [operationIn(context), placeOf(context)];
  const own = settings.rules.find((one) => holds(one, operation, error));
  if (own) return { key: own, event: 'propagation', ms: own.retryForMs ?? A_MINUTE_MS, overrides: true };

  const { memory } = settings;
  const {
    infer: mayInfer = true,
    propagationTimeoutMs,
    teardownTimeoutMs = propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS,
  } = settings.options;
  const inferredMs = propagationTimeoutMs ?? INFERRED_MS;
  const refusal = readRefusal(operation, place, input, error);
  const applies = (rule: Rule): boolean =>
    rule.operation?.test(operation) !== false &&
    (!rule.after || writtenBefore(refusal, memory, rule.after) !== undefined);
  const [listed, rule] = match(RULES[place.service] ?? [], error, applies);
  if (listed?.reason === 'other' || reason === 'capacity' || reason === 'not-here') return undefined;

  const written = rule?.after && writtenBefore(refusal, memory, rule.after);
  const inferences: Inference[] = written
    ? [{ type: 'busy', evidence: written }]
    : mayInfer
      ? infer(refusal, memory)
      : [];
  const endOf = ({ type, evidence }: Inference): number =>
    evidence.note.write.at + (type === 'in-use' ? teardownTimeoutMs : inferredMs);
  const [best] = inferences.sort((a, b) => endOf(b) - endOf(a));
  const isRecent = best !== undefined && endOf(best) > now();

  const passes = mayInfer && saysItWillPass(refusal, type === 'refused' && reason === 'other');
  let ms = passes && !isRecent ? inferredMs : 0;
  if (listed?.reason === 'look-alike') ms = propagationTimeoutMs ?? A_MINUTE_MS;
  else if (!written && /^(profile|propagation|contention)$/.test(listed?.reason ?? ''))
    ms = propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS;
  if (ms === 0 && !best) return undefined;

  return {
    key: `${refusal.code} ${listed?.reason} ${passes} ${missingIn(refusal)?.kinds.join()}`,
    event: best?.type === 'not-found' ? 'not-found' : 'propagation',
    ms,
    until: best ? endOf(best) : 0,
    ...(isRecent ? explain(best) : { note: listed?.reason === 'look-alike' ? LOOK_ALIKE : undefined }),
  };
}
