import * as EC2 from '@aws-sdk/client-ec2';
import { checkInstance, createLaunchTemplate, runInstances } from 'aws-settle/ec2';
import type { SimulatorOptions } from 'aws-settle/testing';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import {
  failure,
  outcome,
  plain,
  success,
  tagged,
  useVirtualTime,
  withProfile,
  type World,
  world,
} from '../support/world.js';

useVirtualTime();

const MATCH = { matches: true, differences: [], unverified: [] };

/** Launches, and lets the instance grow old. */
async function launched(input: EC2.RunInstancesCommandInput, options: SimulatorOptions | World = {}) {
  const w = 'aws' in options ? options : world({ profiles: ['web', 'db'], propagationMs: 0, ...options });
  const InstanceId = (await success(runInstances(w.ec2, input))).Instances![0].InstanceId!;
  await vi.advanceTimersByTimeAsync(600_000);
  return {
    ...w,
    InstanceId,
    check: (asked = input) => success(checkInstance(w.ec2, InstanceId, asked)),
    change: (command: unknown) => success(w.ec2.send(command as EC2.CreateVolumeCommand)),
  };
}

test('straight after a launch it waits for the instance and its volumes, and only reads', async () => {
  const { aws, ec2 } = world({ idDelayMs: 4000, volumeDelayMs: 12_000 });
  const { Instances } = await success(runInstances(ec2, tagged));
  const { value, ms } = await outcome(checkInstance(ec2, Instances![0].InstanceId!, tagged));
  expect(value).toEqual(MATCH);
  expect(ms).toBeGreaterThan(24_000);
  expect(aws.requests.slice(1).filter(({ action }) => !action.startsWith('Describe'))).toEqual([]);
});

test('volumes that never show on a pending instance are a DeadlineError, not a difference', async () => {
  const { ec2 } = world({ volumeDelayMs: 600_000 });
  const { Instances } = await success(runInstances(ec2, plain));
  const { error } = await failure(checkInstance(ec2, Instances![0].InstanceId!, plain, { propagationTimeoutMs: 5000 }));
  expect(error.name).toBe('DeadlineError');
});

test('reports another image, type and profile, each with its path and values', async () => {
  const { check } = await launched(withProfile());
  expect((await check({ ...withProfile('db'), ImageId: 'ami-new', InstanceType: 't3.large' })).differences).toEqual([
    { path: 'ImageId', expected: 'ami-new', actual: 'ami-12345678' },
    { path: 'InstanceType', expected: 't3.large', actual: 't3.micro' },
    { path: 'IamInstanceProfile.Name', expected: 'db', actual: 'web' },
  ]);
});

test('volumes and interfaces attached later, and tags added by others, are no difference', async () => {
  const { check, change, InstanceId } = await launched({
    ...tagged,
    BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }],
  });
  const [first, second] = [
    await change(new EC2.CreateVolumeCommand({})),
    await change(new EC2.CreateVolumeCommand({})),
  ];
  await vi.advanceTimersByTimeAsync(1000);
  await change(new EC2.AttachVolumeCommand({ InstanceId, VolumeId: first.VolumeId, Device: '/dev/sdz' }));
  await change(new EC2.AttachVolumeCommand({ InstanceId, VolumeId: second.VolumeId, Device: '/dev/xvdcz' }));
  await change(new EC2.AttachNetworkInterfaceCommand({ InstanceId, NetworkInterfaceId: 'eni-later', DeviceIndex: 1 }));
  await change(new EC2.CreateTagsCommand({ Resources: [InstanceId], Tags: [{ Key: 'Patched', Value: 'yes' }] }));
  expect(await check()).toEqual(MATCH);
});

test('a volume of the AMI that the request now leaves out is a difference', async () => {
  const { check } = await launched(plain);
  const { differences } = await check({ ...plain, BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }] });
  expect(differences).toMatchObject([{ path: 'BlockDeviceMappings[/dev/xvdcz]', expected: 'no device' }]);
});

