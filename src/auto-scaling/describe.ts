import {
  type AutoScalingClient,
  type AutoScalingGroup,
  DescribeAutoScalingGroupsCommand,
} from '@aws-sdk/client-auto-scaling';
import { allPages, batch, type Lookup, orThrow } from '../core/batch.js';
import type { Call } from '../core/call.js';

const GROUPS: Lookup<AutoScalingGroup> = {
  operation: 'DescribeAutoScalingGroups',
  size: 50,
  idOf: ({ AutoScalingGroupName }) => AutoScalingGroupName,
  fetch: (AutoScalingGroupNames, send) =>
    allPages(
      (next) => send(new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames, ...next })),
      ({ AutoScalingGroups }) => AutoScalingGroups,
    ),
};

/** A missing group is no error to Auto Scaling, only an empty list. */
export async function describeGroup(
  call: Call,
  client: AutoScalingClient,
  name: string,
): Promise<AutoScalingGroup | undefined> {
  return orThrow(await batch(call, client, GROUPS, [name]))[0];
}

export const isBeingDeleted = ({ Status = '' }: AutoScalingGroup): boolean => /delet/i.test(Status);
