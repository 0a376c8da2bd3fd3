import type * as EC2 from '@aws-sdk/client-ec2';
import { listAll } from './listing.js';
import { tagsFor } from './tags.js';
import { type Actions, AwsError, type World } from './world.js';

function idOf(world: World, name: string, at?: number): string {
  const id = world.keyPairs.get(name)?.KeyPairId;
  if (!id || !world.shows(id, at))
    throw new AwsError('InvalidKeyPair.NotFound', `The key pair '${name}' does not exist`);
  return id;
}

/** For a launch. A name that the simulator never created passes. */
export function checkKeyPair(world: World, name: string | undefined, at: number): void {
  if (name && (world.keyPairs.has(name) || world.deleted.has(`key ${name}`))) idOf(world, name, at);
}

function add(world: World, input: EC2.CreateKeyPairRequest): EC2.KeyPairInfo {
  const { KeyName = '', KeyType = 'rsa' } = input;
  if (world.keyPairs.has(KeyName))
    throw new AwsError('InvalidKeyPair.Duplicate', `The keypair '${KeyName}' already exists.`);
  const pair = {
    KeyName,
    KeyType,
    KeyPairId: world.addResource('key', tagsFor(input, 'key-pair')),
    KeyFingerprint: 'simulated',
  };
  world.keyPairs.set(KeyName, pair);
  return pair;
}

export const keyPairActions: Actions = {
  CreateKeyPair: (world, input: EC2.CreateKeyPairRequest) => ({
    ...add(world, input),
    KeyMaterial: 'A simulated key.',
  }),
  ImportKeyPair: add,
  // EC2 reports no error for a name that it does not know.
  DeleteKeyPair(world, input: EC2.DeleteKeyPairRequest) {
    for (const { KeyName = '', KeyPairId = '' } of world.keyPairs.values()) {
      if (KeyName !== input.KeyName && KeyPairId !== input.KeyPairId) continue;
      world.keyPairs.delete(KeyName);
      world.resources.delete(KeyPairId);
      world.deleted.add(`key ${KeyName}`);
    }
  },
  DescribeKeyPairs(world, input: EC2.DescribeKeyPairsRequest) {
    const ids = world.visible('key', [
      ...(input.KeyPairIds ?? []),
      ...(input.KeyNames ?? []).map((name) => idOf(world, name)),
    ]);
    const pairs = [...world.keyPairs.values()]
      .filter(({ KeyPairId = '' }) => ids.includes(KeyPairId))
      .map((pair) => ({ ...pair, Tags: world.tags(pair.KeyPairId) }));
    return {
      KeyPairs: listAll(pairs, input, { 'key-name': (one) => one.KeyName, 'key-pair-id': (one) => one.KeyPairId }),
    };
  },
};
