import type * as EC2 from '@aws-sdk/client-ec2';
import { newPublicIp, privateAddress } from './addresses.js';
import { bootTime } from './instance-state.js';
import { attributesOf, interfaceOf, settingsOf } from './instance-settings.js';
import { checkKeyPair } from './key-pairs.js';
import { subnetOf } from './network.js';
import { resolveProfile } from './profiles.js';
import { groupsOf } from './security-groups.js';
import { tagsFor } from './tags.js';
import { findVersion } from './templates.js';
import { addVolume } from './volumes.js';
import { AwsError, type InstanceRecord, invalid, type World } from './world.js';

export type Request = Partial<EC2.RunInstancesRequest>;

const TAGGABLE = ['instance', 'volume', 'network-interface', 'spot-instances-request'];

/** Any Systems Manager parameter stands for the first image. */
const imageOf = ({ options }: World, { ImageId = '' }: Request): string =>
  ImageId.startsWith('resolve:ssm:') ? (Object.keys(options.images)[0] ?? ImageId) : ImageId;

/** The request with its template filled in. In the lists, a later entry wins over an earlier one. */
export function expand(world: World, request: Request): Request {
  if (!request.LaunchTemplate) return request;
  const { number, data } = findVersion(world, request.LaunchTemplate);
  const template = data as Request;
  // In a template, a NoDevice that is not empty does nothing beside an Ebs that says something.
  const devices = template.BlockDeviceMappings?.map(({ NoDevice, ...device }) =>
    NoDevice && Object.keys(device.Ebs ?? {}).length > 0 ? device : { ...device, NoDevice },
  );
  const interfaces = [...(template.NetworkInterfaces ?? []), ...(request.NetworkInterfaces ?? [])];
  const bySlot = new Map(interfaces.map((one) => [`${one.NetworkCardIndex ?? 0} ${one.DeviceIndex ?? 0}`, one]));
  return {
    ...template,
    ...((request.SecurityGroupIds ?? request.SecurityGroups) && {
      SecurityGroupIds: undefined,
      SecurityGroups: undefined,
    }),
    ...request,
    NetworkInterfaces: bySlot.size > 0 ? [...bySlot.values()] : undefined,
    LaunchTemplate: { Version: String(number) },
    BlockDeviceMappings: [...(devices ?? []), ...(request.BlockDeviceMappings ?? [])],
    TagSpecifications: [...(template.TagSpecifications ?? []), ...(request.TagSpecifications ?? [])],
  };
}

/** Refuses what EC2 would, and gives the profile's ARN. */
export function admit(world: World, request: Request, at = Date.now()): string | undefined {
  const { images, tagsAtLaunch } = world.options;
  if (!images[imageOf(world, request)]) {
    throw new AwsError('InvalidAMIID.NotFound', `The image id '[${request.ImageId}]' does not exist`);
  }
  const profileArn = resolveProfile(world, request.IamInstanceProfile, at);
  groupsOf(world, request, at);
  checkKeyPair(world, request.KeyName, at);
  for (const { ResourceType = '' } of request.TagSpecifications ?? []) {
    if (tagsAtLaunch === 'refused') {
      throw new AwsError(
        'UnsupportedOperation',
        'Specifying tags during instance launch is not supported in this region.',
      );
    }
    if (!TAGGABLE.includes(ResourceType) || (Array.isArray(tagsAtLaunch) && tagsAtLaunch.includes(ResourceType))) {
      throw invalid(`'${ResourceType}' is not a valid taggable resource type for this operation.`);
    }
    if (ResourceType === 'network-interface' && request.NetworkInterfaces?.every((one) => one.NetworkInterfaceId)) {
      throw invalid(
        'You cannot specify tags for network interfaces if there are no network interfaces being created by the request.',
      );
    }
    tagsFor(request, ResourceType);
  }
  return profileArn;
}

