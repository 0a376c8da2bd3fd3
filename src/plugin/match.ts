import { DEFAULT_PROPAGATION_MS, type SettleOptions } from '../core/options.js';
import { codeOf, fieldsOf, messageOf, wordingOf } from '../rules/classify.js';
import { RACES } from '../rules/races/index.js';
import type { Race } from '../rules/races/rule.js';
import type { Budget } from '../sdk/outcome.js';
import { type Memory, stringsAt } from './memory.js';
import { holds, type SettleRule } from './user-rules.js';

/** One plugin object's state. */
export interface Settings {
  options: () => SettleOptions;
  rules: SettleRule[];
  memory: Memory;
}

/** A call that AWS refused. */
export interface Refused {
  service: string;
  operation: string;
  region: string;
  input: object;
  error: unknown;
}

const A_MINUTE_MS = 60_000;
const LOOK_ALIKE = 'A new role or policy and a wrong one look alike, so check yours if this does not pass.';

/** Whether the error names at least one thing, and all that it names are new. */
function isAboutNewThings(race: Race & { wait: 'if-new' }, { region, input, error }: Refused, memory: Memory): boolean {
  for (const { thing, inMessage, at } of race.subjects) {
    const names = inMessage
      ? [...wordingOf(error).matchAll(inMessage)].map(([whole, name]) => name ?? whole)
      : stringsAt({ input, error }, at ?? '');
    if (names.length > 0) return names.every((name) => memory.isNew(region, thing, name));
  }
  return false;
}

function budgetOf(race: Race, refused: Refused, { options, memory }: Settings): Budget | undefined {
  const { propagationTimeoutMs } = options();
  const budget: Budget = { key: race, event: 'propagation', ms: Infinity };
  switch (race.wait) {
    case 'passes':
      return { ...budget, ms: propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS };
    case 'a-minute':
      return { ...budget, key: race.wait, ms: propagationTimeoutMs ?? A_MINUTE_MS, note: LOOK_ALIKE };
    // These two are judged anew at each refusal, and so end when the memory of the write does.
    case 'after-teardown':
      return memory.sawTeardown(refused.region) ? budget : undefined;
    case 'if-new':
      return isAboutNewThings(race, refused, memory) ? { ...budget, event: 'not-found' } : undefined;
  }
}

/**
 * How long to wait out a refusal, by the user's rules and then ours. A call that has the launch rules already takes
 * only what those cannot know: what is new.
 */
export function budgetFor(settings: Settings, refused: Refused, hasLaunchRules: boolean): Budget | undefined {
  const { service, operation, error } = refused;
  const names = [codeOf(error), fieldsOf(error).name].filter((name) => typeof name === 'string');
  const codes = names.map((name) => name.replace(/(Exception|Fault)$/, ''));
  const rule = settings.rules.find((one) => holds(one, operation, [...names, ...codes], messageOf(error)));
  if (rule) return { key: rule, event: 'propagation', ms: rule.retryForMs ?? A_MINUTE_MS };

  for (const race of RACES[service] ?? []) {
    const applies =
      (!hasLaunchRules || race.wait === 'if-new') &&
      codes.some((code) => race.code.test(code)) &&
      race.message?.test(wordingOf(error)) !== false &&
      race.operation?.test(operation) !== false;
    const budget = applies && budgetOf(race, refused, settings);
    if (budget) return budget;
  }
  return undefined;
}

/** The plugin's options for one call, which its own `abortSignal` ends too. */
export function optionsFor(settings: Settings, abortSignal: AbortSignal | undefined): SettleOptions {
  const options = settings.options();
  const signals = [options.signal, abortSignal].filter((signal) => signal !== undefined);
  return { ...options, signal: signals.length > 1 ? AbortSignal.any(signals) : signals[0] };
}
