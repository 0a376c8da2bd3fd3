import type { Instance } from '@aws-sdk/client-ec2';

/** The SDK's `Instance`, with the id that it always has here. */
export interface KnownInstance extends Instance {
  InstanceId: string;
}

export const idsOf = (instances: Instance[] = []): string[] => instances.flatMap(({ InstanceId }) => InstanceId ?? []);

export const isPending = ({ State }: Instance): boolean => (State?.Name ?? 'pending') === 'pending';
export const isDead = ({ State }: Instance): boolean => State?.Name === 'shutting-down' || State?.Name === 'terminated';

/** Why an instance died or stopped. The code beside this message can mislead. */
export const reasonOf = ({ StateReason, StateTransitionReason }: Instance): string =>
  StateReason?.Message || StateTransitionReason || 'AWS gave no reason';

/** Whether all that the instance's launch made must have shown by this time, on AWS's clock. */
export const isSettled = ({ LaunchTime }: Instance, at: number): boolean => at - Number(LaunchTime ?? at) > 180_000;
