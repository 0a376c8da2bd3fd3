// The check for a real account must be harmless there. The table itself runs in `npm run conformance`.
import { expect, test } from 'vitest';
import { Account } from './account.js';
import { check } from './check.js';
import { success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

test('it keeps no volume of an image, uses a type of the free plan, and says what it waits for', async () => {
  const kept = { DeviceName: '/dev/xvdb', Ebs: { VolumeSize: 30, DeleteOnTermination: false } };
  const { aws } = world({ propagationMs: 70_000, images: { 'ami-1': [{ DeviceName: '/dev/xvda', Ebs: {} }, kept] } });
  const lines: string[] = [];
  const { left } = await success(check(new Account(aws.clientConfig, 'ami-1'), (line) => lines.push(line)));

  const volumes = aws.instances().flatMap(({ BlockDeviceMappings = [] }) => BlockDeviceMappings);
  expect(new Set(volumes.map(({ Ebs }) => Ebs?.DeleteOnTermination))).toEqual(new Set([true]));
  expect(new Set(aws.instances().map(({ InstanceType }) => InstanceType))).toEqual(new Set(['t3.micro']));
  expect(left).toEqual([]);
  const waiting = expect.stringMatching(
    /^waiting For the first instance: RunInstances gives InvalidParameterValue, after \d+ s$/,
  );
  expect(lines.slice(0, 3)).toEqual([waiting, waiting, waiting]);
});
