// How each field of a request shows on an instance, and what EC2 changes by itself. Pure.
import { isIPv6 } from 'node:net';
import type {
  GroupIdentifier,
  Instance,
  InstanceAttribute,
  InstanceAttributeName,
  InstanceBlockDeviceMapping,
  InstanceNetworkInterface,
  Volume,
} from '@aws-sdk/client-ec2';
import { nameOf } from '../../iam/profile.js';
import { primaryInterface } from '../instances/state.js';
import {
  differs,
  ifShown,
  NOT_SHOWN,
  optional,
  type Row,
  shown,
  type Table,
  valueAt,
  type Verdict,
} from './finding.js';

/** The field says how to launch, or is compared elsewhere. */
const skipped: Row<unknown> = () => undefined;

const unread =
  (reason: string): Row<unknown> =>
  () => ({ reason });
const RETIRED = unread('AWS has retired this feature.');

const listed = (expected: unknown[], actual: unknown[]): Verdict => ({
  expected: expected.join(', '),
  actual: actual.join(', ') || undefined,
});

/** An IPv6 address has many spellings. */
const canonical = (item: unknown): string =>
  String(item).replace(/^[^/]+/, (text) => (isIPv6(text) ? new URL(`http://[${text}]`).hostname.slice(1, -1) : text));

/** EC2 leaves most empty lists out. */
const listAt = (subject: unknown, at: string, key?: string): string[] =>
  ((valueAt(subject, at) ?? []) as unknown[]).map((item) => canonical(key ? valueAt(item, key) : item));

/** Others may add to these lists: an AMI its licences, and a container network its addresses. */
const including =
  (key?: string, at?: string): Row<unknown> =>
  (asked: unknown[], subject, field) => {
    const [expected, actual] = [listAt({ asked }, 'asked', key), listAt(subject, at ?? field, key)];
    return expected.every((item) => actual.includes(item)) ? undefined : listed(expected, actual);
  };

/** A list of addresses, in which `flag` may mark one as the primary. */
const addresses =
  (key: string, flag: string): Row<unknown> =>
  (asked, subject, field) => {
    const primaryIn = (list: unknown): string | undefined => {
      const item = (list as unknown[]).find((one) => valueAt(one, flag));
      return item ? `${canonical(valueAt(item, key))} as the primary` : undefined;
    };
    const expected = primaryIn(asked);
    const verdict = including(key)(asked, subject, field);
    return verdict ?? (expected ? differs(expected, primaryIn(valueAt(subject, field))) : undefined);
  };

const atLeast =
  (at: string, uncounted = 0): Row<unknown> =>
  (asked: number, subject) => {
    const count = Math.max(0, listAt(subject, at).length - uncounted);
    return count >= asked ? undefined : differs(asked, count);
  };

/** For a list that EC2 always shows. */
const given =
  (at: string, row: Row<unknown>): Row<unknown> =>
  (asked, subject, field) =>
    valueAt(subject, at) ? row(asked, subject, field) : NOT_SHOWN;

/** Groups are a set. A name works where an id is asked for (boto/boto3#670), and ignores case. */
function sameGroups(asked: string[], groups: GroupIdentifier[] | undefined): Verdict {
  const keyFor = (one: string): keyof GroupIdentifier => (one.startsWith('sg-') ? 'GroupId' : 'GroupName');
  const is = (one: string, group: GroupIdentifier): boolean =>
    one === group.GroupId || one.toLowerCase() === group.GroupName?.toLowerCase();
  if (!groups) return NOT_SHOWN;
  const isSame =
    asked.every((one) => groups.some((group) => is(one, group))) &&
    groups.every((group) => asked.some((one) => is(one, group)));
  if (isSame) return undefined;
  const actual = groups.map((group) => group[keyFor(asked[0] ?? '')]);
  return actual.includes(undefined) ? NOT_SHOWN : listed(asked, actual);
}

/** An interface, with the state of its instance. */
export type Attached = InstanceNetworkInterface & Pick<Instance, 'State'>;

/** A stop takes the address away (hashicorp/terraform-provider-aws#33775), and any instance may get an Elastic IP. */
function publicAddress(asked: boolean, { Association, State }: Attached): Verdict {
  if (!asked) return Association?.PublicIp && Association.IpOwnerId === 'amazon' ? differs(false, true) : undefined;
  if (Association?.PublicIp) return undefined;
  return State?.Name === 'running' ? differs(true, false) : { reason: 'Only a running instance has its address.' };
}