test("a launch template counts as asked for, under the input's own fields", async () => {
  const w = world();
  const LaunchTemplate = { LaunchTemplateName: 'base' };
  const BlockDeviceMappings = [{ DeviceName: '/dev/sdf', Ebs: { VolumeSize: 10 } }];
  const LaunchTemplateData = { ImageId: 'ami-12345678', InstanceType: 't3.nano' as const, BlockDeviceMappings };
  await success(createLaunchTemplate(w.ec2, { ...LaunchTemplate, LaunchTemplateData }));
  const { check, change } = await launched({ LaunchTemplate, InstanceType: 't3.large', MinCount: 1, MaxCount: 1 }, w);
  expect(await check()).toEqual(MATCH);

  await change(
    new EC2.ModifyVolumeCommand({ VolumeId: w.aws.instances()[0].BlockDeviceMappings![2].Ebs!.VolumeId, Size: 20 }),
  );
  expect((await check()).differences).toEqual([
    { path: 'BlockDeviceMappings[/dev/sdf].Ebs.VolumeSize', expected: 10, actual: 20 },
  ]);

  await change(new EC2.DeleteLaunchTemplateCommand(LaunchTemplate));
  expect(await check()).toMatchObject({ matches: true, unverified: [{ path: 'LaunchTemplate' }] });
});

test('a deregistered AMI and an instance-store device are unverified', async () => {
  const { check, change } = await launched({
    ...plain,
    BlockDeviceMappings: [{ DeviceName: '/dev/sdb', VirtualName: 'ephemeral0' }],
  });
  await change(new EC2.DeregisterImageCommand({ ImageId: plain.ImageId }));
  expect(await check()).toMatchObject({
    matches: true,
    unverified: [{ path: 'BlockDeviceMappings[/dev/sdb]' }, { path: 'BlockDeviceMappings' }],
  });
});

test('encryption that the request did not ask for is no difference; its absence is one', async () => {
  const encrypted = (Encrypted: boolean) => ({
    ...plain,
    BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { Encrypted } }],
  });
  expect(await (await launched(encrypted(true))).check(encrypted(false))).toEqual(MATCH);
  expect((await (await launched(plain)).check(encrypted(true))).differences).toHaveLength(1);
});

test('a terminated instance is one difference', async () => {
  const { check, change, InstanceId } = await launched(tagged);
  await change(new EC2.TerminateInstancesCommand({ InstanceIds: [InstanceId] }));
  expect((await check()).differences).toEqual([{ path: 'State', expected: 'not terminated', actual: 'terminated' }]);
});

test('a denial, an unknown id and no id are errors, not verdicts', async () => {
  const { aws, ec2, InstanceId } = await launched(plain);
  aws.inject({ action: 'DescribeVolumes', effect: 'denied' });
  const names = [];
  for (const id of [InstanceId, 'i-unknown', '']) names.push((await failure(checkInstance(ec2, id, plain))).error.name);
  expect(names).toEqual(['UnauthorizedOperation', 'InvalidInstanceID.NotFound', 'InvalidInputError']);
});

const DEVICES = ['/dev/xvda', '/dev/xvdb', '/dev/xvdcz', '/dev/sdf', '/dev/sdg'];
const settings = {
  VolumeSize: fc.integer({ min: 1, max: 500 }),
  VolumeType: fc.constantFrom('gp2', 'gp3', 'io1', 'st1'),
  Iops: fc.integer({ min: 3000, max: 9000 }),
  DeleteOnTermination: fc.boolean(),
  Encrypted: fc.boolean(),
};
const instanceStore = fc.record({ VirtualName: fc.constant('ephemeral0') });
const inImage = fc.record({
  Ebs: fc.record({ ...settings, SnapshotId: fc.constant('snap-1') }, { requiredKeys: ['VolumeSize'] }),
});
const inRequest = fc.record({
  Ebs: fc
    .record(settings, { requiredKeys: ['VolumeSize'] })
    .chain((ebs) => fc.constantFrom(ebs, { VolumeType: ebs.VolumeType ?? 'gp2' })),
});
const mappings = (root, other) =>
  fc
    .tuple(root, ...DEVICES.slice(1).map(() => fc.option(other, { freq: 2 })))
    .map((devices) => devices.flatMap((device, i) => (device ? { DeviceName: DEVICES[i], ...device } : [])));

