import type { Instance } from '@aws-sdk/client-ec2';
import { SettleError } from '../../core/errors.js';

/** The instances were launched, and are not as the call promises. */
export class InstanceStateError extends SettleError {
  override readonly name = 'InstanceStateError';
  readonly created = 'yes';

  /** @hidden */
  constructor(
    message: string,
    /**
     * `'timeout'` is any wait that ended early. Where an abort or a denial ended it, that is the `cause`. `'duplicate'`
     * means that the key has an earlier launch, so these instances are surplus.
     */
    readonly reason: 'died' | 'timeout' | 'no-profile' | 'duplicate',
    /** All the instances of the call, the healthy ones too. */
    readonly instanceIds: string[],
    /** Those that have shown, as last described. */
    readonly instances: Instance[],
    cause?: unknown,
  ) {
    super(message, cause);
  }
}