const ipv6 = {
  Ipv6AddressCount: given('Ipv6Addresses', atLeast('Ipv6Addresses')),
  Ipv6Addresses: given('Ipv6Addresses', addresses('Ipv6Address', 'IsPrimaryIpv6')),
};
const primaryIpv6 = (asked: boolean, { Ipv6Addresses: all }: Attached): Verdict =>
  ifShown(
    asked,
    all?.some(({ IsPrimaryIpv6 }) => IsPrimaryIpv6),
  );

/** For `NetworkInterfaces` and `SecondaryInterfaces`. */
// prettier-ignore
export const INTERFACE: Table<Attached> = {
  DeviceIndex: skipped,
  NetworkCardIndex: skipped,
  NetworkInterfaceId: shown(),
  SubnetId: shown(),
  SecondarySubnetId: shown(),
  Description: shown(),
  InterfaceType: shown(),
  VlanMode: shown(),
  Groups: (asked: string[], { Groups }) => sameGroups(asked, Groups),
  DeleteOnTermination: shown('Attachment.DeleteOnTermination'),
  AssociatePublicIpAddress: publicAddress,
  AssociateCarrierIpAddress: (asked: boolean, { Association, State }) =>
    asked ? publicAddress(true, { State, Association: { PublicIp: Association?.CarrierIp } }) : undefined,
  PrivateIpAddress: shown(),
  PrivateIpAddresses: given('PrivateIpAddresses', addresses('PrivateIpAddress', 'Primary')),
  PrivateIpAddressCount: given('PrivateIpAddresses', atLeast('PrivateIpAddresses')),
  SecondaryPrivateIpAddressCount: given('PrivateIpAddresses', atLeast('PrivateIpAddresses', 1)),
  ...ipv6,
  PrimaryIpv6: primaryIpv6,
  Ipv4Prefixes: including('Ipv4Prefix'),
  Ipv4PrefixCount: atLeast('Ipv4Prefixes'),
  Ipv6Prefixes: including('Ipv6Prefix'),
  Ipv6PrefixCount: atLeast('Ipv6Prefixes'),
  EnaQueueCount: shown('Attachment.EnaQueueCount'),
  'EnaSrdSpecification.EnaSrdEnabled': (asked: boolean, { Attachment }) =>
    differs(asked, Attachment?.EnaSrdSpecification?.EnaSrdEnabled ?? false),
  'EnaSrdSpecification.EnaSrdUdpSpecification.EnaSrdUdpEnabled': (asked: boolean, { Attachment }) =>
    differs(asked, Attachment?.EnaSrdSpecification?.EnaSrdUdpSpecification?.EnaSrdUdpEnabled ?? false),
  'ConnectionTrackingSpecification.TcpEstablishedTimeout': shown('ConnectionTrackingConfiguration.TcpEstablishedTimeout'),
  'ConnectionTrackingSpecification.UdpStreamTimeout': shown('ConnectionTrackingConfiguration.UdpStreamTimeout'),
  'ConnectionTrackingSpecification.UdpTimeout': shown('ConnectionTrackingConfiguration.UdpTimeout'),
};

/** A volume's performance follows its type. The old types take no figure of their own; any later one is taken to. */
const performance =
  (floors: Record<string, number>): Row<Volume> =>
  (asked: number, volume, field) => {
    const [type = '', actual] = [volume.VolumeType, valueAt(volume, field) as number | undefined];
    if (/^(gp2|st1|sc1|standard)$/.test(type)) return { reason: `A ${type} volume takes no such figure.` };
    // EC2 raises a lower figure to the type's floor: cloudfoundry/bosh-aws-cpi-release#126
    return actual === Math.max(asked, floors[type] ?? 0) ? undefined : ifShown(asked, actual);
  };

/** The request may name a zone or give its id. */
function standbyZones(asked: object[], volume: Volume, field: string): Verdict {
  const namesIn = (zones: object[]): unknown[] => zones.flatMap((zone): unknown[] => Object.values(zone));
  const zones = valueAt(volume, field) as object[] | undefined;
  if (!zones) return NOT_SHOWN;
  const [expected, actual] = [namesIn(asked), namesIn(zones)];
  return expected.every((name) => actual.includes(name)) ? undefined : listed(expected, actual);
}

