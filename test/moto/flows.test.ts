import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { AutoScalingClient, DescribeAutoScalingGroupsCommand } from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import * as settle from 'aws-settle';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { environmentFor } from '../support/http.js';
import { PROFILE_MESSAGE, specifications } from '../support/world.js';
import { ec2Refusal, groupRefusal, type Interference, startMoto } from './server.js';

const ImageId = 'ami-1e749f67';
const machine = { ImageId, InstanceType: 't3.micro', IamInstanceProfile: { Name: 'web' } } as const;
const launch = {
  ...machine,
  MinCount: 2,
  MaxCount: 2,
  BlockDeviceMappings: [
    { DeviceName: '/dev/sda1', Ebs: { VolumeSize: 20, VolumeType: 'gp3' as const } },
    { DeviceName: '/dev/sdf', Ebs: { VolumeSize: 10, DeleteOnTermination: true } },
  ],
  TagSpecifications: specifications('instance', 'volume', 'network-interface'),
};
const LaunchTemplate = { LaunchTemplateName: 'base' };
const group = {
  AutoScalingGroupName: 'web',
  LaunchTemplate,
  MinSize: 2,
  MaxSize: 2,
  AvailabilityZones: ['us-east-1a'],
};

let moto: Awaited<ReturnType<typeof startMoto>>;
let ec2: EC2.EC2Client, iam: IAM.IAMClient, autoScaling: AutoScalingClient;

beforeAll(async () => void (moto = await startMoto()));
afterAll(() => moto?.stop());
beforeEach(async () => {
  await moto.reset();
  const config = {
    endpoint: moto.url,
    region: 'us-east-1',
    credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
  };
  [ec2, iam, autoScaling] = [new EC2.EC2Client(config), new IAM.IAMClient(config), new AutoScalingClient(config)];
  await iam.send(new IAM.CreateRoleCommand({ RoleName: 'web-role', AssumeRolePolicyDocument: '{}' }));
  await iam.send(new IAM.CreateInstanceProfileCommand({ InstanceProfileName: 'web', Path: '/team/' }));
  await iam.send(new IAM.AddRoleToInstanceProfileCommand({ InstanceProfileName: 'web', RoleName: 'web-role' }));
});

/** Refuses the profile in the first launches, and tags at launch always. */
function newProfileAndNoTags(refusals: number): Interference {
  return (parameters) => {
    if (parameters.get('Action') !== 'RunInstances') return undefined;
    if (refusals-- > 0) return ec2Refusal('InvalidParameterValue', PROFILE_MESSAGE);
    if (!parameters.has('TagSpecification.1.ResourceType')) return undefined;
    return ec2Refusal(
      'UnsupportedOperation',
      'Specifying tags during instance launch is not supported in this region.',
    );
  };
}

const allInstances = async () =>
  (await ec2.send(new EC2.DescribeInstancesCommand({}))).Reservations!.flatMap(({ Instances }) => Instances!);

test('a launch gets through a new profile and refused tags, and tags only its own resources', async () => {
  await ec2.send(new EC2.RunInstancesCommand({ ImageId, MinCount: 1, MaxCount: 1 }));
  moto.proxy.interfere = newProfileAndNoTags(2);
  const { Instances = [] } = await settle.runInstances(ec2, launch, { iam });

  const expected = Instances.map(({ InstanceId }) => InstanceId);
  const instances = (await allInstances()).filter(({ InstanceId }) => expected.includes(InstanceId));
  const { Tags = [] } = await ec2.send(new EC2.DescribeTagsCommand({}));
  expect(Tags.map(({ ResourceId, Value }) => `${Value} ${ResourceId}`).sort()).toEqual(
    instances
      .flatMap(({ InstanceId, BlockDeviceMappings = [], NetworkInterfaces = [] }) => [
        `instance ${InstanceId}`,
        ...BlockDeviceMappings.map(({ Ebs }) => `volume ${Ebs?.VolumeId}`),
        ...NetworkInterfaces.map(({ NetworkInterfaceId }) => `network-interface ${NetworkInterfaceId}`),
      ])
      .sort(),
  );
  expect(Tags).toHaveLength(8);
  expect(await allInstances()).toHaveLength(3);
});

