import type { Instance, InstanceNetworkInterface } from '@aws-sdk/client-ec2';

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

export const primaryInterface = ({ NetworkInterfaces }: Instance): InstanceNetworkInterface | undefined =>
  NetworkInterfaces?.find(({ Attachment }) => Attachment?.DeviceIndex === 0 && !Attachment.NetworkCardIndex);

/** When it was launched, or NaN if a fake does not say. `LaunchTime` moves with every start, and the attach time does not. */
export const launchedAt = (instance: Instance): number =>
  Number(primaryInterface(instance)?.Attachment?.AttachTime ?? instance.LaunchTime);

/** Whether all that the instance's launch made must have shown by this time, on AWS's clock. */
export const isSettled = (instance: Instance, at: number): boolean => at - launchedAt(instance) > 180_000;
