import type { Instance } from '@aws-sdk/client-ec2';
import { SettleError } from '../../core/errors.js';

/** The instances were launched, and have not reached the state that was waited for. */
export class InstanceStateError extends SettleError {
  override readonly name = 'InstanceStateError';
  readonly created = 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** `'timeout'` is any wait that ended early. Where an abort or a denial ended it, that is the `cause`. */
    readonly reason: 'died' | 'timeout' | 'no-profile',
    /** All the instances of the call, the healthy ones too. */
    readonly instanceIds: string[],
    /** Those that have shown, as last described. */
    readonly instances: Instance[],
    cause?: unknown,
  ) {
    super(message, cause);
  }
}