test('tags that an endpoint drops are repaired', async () => {
  const dropTags = (next) => (args) => next({ ...args, input: { ...args.input, TagSpecifications: undefined } });
  ec2.middlewareStack.add(dropTags, { step: 'initialize' });
  await settle.runInstances(ec2, launch);
  expect((await ec2.send(new EC2.DescribeTagsCommand({}))).Tags).toHaveLength(8);
});

test('tagging that was denied is resumed', async () => {
  moto.proxy.interfere = (parameters) =>
    parameters.get('Action') === 'CreateTags' ? ec2Refusal('UnauthorizedOperation', 'No.') : undefined;
  const error = await settle.runInstances(ec2, launch, { tagging: 'after-launch' }).catch((thrown) => thrown);
  moto.proxy.interfere = () => undefined;
  await settle.resumeTagging(ec2, JSON.parse(JSON.stringify(error.pending)));
  expect((await ec2.send(new EC2.DescribeTagsCommand({}))).Tags).toHaveLength(8);
});

test("a role's name is diagnosed, and the profile is found by its ARN", async () => {
  moto.proxy.interfere = newProfileAndNoTags(Infinity);
  const input = { ...launch, IamInstanceProfile: { Name: 'web-role' } };
  await expect(settle.runInstances(ec2, input, { iam, notFoundGraceMs: 500 })).rejects.toThrow(
    'its instance profile is "web"',
  );
  const arn = 'arn:aws:iam::123456789012:instance-profile/team/web';
  expect((await settle.waitForInstanceProfile(iam, arn)).Roles).toMatchObject([{ RoleName: 'web-role' }]);
});

test('checkInstance matches a launch, and reports a volume that has grown', async () => {
  const { Instances = [] } = await settle.runInstances(ec2, launch, { tagging: 'after-launch' });
  const id = Instances[0].InstanceId!;
  expect(await settle.checkInstance(ec2, id, launch)).toEqual({ matches: true, differences: [], unverified: [] });

  const [{ BlockDeviceMappings }] = (await allInstances()).filter(({ InstanceId }) => InstanceId === id);
  const VolumeId = BlockDeviceMappings?.find(({ DeviceName }) => DeviceName === '/dev/sdf')?.Ebs?.VolumeId;
  await ec2.send(new EC2.ModifyVolumeCommand({ VolumeId, Size: 50 }));
  expect((await settle.checkInstance(ec2, id, launch)).differences).toEqual([
    { path: 'BlockDeviceMappings[/dev/sdf].Ebs.VolumeSize', expected: 10, actual: 50 },
  ]);
});

test('checkInstance reads a launch template', async () => {
  await settle.createLaunchTemplate(ec2, { ...LaunchTemplate, LaunchTemplateData: machine });
  const { Instances = [] } = await settle.runInstances(ec2, {
    ...machine,
    InstanceType: 't3.large',
    MinCount: 1,
    MaxCount: 1,
  });
  const { differences } = await settle.checkInstance(ec2, Instances[0].InstanceId!, {
    LaunchTemplate,
    MinCount: 1,
    MaxCount: 1,
  });
  expect(differences).toEqual([{ path: 'InstanceType', expected: 't3.micro', actual: 't3.large' }]);
});

test('a group gets through a new profile and a cut connection, and reaches its capacity', async () => {
  await settle.createLaunchTemplate(ec2, { ...LaunchTemplate, LaunchTemplateData: machine });
  const script: ReturnType<Interference>[] = [
    groupRefusal('ValidationError', `You must use a valid fully-formed launch template. ${PROFILE_MESSAGE}`),
    'lose-reply',
    groupRefusal('AlreadyExists', 'AutoScalingGroup by this name already exists'),
  ];
  moto.proxy.interfere = (parameters) =>
    parameters.get('Action') === 'CreateAutoScalingGroup' ? script.shift() : undefined;
  await settle.createAutoScalingGroup(
    autoScaling,
    { ...group, Tags: [{ Key: 'Name', Value: 'web', PropagateAtLaunch: true }] },
    { iam },
  );
  expect(script).toEqual([]);
  expect((await settle.waitForGroupCapacity(autoScaling, 'web')).Instances).toHaveLength(2);
});

