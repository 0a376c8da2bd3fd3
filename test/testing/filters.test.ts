// Each filter of the simulator finds what has its value, and nothing for another.
import * as EC2 from '@aws-sdk/client-ec2';
import { expect, test, vi } from 'vitest';
import { success, tagged, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

async function account() {
  const { ec2, aws } = world({ profiles: ['web'], propagationMs: 0, idDelayMs: 0, bootMs: [1000, 2000] });
  const send = (operation: string, input: object) =>
    success<Record<string, string>>(ec2.send(new EC2[`${operation}Command`](input)));
  const { KeyPairId } = await send('CreateKeyPair', { KeyName: 'k' });
  await send('CreateLaunchTemplate', { LaunchTemplateName: 'base', LaunchTemplateData: {} });
  await send('RunInstances', { ...tagged, KeyName: 'k', IamInstanceProfile: { Name: 'web' } });
  await vi.advanceTimersByTimeAsync(600_000);
  const [instance] = aws.instances();
  const { AllocationId } = await send('AllocateAddress', {});
  await send('AssociateAddress', { AllocationId, InstanceId: instance.InstanceId });
  return { send, KeyPairId, AllocationId, ...instance };
}

test('every filter', async () => {
  const { send, InstanceId, SubnetId, VpcId, SecurityGroups, NetworkInterfaces, Placement, KeyPairId, AllocationId } =
    await account();
  const [{ GroupId }] = SecurityGroups!;
  const zone = Placement?.AvailabilityZone;
  // prettier-ignore
  const FILTERS = {
    Instances: { 'instance-state-code': '16', 'instance-type': 't3.micro', 'image-id': 'ami-12345678', 'key-name': 'k', 'subnet-id': SubnetId, 'vpc-id': VpcId, 'availability-zone': zone, 'instance.group-id': GroupId, 'tag-key': 'Role' },
    InstanceStatus: { 'instance-state-name': 'running', 'instance-status.status': 'ok' },
    IamInstanceProfileAssociations: { state: 'associated' },
    Addresses: { 'allocation-id': AllocationId, 'instance-id': InstanceId },
    Images: { 'image-id': 'ami-12345678', state: 'available' },
    KeyPairs: { 'key-name': 'k', 'key-pair-id': KeyPairId },
    Vpcs: { 'vpc-id': VpcId, 'is-default': 'true', state: 'available' },
    Subnets: { 'subnet-id': SubnetId, 'availability-zone': zone, 'default-for-az': 'true', state: 'available' },
    AvailabilityZones: { 'zone-name': zone, state: 'available' },
    NetworkInterfaces: { 'network-interface-id': NetworkInterfaces?.[0].NetworkInterfaceId },
    SecurityGroups: { 'group-id': GroupId, 'vpc-id': VpcId },
    LaunchTemplates: { 'launch-template-name': 'base' },
    Volumes: { status: 'in-use', 'attachment.instance-id': InstanceId },
  };
  for (const [things, filters] of Object.entries(FILTERS)) {
    for (const [Name, value] of Object.entries(filters)) {
      const finds = async (one: unknown) => {
        const reply = await send(`Describe${things}`, { Filters: [{ Name, Values: [one] }] });
        return Object.values(reply).some((list) => Array.isArray(list) && list.length > 0);
      };
      expect([await finds(value), await finds('other')], `${things} ${Name}`).toEqual([true, false]);
    }
  }
});
