import {
  AttachNetworkInterfaceCommand,
  AttachVolumeCommand,
  CreateNetworkInterfaceCommand,
  CreateVolumeCommand,
  DetachVolumeCommand,
  EC2Client,
} from '@aws-sdk/client-ec2';
import { createLaunchTemplate, resumeTagging, runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import storedPending from '../data/pending-v1.json' with { type: 'json' };
import {
  EVERY_TYPE,
  failure,
  outcome,
  plain,
  refusal,
  specifications,
  success,
  tagged,
  untagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

const typesOf = ({ input }) => input.TagSpecifications?.map(({ ResourceType }) => ResourceType) ?? [];

describe('tags that are refused at launch', () => {
  test.each(['cn-north-1', 'us-gov-west-1', 'us-east-1'])('follow it in %s, on late volumes too', async (region) => {
    const w = world({ region, tagsAtLaunch: 'refused', idDelayMs: 3000, volumeDelayMs: 5000 });
    const output = await success(runInstances(w.ec2, { ...tagged, MaxCount: 2 }, { onEvent: w.onEvent }));
    expect(w.aws.instances().flatMap(({ BlockDeviceMappings }) => BlockDeviceMappings)).toHaveLength(4);
    expect(untagged(w)).toEqual([]);
    expect(output.Instances?.map(({ Tags }) => Tags)).toEqual(Array(2).fill([{ Key: 'Role', Value: 'instance' }]));
    expect(w.story()).toContain('CreateTags: InvalidInstanceID.NotFound');
    expect(
      w.events
        .map(({ type }) => type)
        .filter((type) => type !== 'retry')
        .slice(0, 3),
    ).toEqual(['tag-fallback', 'launched', 'tagged']);
  });

  test('reach Spot requests', async () => {
    const w = world({ tagsAtLaunch: ['spot-instances-request'] });
    const TagSpecifications = specifications('instance', 'spot-instances-request');
    await success(runInstances(w.ec2, { ...plain, TagSpecifications, InstanceMarketOptions: { MarketType: 'spot' } }));
    expect(untagged(w, ['instance', 'spot-instances-request'])).toEqual([]);
  });

  test('reach 400 instances and their 800 volumes in batches', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    await success(runInstances(w.ec2, { ...tagged, MaxCount: 400 }));
    const batches = w.sent('CreateTags').filter(({ outcome }) => outcome === 'ok');
    expect(batches.map(({ input }) => (input.Resources as string[]).length)).toEqual(Array(8).fill(200));
    expect(untagged(w)).toEqual([]);
  });

  test('move only if they are of the refused type', async () => {
    const w = world({ tagsAtLaunch: ['network-interface'] });
    await success(runInstances(w.ec2, tagged));
    expect(w.sent('RunInstances').map(typesOf)).toEqual([EVERY_TYPE, ['instance', 'volume']]);
    expect(w.sent('CreateTags').every(({ input }) => /^eni-/.test(String(input.Resources)))).toBe(true);
    expect(untagged(w)).toEqual([]);
  });

  test('are remembered by that client, and no other', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    for (const client of [w.ec2, w.ec2, new EC2Client(w.aws.clientConfig)]) await success(runInstances(client, tagged));
    expect(w.sent('RunInstances').map(typesOf)).toEqual([EVERY_TYPE, [], [], EVERY_TYPE, []]);
    expect(untagged(w)).toEqual([]);
  });

  test('keep their text', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    const tags = { '<a&b>': '"x" &amp; \'y\'', 名前: '🚀 +%20=', Empty: '' };
    const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
    await success(runInstances(w.ec2, { ...plain, TagSpecifications: [{ ResourceType: 'instance', Tags }] }));
    expect(w.aws.tagsOf(w.aws.instances()[0].InstanceId)).toEqual(tags);
  });

  test('stay off an interface that the launch was given', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    const { NetworkInterface } = await success(w.ec2.send(new CreateNetworkInterfaceCommand({ SubnetId: 's' })));
    const given = NetworkInterface?.NetworkInterfaceId;
    const NetworkInterfaces = [{ DeviceIndex: 0, NetworkInterfaceId: given }, { DeviceIndex: 1 }];
    await success(runInstances(w.ec2, { ...tagged, NetworkInterfaces }));
    expect(untagged(w)).toEqual([given]);
  });

  test('reach the volumes of a launch template, and of an AMI that may not be read', async () => {
    const w = world({ tagsAtLaunch: 'refused', volumeDelayMs: 4000 });
    const LaunchTemplateData = {
      BlockDeviceMappings: [{ DeviceName: '/dev/sdf', Ebs: { DeleteOnTermination: false } }],
    };
    await success(createLaunchTemplate(w.ec2, { LaunchTemplateName: 'base', LaunchTemplateData }));
    w.aws.inject({ action: 'DescribeImages', effect: 'denied', times: Infinity });
    await success(runInstances(w.ec2, { ...tagged, LaunchTemplate: { LaunchTemplateName: 'base' } }));
    expect(w.aws.instances()[0].BlockDeviceMappings).toHaveLength(3);
    expect(untagged(w)).toEqual([]);
  });

  test('cost one read of the template and one of the AMI, however many types move', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    await success(createLaunchTemplate(w.ec2, { LaunchTemplateName: 'base', LaunchTemplateData: {} }));
    await success(runInstances(w.ec2, { ...tagged, LaunchTemplate: { LaunchTemplateName: 'base' } }));
    expect(w.sent('DescribeLaunchTemplateVersions')).toHaveLength(1);
    expect(w.sent('DescribeImages')).toHaveLength(1);
    expect(untagged(w)).toEqual([]);
  });

  test('cannot be moved out of a launch template, which the error says', async () => {
    const { ec2, sent } = world({ tagsAtLaunch: 'refused' });
    const LaunchTemplateData = { TagSpecifications: specifications('instance') };
    await success(createLaunchTemplate(ec2, { LaunchTemplateName: 'base', LaunchTemplateData }));
    const { error } = await failure(runInstances(ec2, { ...tagged, LaunchTemplate: { LaunchTemplateName: 'base' } }));
    expect(error).toMatchObject({ name: 'InvalidInputError', issues: [{ path: 'LaunchTemplate' }] });
    expect(error.message).toContain('cannot be moved');
    expect(sent('RunInstances')).toHaveLength(2);
  });
});

