import type { EbsBlockDevice, Instance, NetworkInterface, Volume } from '@aws-sdk/client-ec2';
import { nameOf } from '../../iam/profile.js';
import { missingTags, type Tag, tagValue } from '../../input/tags.js';
import { relay } from '../../util/text.js';
import { isDead, reasonOf } from '../instances/state.js';
import {
  attachedAt,
  type Blueprint,
  cameWithLaunch,
  deviceKey,
  devicesOf,
  isSuppressed,
  ownInterfaces,
  ownVolumes,
} from '../launch/blueprint.js';
import { tagsFor } from '../tagging/plan.js';

/** One way in which an instance is not what was asked for. */
export interface Difference {
  /** Such as `InstanceType`, `Tags[Name]` or `BlockDeviceMappings[/dev/sdf].Ebs.VolumeSize`. */
  path: string;
  expected: string | number | boolean;
  /** `undefined` for something that is not there. */
  actual: string | number | boolean | undefined;
}

/** Something that was asked for and was not compared. */
export interface Unverified {
  path: string;
  reason: string;
}

/** The answer of `checkInstance`. */
export interface InstanceCheck {
  /** There are no differences. What is unverified does not count against it. */
  matches: boolean;
  differences: Difference[];
  unverified: Unverified[];
}

/** What EC2 says there is. */
export interface Actual {
  instance: Instance;
  volumes: Volume[];
  interfaces: NetworkInterface[];
}

type Finding = Difference | Unverified;
type Value = Difference['actual'];

/** Only what the request set counts. */
const differ = (path: string, expected: Value, actual: Value): Finding[] =>
  expected === undefined || expected === '' || expected === actual ? [] : [{ path, expected, actual }];

const isSet = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !(value instanceof Date)
    ? Object.values(value).some(isSet)
    : value !== undefined && value !== '';

/** Names the fields that are set, and never their values, which may be UserData. */
const notCompared = (prefix: string, fields: object): Finding[] =>
  Object.entries(fields).flatMap(([key, value]) =>
    isSet(value) ? { path: prefix + key, reason: 'checkInstance does not compare this field.' } : [],
  );

const without = (fields: object, names: string[]): object =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));

const COMPARED = ['ImageId', 'InstanceType', 'IamInstanceProfile', 'BlockDeviceMappings', 'TagSpecifications'];
const COMPARED_IN_VOLUME = ['VolumeSize', 'VolumeType', 'SnapshotId', 'Encrypted', 'KmsKeyId', 'DeleteOnTermination'];
/** These say how to launch, not what an instance is like. A template counts through its own fields. */
const ABOUT_THE_CALL = ['MinCount', 'MaxCount', 'ClientToken', 'DryRun', 'LaunchTemplate'];

const compareTags = (prefix: string, wanted: Tag[], actual: Tag[] | undefined): Finding[] =>
  missingTags(wanted, actual).map(({ Key, Value = '' }) => ({
    path: `${prefix}Tags[${Key}]`,
    expected: Value,
    actual: tagValue(actual, Key),
  }));

function compareProfile(
  { Name, Arn }: Blueprint['launch']['IamInstanceProfile'] = {},
  arn: string | undefined,
): Finding[] {
  const [field, expected, actual] = Name ? ['Name', Name, arn && nameOf(arn)] : ['Arn', Arn, arn];
  // IAM's names ignore case.
  return expected?.toLowerCase() === actual?.toLowerCase()
    ? []
    : differ(`IamInstanceProfile.${field}`, expected, actual);
}

function compareKey(path: string, key: string | undefined, arn: string | undefined): Finding[] {
  if (key?.includes('alias/')) return [{ path, reason: 'EC2 reports the key, not its alias.' }];
  return arn?.endsWith(`/${key}`) ? [] : differ(path, key, arn);
}