/** The volumes to create: the AMI's, as the request changes them. */
function volumesOf(
  image: EC2.BlockDeviceMapping[],
  requested: EC2.BlockDeviceMapping[] = [],
): [string | undefined, EC2.EbsBlockDevice][] {
  const volumes = new Map<string | undefined, EC2.EbsBlockDevice>();
  for (const { DeviceName, Ebs, NoDevice, VirtualName } of [...image, ...requested]) {
    const inherited = image.find((device) => device.DeviceName === DeviceName)?.Ebs;
    if (NoDevice !== undefined || (VirtualName && Object.keys(Ebs ?? {}).length === 0)) volumes.delete(DeviceName);
    else volumes.set(DeviceName, { DeleteOnTermination: true, ...inherited, ...Ebs });
  }
  return [...volumes];
}

export function addInstance(
  world: World,
  request: Request,
  profileArn: string | undefined,
  reservationId: string,
  at = Date.now(),
): InstanceRecord {
  const { images, tagsAtLaunch, volumeDelayMs, profileAtLaunch } = world.options;
  const { InstanceType = 'm1.small', ClientToken, LaunchTemplate } = request;
  const ImageId = imageOf(world, request);
  const subnet = subnetOf(world, request);
  const first = request.NetworkInterfaces?.find(({ DeviceIndex }) => !DeviceIndex);
  const image = images[ImageId] ?? [];
  const tags = (type: string): EC2.Tag[] => (tagsAtLaunch === 'dropped' ? [] : tagsFor(request, type));
  const version = LaunchTemplate ? [{ Key: 'aws:ec2launchtemplate:version', Value: LaunchTemplate.Version }] : [];
  const volumes = volumesOf(image, request.BlockDeviceMappings);
  const volumesShowAt = new Map<string | undefined, number>();
  const instance: EC2.Instance = {
    InstanceId: world.addResource('i', [...tags('instance'), ...version], at),
    ImageId,
    InstanceType,
    ClientToken,
    LaunchTime: new Date(at),
    // The options for a host name apply only to a new interface.
    ...settingsOf(
      { ...request, ...(first?.NetworkInterfaceId && { PrivateDnsNameOptions: {} }) },
      subnet.AvailabilityZone,
    ),
    SubnetId: subnet.SubnetId,
    VpcId: subnet.VpcId,
    ...privateAddress(
      world,
      subnet,
      request.PrivateIpAddress ??
        first?.PrivateIpAddress ??
        first?.PrivateIpAddresses?.find(({ Primary }) => Primary)?.PrivateIpAddress,
    ),
    SecurityGroups: groupsOf(world, request, at),
    RootDeviceName: image[0]?.DeviceName,
    RootDeviceType: 'ebs',
    BlockDeviceMappings: volumes.map(([DeviceName, ebs], i) => {
      const showsAt = at + (i + 1) * volumeDelayMs;
      const VolumeId = addVolume(world, ebs, tags('volume'), showsAt);
      volumesShowAt.set(VolumeId, showsAt);
      return {
        DeviceName,
        Ebs: {
          VolumeId,
          DeleteOnTermination: ebs.DeleteOnTermination,
          // A volume is attached with the launch, however late it shows.
          AttachTime: new Date(Math.min(showsAt, at + 1000)),
          Status: 'attached',
        },
      };
    }),
  };
  instance.NetworkInterfaces = [...(first ? [] : [{}]), ...(request.NetworkInterfaces ?? [])].map(
    (asked: EC2.InstanceNetworkInterfaceSpecification) => ({
      NetworkInterfaceId: asked.NetworkInterfaceId ?? world.addResource('eni', tags('network-interface'), at),
      ...interfaceOf(world, request, asked, instance, at),
    }),
  );
  if (instance.InstanceLifecycle === 'spot') {
    instance.SpotInstanceRequestId = world.addResource('sir', tags('spot-instances-request'), at);
  }
  const record: InstanceRecord = {
    instance,
    attributes: attributesOf(request),
    reservationId,
    volumesShowAt,
    runsAt: at + volumes.length * volumeDelayMs + bootTime(world),
  };
  if (first?.AssociatePublicIpAddress !== false) record.publicIp = newPublicIp(world);
  if (profileArn && profileAtLaunch === 'attached') {
    record.association = { id: `iip-assoc-${world.serial()}`, arn: profileArn, showsAt: at };
  }
  const fatal = world.strike('Boot');
  if (typeof fatal === 'object') record.death = { at: at + volumeDelayMs / 2, ...fatal };
  world.instances.set(instance.InstanceId ?? '', record);
  return record;
}
