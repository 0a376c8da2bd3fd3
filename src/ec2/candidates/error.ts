import { SettleError } from '../../core/errors.js';
import { codeOf } from '../../rules/thrown.js';
import { relay } from '../../util/text.js';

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
