import {
  type AutoScalingClient,
  type AutoScalingGroup,
  DescribeAutoScalingGroupsCommand,
  DescribeInstanceRefreshesCommand,
  DescribeLifecycleHooksCommand,
  type InstanceRefresh,
  type LifecycleHook,
} from '@aws-sdk/client-auto-scaling';
import { batch } from '../core/batch.js';
import type { Call } from '../core/call.js';
import { allPages, type Lookup, orThrow } from '../core/lookup.js';
import { type Policy, request } from '../core/retry.js';
import { outputOf } from '../sdk/outcome.js';

const GROUPS: Lookup<AutoScalingGroup> = {
  operation: 'DescribeAutoScalingGroups',
  size: 50,
  idOf: ({ AutoScalingGroupName }) => AutoScalingGroupName,
  fetch: (AutoScalingGroupNames, send) =>
    allPages(
      (next) => send(() => new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames, ...next })),
      ({ AutoScalingGroups }) => AutoScalingGroups,
    ),
};

/** A missing group is no error to Auto Scaling, only an empty list. A look that is `alone` can prove that. */
export async function describeGroup(
  call: Call,
  client: AutoScalingClient,
  name: string,
  alone: boolean,
): Promise<AutoScalingGroup | undefined> {
  return orThrow(await batch(call, client, GROUPS, [name], { alone }))[0];
}

export async function describeHooks(call: Call, client: AutoScalingClient, name: string): Promise<LifecycleHook[]> {
  const command = (): DescribeLifecycleHooksCommand =>
    new DescribeLifecycleHooksCommand({ AutoScalingGroupName: name });
  return outputOf(await request(call, client, 'DescribeLifecycleHooks', command))?.LifecycleHooks ?? [];
}

/** Whether a time that AWS has given is before the call began. One without milliseconds may have been rounded down. */
export function isBeforeCall(call: Call, client: AutoScalingClient, time: Date | undefined): boolean {
  const at = Number(time);
  return (at % 1000 === 0 ? at + 999 : at) < call.startedOn(client);
}

/** A refresh that is `Pending` may have no `StartTime` yet, and one that was cancelled then never gets one. */
export const beganBeforeCall = (
  call: Call,
  client: AutoScalingClient,
  { StartTime, EndTime }: InstanceRefresh,
): boolean => isBeforeCall(call, client, StartTime ?? EndTime);

/** A group's refreshes, newest first, back to one that began before the call. AWS keeps six weeks of them. */
export async function describeRefreshes(
  call: Call,
  client: AutoScalingClient,
  name: string | undefined,
  policy?: Policy,
): Promise<InstanceRefresh[]> {
  const found = await allPages(
    (next) => {
      const input = { AutoScalingGroupName: name, ...next };
      return request(
        call,
        client,
        'DescribeInstanceRefreshes',
        () => new DescribeInstanceRefreshesCommand(input),
        policy,
      );
    },
    ({ InstanceRefreshes }) => InstanceRefreshes,
    (refreshes) => refreshes.some((refresh) => beganBeforeCall(call, client, refresh)),
  );
  return orThrow(found);
}

export const isBeingDeleted = ({ Status = '' }: AutoScalingGroup): boolean => /delet/i.test(Status);
