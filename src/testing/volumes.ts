import type * as EC2 from '@aws-sdk/client-ec2';
import { steadyInstance } from './instance-state.js';
import { list } from './listing.js';
import { tagsFor } from './tags.js';
import type { Actions, World } from './world.js';

const LEAST_IOPS: Record<string, number> = { gp3: 3000, gp3a: 1000 };

export function addVolume(world: World, ebs: EC2.EbsBlockDevice, tags: EC2.Tag[], at: number): string {
  const { VolumeSize: Size = 8, VolumeType = 'gp2', SnapshotId = '', Encrypted = false } = ebs;
  const VolumeId = world.addResource('vol', tags, at);
  // EC2 raises a volume's figures to its type's floor.
  const isGp3 = /^gp(?!2)/.test(VolumeType);
  const provisioned = /^(io|gp)/.test(VolumeType) ? Math.max(ebs.Iops ?? 3000, LEAST_IOPS[VolumeType] ?? 0) : undefined;
  const Iops = VolumeType === 'gp2' ? Math.max(100, 3 * Size) : provisioned;
  const Throughput = isGp3 ? Math.max(ebs.Throughput ?? 0, 125) : undefined;
  world.volumes.set(VolumeId, { ...ebs, VolumeId, Size, VolumeType, Iops, Throughput, SnapshotId, Encrypted });
  return VolumeId;
}

export const volumeActions: Actions = {
  CreateVolume: (world, input: EC2.CreateVolumeRequest) =>
    world.volumes.get(addVolume(world, { ...input, VolumeSize: input.Size }, tagsFor(input, 'volume'), Date.now())),
  DescribeVolumes(world, input: EC2.DescribeVolumesRequest) {
    const holders = new Map<string | undefined, string | undefined>();
    for (const { instance, death } of world.instances.values()) {
      for (const { Ebs } of death ? [] : (instance.BlockDeviceMappings ?? []))
        holders.set(Ebs?.VolumeId, instance.InstanceId);
    }
    const volumes = world.visible('vol', input.VolumeIds).map((VolumeId) => ({
      ...world.volumes.get(VolumeId),
      State: holders.has(VolumeId) ? 'in-use' : 'available',
      Attachments: holders.has(VolumeId) ? [{ VolumeId, InstanceId: holders.get(VolumeId), State: 'attached' }] : [],
      Tags: world.tags(VolumeId),
    }));
    return list(world, 'Volumes', volumes, input, {
      'volume-id': ({ VolumeId }) => VolumeId,
      status: ({ State }) => State,
      'attachment.instance-id': ({ VolumeId }) => holders.get(VolumeId),
    });
  },
  ModifyVolume(world, input: EC2.ModifyVolumeRequest) {
    for (const id of world.visible('vol', [input.VolumeId])) Object.assign(world.volumes.get(id) ?? {}, input);
  },
  AttachVolume(world, { InstanceId, VolumeId, Device }: EC2.AttachVolumeRequest) {
    const Ebs = { VolumeId: world.visible('vol', [VolumeId])[0], DeleteOnTermination: false, AttachTime: new Date() };
    steadyInstance(world, InstanceId).instance.BlockDeviceMappings?.push({ DeviceName: Device, Ebs });
  },
  DetachVolume(world, { VolumeId }: EC2.DetachVolumeRequest) {
    world.visible('vol', [VolumeId]);
    for (const { instance } of world.instances.values()) {
      instance.BlockDeviceMappings = instance.BlockDeviceMappings?.filter(({ Ebs }) => Ebs?.VolumeId !== VolumeId);
    }
  },
};
