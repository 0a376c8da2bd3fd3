import type { NetworkInterface, Volume } from '@aws-sdk/client-ec2';
import { missingTags, type Tag, tagValue } from '../../input/tags.js';
import { relay } from '../../util/text.js';
import { isDead, reasonOf } from '../instances/state.js';
import {
  attachedAt,
  type Blueprint,
  cameWithLaunch,
  deviceKey,
  devicesOf,
  isInstanceStore,
  isSuppressed,
  isVolume,
  type LaunchSettings,
  ownInterfaces,
  ownVolumes,
  slotOf,
} from '../launch/blueprint.js';
import { tagsFor } from '../tagging/plan.js';
import { type Described, INSTANCE, INTERFACE, VOLUME } from './fields.js';
import { byTable, type Difference, type Finding, NOT_SHOWN, type Unverified } from './finding.js';

/** The answer of `checkInstance`. */
export interface InstanceCheck {
  /** There are no differences. What is unverified does not count against it. */
  matches: boolean;
  differences: Difference[];
  unverified: Unverified[];
}

/** What EC2 says there is. */
export interface Actual {
  instance: Described;
  volumes: Volume[];
  interfaces: NetworkInterface[];
}

const compareTags = (prefix: string, wanted: Tag[], actual: Tag[] | undefined): Finding[] =>
  missingTags(wanted, actual).map(({ Key, Value = '' }) => ({
    path: `${prefix}Tags[${Key}]`,
    expected: Value,
    actual: tagValue(actual, Key),
  }));

/** The AMI and the request together say which devices must exist. Only the request says what their settings must be. */
function compareDevices(blueprint: Blueprint, { instance, volumes }: Actual): Finding[] {
  const { launch } = blueprint;
  return devicesOf(blueprint).flatMap((device): Finding[] => {
    const path = `BlockDeviceMappings[${device.DeviceName}]`;
    const attached = attachedAt(instance, device.DeviceName);
    if (isSuppressed(device)) {
      return attached && cameWithLaunch(attached, instance, false)
        ? [{ path, expected: 'no device', actual: attached.Ebs?.VolumeId }]
        : [];
    }
    if (isInstanceStore(device)) return [{ path, reason: 'EC2 does not report instance-store devices.' }];
    const requested = launch.BlockDeviceMappings?.find(
      ({ DeviceName }) => deviceKey(DeviceName) === deviceKey(device.DeviceName),
    );
    // A template that cannot be read may have left out a volume of the AMI.
    if (!attached && !requested && blueprint.templateUnknown) return [];
    const volume = volumes.find(({ VolumeId }) => VolumeId === attached?.Ebs?.VolumeId);
    if (!attached || !volume) return [{ path, expected: 'attached', actual: undefined }];
    // If the type differs, its IOPS and throughput will too, so only the type is reported.
    const isOtherType = (requested?.Ebs?.VolumeType ?? volume.VolumeType) !== volume.VolumeType;
    const wanted = { ...requested?.Ebs, ...(isOtherType && { Iops: undefined, Throughput: undefined }) };
    return byTable(VOLUME, wanted, { ...volume, Ebs: attached.Ebs }, `${path}.Ebs.`);
  });
}

/** By the API reference, these fields apply only to an interface that the launch creates. */
const FOR_NEW_INTERFACE =
  /\.(Description|Groups|PrivateIpAddress|SubnetId|AssociatePublicIpAddress)$|^PrivateDnsNameOptions\./;

/** EC2 ignores some fields for an interface that is given by id, so no new launch would mend a difference in them. */
function unlessIgnored(all: Finding[], interfaceId: string | undefined): Finding[] {
  const reason = 'It applies only to a new interface, and this one was given by its id.';
  return all.map((one) => (interfaceId && FOR_NEW_INTERFACE.test(one.path) ? { path: one.path, reason } : one));
}

function compareInterfaces(launch: LaunchSettings, instance: Described): Finding[] {
  return (['NetworkInterfaces', 'SecondaryInterfaces'] as const).flatMap((list) =>
    (launch[list] ?? []).flatMap((asked): Finding[] => {
      const path = `${list}[${asked.NetworkCardIndex ? slotOf(asked) : (asked.DeviceIndex ?? 0)}]`;
      // Every live instance has a network interface, so a reply with none is a fake's.
      if (!instance.NetworkInterfaces?.length) return [{ path, ...NOT_SHOWN }];
      const attached = instance[list]?.find(({ Attachment }) => slotOf(Attachment) === slotOf(asked));
      if (!attached) return [{ path, expected: 'attached', actual: undefined }];
      const id = 'NetworkInterfaceId' in asked ? asked.NetworkInterfaceId : undefined;
      return unlessIgnored(byTable(INTERFACE, asked, { ...attached, State: instance.State }, `${path}.`), id);
    }),
  );
}

