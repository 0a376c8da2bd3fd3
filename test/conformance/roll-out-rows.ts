// The rows on instance refreshes and template versions. Their groups have no instances, so they launch nothing.
import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import type { Account } from './account.js';
import { ec2Api, groupApi, refused, type Row } from './row.js';

/** moto has no instance refreshes. */
const UNKNOWN_TO_MOTO = 'HTTP 500';

const template = (aws: Account) => aws.fixture('template', () => aws.template());

async function start(aws: Account, input: Partial<AS.StartInstanceRefreshType>, settings = {}) {
  const { AutoScalingGroupName = '' } = await aws.group(settings);
  const { InstanceRefreshId = '' } = await aws.autoScaling.send(
    new AS.StartInstanceRefreshCommand({ AutoScalingGroupName, ...input }),
  );
  const asked = { AutoScalingGroupName, InstanceRefreshIds: [InstanceRefreshId] };
  const when = (holds: (refresh: AS.InstanceRefresh) => unknown) =>
    aws.eventually(async () =>
      (await aws.autoScaling.send(new AS.DescribeInstanceRefreshesCommand(asked))).InstanceRefreshes?.find(holds),
    );
  return { name: AutoScalingGroupName, when };
}

const mixedPolicy = async (aws: Account) => ({
  LaunchTemplate: {
    LaunchTemplateSpecification: await template(aws),
    Overrides: [{ InstanceType: (await aws.machine()).InstanceType }],
  },
});

async function secondVersion(aws: Account, data: EC2.RequestLaunchTemplateData = {}) {
  const { LaunchTemplateId } = await aws.template(data);
  const input = { LaunchTemplateId, SourceVersion: '1', LaunchTemplateData: { EbsOptimized: true } };
  return (await aws.eventually(() => aws.ec2.send(new EC2.CreateLaunchTemplateVersionCommand(input))))
    .LaunchTemplateVersion!;
}

export const ROLL_OUT_ROWS: Row[] = [
  {
    claim: "Describe echoes a refresh's template, version and preferences",
    async run(aws) {
      const [LaunchTemplate, Preferences] = [
        await template(aws),
        { MinHealthyPercentage: 100, MaxHealthyPercentage: 110, AutoRollback: true, SkipMatching: true },
      ];
      const shown = await (await start(aws, { DesiredConfiguration: { LaunchTemplate }, Preferences })).when(Boolean);
      const echo = { ...shown.DesiredConfiguration?.LaunchTemplate, ...shown.Preferences };
      return Object.entries({ ...LaunchTemplate, ...Preferences }).every(([name, value]) => echo[name] === value);
    },
    expected: 'true',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('InstanceRefresh'),
  },
  {
    claim: "Describe echoes a refresh's mixed instances policy, with no other overrides",
    async run(aws) {
      const MixedInstancesPolicy = await mixedPolicy(aws);
      const shown = await (await start(aws, { DesiredConfiguration: { MixedInstancesPolicy } })).when(Boolean);
      const { LaunchTemplate, MixedInstancesPolicy: echo } = shown.DesiredConfiguration ?? {};
      return (
        !LaunchTemplate &&
        JSON.stringify(echo?.LaunchTemplate?.Overrides) ===
          JSON.stringify(MixedInstancesPolicy.LaunchTemplate.Overrides)
      );
    },
    expected: 'true',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('InstanceRefresh'),
  },
  {
    claim: 'A refresh with no desired configuration shows none',
    run: async (aws) => Object.keys((await (await start(aws, {})).when(Boolean)).DesiredConfiguration ?? {}).length,
    expected: '0',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('DescribeInstanceRefreshes'),
  },
  {
    claim: 'A refresh to a plain template removes a mixed instances policy',
    async run(aws) {
      const settings = { LaunchTemplate: null, MixedInstancesPolicy: await mixedPolicy(aws) };
      const { name, when } = await start(
        aws,
        { DesiredConfiguration: { LaunchTemplate: await template(aws) } },
        settings,
      );
      const { Status } = await when(({ EndTime }) => EndTime);
      return `${Status}, ${(await aws.describeGroup(name))?.MixedInstancesPolicy ? 'kept' : 'removed'}`;
    },
    expected: 'Successful, removed',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: 'https://docs.aws.amazon.com/autoscaling/ec2/userguide/start-instance-refresh.html',
  },
  {
    claim: 'AutoRollback needs a desired configuration',
    run: (aws) => start(aws, { Preferences: { AutoRollback: true } }),
    expected: 'ValidationError',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: 'https://github.com/hashicorp/terraform-provider-aws/issues/29830',
  },
  ...['$Latest', '$Default'].map((Version) => ({
    claim: `AutoRollback is refused for a group on ${Version}`,
    async run(aws: Account) {
      const LaunchTemplate = await template(aws);
      const input = { DesiredConfiguration: { LaunchTemplate }, Preferences: { AutoRollback: true } };
      return refused(start(aws, input, { LaunchTemplate: { ...LaunchTemplate, Version } }));
    },
    expected: 'refused',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('RefreshPreferences'),
  })),
  {
    claim: 'A maximum healthy percentage needs a minimum',
    run: (aws) => refused(start(aws, { Preferences: { MaxHealthyPercentage: 110 } })),
    expected: 'refused',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('RefreshPreferences'),
  },
  {
    claim: 'A rollback needs a refresh that is under way',
    async run(aws) {
      const { AutoScalingGroupName } = await aws.group();
      return aws.autoScaling.send(new AS.RollbackInstanceRefreshCommand({ AutoScalingGroupName }));
    },
    expected: 'ActiveInstanceRefreshNotFound',
    motoWronglyGives: UNKNOWN_TO_MOTO,
    source: groupApi('RollbackInstanceRefresh'),
  },
  {
    claim: "A group's template, as described with its id and its name, is refused in an update",
    async run(aws) {
      const { AutoScalingGroupName, LaunchTemplate } = await aws.group();
      return aws.autoScaling.send(new AS.UpdateAutoScalingGroupCommand({ AutoScalingGroupName, LaunchTemplate }));
    },
    expected: 'ValidationError',
    source: 'https://github.com/aws/aws-cli/issues/7281',
  },
  {
    claim: 'A version that is made from another loses its snapshots',
    async run(aws) {
      const BlockDeviceMappings = [{ DeviceName: '/dev/sdf', Ebs: { SnapshotId: 'snap-12345678', VolumeSize: 1 } }];
      const { Ebs } =
        (await secondVersion(aws, { BlockDeviceMappings })).LaunchTemplateData?.BlockDeviceMappings?.[0] ?? {};
      return `size ${Ebs?.VolumeSize}, snapshot ${Ebs?.SnapshotId}`;
    },
    expected: 'size 1, snapshot undefined',
    motoWronglyGives: 'size undefined, snapshot undefined',
    source: ec2Api('CreateLaunchTemplateVersion'),
  },
  {
    claim: 'ModifyLaunchTemplate sets the default version',
    async run(aws) {
      const { LaunchTemplateId } = await secondVersion(aws);
      const command = new EC2.ModifyLaunchTemplateCommand({ LaunchTemplateId, DefaultVersion: '2' });
      return (await aws.eventually(() => aws.ec2.send(command))).LaunchTemplate?.DefaultVersionNumber;
    },
    expected: '2',
    source: ec2Api('ModifyLaunchTemplate'),
  },
];
