// What an instance shows of the request that launched it, with EC2's defaults.
import type * as EC2 from '@aws-sdk/client-ec2';
import { groupsOf } from './security-groups.js';
import type { World } from './world.js';

type Request = Partial<EC2.RunInstancesRequest>;

/** By the size in the type's name, as in most families. */
export const vcpusOf = (type = ''): number =>
  type.endsWith('xlarge') ? 4 * Number(/\.(\d+)x/.exec(type)?.[1] ?? 1) : 2;

export function settingsOf(request: Request & { RamDiskId?: string }, AvailabilityZone?: string): EC2.Instance {
  const { KeyName, KernelId, RamdiskId = request.RamDiskId, EbsOptimized = false, Monitoring, Operator } = request;
  return {
    KeyName,
    KernelId,
    RamdiskId,
    EbsOptimized,
    Operator,
    Licenses: request.LicenseSpecifications,
    InstanceLifecycle: request.InstanceMarketOptions?.MarketType as EC2.InstanceLifecycleType | undefined,
    Monitoring: { ...Monitoring, State: Monitoring?.Enabled ? 'enabled' : 'disabled' },
    Placement: { AvailabilityZone, GroupName: '', Tenancy: 'default', ...request.Placement },
    CpuOptions: { CoreCount: vcpusOf(request.InstanceType) / 2, ThreadsPerCore: 2, ...request.CpuOptions },
    CapacityReservationSpecification: request.CapacityReservationSpecification ?? {
      CapacityReservationPreference: 'open',
    },
    HibernationOptions: { Configured: false, ...request.HibernationOptions },
    EnclaveOptions: { Enabled: false, ...request.EnclaveOptions },
    MaintenanceOptions: { AutoRecovery: 'default', ...request.MaintenanceOptions },
    NetworkPerformanceOptions: { BandwidthWeighting: 'default', ...request.NetworkPerformanceOptions },
    MetadataOptions: {
      HttpTokens: 'optional',
      HttpPutResponseHopLimit: 1,
      HttpEndpoint: 'enabled',
      HttpProtocolIpv6: 'disabled',
      InstanceMetadataTags: 'disabled',
      ...request.MetadataOptions,
    },
    PrivateDnsNameOptions: {
      HostnameType: 'ip-name',
      EnableResourceNameDnsARecord: false,
      EnableResourceNameDnsAAAARecord: false,
      ...request.PrivateDnsNameOptions,
    },
    SecondaryInterfaces: request.SecondaryInterfaces?.map((one) => ({ ...one, Attachment: one })),
  };
}

/** What only DescribeInstanceAttribute shows. */
export const attributesOf = (request: Request): EC2.InstanceAttribute => ({
  UserData: { Value: request.UserData },
  DisableApiTermination: { Value: request.DisableApiTermination ?? false },
  DisableApiStop: { Value: request.DisableApiStop ?? false },
  InstanceInitiatedShutdownBehavior: { Value: request.InstanceInitiatedShutdownBehavior ?? 'stop' },
});

/** `primary` has the instance's own subnet and address. The request's top level is about the interface at index 0. */
export function interfaceOf(
  world: World,
  request: Request,
  asked: EC2.InstanceNetworkInterfaceSpecification,
  primary: EC2.Instance,
  at: number,
): EC2.InstanceNetworkInterface {
  const { DeviceIndex = 0, NetworkCardIndex = 0, DeleteOnTermination = !asked.NetworkInterfaceId } = asked;
  const { Description = '', InterfaceType = 'interface', EnaSrdSpecification, EnaQueueCount } = asked;
  const [top, own] = DeviceIndex + NetworkCardIndex === 0 ? [request, primary] : [{}, {}];
  const made = <Item>(count = 0, item: (n: number) => Item): Item[] =>
    Array.from({ length: count }, () => item(world.serial()));
  const ipv4 = (n: number): string => `172.31.${128 + (Math.floor(n / 250) % 64)}.${(n % 250) + 4}`;

  const PrivateIpAddress = own.PrivateIpAddress ?? asked.PrivateIpAddress ?? ipv4(world.serial());
  const secondary =
    asked.PrivateIpAddresses?.filter((one) => one.PrivateIpAddress !== PrivateIpAddress) ??
    made(asked.SecondaryPrivateIpAddressCount, (n) => ({ PrivateIpAddress: ipv4(n), Primary: false }));
  const ipv6 =
    asked.Ipv6Addresses ??
    top.Ipv6Addresses ??
    made(asked.Ipv6AddressCount ?? top.Ipv6AddressCount, (n) => ({ Ipv6Address: `2001:db8::${n.toString(16)}` }));
  const hasPrimaryIpv6 = asked.PrimaryIpv6 ?? top.EnablePrimaryIpv6 ?? false;
  return {
    Description: asked.NetworkInterfaceId ? '' : Description,
    InterfaceType,
    SubnetId: own.SubnetId ?? asked.SubnetId ?? primary.SubnetId,
    Groups: groupsOf(world, { ...top, NetworkInterfaces: [asked] }, at),
    PrivateIpAddress,
    PrivateIpAddresses: [{ PrivateIpAddress, Primary: true }, ...secondary],
    Ipv6Addresses: ipv6.map((one, i) => ({ IsPrimaryIpv6: hasPrimaryIpv6 && i === 0, ...one })),
    Ipv4Prefixes:
      asked.Ipv4Prefixes ?? made(asked.Ipv4PrefixCount, (n) => ({ Ipv4Prefix: `172.31.${192 + (n % 64)}.0/28` })),
    Ipv6Prefixes:
      asked.Ipv6Prefixes ?? made(asked.Ipv6PrefixCount, (n) => ({ Ipv6Prefix: `2001:db8:0:0:${n.toString(16)}::/80` })),
    ConnectionTrackingConfiguration: asked.ConnectionTrackingSpecification,
    Attachment: {
      DeviceIndex,
      NetworkCardIndex,
      DeleteOnTermination,
      AttachTime: new Date(at),
      EnaSrdSpecification,
      EnaQueueCount,
    },
  };
}
