import {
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
import { notFoundUpTo } from '../../core/retry.js';
import { byIds } from '../instances/describe.js';
import { isDead } from '../instances/state.js';
import { type Blueprint, ownInterfaces } from '../launch/blueprint.js';
import { tagsFor } from '../tagging/plan.js';
import type { Actual } from './compare.js';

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

/** Describes an instance's volumes, and its interfaces if their tags were asked for. */
export async function readActual(
  call: Call,
  ec2: EC2Client,
  instance: Instance,
  blueprint: Blueprint,
): Promise<Actual> {
  if (isDead(instance)) return { instance, volumes: [], interfaces: [] };
  const policy = notFoundUpTo(call.propagationTimeoutMs);
  const volumeIds = (instance.BlockDeviceMappings ?? []).flatMap(({ Ebs }) => Ebs?.VolumeId ?? []);
  const interfaces = tagsFor(blueprint.launch, 'network-interface').length ? ownInterfaces(instance, blueprint) : [];
  const interfaceIds = interfaces.flatMap(({ NetworkInterfaceId }) => NetworkInterfaceId ?? []);
  return {
    instance,
    volumes: orThrow(await batch(call, ec2, VOLUMES, volumeIds, { policy })),
    interfaces: orThrow(await batch(call, ec2, INTERFACES, interfaceIds, { policy })),
  };
}