test('a profile error and a denial never strip tags', async () => {
  const { aws, ec2, sent } = world({ region: 'cn-north-1', profiles: ['web'] });
  setTimeout(() => aws.inject({ effect: 'denied' }), 3000);
  const { error } = await failure(runInstances(ec2, { ...withProfile(), ...tagged }));
  expect(error.name).toBe('UnauthorizedOperation');
  expect(new Set(sent('RunInstances').map((request) => typesOf(request).length))).toEqual(new Set([3]));
});

test('a specification for something that the launch does not create is left out, with an event', async () => {
  const { ec2, story, events, onEvent } = world();
  const NetworkInterfaces = [{ DeviceIndex: 0, NetworkInterfaceId: 'eni-given' }];
  await success(runInstances(ec2, { ...tagged, NetworkInterfaces }, { onEvent }));
  expect(story()).toEqual(['RunInstances: InvalidParameterValue', 'RunInstances']);
  expect(events[0]).toMatchObject({ type: 'tags-skipped', resourceType: 'network-interface' });
});

describe('the tagging option', () => {
  test("'at-launch' never falls back", async () => {
    const { ec2, story } = world({ tagsAtLaunch: 'refused' });
    await failure(runInstances(ec2, tagged, { tagging: 'at-launch' }));
    expect(story()).toEqual(['RunInstances: UnsupportedOperation']);
  });

  test("'at-launch' reports dropped tags", async () => {
    const { ec2, story } = world({ region: 'cn-north-1', tagsAtLaunch: 'dropped' });
    expect((await failure(runInstances(ec2, tagged, { tagging: 'at-launch' }))).error.name).toBe('TaggingError');
    expect(story()).toEqual(['RunInstances']);
  });

  test("'after-launch' always uses CreateTags", async () => {
    const w = world();
    await success(runInstances(w.ec2, tagged, { tagging: 'after-launch' }));
    expect(w.sent('RunInstances').map(typesOf)).toEqual([[]]);
    expect(untagged(w)).toEqual([]);
  });
});

describe('tags that are dropped silently', () => {
  test.each([{ region: 'cn-north-1' }, { region: 'us-iso-east-1' }, { endpoint: 'http://127.0.0.1:1' }])(
    'are repaired on %o',
    async (config) => {
      const w = world({ tagsAtLaunch: 'dropped' });
      await success(runInstances(new EC2Client({ ...w.aws.clientConfig, ...config }), tagged, { onEvent: w.onEvent }));
      expect(untagged(w)).toEqual([]);
      expect(w.events[1]).toMatchObject({ type: 'tag-fallback', reason: 'dropped' });
    },
  );

  test('are repaired when there are no instance tags to show the loss', async () => {
    const w = world({ region: 'cn-north-1', tagsAtLaunch: 'dropped' });
    await success(runInstances(w.ec2, { ...plain, TagSpecifications: specifications('volume') }));
    expect(untagged(w, ['volume'])).toEqual([]);
  });

  test('cost nothing where they arrive', async () => {
    const { ec2, story } = world({ region: 'cn-north-1' });
    await success(runInstances(ec2, tagged));
    expect(story()).toEqual(['RunInstances']);
  });
});

