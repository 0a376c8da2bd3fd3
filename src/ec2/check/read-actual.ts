import {
  DescribeInstanceAttributeCommand,
  DescribeNetworkInterfacesCommand,
  DescribeVolumesCommand,
  type EC2Client,
  type Instance,
  type NetworkInterface,
  type Volume,
} from '@aws-sdk/client-ec2';
import { batch } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { allPages, orThrow } from '../../core/lookup.js';
import { notFoundUpTo, request } from '../../core/retry.js';
import { isNetwork } from '../../rules/classify.js';
import { codeOf, fieldsOf } from '../../rules/thrown.js';
import type { Failure } from '../../sdk/outcome.js';
import { byIds } from '../instances/describe.js';
import { isDead } from '../instances/state.js';
import { type Blueprint, type LaunchSettings, ownInterfaces } from '../launch/blueprint.js';
import { tagsFor } from '../tagging/plan.js';
import type { Actual } from './compare.js';
import { ATTRIBUTES, type Described } from './fields.js';
import { isSet } from './finding.js';

const VOLUMES = byIds<Volume>(
  'DescribeVolumes',
  'volume-id',
  ({ VolumeId }) => VolumeId,
  (send, VolumeIds, Filters) =>
    allPages(
      (next) => send(() => new DescribeVolumesCommand({ VolumeIds, ...(Filters && { Filters }), ...next })),
      ({ Volumes }) => Volumes,
    ),
);

const INTERFACES = byIds<NetworkInterface>(
  'DescribeNetworkInterfaces',
  'network-interface-id',
  ({ NetworkInterfaceId }) => NetworkInterfaceId,
  (send, NetworkInterfaceIds, Filters) =>
    allPages(
      (next) =>
        send(() => new DescribeNetworkInterfacesCommand({ NetworkInterfaceIds, ...(Filters && { Filters }), ...next })),
      ({ NetworkInterfaces }) => NetworkInterfaces,
    ),
);

/** A failure that another try may not meet. To call its field unverified would let a check pass by chance. */
const mayPass = ({ reason, error }: Failure): boolean =>
  isNetwork(reason) ||
  ['throttled', 'contention', 'not-found'].includes(reason) ||
  Number(fieldsOf(error).$metadata?.httpStatusCode) >= 500;

/** Each takes a request, and a permission that a caller may lack, so only those that the launch sets are read. */
async function readAttributes(
  call: Call,
  ec2: EC2Client,
  { InstanceId }: Instance,
  launch: LaunchSettings,
): Promise<Described['attributes']> {
  const attributes: Described['attributes'] = {};
  for (const [field, Attribute] of Object.entries(ATTRIBUTES)) {
    if (!isSet(launch[field as keyof LaunchSettings])) continue;
    const command = (): DescribeInstanceAttributeCommand =>
      new DescribeInstanceAttributeCommand({ InstanceId, Attribute });
    const outcome = await request(call, ec2, 'DescribeInstanceAttribute', command);
    if (outcome.type !== 'answered' && mayPass(outcome)) throw outcome.error;
    attributes[field] = outcome.type === 'answered' ? outcome.output : codeOf(outcome.error);
  }
  return attributes;
}

/** Describes an instance's volumes and attributes, and its interfaces if their tags were asked for. */
export async function readActual(
  call: Call,
  ec2: EC2Client,
  instance: Instance,
  blueprint: Blueprint,
): Promise<Actual> {
  if (isDead(instance)) return { instance: { ...instance, attributes: {} }, volumes: [], interfaces: [] };
  const policy = notFoundUpTo(call.propagation);
  const volumeIds = (instance.BlockDeviceMappings ?? []).flatMap(({ Ebs }) => Ebs?.VolumeId ?? []);
  const interfaces = tagsFor(blueprint.launch, 'network-interface').length ? ownInterfaces(instance, blueprint) : [];
  const interfaceIds = interfaces.flatMap(({ NetworkInterfaceId }) => NetworkInterfaceId ?? []);
  return {
    instance: { ...instance, attributes: await readAttributes(call, ec2, instance, blueprint.launch) },
    volumes: orThrow(await batch(call, ec2, VOLUMES, volumeIds, { policy })),
    interfaces: orThrow(await batch(call, ec2, INTERFACES, interfaceIds, { policy })),
  };
}
