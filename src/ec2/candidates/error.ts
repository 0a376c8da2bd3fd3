import type { Call } from '../../core/call.js';
import { SettleError } from '../../core/errors.js';
import { codeOf } from '../../rules/thrown.js';
import { relay } from '../../util/text.js';

/** Marks an error as being about one candidate. A signal's reason is left alone, since other calls may get it too. */
export function about(call: Call, candidate: number, error: unknown): unknown {
  const isShared = call.signal.aborted && error === call.signal.reason;
  if (typeof error === 'object' && error && !isShared) Reflect.set(error, 'candidate', candidate);
  return error;
}

/** No candidate of `launchFirstAvailable` had room. */
export class NoCapacityError extends SettleError {
  override readonly name = 'NoCapacityError';
  readonly created = 'no';

  /** @hidden */
  constructor(
    /** AWS's refusal of each candidate, in order. */
    readonly errors: Error[],
    ending: string,
  ) {
    const lines = errors.slice(0, 10).map((error, i) => `\n- Candidate ${i}, ${codeOf(error)}: ${relay(error)}`);
    const rest = errors.length > 10 ? '\nMore are in error.errors.' : '';
    super(`No candidate has room. ${ending}${lines.join('')}${rest}`, errors.at(-1));
  }
}
