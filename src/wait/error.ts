import { SettleError } from '../core/errors.js';

/** What `waitUntil`, `waitFor` or `waitForInstanceRefresh` waited for has failed, or has not happened in time. */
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