describe('TaggingError', () => {
  async function stoppedLaunch() {
    const w = world({ region: 'cn-north-1', tagsAtLaunch: 'refused' });
    w.aws.inject({ action: 'CreateTags', effect: 'denied' });
    const BlockDeviceMappings = [{ DeviceName: '/dev/sdf', Ebs: { VolumeSize: 10 } }];
    const { error } = await failure(runInstances(w.ec2, { ...tagged, BlockDeviceMappings, UserData: 'c2VjcmV0' }));
    return { ...w, error };
  }

  test('carries the ids, the cause and no UserData', async () => {
    const { aws, error } = await stoppedLaunch();
    const [{ InstanceId }] = aws.instances();
    expect(error).toMatchObject({
      name: 'TaggingError',
      created: 'yes',
      instanceIds: [InstanceId],
      output: { Instances: [{ InstanceId }] },
      cause: { name: 'UnauthorizedOperation' },
    });
    expect(JSON.stringify({ ...error, message: error.message })).not.toContain('c2VjcmV0');
  });

  test('leaves plain JSON that another client finishes, and can finish again', async () => {
    const w = await stoppedLaunch();
    const pending = JSON.parse(JSON.stringify(w.error.pending));
    expect(pending).toStrictEqual(w.error.pending);
    for (let i = 0; i < 2; i++) await success(resumeTagging(new EC2Client(w.aws.clientConfig), pending));
    expect(untagged(w)).toEqual([]);
  });

  // Users have stored such values. Never edit that file: add another for a new version.
  test('a stored pending of version 1 still opens', async () => {
    const w = await stoppedLaunch();
    await success(resumeTagging(w.ec2, { ...storedPending, instanceIds: w.error.instanceIds } as never));
    expect(untagged(w)).toEqual([]);
  });

  test('resuming a day later leaves alone what has been attached since', async () => {
    const w = await stoppedLaunch();
    const [InstanceId] = w.error.instanceIds;
    const { VolumeId } = await success(w.ec2.send(new CreateVolumeCommand({ AvailabilityZone: 'a', Size: 1 })));
    const { NetworkInterface } = await success(w.ec2.send(new CreateNetworkInterfaceCommand({ SubnetId: 's' })));
    const { NetworkInterfaceId } = NetworkInterface!;
    await vi.advanceTimersByTimeAsync(86_400_000);
    await success(w.ec2.send(new AttachVolumeCommand({ InstanceId, VolumeId, Device: '/dev/sdg' })));
    await success(w.ec2.send(new AttachNetworkInterfaceCommand({ InstanceId, NetworkInterfaceId, DeviceIndex: 1 })));
    await success(resumeTagging(w.ec2, w.error.pending));
    expect(untagged(w)).toEqual([VolumeId, NetworkInterfaceId]);
  });

  test.each([0, 1])(
    'an id that EC2 has forgotten does not keep the live ones from their tags (from step %d)',
    async (step) => {
      const w = await stoppedLaunch();
      const { instanceIds, tags } = w.error.pending;
      const pending = { ...w.error.pending, instanceIds: ['i-forgotten', ...instanceIds], tags: tags.slice(step) };
      const cutShort = await failure(resumeTagging(w.ec2, pending, { timeoutMs: 10_000 }));
      expect(untagged(w, EVERY_TYPE.slice(step))).toEqual([]);
      expect(cutShort.error.pending.instanceIds).toEqual(['i-forgotten']);

      const { error, ms } = await failure(resumeTagging(w.ec2, pending));
      expect(error.message).toContain('no longer knows i-forgotten');
      expect(error.pending.instanceIds).toEqual([]);
      expect(ms).toBeLessThan(20_000);
    },
  );

  test('ids that are all unknown, as in another account, stay in pending', async () => {
    const pending = { ...storedPending, instanceIds: ['i-1', 'i-2'] };
    const { error, ms } = await failure(resumeTagging(world({ region: 'cn-north-1' }).ec2, pending as never));
    expect(error.pending).toEqual(pending);
    expect(ms).toBeGreaterThan(180_000);
  });

  test('resuming with no ids describes and tags nothing', async () => {
    const { aws, ec2 } = world({ region: 'cn-north-1' });
    await success(resumeTagging(ec2, { ...storedPending, instanceIds: [] } as never));
    expect(aws.requests).toEqual([]);
  });

  test.each([
    ['pending', undefined],
    ['pending', JSON.stringify(storedPending)],
    ['pending', { ...storedPending, tags: [null] }],
    ['pending', { ...storedPending, tags: [{ resourceType: 'instance', tags: [{ Key: 'a', Value: { S: 'x' } }] }] }],
    ['pending', { ...storedPending, tags: [{ resourceType: 'instance', tags: [{ Key: 7, Value: 'x' }] }] }],
    ['pending', { ...storedPending, launch: { BlockDeviceMappings: [{ DeviceName: 7 }] } }],
    ['pending.version', { ...storedPending, version: 2 }],
    ['pending.region', { ...storedPending, region: 'eu-west-1' }],
  ])('resumeTagging refuses a bad %s (%#)', async (path, pending) => {
    const { error } = await failure(resumeTagging(world({ region: 'cn-north-1' }).ec2, pending as never));
    expect(error).toMatchObject({ name: 'InvalidInputError', issues: [{ path }] });
  });

  test('comes after propagationTimeoutMs when a volume never shows', async () => {
    const { ec2 } = world({ tagsAtLaunch: 'refused', volumeDelayMs: 600_000 });
    const { error, ms } = await failure(runInstances(ec2, tagged, { propagationTimeoutMs: 10_000 }));
    expect(error).toMatchObject({ name: 'TaggingError', message: expect.stringContaining('not every volume') });
    expect(ms).toBeLessThan(14_000);
  });

  test('comes at once, with the reason, when an instance dies before its volumes show', async () => {
    const w = world({ tagsAtLaunch: 'refused', volumeDelayMs: 6000 });
    w.aws.inject({ action: 'Boot', effect: refusal('Client.InternalError', 'Client.InvalidKMSKey.InvalidState') });
    const { error, ms } = await failure(runInstances(w.ec2, { ...tagged, MaxCount: 2 }));
    expect(error.message).toContain('Client.InvalidKMSKey.InvalidState');
    expect(ms).toBeLessThan(5000);
    expect(error.instanceIds).toHaveLength(2);

    await success(resumeTagging(w.ec2, error.pending));
    const [dead] = w.aws.instances();
    expect(untagged(w)).toEqual(dead.BlockDeviceMappings?.map(({ Ebs }) => Ebs?.VolumeId));
  });
});