/** Security groups by id and by name are compared as one set. */
const withOneGroupList = ({ SecurityGroupIds = [], SecurityGroups = [], ...rest }: LaunchSettings): LaunchSettings => ({
  ...rest,
  [SecurityGroupIds.length > 0 ? 'SecurityGroupIds' : 'SecurityGroups']: [...SecurityGroupIds, ...SecurityGroups],
});

const compareFields = (launch: LaunchSettings, instance: Described): Finding[] => [
  ...unlessIgnored(
    byTable(INSTANCE, withOneGroupList(launch), instance),
    launch.NetworkInterfaces?.find((one) => slotOf(one) === slotOf())?.NetworkInterfaceId,
  ),
  ...compareInterfaces(launch, instance),
];

/** AWS does not say whether a request's `MetadataOptions`, say, replace all of its template's, or only those that it sets. */
function compareReplaced({ launch, merged }: Blueprint, instance: Described): Finding[] {
  const known = new Set(compareFields(launch, instance).map(({ path }) => path));
  const reason = "It may not be as in the template, but the request's own settings may have replaced that.";
  return compareFields(merged, instance).flatMap(({ path }) => (known.has(path) ? [] : { path, reason }));
}

function compareAllTags(blueprint: Blueprint, { instance, volumes, interfaces }: Actual): Finding[] {
  const { launch } = blueprint;
  const others = (launch.TagSpecifications ?? []).filter(
    ({ ResourceType = '', Tags }) =>
      Tags?.length && !['instance', 'volume', 'network-interface'].includes(ResourceType),
  );
  // A volume at a name that the request gives must be as asked, even if it has replaced the launch's own.
  const requested = (launch.BlockDeviceMappings ?? [])
    .filter(isVolume)
    .flatMap(({ DeviceName }) => attachedAt(instance, DeviceName) ?? []);
  return [
    ...compareTags('', tagsFor(launch, 'instance'), instance.Tags),
    ...[...new Set([...ownVolumes(instance, blueprint), ...requested])].flatMap(({ DeviceName, Ebs }) => {
      const volume = volumes.find(({ VolumeId }) => VolumeId === Ebs?.VolumeId);
      return volume ? compareTags(`BlockDeviceMappings[${DeviceName}].`, tagsFor(launch, 'volume'), volume.Tags) : [];
    }),
    ...ownInterfaces(instance, blueprint).flatMap(({ NetworkInterfaceId: id, Attachment }) => {
      const { TagSet } = interfaces.find(({ NetworkInterfaceId }) => NetworkInterfaceId === id) ?? {};
      return compareTags(
        `NetworkInterfaces[${Attachment?.DeviceIndex ?? 0}].`,
        tagsFor(launch, 'network-interface'),
        TagSet,
      );
    }),
    ...others.map(({ ResourceType }) => ({
      path: `TagSpecifications[${ResourceType}]`,
      reason: 'These tags are not read.',
    })),
  ];
}

function findings(blueprint: Blueprint, actual: Actual): Finding[] {
  const { launch, image, templateUnknown } = blueprint;
  const { instance } = actual;
  // A dead instance has lost its volumes and its profile, and listing those would only hide why.
  if (isDead(instance)) {
    const reason = `The instance is ${instance.State?.Name}, so nothing else was compared: ${relay(reasonOf(instance))}`;
    return [
      { path: 'State', expected: 'not terminated', actual: instance.State?.Name },
      { path: 'State', reason },
    ];
  }
  const gone = 'it no longer exists, or is no longer shared.';
  return [
    ...compareFields(launch, instance),
    ...compareReplaced(blueprint, instance),
    ...compareDevices(blueprint, actual),
    ...compareAllTags(blueprint, actual),
    ...(image
      ? []
      : [{ path: 'BlockDeviceMappings', reason: `The volumes of AMI ${instance.ImageId} are unknown: ${gone}` }]),
    ...(templateUnknown ? [{ path: 'LaunchTemplate', reason: `The template's settings are unknown: ${gone}` }] : []),
  ];
}

/** Compares what was asked for with what there is. Pure. */
export function compare(blueprint: Blueprint, actual: Actual): InstanceCheck {
  const all = findings(blueprint, actual);
  const differences = all.filter((finding) => 'expected' in finding);
  return { matches: differences.length === 0, differences, unverified: all.filter((finding) => 'reason' in finding) };
}
