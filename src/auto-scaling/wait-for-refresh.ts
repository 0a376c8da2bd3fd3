import {
  type AutoScalingClient,
  DescribeInstanceRefreshesCommand,
  type InstanceRefresh,
} from '@aws-sdk/client-auto-scaling';
import { type Call, replyOf, withClient } from '../core/call.js';
import { issue, textIssues } from '../core/errors.js';
import { allPages } from '../core/lookup.js';
import type { SettleOptions } from '../core/options.js';
import type { Grace } from '../core/poll.js';
import { sendPaced } from '../core/retry.js';
import { answered, type Outcome, type Time } from '../sdk/outcome.js';
import { quote, relay, seconds } from '../util/text.js';
import { keepLooking, type Sight, throughServerErrors } from '../wait/loop.js';

const operation = 'DescribeInstanceRefreshes';

/** AWS fails a stuck refresh only after an hour, and may then roll it back. */
const DEFAULT_MS = 10_800_000;

/** `Cancelling` and `RollbackInProgress` are no end yet: the caller should act on a group that is at rest. */
const FAILED = ['Failed', 'Cancelled', 'RollbackFailed', 'RollbackSuccessful'];

function sightOf(refresh: InstanceRefresh): Sight<InstanceRefresh> {
  const { Status = 'no status', PercentageComplete, StatusReason, RollbackDetails } = refresh;
  if (Status === 'Successful') return { type: 'done', value: refresh };
  const reasons = [...new Set([StatusReason, RollbackDetails?.RollbackReason])].filter(Boolean).map(relay);
  const percentage = PercentageComplete === undefined ? '' : `, at ${PercentageComplete}%`;
  const state = `${Status}${percentage}${reasons.length > 0 ? ` (${reasons.join(' ').slice(0, -1)})` : ''}`;
  return { type: FAILED.includes(Status) ? 'failed' : 'pending', state, output: refresh };
}

/** Waits until a refresh has succeeded. `missing` is how long it may stay not found. */
export function reachSuccess(
  call: Call,
  autoScaling: AutoScalingClient,
  groupName: string,
  refreshId: string,
  missing: Time,
): Promise<InstanceRefresh> {
  const input = { AutoScalingGroupName: groupName, InstanceRefreshIds: [refreshId] };

  const look = async (_: unknown, grace: Grace): Promise<Outcome<Sight<InstanceRefresh>>> => {
    const { items, failure } = await allPages(
      async (next) => {
        const outcome = await sendPaced(
          call,
          autoScaling,
          operation,
          new DescribeInstanceRefreshesCommand({ ...input, ...next }),
        );
        return outcome.type === 'answered' ? answered(replyOf(call, operation, outcome.output)) : outcome;
      },
      ({ InstanceRefreshes }) => InstanceRefreshes,
    );
    // "Not found" is about the group, which may be as new as its refresh.
    if (failure && failure.reason !== 'not-found') return failure;
    const refresh = items.find(({ InstanceRefreshId = refreshId }) => InstanceRefreshId === refreshId);
    if (refresh) {
      grace.renew();
      return answered(sightOf(refresh));
    }
    const problem = `Group ${quote(groupName)} has no refresh ${quote(refreshId)} (it was not found for ${seconds(grace.waitedMs())}).`;
    const fix = `Check the id, the name and the region, or raise ${missing.limit}.`;
    if (grace.isOver(missing.ms)) call.assertValid(issue('refreshId', problem, fix), missing.limit);
    return answered({ type: 'pending', state: 'not found' });
  };
  call.startWait(autoScaling, DEFAULT_MS);
  return keepLooking(call, `the refresh of group ${quote(groupName)}`, look, throughServerErrors, operation);
}

/**
 * Waits until an instance refresh is `Successful`, by default for up to three hours, and gives it as described.
 *
 * @throws {@link WaitError} if it fails, is cancelled or is rolled back, or time runs out; {@link InvalidInputError} if
 * the group has no such refresh after `notFoundGraceMs`. A denial is AWS's own error, at once.
 */
export function waitForInstanceRefresh(
  autoScaling: AutoScalingClient,
  groupName: string,
  refreshId: string,
  options: SettleOptions = {},
): Promise<InstanceRefresh> {
  return withClient('read', 'Auto Scaling', autoScaling, options, (call) => {
    call.assertValid([
      ...textIssues(groupName, 'groupName', 'a name', "Give the group's name, as a string."),
      ...textIssues(refreshId, 'refreshId', 'an id', 'Give the InstanceRefreshId from StartInstanceRefresh.'),
    ]);
    return reachSuccess(call, autoScaling, groupName, refreshId, call.grace);
  });
}
