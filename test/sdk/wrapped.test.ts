// A client whose requests pass our middleware is real, whatever its `send` is.
import { DescribeInstancesCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { mockClient } from 'aws-sdk-client-mock';
import { launchFirstAvailable, runInstances, waitForInstances } from 'aws-settle/ec2';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TAGS_REFUSED } from '../support/proxy.js';
import {
  failure,
  many,
  outcome,
  plain,
  success,
  tagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';
import { WRAPPERS } from '../support/wrapped.js';

useVirtualTime();

const keyed = { idempotencyKey: 'k' };
function spied(config) {
  const client = new EC2Client(config);
  vi.spyOn(client, 'send');
  return client;
}

describe.each(Object.entries({ ...WRAPPERS, spy: spied }))('from its first call, a client with a %s', (_, wrap) => {
  test('resolves only with its profile', async () => {
    const { aws } = world({ profiles: ['web'], propagationMs: 0, profileAtLaunch: 'dropped' });
    await success(runInstances(wrap(aws.clientConfig), withProfile()));
    expect(aws.instances()[0].IamInstanceProfile).toBeDefined();
  });

  test('hears of a duplicate', async () => {
    const { aws, ec2 } = world({ idDelayMs: 3000 });
    const [a, b] = ['subnet-a', 'subnet-b'].map((SubnetId) => ({ ...plain, SubnetId }));
    await success(runInstances(ec2, b, keyed));
    await vi.advanceTimersByTimeAsync(1000);
    const client = wrap(aws.clientConfig);
    const candidates = [a, b].map((input) => ({ client, input }));
    expect((await failure(launchFirstAvailable(candidates, keyed))).error.reason).toBe('duplicate');
  });

  test('finds an earlier launch that fell back to CreateTags', async () => {
    const { aws, ec2 } = world({ region: 'cn-north-1' });
    aws.inject({ action: 'RunInstances', effect: TAGS_REFUSED });
    await success(runInstances(ec2, tagged, keyed));
    aws.inject({ action: 'RunInstances', effect: 'throttled' });
    await success(runInstances(wrap(aws.clientConfig), tagged, keyed));
    expect(aws.instances()).toHaveLength(1);
  });

  test('makes an ordinary launch with one request', async () => {
    const { aws, story } = world();
    await success(runInstances(wrap(aws.clientConfig), tagged, keyed));
    expect(story()).toEqual(['RunInstances']);
  });
});

test("a wrapped client's calls share their requests", async () => {
  const { aws, sent } = world({ idDelayMs: 0, bootMs: 0, volumeDelayMs: 0 });
  const ec2 = WRAPPERS.subclass(aws.clientConfig);
  const { Instances } = await success(runInstances(ec2, { ...plain, MaxCount: 5 }));
  await success(many(5, (i) => waitForInstances(ec2, [Instances[i].InstanceId], 'running')));
  expect(sent('DescribeInstances')).toHaveLength(1);
});

describe('a client that has been real is a stub once it is mocked', () => {
  const described = { Instances: [{ InstanceId: 'i-1', LaunchTime: new Date(), Placement: {} }] };
  const input = { ...tagged, ...withProfile() };
  const account = { region: 'cn-north-1', profiles: ['web'], propagationMs: 0 };
  const reply = { Instances: [{ ...described.Instances[0], Tags: tagged.TagSpecifications[0].Tags }] };

  test('by aws-sdk-client-mock', async () => {
    const { ec2 } = world(account);
    await success(runInstances(ec2, input));
    const stub = mockClient(EC2Client);
    onTestFinished(() => stub.restore());
    stub.on(RunInstancesCommand).resolves(reply);
    expect(await outcome(runInstances(ec2, input, keyed))).toMatchObject({ ok: true, ms: 0 });
    expect(stub.commandCalls(DescribeInstancesCommand)).toEqual([]);
  });

  test('through the spy that had passed its requests on', async () => {
    const ec2 = spied(world(account).aws.clientConfig);
    await success(runInstances(ec2, input));
    vi.mocked(ec2.send)
      .mockClear()
      .mockResolvedValue(reply as never);
    expect(await outcome(runInstances(ec2, input, keyed))).toMatchObject({ ok: true, ms: 0 });
    expect(ec2.send).toHaveBeenCalledTimes(1);
  });
});