export const VOLUME: Table<Volume & Pick<InstanceBlockDeviceMapping, 'Ebs'>> = {
  VolumeSize: shown('Size'),
  VolumeType: shown(),
  SnapshotId: shown(),
  Iops: performance({ gp3: 3000, gp3a: 1000 }),
  Throughput: performance({ gp3: 125, gp3a: 125 }),
  // An account's default, or the snapshot, overrides a request for no encryption.
  Encrypted: (asked: boolean, { Encrypted }) => (asked ? ifShown(asked, Encrypted) : undefined),
  KmsKeyId(asked: string, { KmsKeyId }) {
    if (asked.includes('alias/')) return { reason: 'EC2 reports the key, not its alias.' };
    return KmsKeyId?.endsWith(`/${asked}`) ? undefined : differs(asked, KmsKeyId);
  },
  VolumeInitializationRate: optional(),
  OutpostArn: shown(),
  AvailabilityZone: shown(),
  AvailabilityZoneId: shown(),
  DeleteOnTermination: shown('Ebs.DeleteOnTermination'),
  EbsCardIndex: shown('Ebs.EbsCardIndex'),
  'MultiAvailabilityZoneConfiguration.ConfigurationType': shown(),
  'MultiAvailabilityZoneConfiguration.StandbyAvailabilityZones': standbyZones,
};

/** The fields that only DescribeInstanceAttribute shows. */
export const ATTRIBUTES = {
  UserData: 'userData',
  DisableApiTermination: 'disableApiTermination',
  DisableApiStop: 'disableApiStop',
  InstanceInitiatedShutdownBehavior: 'instanceInitiatedShutdownBehavior',
} satisfies Record<string, InstanceAttributeName>;

/** An instance, with each attribute that was asked for, or the code of the error that came in its place. */
export type Described = Instance & { attributes: Record<string, InstanceAttribute | string | undefined> };

const attribute =
  (row: Row<InstanceAttribute>): Row<Described> =>
  (asked, { attributes }, field) => {
    const reply = attributes[field];
    if (typeof reply === 'string') return { reason: `DescribeInstanceAttribute failed with ${reply}.` };
    return reply && valueAt(reply, field) ? row(asked, reply, field) : NOT_SHOWN;
  };
const attributeValue = attribute((asked, reply, field) => shown(`${field}.Value`)(asked, reply, field));

function userData(asked: string, { UserData: { Value = '' } = {} }: InstanceAttribute): Verdict {
  if (Buffer.from(asked, 'base64').equals(Buffer.from(Value, 'base64'))) return undefined;
  return { expected: "the request's user data", actual: Value ? 'other user data' : undefined };
}

const onPrimary =
  (row: Row<Attached>): Row<Instance> =>
  (asked, instance, field) =>
    row(asked, primaryInterface(instance) ?? {}, field);

/** A request's groups are those of the primary interface. An interface that was attached later has its own. */
function instanceGroups(asked: string[], instance: Instance): Verdict {
  const own = Number(instance.NetworkInterfaces?.length) > 1 ? primaryInterface(instance)?.Groups : undefined;
  return sameGroups(asked, own ?? instance.SecurityGroups);
}

/** IAM's names ignore case. */
const sameName = (asked: string, actual: string | undefined): Verdict =>
  asked.toLowerCase() === actual?.toLowerCase() ? undefined : differs(asked, actual);