test('the plugin retries over HTTP', async () => {
  moto.proxy.interfere = newProfileAndNoTags(2);
  ec2.middlewareStack.use(settle.getSettlePlugin());
  await ec2.send(new EC2.RunInstancesCommand({ ...machine, MinCount: 1, MaxCount: 1 }));
  expect(await allInstances()).toHaveLength(1);
});

test('the demo runs with --aws, and cleans up after itself', async () => {
  moto.proxy.interfere = newProfileAndNoTags(3);
  const args = ['--import', 'tsx', 'examples/demo.ts', '--aws', ImageId];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: environmentFor(moto.url) });
  expect(stdout).toMatch(/On AWS[^]*The script will create[^]*Tagged volume[^]*group-created/);

  expect((await allInstances()).map(({ State }) => State?.Name)).toEqual(Array(3).fill('terminated'));
  expect((await autoScaling.send(new DescribeAutoScalingGroupsCommand({}))).AutoScalingGroups).toEqual([]);
  expect((await ec2.send(new EC2.DescribeLaunchTemplatesCommand({}))).LaunchTemplates).toEqual([]);
  expect((await iam.send(new IAM.ListInstanceProfilesCommand({}))).InstanceProfiles).toHaveLength(1);
  expect(
    (await iam.send(new IAM.ListRolesCommand({}))).Roles?.filter(({ RoleName }) => /demo/.test(RoleName!)),
  ).toEqual([]);
});

test('a launch runs with its address and its profile, and is waited for as it stops and terminates', async () => {
  moto.proxy.interfere = newProfileAndNoTags(1);
  // moto has no client-token filter, and gives a profile only to the first instance of a launch.
  const options = { until: 'running', idempotencyKey: 'web', notFoundGraceMs: 0 } as const;
  const { Instances = [] } = await settle.runInstances(ec2, launch, options);
  const expected = { State: { Name: 'running' }, PublicIpAddress: expect.any(String), IamInstanceProfile: {} };
  expect(Instances).toMatchObject([expected, expected]);

  const InstanceIds = Instances.map(({ InstanceId }) => InstanceId!);
  await ec2.send(new EC2.StopInstancesCommand({ InstanceIds }));
  expect(await settle.waitForInstances(ec2, InstanceIds, 'stopped')).toHaveLength(2);
  await ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds }));
  const gone = await settle.waitForInstances(ec2, [...InstanceIds, 'i-12345678'], 'terminated', { notFoundGraceMs: 0 });
  expect(gone.map(({ State }) => State?.Name)).toEqual(Array(3).fill('terminated'));
  await expect(settle.waitForInstances(ec2, InstanceIds, 'running')).rejects.toThrow('User initiated shutdown');
});

test('a profile that a launch dropped is associated', async () => {
  const drop =
    (next, { commandName }) =>
    (args) =>
      next(
        commandName === 'RunInstancesCommand'
          ? { ...args, input: { ...args.input, IamInstanceProfile: undefined } }
          : args,
      );
  ec2.middlewareStack.add(drop, { step: 'initialize' });
  const { Instances } = await settle.runInstances(ec2, launch, { until: 'running', notFoundGraceMs: 0 });
  expect(Instances?.map(({ IamInstanceProfile }) => IamInstanceProfile?.Arn)).toEqual(
    Array(2).fill(expect.stringMatching(/web$/)),
  );
});

test('an instant fleet launches its capacity, and runs', async () => {
  await settle.createLaunchTemplate(ec2, {
    ...LaunchTemplate,
    LaunchTemplateData: { ImageId, InstanceType: 't3.micro' },
  });
  const input = {
    Type: 'instant',
    LaunchTemplateConfigs: [{ LaunchTemplateSpecification: { ...LaunchTemplate, Version: '1' } }],
    TargetCapacitySpecification: {
      TotalTargetCapacity: 2,
      OnDemandTargetCapacity: 2,
      DefaultTargetCapacityType: 'on-demand',
    },
  } satisfies EC2.CreateFleetCommandInput;
  const { Instances = [] } = await settle.createFleet(ec2, input, { until: 'running' });
  expect(Instances.flatMap(({ InstanceIds }) => InstanceIds)).toEqual(
    (await allInstances()).map(({ InstanceId }) => InstanceId),
  );
  expect(await allInstances()).toHaveLength(2);
});
