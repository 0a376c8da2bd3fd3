import { SettleError } from '../core/errors.js';

/** The instance profile is missing, has no role, or never reached the service. */
export class InstanceProfileError extends SettleError {
  override readonly name = 'InstanceProfileError';
  readonly created = 'no';

  /** @hidden */
  constructor(
    message: string,
    readonly reason: 'not-found' | 'no-role' | 'not-propagated',
    /** The name or ARN, as it was given. */
    readonly profile: string,
    readonly waitedMs: number,
    cause?: unknown,
  ) {
    super(message, cause);
  }
}
