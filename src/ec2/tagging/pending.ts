import type { Instance, LaunchTemplateSpecification, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { type InputIssue, issue } from '../../core/errors.js';
import { tagValue } from '../../input/tags.js';
import { quote } from '../../util/text.js';
import { idsOf } from '../instances/state.js';
import { isInstanceStore } from '../launch/blueprint.js';
import { MOVABLE, tagsFor } from './plan.js';

/** The tagging that a launch still needs, as plain JSON. Every later release reads what an earlier one wrote. */
export interface PendingTags {
  version: 1;
  region?: string;
  /** The instances whose resources are to be tagged, less any that have died. */
  instanceIds: string[];
  /** The steps that are left, in order. */
  tags: {
    resourceType: 'instance' | 'network-interface' | 'spot-instances-request' | 'volume';
    tags: { Key: string; Value: string }[];
  }[];
  /** The parts of the request that tell the launch's own volumes and interfaces from any others. */
  launch: {
    LaunchTemplate?: { LaunchTemplateId?: string; LaunchTemplateName?: string; Version?: string };
    BlockDeviceMappings?: { DeviceName?: string; NoDevice?: string; VirtualName?: string }[];
    NetworkInterfaces?: { DeviceIndex?: number; NetworkCardIndex?: number; NetworkInterfaceId?: string }[];
  };
}

/** A template as an instance was launched from it. $Default and $Latest may have moved on since. */
export const templateAsUsed = (
  template: LaunchTemplateSpecification | undefined,
  instance: Instance | undefined,
): LaunchTemplateSpecification | undefined =>
  template && { ...template, Version: tagValue(instance?.Tags, 'aws:ec2launchtemplate:version') ?? template.Version };

export function pendingFor(
  input: RunInstancesCommandInput,
  types: PendingTags['tags'][number]['resourceType'][],
  instances: Instance[],
  region: string | undefined,
): PendingTags {
  const { LaunchTemplate, BlockDeviceMappings, NetworkInterfaces } = input;
  const pending: PendingTags = {
    version: 1,
    region,
    instanceIds: idsOf(instances),
    tags: types.map((resourceType) => ({
      resourceType,
      tags: tagsFor(input, resourceType).map(({ Key = '', Value = '' }) => ({ Key, Value })),
    })),
    launch: {
      LaunchTemplate: templateAsUsed(LaunchTemplate, instances[0]),
      BlockDeviceMappings: BlockDeviceMappings?.map((device) => ({
        DeviceName: device.DeviceName,
        NoDevice: device.NoDevice,
        VirtualName: isInstanceStore(device) ? device.VirtualName : undefined,
      })),
      NetworkInterfaces: NetworkInterfaces?.map(({ DeviceIndex, NetworkCardIndex, NetworkInterfaceId }) => ({
        DeviceIndex,
        NetworkCardIndex,
        NetworkInterfaceId,
      })),
    },
  };
  // Without its undefined fields, which stores such as DynamoDB refuse.
  return JSON.parse(JSON.stringify(pending)) as PendingTags;
}

const isListOf = <Item>(list: Item[] | undefined, accepts: (item: Partial<Item> | null) => unknown): boolean =>
  Array.isArray(list) && list.every(accepts);
const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null;

/** Finds a stored value that is damaged, or from a later release. */
export function pendingIssues(pending: PendingTags): InputIssue[] {
  const { version, instanceIds, tags, launch } = (pending ?? {}) as Partial<PendingTags>;
  if (typeof version === 'number' && version > 1) {
    const problem = `Version ${quote(version)} comes from a later release.`;
    return issue('pending.version', problem, 'Upgrade aws-settle.');
  }
  const whole =
    version === 1 &&
    isListOf(instanceIds, isName) &&
    isListOf(
      tags,
      (step) =>
        MOVABLE.some((type) => type === step?.resourceType) &&
        // A store that cannot hold empty strings may have left a value out.
        isListOf(step?.tags, (tag) => isName(tag?.Key) && (tag?.Value === undefined || typeof tag.Value === 'string')),
    ) &&
    isObject(launch) &&
    isListOf<object>(launch?.BlockDeviceMappings ?? [], isObject) &&
    isListOf<object>(launch?.NetworkInterfaces ?? [], isObject) &&
    [
      pending.region,
      ...Object.values(launch?.LaunchTemplate ?? {}),
      ...(launch?.BlockDeviceMappings ?? []).map(({ DeviceName }) => DeviceName),
    ].every((value) => typeof (value ?? '') === 'string');
  const fix = 'Give error.pending whole and with its strings as strings, parsed if it was stored as JSON.';
  return whole ? [] : issue('pending', 'This is not the pending of a TaggingError.', fix);
}
