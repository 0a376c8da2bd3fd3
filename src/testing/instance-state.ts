import type * as EC2 from '@aws-sdk/client-ec2';
import { ACCOUNT, AwsError, type InstanceRecord, type World } from './world.js';

const CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };
const BY_USER = {
  code: 'Client.UserInitiatedShutdown',
  message: 'Client.UserInitiatedShutdown: User initiated shutdown',
};

export function bootTime(world: World): number {
  const { bootMs } = world.options;
  return typeof bootMs === 'number' ? bootMs : Math.round(bootMs[0] + world.random() * (bootMs[1] - bootMs[0]));
}

export const records = (world: World, ids?: (string | undefined)[]): InstanceRecord[] =>
  world.visible('i', ids).flatMap((id) => world.instances.get(id) ?? []);

export const isDead = ({ death }: InstanceRecord): boolean => death !== undefined && death.at <= Date.now();

export function stateOf(record: InstanceRecord): EC2.InstanceStateName {
  if (isDead(record)) return 'terminated';
  if (record.stopsAt !== undefined) return Date.now() < record.stopsAt ? 'stopping' : 'stopped';
  return Date.now() < record.runsAt ? 'pending' : 'running';
}

export const asState = (Name: EC2.InstanceStateName): EC2.InstanceState => ({ Name, Code: CODES[Name] });

/** The state that a Describe call shows, which may be stale. */
export const shownState = (record: InstanceRecord): EC2.InstanceStateName =>
  record.stale && Date.now() < record.stale.until && !isDead(record) ? record.stale.state : stateOf(record);

/** An instance that can be changed: one that is running or stopped. */
export function steadyInstance(
  world: World,
  id: string | undefined,
  refusal?: (state: string) => AwsError,
): InstanceRecord {
  const [record] = records(world, [id]);
  const state = record && stateOf(record);
  if (record && (state === 'running' || state === 'stopped')) return record;
  throw refusal?.(state ?? '') ?? new AwsError('IncorrectState', `Instance '${id}' is not 'running'.`);
}

/** An instance as it is in a state. */
export function view(world: World, record: InstanceRecord, state = stateOf(record)): EC2.Instance {
  const { instance, death, association } = record;
  const common = { ...instance, Tags: world.tags(instance.InstanceId), State: asState(state) };
  const { code: Code, message: Message } = death ?? BY_USER;
  if (state === 'terminated') {
    const lost = { BlockDeviceMappings: [], NetworkInterfaces: [], SecurityGroups: [], PrivateIpAddress: undefined };
    const IamInstanceProfile = association && { Arn: association.arn };
    return { ...common, ...lost, IamInstanceProfile, StateReason: { Code, Message } };
  }
  const elastic = [...world.addresses.values()].find(({ InstanceId }) => InstanceId === instance.InstanceId);
  const PublicIpAddress = elastic?.PublicIp ?? (state === 'running' ? record.publicIp : undefined);
  const Association = PublicIpAddress && { PublicIp: PublicIpAddress, IpOwnerId: elastic ? ACCOUNT : 'amazon' };
  return {
    ...common,
    NetworkInterfaces: instance.NetworkInterfaces?.map((one) =>
      Association && !one.Attachment?.DeviceIndex ? { ...one, Association } : one,
    ),
    StateReason: state.startsWith('stop') ? { Code, Message } : undefined,
    BlockDeviceMappings: instance.BlockDeviceMappings?.filter(
      ({ Ebs }) => (record.volumesShowAt.get(Ebs?.VolumeId) ?? 0) <= Date.now(),
    ),
    IamInstanceProfile: association && association.showsAt <= Date.now() ? { Arn: association.arn } : undefined,
    PublicIpAddress,
    PublicDnsName: PublicIpAddress ? `ec2-${PublicIpAddress.replaceAll('.', '-')}.compute.invalid` : '',
  };
}

export function terminate(record: InstanceRecord): void {
  terminateAt(record, Date.now());
}

export function terminateAt(record: InstanceRecord, at: number): void {
  record.death ??= { at, ...BY_USER };
}
