import type { Limit } from '../sdk/outcome.js';
import { BRAND } from './errors.js';

/** The limits are kept in a map, since we do not change AWS's errors. It is global, so that every installed copy reads it. */
const LIMITS = Symbol.for('aws-settle.limits');
const host = globalThis as { [LIMITS]?: WeakMap<object, Limit> };

/** Notes that a limit ended the call that throws this error, if one did, and gives the error. */
export function endedBy<Thrown>(limit: Limit | undefined, error: Thrown): Thrown {
  if (limit && typeof error === 'object' && error) (host[LIMITS] ??= new WeakMap()).set(error, limit);
  return error;
}

/**
 * Names the option whose limit ended a call, whether that was given or is a default. It takes any thrown value: one of
 * our errors, or AWS's own after a wait. For any other it gives `undefined`. It does not say whether anything was created.
 */
export function timeLimitOf(error: unknown): Limit | undefined {
  if (typeof error !== 'object' || error === null) return undefined;
  return host[LIMITS]?.get(error) ?? (BRAND in error ? timeLimitOf((error as { cause?: unknown }).cause) : undefined);
}