/** Every single change that someone could make to the instance, with the one difference that it is. */
function changesTo(instance: EC2.Instance, requested: EC2.BlockDeviceMapping[]) {
  const { InstanceId, BlockDeviceMappings = [], NetworkInterfaces = [] } = instance;
  const retag = (id, prefix, expected) => [
    new EC2.CreateTagsCommand({ Resources: [id], Tags: [{ Key: 'Role', Value: 'x' }] }),
    { path: `${prefix}Tags[Role]`, expected, actual: 'x' },
  ];
  return [
    [
      new EC2.ModifyInstanceAttributeCommand({ InstanceId, InstanceType: { Value: 'm5.large' } }),
      { path: 'InstanceType', expected: 't3.micro', actual: 'm5.large' },
    ],
    [
      new EC2.DeleteTagsCommand({ Resources: [InstanceId!], Tags: [{ Key: 'Role' }] }),
      { path: 'Tags[Role]', expected: 'instance', actual: undefined },
    ],
    retag(NetworkInterfaces[0].NetworkInterfaceId, 'NetworkInterfaces[0].', 'network-interface'),
    ...BlockDeviceMappings.flatMap(({ DeviceName, Ebs: { VolumeId } = {} }) => {
      const path = `BlockDeviceMappings[${DeviceName}]`;
      const asked = requested.find((device) => device.DeviceName === DeviceName)?.Ebs ?? {};
      const edit = (field, actual, command) =>
        asked[field] === undefined ? [] : [[command, { path: `${path}.Ebs.${field}`, expected: asked[field], actual }]];
      const DeleteOnTermination = !asked.DeleteOnTermination;
      return [
        [new EC2.DetachVolumeCommand({ VolumeId }), { path, expected: 'attached', actual: undefined }],
        retag(VolumeId, `${path}.`, 'volume'),
        ...edit('VolumeSize', 999, new EC2.ModifyVolumeCommand({ VolumeId, Size: 999 })),
        ...edit('VolumeType', 'sc1', new EC2.ModifyVolumeCommand({ VolumeId, VolumeType: 'sc1' })),
        ...edit(
          'DeleteOnTermination',
          DeleteOnTermination,
          new EC2.ModifyInstanceAttributeCommand({
            InstanceId,
            BlockDeviceMappings: [{ DeviceName, Ebs: { DeleteOnTermination } }],
          }),
        ),
      ];
    }),
  ];
}

test('for any AMI and request, a launch matches, and any one change is reported as exactly that', async () => {
  const images = mappings(inImage, fc.oneof(inImage, instanceStore));
  const requests = mappings(fc.option(inRequest), fc.oneof(inRequest, instanceStore, fc.constant({ NoDevice: '' })));
  const kinds = new Set();
  const tagsAtLaunch = fc.constantFrom('accepted' as const, 'refused' as const);
  const property = fc.asyncProperty(
    images,
    requests,
    tagsAtLaunch,
    fc.noBias(fc.nat()),
    async (image, BlockDeviceMappings, tagsAtLaunch, pick) => {
      const { aws, ec2 } = world({
        images: { [plain.ImageId]: image },
        tagsAtLaunch,
        idDelayMs: 300,
        volumeDelayMs: 400,
      });
      const input = { ...tagged, BlockDeviceMappings };
      const id = (await success(runInstances(ec2, input))).Instances![0].InstanceId!;
      expect(await success(checkInstance(ec2, id, input))).toMatchObject({ matches: true, differences: [] });

      await vi.advanceTimersByTimeAsync(600_000);
      const changes = changesTo(aws.instances()[0], BlockDeviceMappings);
      const [command, difference] = changes[pick % changes.length];
      await success(ec2.send(command));
      const { matches, differences } = await success(checkInstance(ec2, id, input));
      expect(matches).toBe(false);
      expect(differences).toEqual([difference]);
      kinds.add(difference.path.replace(/\[.*?\]/, ''));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
  expect(kinds.size).toBe(8);
});

test.each([
  ['gp3a', ['Iops', 'Throughput']],
  ['io2a', ['Iops']],
  ['gp4', ['Iops', 'Throughput']],
])('compares the performance of a %s volume: %j', async (VolumeType, fields) => {
  const asking = (Iops: number) =>
    ({
      ...plain,
      BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeType, Iops, Throughput: Iops / 10 } }],
    }) as never;
  const { differences } = await (await launched(asking(4000))).check(asking(5000));
  expect(differences.map(({ path }) => path.split('.').at(-1))).toEqual(fields);
});

test('reads a disabled AMI', async () => {
  const { aws, check } = await launched(plain);
  const image = { ImageId: plain.ImageId, BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: {} }] };
  aws.stub('DescribeImages', ({ IncludeDisabled }) => ({ Images: IncludeDisabled ? [image] : [] }));
  expect(await check()).toEqual(MATCH);
});

test('says why a dead instance died', async () => {
  const w = world();
  w.aws.inject({
    action: 'Boot',
    effect: { code: 'Server.InternalError', message: 'Client.VolumeLimitExceeded: Volume limit exceeded' },
  });
  const { unverified } = await (await launched(plain, w)).check();
  expect(unverified).toEqual([{ path: 'State', reason: expect.stringContaining('Volume limit exceeded') }]);
});
