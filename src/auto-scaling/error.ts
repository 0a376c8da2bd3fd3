import type { Activity, AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { SettleError } from '../core/errors.js';
import { quote, relay } from '../util/text.js';
import { capacityOf } from './activities.js';

/** The group exists, and has not reached its desired capacity. */
export class GroupCapacityError extends SettleError {
  override readonly name = 'GroupCapacityError';
  readonly created = 'yes';

  /** @hidden */
  constructor(
    message: string,
    /** The group, as last described. If it has not shown yet, only its name and sizes. */
    readonly group: AutoScalingGroup,
    /** The failed scaling activities that nothing has superseded, newest first. */
    readonly activities: Activity[],
    /** `'timeout'` is any wait that ended early. Where an abort or a denial ended it, that is the `cause`. */
    readonly reason: 'cannot-launch' | 'being-deleted' | 'timeout',
    cause?: unknown,
  ) {
    super(message, cause);
  }
}

export function capacityError(
  reason: GroupCapacityError['reason'],
  group: AutoScalingGroup,
  failures: Activity[],
  why: string,
  cause?: unknown,
): GroupCapacityError {
  const words = new Set(failures.map(({ StatusMessage, Description }) => relay(StatusMessage ?? Description)));
  const state = `Group ${quote(group.AutoScalingGroupName)} has ${capacityOf(group)} of ${group.DesiredCapacity} in service`;
  return new GroupCapacityError(
    [`${state}, and ${why}`.replace(/\.?$/, '.'), ...words].slice(0, 4).join(' '),
    group,
    failures,
    reason,
    cause,
  );
}
