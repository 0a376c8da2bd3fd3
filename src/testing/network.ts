import type * as EC2 from '@aws-sdk/client-ec2';
import { steadyInstance } from './instance-state.js';
import { list, listAll } from './listing.js';
import { tagsFor } from './tags.js';
import { ACCOUNT, type Actions, type World } from './world.js';

type Placed = Pick<EC2.RunInstancesRequest, 'SubnetId' | 'NetworkInterfaces' | 'Placement'>;

export const DEFAULT_VPC = 'vpc-0000000000000000d';
export const DEFAULT_GROUP = 'sg-0000000000000000d';

const subnets = (world: World): EC2.Subnet[] =>
  ['a', 'b', 'c'].map((letter, i) => ({
    SubnetId: `subnet-0000000000000000${letter}`,
    VpcId: DEFAULT_VPC,
    AvailabilityZone: `${world.options.region}${letter}`,
    CidrBlock: `172.31.${16 * i}.0/20`,
    DefaultForAz: true,
    MapPublicIpOnLaunch: true,
    State: 'available',
  }));

export function addDefaultNetwork(world: World): void {
  for (const id of [DEFAULT_VPC, DEFAULT_GROUP, ...subnets(world).map(({ SubnetId = '' }) => SubnetId)]) {
    world.resources.set(id, { visibleAt: -Infinity, tags: new Map() });
  }
  const group = { GroupId: DEFAULT_GROUP, GroupName: 'default', VpcId: DEFAULT_VPC, OwnerId: ACCOUNT };
  world.securityGroups.set(DEFAULT_GROUP, { ...group, IpPermissions: [], IpPermissionsEgress: [] });
}

const subnetIdIn = ({ SubnetId, NetworkInterfaces }: Placed): string | undefined =>
  SubnetId ?? NetworkInterfaces?.find(({ DeviceIndex }) => !DeviceIndex)?.SubnetId;

/** The subnet of a launch. One that the simulator does not know passes, and is taken to be like the first. */
export function subnetOf(world: World, request: Placed): EC2.Subnet {
  const [id, all] = [subnetIdIn(request), subnets(world)];
  const known = all.find((one) =>
    id ? one.SubnetId === id : one.AvailabilityZone === request.Placement?.AvailabilityZone,
  );
  return known ?? { ...all[0], ...(id && { SubnetId: id }) };
}

/** The zones of a group's subnets. Those that the simulator does not know are taken to be spread over its zones. */
export function zonesOf(world: World, subnetIds: string[]): string[] {
  const all = subnets(world);
  const subnet = (id: string, i: number): EC2.Subnet | undefined =>
    all.find(({ SubnetId }) => SubnetId === id.trim()) ?? all[i % all.length];
  return [...new Set(subnetIds.flatMap((id, i) => subnet(id, i)?.AvailabilityZone ?? []))];
}

/** The zone in which a request's token holds, or nothing for the whole region. An unknown subnet is a zone of its own. */
export function zoneNamedBy(world: World, request: Placed): string {
  const id = subnetIdIn(request);
  const subnet = subnets(world).find(({ SubnetId }) => SubnetId === id);
  return request.Placement?.AvailabilityZone ?? subnet?.AvailabilityZone ?? id ?? '';
}

export const networkActions: Actions = {
  DescribeVpcs(world, input: EC2.DescribeVpcsRequest) {
    const vpcs = world.visible('vpc', input.VpcIds).map((VpcId) => ({
      VpcId,
      CidrBlock: '172.31.0.0/16',
      IsDefault: true,
      State: 'available',
      Tags: world.tags(VpcId),
    }));
    return list(world, 'Vpcs', vpcs, input, {
      'vpc-id': ({ VpcId }) => VpcId,
      'is-default': () => true,
      isDefault: () => true,
      state: ({ State }) => State,
    });
  },
  DescribeSubnets(world, input: EC2.DescribeSubnetsRequest) {
    const found = world
      .visible('subnet', input.SubnetIds)
      .map((SubnetId) => ({ ...subnetOf(world, { SubnetId }), Tags: world.tags(SubnetId) }));
    return list(world, 'Subnets', found, input, {
      'subnet-id': ({ SubnetId }) => SubnetId,
      'vpc-id': ({ VpcId }) => VpcId,
      'availability-zone': ({ AvailabilityZone }) => AvailabilityZone,
      'default-for-az': () => true,
      defaultForAz: () => true,
      state: ({ State }) => State,
    });
  },
  DescribeAvailabilityZones(world, input: EC2.DescribeAvailabilityZonesRequest) {
    const zones = subnets(world)
      .map(({ AvailabilityZone = '' }) => ({
        ZoneName: AvailabilityZone,
        RegionName: world.options.region,
        State: 'available',
      }))
      .filter(({ ZoneName }) => input.ZoneNames?.includes(ZoneName) ?? true);
    return {
      AvailabilityZones: listAll(zones, input, {
        'zone-name': ({ ZoneName }) => ZoneName,
        state: ({ State }) => State,
      }),
    };
  },
  CreateNetworkInterface: (world, input: EC2.CreateNetworkInterfaceRequest) => ({
    NetworkInterface: { NetworkInterfaceId: world.addResource('eni', tagsFor(input, 'network-interface')) },
  }),
  DescribeNetworkInterfaces(world, input: EC2.DescribeNetworkInterfacesRequest) {
    const found = world
      .visible('eni', input.NetworkInterfaceIds)
      .map((id) => ({ NetworkInterfaceId: id, TagSet: world.tags(id) }));
    return list(world, 'NetworkInterfaces', found, input, { 'network-interface-id': (one) => one.NetworkInterfaceId });
  },
  AttachNetworkInterface(world, { InstanceId, NetworkInterfaceId, DeviceIndex }: EC2.AttachNetworkInterfaceRequest) {
    const Attachment = { DeviceIndex, DeleteOnTermination: false };
    steadyInstance(world, InstanceId).instance.NetworkInterfaces?.push({ NetworkInterfaceId, Attachment });
  },
};