function compareVolume(path: string, wanted: EbsBlockDevice, volume: Volume): Finding[] {
  // A volume's performance follows its type. The old types take no figure of their own; any later one is taken to.
  const type = volume.VolumeType ?? '';
  const takesIops = (wanted.VolumeType ?? type) === type && !/^(gp2|st1|sc1|standard|)$/.test(type);
  const takesThroughput = takesIops && (type.startsWith('gp') || volume.Throughput !== undefined);
  const compared = [...COMPARED_IN_VOLUME, takesIops ? 'Iops' : '', takesThroughput ? 'Throughput' : ''];
  return [
    ...differ(`${path}.VolumeSize`, wanted.VolumeSize, volume.Size),
    ...differ(`${path}.VolumeType`, wanted.VolumeType, volume.VolumeType),
    ...(takesIops ? differ(`${path}.Iops`, wanted.Iops, volume.Iops) : []),
    ...(takesThroughput ? differ(`${path}.Throughput`, wanted.Throughput, volume.Throughput) : []),
    ...differ(`${path}.SnapshotId`, wanted.SnapshotId, volume.SnapshotId),
    // An account's default, or the snapshot, overrides a request for no encryption.
    ...differ(`${path}.Encrypted`, wanted.Encrypted || undefined, volume.Encrypted),
    ...compareKey(`${path}.KmsKeyId`, wanted.KmsKeyId, volume.KmsKeyId),
    ...notCompared(`${path}.`, without(wanted, compared)),
  ];
}

/** Three ways: the AMI and the request say which devices there must be, and the request alone what they must be like. */
function compareDevices(blueprint: Blueprint, { instance, volumes }: Actual): Finding[] {
  const { launch } = blueprint;
  return devicesOf(blueprint).flatMap((device): Finding[] => {
    const path = `BlockDeviceMappings[${device.DeviceName}]`;
    const attached = attachedAt(instance, device.DeviceName);
    if (isSuppressed(device)) {
      return attached && cameWithLaunch(attached, instance, false)
        ? differ(path, 'no device', attached.Ebs?.VolumeId)
        : [];
    }
    if (device.VirtualName) return [{ path, reason: 'EC2 does not report instance-store devices.' }];
    const requested = launch.BlockDeviceMappings?.find(
      ({ DeviceName }) => deviceKey(DeviceName) === deviceKey(device.DeviceName),
    );
    // A template that cannot be read may have left out a volume of the AMI.
    if (!attached && !requested && blueprint.templateUnknown) return [];
    const volume = volumes.find(({ VolumeId }) => VolumeId === attached?.Ebs?.VolumeId);
    if (!attached || !volume) return differ(path, 'attached', undefined);
    return [
      ...differ(
        `${path}.Ebs.DeleteOnTermination`,
        requested?.Ebs?.DeleteOnTermination,
        attached.Ebs?.DeleteOnTermination,
      ),
      ...compareVolume(`${path}.Ebs`, requested?.Ebs ?? {}, volume),
    ];
  });
}

function compareAllTags(blueprint: Blueprint, { instance, volumes, interfaces }: Actual): Finding[] {
  const { launch } = blueprint;
  const others = (launch.TagSpecifications ?? []).filter(
    ({ ResourceType = '', Tags }) =>
      Tags?.length && !['instance', 'volume', 'network-interface'].includes(ResourceType),
  );
  return [
    ...compareTags('', tagsFor(launch, 'instance'), instance.Tags),
    ...ownVolumes(instance, blueprint).flatMap(({ DeviceName, Ebs }) => {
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
    return [...differ('State', 'not terminated', instance.State?.Name), { path: 'State', reason }];
  }
  const gone = 'it no longer exists, or is no longer shared.';
  return [
    ...(launch.ImageId?.startsWith('resolve:ssm:')
      ? [{ path: 'ImageId', reason: 'It is a Systems Manager parameter, which may have changed since the launch.' }]
      : differ('ImageId', launch.ImageId, instance.ImageId)),
    ...differ('InstanceType', launch.InstanceType, instance.InstanceType),
    ...compareProfile(launch.IamInstanceProfile, instance.IamInstanceProfile?.Arn),
    ...compareDevices(blueprint, actual),
    ...compareAllTags(blueprint, actual),
    ...(image
      ? []
      : [{ path: 'BlockDeviceMappings', reason: `The volumes of AMI ${instance.ImageId} are unknown: ${gone}` }]),
    ...(templateUnknown ? [{ path: 'LaunchTemplate', reason: `The template's settings are unknown: ${gone}` }] : []),
    ...notCompared('', without(launch, [...COMPARED, ...ABOUT_THE_CALL])),
  ];
}

/** Compares what was asked for with what there is. Pure. */
export function compare(blueprint: Blueprint, actual: Actual): InstanceCheck {
  const all = findings(blueprint, actual);
  const differences = all.filter((finding) => 'expected' in finding);
  return { matches: differences.length === 0, differences, unverified: all.filter((finding) => 'reason' in finding) };
}
