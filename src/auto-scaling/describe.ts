import {
  type AutoScalingClient,
  type AutoScalingGroup,
  DescribeAutoScalingGroupsCommand,
  DescribeLifecycleHooksCommand,
  type LifecycleHook,
} from '@aws-sdk/client-auto-scaling';
import { batch } from '../core/batch.js';
import type { Call } from '../core/call.js';
import { allPages, type Lookup, orThrow } from '../core/lookup.js';
import { request } from '../core/retry.js';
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

export const isBeingDeleted = ({ Status = '' }: AutoScalingGroup): boolean => /delet/i.test(Status);