describe('sending tags again as a precaution', () => {
  const ofVolumes = { ...plain, TagSpecifications: specifications('volume') };

  test.each(['CreateTags', 'DescribeInstances'])('ends at a denial of %s, and the launch stands', async (action) => {
    const { aws, ec2, events, onEvent } = world({ region: 'us-gov-west-1' });
    aws.inject({ action, effect: 'denied', times: Infinity });
    await success(runInstances(ec2, ofVolumes, { onEvent }));
    expect(events.at(-1)).toMatchObject({ type: 'tags-unconfirmed', resourceTypes: ['volume'] });
  });

  test('does not say at the deadline that tags are missing', async () => {
    const { ec2 } = world({ region: 'us-gov-west-1' });
    const { error } = await failure(runInstances(ec2, ofVolumes, { timeoutMs: 500 }));
    expect(error).toMatchObject({ name: 'TaggingError', message: expect.stringContaining('tags may be missing') });
  });

  test.each([
    [['volume'], specifications('network-interface', 'volume')],
    ['dropped', specifications('instance')],
  ])('does not excuse tags that were left out or dropped: %j', async (tagsAtLaunch, TagSpecifications) => {
    const { aws, ec2 } = world({ region: 'us-gov-west-1', tagsAtLaunch: tagsAtLaunch as never });
    aws.inject({ action: 'CreateTags', effect: 'denied', times: Infinity });
    const { error } = await failure(runInstances(ec2, { ...plain, TagSpecifications }));
    expect(error).toMatchObject({ name: 'TaggingError', message: expect.stringContaining('tags are missing') });
  });
});

test('a late repeat does not wait for a volume that has been detached since', async () => {
  const w = world({ tagsAtLaunch: 'refused' });
  const launch = () => runInstances(w.ec2, tagged, { idempotencyKey: 'k' });
  await success(launch());
  await vi.advanceTimersByTimeAsync(600_000);
  await success(
    w.ec2.send(new DetachVolumeCommand({ VolumeId: w.aws.instances()[0].BlockDeviceMappings![1].Ebs!.VolumeId })),
  );
  const { ok, ms } = await outcome(launch());
  expect([ok, ms < 10_000]).toEqual([true, true]);
});

test('tags for a Spot request are not waited for where the instance has none', async () => {
  const w = world();
  const [{ InstanceId }] = (await success(runInstances(w.ec2, plain))).Instances;
  const tags = [{ resourceType: 'spot-instances-request' as const, tags: [{ Key: 'a', Value: 'b' }] }];
  const { ok, ms } = await outcome(resumeTagging(w.ec2, { version: 1, instanceIds: [InstanceId], launch: {}, tags }));
  expect([ok, ms < 5000, w.sent('CreateTags')]).toEqual([true, true, []]);
});
