import { SettleError } from '../core/errors.js';

/** What `waitUntil` or `waitFor` waited for, or an instance refresh, has failed or has not finished in time. */
export class WaitError extends SettleError {
  override readonly name = 'WaitError';
  readonly created = 'unknown';
  readonly #output: unknown;

  /** @hidden */
  constructor(
    message: string,
    readonly reason: 'failed' | 'timeout',
    output: unknown,
    cause?: unknown,
  ) {
    super(message, cause);
    this.#output = output;
  }

  /** The last reply, if there was one. It may hold secrets, such as a function's environment, so logs and JSON leave it out. */
  get output(): unknown {
    return this.#output;
  }
}
