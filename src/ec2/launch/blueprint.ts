import type {
  BlockDeviceMapping,
  Image,
  Instance,
  InstanceBlockDeviceMapping,
  InstanceNetworkInterface,
  InstanceNetworkInterfaceSpecification,
  RunInstancesCommandInput,
} from '@aws-sdk/client-ec2';
import { groupBy } from '../../util/group-by.js';
import { isPlain } from '../../util/plain.js';
import { isPending, launchedAt } from '../instances/state.js';

/** A request, or the data of a launch template. */
export type LaunchSettings = Partial<RunInstancesCommandInput>;

/** All that decides what a launch creates. */
export interface Blueprint {
  /** The request, laid over its launch template. */
  launch: LaunchSettings;
  /** The same, if EC2 also keeps those of the template's settings that a structure of the request leaves out. */
  merged: LaunchSettings;
  /** Absent if the AMI is gone, or may not be read. */
  image: Image | undefined;
  /** Likewise for the template, if the request names one. */
  templateUnknown: boolean;
}

/** `/dev/sdf` and `sdf` are one device. */
export const deviceKey = (name = ''): string => name.replace(/^\/dev\//, '');

type Slot = Pick<InstanceNetworkInterfaceSpecification, 'NetworkCardIndex' | 'DeviceIndex'>;
export const slotOf = ({ NetworkCardIndex = 0, DeviceIndex = 0 }: Slot = {}): string =>
  `${NetworkCardIndex}/${DeviceIndex}`;

/** Of the items with one key, keeps the last. */
const lastBy = <Item>(key: (item: Item) => unknown, ...lists: (Item[] | undefined)[]): Item[] => [
  ...new Map(lists.flatMap((list) => list ?? []).map((item) => [key(item), item])).values(),
];

const mergeDevices = (...lists: (BlockDeviceMapping[] | undefined)[]): BlockDeviceMapping[] =>
  lastBy(({ DeviceName }) => deviceKey(DeviceName), ...lists);

const hasEbs = ({ Ebs = {} }: BlockDeviceMapping): boolean => Object.keys(Ebs).length > 0;

/** Beside an `Ebs` that says something, a template's `NoDevice: '0'` does nothing: hashicorp/terraform-provider-aws#6433 */
const asLaunched = (device: BlockDeviceMapping): BlockDeviceMapping =>
  device.NoDevice && hasEbs(device) ? { ...device, NoDevice: undefined } : device;

/** A template, less what the request says in another field: its security groups, or its subnet. */
function lessOverridden(template: LaunchSettings, request: LaunchSettings): LaunchSettings {
  const { SecurityGroupIds, SecurityGroups, NetworkInterfaces, SubnetId } = request;
  const primary = NetworkInterfaces?.find((one) => slotOf(one) === slotOf());
  const hasGroups = [SecurityGroupIds, SecurityGroups, primary?.Groups].some((list) => list?.length);
  const overridden = { ...(hasGroups && { Groups: undefined }), ...(SubnetId && { SubnetId: undefined }) };
  return {
    ...template,
    ...(hasGroups && { SecurityGroupIds: undefined, SecurityGroups: undefined }),
    NetworkInterfaces: template.NetworkInterfaces?.map((one) =>
      slotOf(one) === slotOf() ? { ...one, ...overridden } : one,
    ),
  };
}

/** A request's own fields win over its template's: device by device, interface by interface, and tag by tag. */
export function overTemplate(
  request: LaunchSettings,
  given: LaunchSettings = {},
): Pick<Blueprint, 'launch' | 'merged'> {
  const template = lessOverridden(given, request);
  const specifications = [...(template.TagSpecifications ?? []), ...(request.TagSpecifications ?? [])];
  const profile = request.IamInstanceProfile;
  const launch: LaunchSettings = {
    ...template,
    ...request,
    IamInstanceProfile: profile?.Name || profile?.Arn ? profile : template.IamInstanceProfile,
    BlockDeviceMappings: mergeDevices(template.BlockDeviceMappings?.map(asLaunched), request.BlockDeviceMappings),
    NetworkInterfaces: lastBy(slotOf, template.NetworkInterfaces, request.NetworkInterfaces),
    TagSpecifications: [...groupBy(specifications, ({ ResourceType }) => ResourceType)].map(
      ([ResourceType, ofType]) => ({
        ResourceType,
        Tags: lastBy(
          ({ Key }) => Key,
          ofType.flatMap(({ Tags }) => Tags ?? []),
        ),
      }),
    ),
  };
  const structures = Object.entries(template).flatMap(([key, value]) =>
    isPlain(value) && key !== 'IamInstanceProfile'
      ? [[key, { ...value, ...(launch[key as keyof LaunchSettings] as object) }]]
      : [],
  );
  const NetworkInterfaces = launch.NetworkInterfaces?.map((own) => ({
    ...template.NetworkInterfaces?.find((one) => slotOf(one) === slotOf(own)),
    ...own,
  }));
  return { launch, merged: { ...launch, ...(Object.fromEntries(structures) as LaunchSettings), NetworkInterfaces } };
}

/** Every device that the AMI or the request names, as the request leaves it. */
export const devicesOf = ({ image, launch }: Blueprint): BlockDeviceMapping[] =>
  mergeDevices(image?.BlockDeviceMappings, launch.BlockDeviceMappings);

/** `NoDevice` is usually the empty string. */
export const isSuppressed = ({ NoDevice }: BlockDeviceMapping): boolean => NoDevice !== undefined;

/** Beside an `Ebs` that says something, a `VirtualName` does nothing: hashicorp/packer#1500 */
export const isInstanceStore = (device: BlockDeviceMapping): boolean => Boolean(device.VirtualName) && !hasEbs(device);
export const isVolume = (device: BlockDeviceMapping): boolean => !isSuppressed(device) && !isInstanceStore(device);

export const attachedAt = (
  { BlockDeviceMappings }: Instance,
  name: string | undefined,
): InstanceBlockDeviceMapping | undefined =>
  BlockDeviceMappings?.find(({ DeviceName, Ebs }) => Ebs?.VolumeId && deviceKey(DeviceName) === deviceKey(name));

/** An instance's volumes appear one by one. If we do not know which to expect, all are there only once it is no longer `pending`. */
export function showsAllVolumes(instance: Instance, blueprint: Blueprint): boolean {
  const named = devicesOf(blueprint).every((device) => !isVolume(device) || attachedAt(instance, device.DeviceName));
  if (blueprint.image && !blueprint.templateUnknown) return named;
  const hasRoot = instance.RootDeviceType === 'instance-store' || Boolean(instance.BlockDeviceMappings?.length);
  return named && hasRoot && !isPending(instance);
}

/** A first volume that was attached later than this after the launch has replaced another. */
const FIRST_VOLUME_MS = 180_000;

/**
 * Whether a volume came with the launch, whose volumes are attached within seconds of each other. A script can attach
 * one soon after, so the margin is wide only for a name that the launch used, or a volume that is deleted on termination.
 */
export function cameWithLaunch({ Ebs }: InstanceBlockDeviceMapping, instance: Instance, named: boolean): boolean {
  if (!Ebs?.AttachTime) return true;
  const times = (instance.BlockDeviceMappings ?? []).map((other) => other.Ebs?.AttachTime?.getTime() ?? Infinity);
  const firstAt = Math.min(...times, launchedAt(instance) + FIRST_VOLUME_MS || Infinity);
  return Ebs.AttachTime.getTime() - firstAt <= (named || Ebs.DeleteOnTermination ? 60_000 : 5000);
}

/** The attached volumes that the launch created. */
export function ownVolumes(instance: Instance, blueprint: Blueprint): InstanceBlockDeviceMapping[] {
  const devices = devicesOf(blueprint);
  return (instance.BlockDeviceMappings ?? []).filter((attached) => {
    const device = devices.find(({ DeviceName }) => deviceKey(DeviceName) === deviceKey(attached.DeviceName));
    // EC2 lists no instance-store device, so what it lists under such a name is a volume.
    const possible = device ? !isSuppressed(device) : !blueprint.image || blueprint.templateUnknown;
    return possible && cameWithLaunch(attached, instance, device !== undefined);
  });
}

/** The slots in which a launch creates an interface: the first, and those that it describes, unless given one by id. */
const newSlots = ({ launch }: Blueprint): string[] =>
  lastBy(slotOf, [{}], launch.NetworkInterfaces)
    .filter(({ NetworkInterfaceId }) => !NetworkInterfaceId)
    .map(slotOf);

/** The attached interfaces that the launch created. Only those are set to be deleted on termination from the start. */
export function ownInterfaces(instance: Instance, blueprint: Blueprint): InstanceNetworkInterface[] {
  const given = blueprint.launch.NetworkInterfaces?.map(({ NetworkInterfaceId }) => NetworkInterfaceId) ?? [];
  return (instance.NetworkInterfaces ?? []).filter(({ NetworkInterfaceId, Attachment }) => {
    if (given.includes(NetworkInterfaceId)) return false;
    return blueprint.templateUnknown
      ? Attachment?.DeleteOnTermination
      : newSlots(blueprint).includes(slotOf(Attachment));
  });
}

export const showsAllInterfaces = (instance: Instance, blueprint: Blueprint): boolean =>
  !isPending(instance) || ownInterfaces(instance, blueprint).length >= newSlots(blueprint).length;