// prettier-ignore
export const INSTANCE: Table<Described> = {
  MinCount: skipped,
  MaxCount: skipped,
  ClientToken: skipped,
  DryRun: skipped,
  LaunchTemplate: skipped,
  BlockDeviceMappings: skipped,
  NetworkInterfaces: skipped,
  SecondaryInterfaces: skipped,
  TagSpecifications: skipped,

  ImageId: (asked: string, { ImageId }) =>
    asked.startsWith('resolve:ssm:')
      ? { reason: 'It is a Systems Manager parameter, which may have changed since the launch.' }
      : ifShown(asked, ImageId),
  InstanceType: shown(),
  'IamInstanceProfile.Name': (asked: string, { IamInstanceProfile: { Arn } = {} }) => sameName(asked, Arn && nameOf(Arn)),
  'IamInstanceProfile.Arn': (asked: string, { IamInstanceProfile }) => sameName(asked, IamInstanceProfile?.Arn),
  KeyName: optional(),
  KernelId: optional(),
  RamdiskId: optional(),
  // A template's spelling.
  RamDiskId: optional('RamdiskId'),
  EbsOptimized: shown(),
  LicenseSpecifications: including('LicenseConfigurationArn', 'Licenses'),
  'InstanceMarketOptions.MarketType': optional('InstanceLifecycle', 'on-demand'),
  'Monitoring.Enabled': (asked: boolean, { Monitoring: { State } = {} }) =>
    ifShown(asked, State && (State === 'enabled' || State === 'pending')),
  'Monitoring.MetricCategoryIds': given('Monitoring', including()),

  SubnetId: shown(),
  SecurityGroupIds: instanceGroups,
  SecurityGroups: instanceGroups,
  PrivateIpAddress: shown(),
  Ipv6AddressCount: onPrimary(ipv6.Ipv6AddressCount),
  Ipv6Addresses: onPrimary(ipv6.Ipv6Addresses),
  EnablePrimaryIpv6: onPrimary(primaryIpv6),

  'Placement.AvailabilityZone': shown(),
  'Placement.AvailabilityZoneId': shown(),
  // A dedicated VPC overrides the default.
  'Placement.Tenancy': (asked: string, { Placement: { Tenancy } = {} }) =>
    asked === 'default' && Tenancy === 'dedicated' ? undefined : ifShown(asked, Tenancy),
  'Placement.GroupName': shown(),
  'Placement.GroupId': (asked: string, { Placement: { GroupId, GroupName } = {} }) =>
    ifShown(asked, GroupId ?? (GroupName === '' ? '' : undefined)),
  'Placement.PartitionNumber': optional(),
  'Placement.Affinity': optional(undefined, 'default'),
  'Placement.HostId': (asked: never, instance, field) =>
    instance.Placement?.HostId || instance.State?.Name === 'running'
      ? optional()(asked, instance, field)
      : { reason: 'Only a running instance is on a host.' },
  'Placement.HostResourceGroupArn': optional(),
  'Placement.SpreadDomain': shown(),

  'CpuOptions.CoreCount': shown(),
  'CpuOptions.ThreadsPerCore': shown(),
  'CpuOptions.AmdSevSnp': optional(undefined, 'disabled'),
  'CpuOptions.NestedVirtualization': optional(undefined, 'disabled'),
  'CapacityReservationSpecification.CapacityReservationPreference': shown(),
  'CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId': reservationTarget,
  'CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationResourceGroupArn': reservationTarget,
  'HibernationOptions.Configured': shown(),
  'EnclaveOptions.Enabled': shown(),
  'MaintenanceOptions.AutoRecovery': shown(),
  'NetworkPerformanceOptions.BandwidthWeighting': shown(),
  'MetadataOptions.HttpTokens': shown(),
  'MetadataOptions.HttpPutResponseHopLimit': shown(),
  'MetadataOptions.HttpEndpoint': shown(),
  'MetadataOptions.HttpProtocolIpv6': shown(),
  'MetadataOptions.InstanceMetadataTags': shown(),
  'PrivateDnsNameOptions.HostnameType': shown(),
  'PrivateDnsNameOptions.EnableResourceNameDnsARecord': shown(),
  'PrivateDnsNameOptions.EnableResourceNameDnsAAAARecord': shown(),
  'Operator.Principal': optional(),
  // A described template has these, which no request sets.
  'MetadataOptions.State': skipped,
  'Operator.Managed': skipped,
  'Operator.HiddenByDefault': skipped,

  CreditSpecification: unread('Only DescribeInstanceCreditSpecifications shows it, and that is not called.'),
  'InstanceMarketOptions.SpotOptions': unread('Only DescribeSpotInstanceRequests shows these, and that is not called.'),
  InstanceRequirements: unread('These choose an instance type, and an instance does not show them.'),
  AdditionalInfo: unread('AWS reserves this field, and does not show it.'),
  ElasticGpuSpecification: RETIRED,
  ElasticGpuSpecifications: RETIRED,
  ElasticInferenceAccelerators: RETIRED,

  UserData: attribute(userData),
  DisableApiTermination: attributeValue,
  DisableApiStop: attributeValue,
  InstanceInitiatedShutdownBehavior: attributeValue,
};

/** With no target, EC2 leaves out the whole of `CapacityReservationTarget`. */
function reservationTarget(asked: string, instance: Instance, field: string): Verdict {
  return instance.CapacityReservationSpecification ? differs(asked, valueAt(instance, field) as string) : NOT_SHOWN;
}
