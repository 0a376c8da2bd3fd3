import {
  type Activity,
  type AutoScalingClient,
  type AutoScalingGroup,
  DescribeScalingActivitiesCommand,
} from '@aws-sdk/client-auto-scaling';
import { type Call, lastErrorIn, type TimeUp, withClient } from '../core/call.js';
import { issue, textIssues } from '../core/errors.js';
import { allPages, orThrow } from '../core/lookup.js';
import type { SettleOptions } from '../core/options.js';
import { AGAIN, type Grace, jitter, type Look, poll } from '../core/poll.js';
import { request } from '../core/retry.js';
import { Shared } from '../pacing/share.js';
import { now } from '../util/clock.js';
import { quote, relay, seconds } from '../util/text.js';
import { capacityOf, endedBefore, isSuspended, Progress } from './activities.js';
import { describeGroup, isBeingDeleted } from './describe.js';
import { capacityError } from './error.js';

/** A failure that ended longer than this before the wait began says nothing about the group as it is now. */
const RECENT_MS = 120_000;

/** Activities are read one group at a time, so parallel waits take turns: together, about one read in this time. */
const READ_SPACING_MS = 100;
const waits = new Shared<undefined>();

/** Activities go back six weeks, newest first, so this stops at the first page that reaches old ones. */
async function recentActivities(call: Call, client: AutoScalingClient, name: string): Promise<Activity[]> {
  const isOld = (activity: Activity): boolean => endedBefore(activity, call.startedOn(client) - RECENT_MS);
  const found = await allPages(
    (next) => {
      const input = { AutoScalingGroupName: name, ...next };
      return request(call, client, 'DescribeScalingActivities', () => new DescribeScalingActivitiesCommand(input));
    },
    ({ Activities }) => Activities,
    (activities) => activities.some(isOld),
  );
  return orThrow(found).filter((activity) => !isOld(activity));
}

/** Waits until the group has its capacity, and gives it. It gives nothing once the group has been missing for `missingMs`. */
export function reachCapacity(
  call: Call,
  autoScaling: AutoScalingClient,
  name: string,
  missingMs: number,
  onSeen?: (group: AutoScalingGroup) => void,
): Promise<AutoScalingGroup | undefined> {
  const { calls } = waits.join(call, autoScaling, '', () => undefined);
  const progress = new Progress();
  const told = new Set<string>();
  let readAt = now() + READ_SPACING_MS * (calls.size - 1);
  let isMissing = false;
  let last: AutoScalingGroup | undefined;
  call.describeWait(`group ${quote(name)} to show`);
  call.startWait(autoScaling);

  const checkProgress = async (group: AutoScalingGroup): Promise<void> => {
    readAt = now() + READ_SPACING_MS * (calls.size - 1);
    if (progress.isStuck(group, await recentActivities(call, autoScaling, name), now())) {
      const why = isSuspended(group) ? 'its Launch process is suspended' : 'cannot launch more';
      throw capacityError('cannot-launch', group, progress.failures, why);
    }
    for (const words of progress.healing.map(({ StatusMessage }) => relay(StatusMessage))) {
      const message = `Group ${quote(name)} will try again: ${words}`;
      if (!told.has(words)) call.emit({ type: 'scaling-delayed', groupName: name }, message);
      told.add(words);
    }
  };

  const look = async (grace: Grace): Promise<Look<AutoScalingGroup | undefined>> => {
    const isLast = grace.isOver(missingMs) && (isMissing || !last);
    const group = await describeGroup(call, autoScaling, name, isLast);
    isMissing = !group;
    if (!group) return isLast ? undefined : AGAIN;
    onSeen?.(group);
    if (isBeingDeleted(group)) throw capacityError('being-deleted', group, [], 'is being deleted');

    const [inService, desired] = [capacityOf(group), group.DesiredCapacity ?? 0];
    if (!last || capacityOf(last) !== inService || last.DesiredCapacity !== desired) {
      const message = `Group ${quote(name)} has ${inService} of ${desired} in service.`;
      call.emit({ type: 'capacity', groupName: name, inService, desired }, message);
    }
    last = group;
    grace.renew();
    if (inService >= desired) return group;
    call.describeWait(`group ${quote(name)} to reach its capacity`);
    if (now() >= readAt) await checkProgress(group);
    return AGAIN;
  };

  const timedOut = (timeUp: TimeUp): Error | undefined =>
    last &&
    capacityError(
      'timeout',
      last,
      progress.failures,
      `time ran out after ${seconds(call.elapsedMs())} (${timeUp.limit}). ${lastErrorIn(timeUp.cause)}`.trim(),
      timeUp,
    );
  return poll(call, look, { pauseMs: () => jitter(1750), timedOut });
}

/**
 * Waits until a group's desired capacity is healthy and in service, by default for up to 10 minutes. It waits out the
 * failed launches that heal by themselves, and reports the others in AWS's own words.
 *
 * @throws {@link GroupCapacityError} if the group cannot launch, is being deleted, or time runs out;
 * {@link InvalidInputError} if there is no such group after `notFoundGraceMs`. A denial is AWS's own error, at once.
 */
export function waitForGroupCapacity(
  autoScaling: AutoScalingClient,
  name: string,
  options: SettleOptions = {},
): Promise<AutoScalingGroup> {
  return withClient('read', 'Auto Scaling', autoScaling, options, async (call) => {
    call.assertValid(textIssues(name, 'name', 'a name', "Give the group's name, as a string."));
    const group = await reachCapacity(call, autoScaling, name, call.grace.ms);
    const problem = `Group ${quote(name)} does not exist (it was missing for ${seconds(call.grace.ms)}).`;
    if (!group)
      call.assertValid(
        issue('name', problem, 'Check the name and the region, or raise notFoundGraceMs.'),
        'notFoundGraceMs',
      );
    return group as AutoScalingGroup;
  });
}
