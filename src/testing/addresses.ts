import type * as EC2 from '@aws-sdk/client-ec2';
import { isDead, steadyInstance } from './instance-state.js';
import { listAll } from './listing.js';
import { tagsFor } from './tags.js';
import { type Actions, AwsError, type World } from './world.js';

/** From a range that is reserved for benchmarks, so that a script which connects to one reaches nobody. */
export function newPublicIp(world: World): string {
  const n = world.serial();
  return `198.18.${Math.floor(n / 250) % 256}.${(n % 250) + 1}`;
}

export function privateAddress(world: World, { CidrBlock = '' }: EC2.Subnet, given?: string): EC2.Instance {
  const [n, third] = [world.serial(), Number(CidrBlock.split('.')[2])];
  const PrivateIpAddress = given ?? `172.31.${third + (Math.floor(n / 250) % 16)}.${(n % 250) + 4}`;
  return { PrivateIpAddress, PrivateDnsName: `ip-${PrivateIpAddress.replaceAll('.', '-')}.ec2.internal` };
}

/** Addresses by id. One whose instance has terminated is free again. */
function addresses(world: World, ids?: (string | undefined)[]): EC2.Address[] {
  const found = world.visible('eipalloc', ids).flatMap((id) => world.addresses.get(id) ?? []);
  for (const address of found) {
    const record = world.instances.get(address.InstanceId ?? '');
    if (record && isDead(record)) address.InstanceId = address.AssociationId = undefined;
  }
  return found;
}

export const addressActions: Actions = {
  AllocateAddress(world, input: EC2.AllocateAddressRequest) {
    const AllocationId = world.addResource('eipalloc', tagsFor(input, 'elastic-ip'));
    const address = { AllocationId, PublicIp: newPublicIp(world), Domain: 'vpc' } as const;
    world.addresses.set(AllocationId, address);
    return address;
  },
  AssociateAddress(world, { AllocationId, InstanceId }: EC2.AssociateAddressRequest) {
    const [address = {}] = addresses(world, [AllocationId]);
    const refusal = (state: string): AwsError =>
      new AwsError(
        'InvalidInstanceID',
        `The ${state} instance '${InstanceId}' is not in a valid state for this operation.`,
      );
    steadyInstance(world, InstanceId, refusal);
    return Object.assign(address, { InstanceId, AssociationId: `eipassoc-${world.serial()}` });
  },
  DisassociateAddress(world, { AssociationId = '' }: EC2.DisassociateAddressRequest) {
    const address = addresses(world).find((one) => one.AssociationId === AssociationId);
    if (!address)
      throw new AwsError('InvalidAssociationID.NotFound', `The association ID '${AssociationId}' does not exist`);
    address.InstanceId = address.AssociationId = undefined;
  },
  ReleaseAddress(world, { AllocationId = '' }: EC2.ReleaseAddressRequest) {
    const [{ InstanceId, PublicIp } = {}] = addresses(world, [AllocationId]);
    if (InstanceId) throw new AwsError('InvalidIPAddress.InUse', `Address ${PublicIp} is in use.`);
    world.addresses.delete(AllocationId);
    world.resources.delete(AllocationId);
  },
  DescribeAddresses(world, input: EC2.DescribeAddressesRequest) {
    const found = addresses(world, input.AllocationIds)
      .filter(({ PublicIp = '' }) => input.PublicIps?.includes(PublicIp) ?? true)
      .map((address) => ({ ...address, Tags: world.tags(address.AllocationId) }));
    return {
      Addresses: listAll(found, input, {
        'allocation-id': (one) => one.AllocationId,
        'instance-id': (one) => one.InstanceId,
      }),
    };
  },
};
