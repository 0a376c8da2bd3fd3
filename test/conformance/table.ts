// What the simulator and the library assume about AWS, as plain SDK calls. The rows run in order.
import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import { type Account, outcomeOf, POLICY } from './account.js';
import { ROLL_OUT_ROWS } from './roll-out-rows.js';
import { ec2Api, groupApi, iamApi, refused, type Row } from './row.js';

const EC2_ERRORS = 'https://docs.aws.amazon.com/AWSEC2/latest/APIReference/errors-overview.html';
const IDEMPOTENCY = 'https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-idempotency.html';
const TAGS = 'https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/Using_Tags.html';

const tags = (count: number, from = 0) =>
  Array.from({ length: count }, (_, i) => ({ Key: `k${from + i}`, Value: 'v' }));
const UNKNOWN_ID = 'i-12345678';

/** The one instance that most rows share. */
export const shared = (aws: Account) =>
  aws.fixture('instance', async () => {
    const [[AvailabilityZone], { InstanceProfileName }] = [await aws.zones(), await aws.fullProfile()];
    const input = {
      IamInstanceProfile: { Name: InstanceProfileName },
      Placement: { AvailabilityZone },
    };
    const startedAt = Date.now();
    // A token for each try, since whether a refusal binds one is an open question.
    let ClientToken = '';
    const reply = await aws.eventually(
      () => aws.launch({ ...input, ClientToken: (ClientToken = aws.name()) }),
      /^InvalidParameterValue$/,
    );
    return {
      id: reply.InstanceId!,
      input: { ...input, ClientToken },
      reply,
      profileMs: Date.now() - startedAt,
    };
  });

async function running(aws: Account) {
  const fixture = await shared(aws);
  return { ...fixture, instance: await aws.inState(fixture.id, 'running') };
}
const tag = async (aws: Account, Tags: EC2.Tag[], DryRun?: boolean) =>
  aws.ec2.send(new EC2.CreateTagsCommand({ Resources: [(await running(aws)).id], Tags, DryRun }));
export const badTemplate = (aws: Account) =>
  aws.fixture('bad template', () => aws.template({ IamInstanceProfile: { Name: aws.name() } }));

const IAM_ROWS: Row[] = [
  {
    claim: 'Role names that differ only in case are the same name',
    run: async (aws) => outcomeOf(aws.role((await aws.role()).toUpperCase())),
    expected: 'EntityAlreadyExists',
    motoWronglyGives: 'ok',
    source: iamApi('CreateRole'),
  },
  {
    claim: 'A missing profile is NoSuchEntity',
    run: (aws) => aws.iam.send(new IAM.GetInstanceProfileCommand({ InstanceProfileName: aws.name() })),
    expected: 'NoSuchEntity',
    source: iamApi('GetInstanceProfile'),
  },
  {
    claim: 'A profile holds only one role',
    run: async (aws) => aws.addRole((await aws.fullProfile()).InstanceProfileName, await aws.role()),
    expected: 'LimitExceeded',
    source: iamApi('AddRoleToInstanceProfile'),
  },
  {
    claim: 'A profile with a role cannot be deleted',
    run: async (aws) => aws.iam.send(new IAM.DeleteInstanceProfileCommand(await aws.fullProfile())),
    expected: 'DeleteConflict',
    source: iamApi('DeleteInstanceProfile'),
  },
  {
    claim: 'A role in a profile cannot be deleted',
    run: async (aws) => aws.iam.send(new IAM.DeleteRoleCommand(await aws.fullProfile())),
    expected: 'DeleteConflict',
    source: iamApi('DeleteRole'),
  },
  {
    claim: 'A role with an inline policy cannot be deleted',
    async run(aws) {
      const RoleName = await aws.role();
      await aws.inlinePolicy(RoleName);
      return aws.iam.send(new IAM.DeleteRoleCommand({ RoleName }));
    },
    expected: 'DeleteConflict',
    source: iamApi('DeleteRole'),
  },
  {
    claim: 'A role with a managed policy cannot be deleted',
    run: async (aws) => aws.iam.send(new IAM.DeleteRoleCommand(await aws.attachedPolicy())),
    expected: 'DeleteConflict',
    source: iamApi('DeleteRole'),
  },
  {
    claim: 'An attached policy cannot be deleted',
    async run(aws) {
      const names = await aws.attachedPolicy();
      await aws.iam.send(new IAM.DeletePolicyCommand(names));
      // If that passed, the role can be cleaned up only once the policy is back.
      return aws.iam.send(new IAM.CreatePolicyCommand({ ...names, PolicyDocument: POLICY }));
    },
    expected: 'DeleteConflict',
    motoWronglyGives: 'ok',
    source: iamApi('DeletePolicy'),
  },
];

const LAUNCH_ROWS: Row[] = [
  {
    claim: 'A launch with an unknown profile says "Invalid IAM Instance Profile"',
    run: (aws) =>
      aws.launch({ IamInstanceProfile: { Name: aws.name() } }).catch((error) => {
        if (!/Invalid IAM Instance Profile/.test(error.message)) throw error;
        return `${error.name}, in those words`;
      }),
    expected: 'InvalidParameterValue, in those words',
    motoWronglyGives: 'NoSuchEntity',
    source: 'https://github.com/aws/aws-sdk-js-v3/issues/5253',
  },
  {
    claim: 'A profile cannot have both Name and Arn',
    async run(aws) {
      const { reply, input } = await running(aws);
      return aws.launch({
        IamInstanceProfile: { ...input.IamInstanceProfile, Arn: reply.IamInstanceProfile?.Arn ?? 'arn' },
      });
    },
    expected: 'InvalidParameterCombination',
    motoWronglyGives: 'IncorrectState',
    source: 'https://github.com/aws/aws-sdk-java/issues/647',
  },
  {
    claim: 'MinCount cannot be above MaxCount',
    run: (aws) => refused(aws.launch({ MinCount: 2 })),
    expected: 'refused',
    motoWronglyGives: 'ok',
    source: ec2Api('RunInstances'),
  },
  {
    claim: 'A token has at most 64 characters',
    run: (aws) => refused(aws.launch({ ClientToken: aws.name().padEnd(65, 'x') })),
    expected: 'refused',
    motoWronglyGives: 'ok',
    source: ec2Api('RunInstances'),
  },
  {
    claim: 'A dry run launches nothing',
    async run(aws) {
      const Tags = [
        { Key: 'Name', Value: aws.prefix },
        { Key: 'DryRun', Value: aws.prefix },
      ];
      const code = await outcomeOf(
        aws.launch({ DryRun: true, TagSpecifications: [{ ResourceType: 'instance', Tags }] }),
      );
      return `${code}, ${(await aws.describe({ Filters: [{ Name: 'tag:DryRun', Values: [aws.prefix] }] })).length} found`;
    },
    expected: 'DryRunOperation, 0 found',
    source: ec2Api('RunInstances'),
  },
  {
    claim: 'An image can be given as a Systems Manager parameter',
    run: (aws) =>
      aws.launch({
        DryRun: true,
        InstanceType: 't3.micro',
        BlockDeviceMappings: undefined,
        ImageId: 'resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64',
      }),
    expected: 'DryRunOperation',
    source: 'https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/using-systems-manager-parameter-to-find-AMI.html',
  },
  {
    claim: "A launch's reply shows a pending instance, with its tags",
    run: (aws) => shared(aws).then(({ reply }) => `${reply.State?.Name}, ${reply.Tags?.map(({ Key }) => Key)}`),
    expected: 'pending, Name',
    source: ec2Api('RunInstances'),
  },
  {
    claim: "A launch's reply shows its profile",
    run: (aws) => shared(aws).then(({ reply }) => Boolean(reply.IamInstanceProfile)),
    expected: 'true',
    source: 'https://github.com/invictus-ir/aws_dataset',
  },
  {
    claim:
      'An instance shows its tenancy, its monitoring and no placement group, and leaves out a key pair that it lacks',
    async run(aws) {
      const { Placement, Monitoring, KeyName } = (await running(aws)).instance;
      return JSON.stringify([Placement?.Tenancy, Monitoring?.State, Placement?.GroupName, KeyName]);
    },
    expected: '["default","disabled","",null]',
    source: 'https://github.com/cloud-custodian/cloud-custodian/tree/main/tests/data/placebo',
  },
  {
    claim: 'DescribeInstanceAttribute gives user data in base64',
    async run(aws) {
      const { InstanceId } = await aws.launch({ UserData: btoa('#!/bin/sh') });
      const command = new EC2.DescribeInstanceAttributeCommand({ InstanceId, Attribute: 'userData' });
      return atob((await aws.eventually(() => aws.ec2.send(command))).UserData?.Value ?? '');
    },
    expected: '#!/bin/sh',
    source: ec2Api('DescribeInstanceAttribute'),
  },
  {
    claim: 'A backslash in a filter is an escape',
    async run(aws) {
      const { id } = await running(aws);
      await tag(aws, [{ Key: 'Path', Value: 'a\\b' }]);
      const found = async () => (await aws.describe({ Filters: [{ Name: 'tag:Path', Values: ['a\\\\b'] }] }))[0];
      await aws.eventually(async () =>
        (await aws.describe({ InstanceIds: [id] }))[0]?.Tags?.find(({ Key }) => Key === 'Path'),
      );
      const isFound = (await found())?.InstanceId === id;
      await aws.ec2.send(new EC2.DeleteTagsCommand({ Resources: [id], Tags: [{ Key: 'Path' }] }));
      return isFound;
    },
    expected: 'true',
    motoWronglyGives: 'false',
    source: 'https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/Using_Filtering.html',
  },
  {
    claim: 'A running instance in a default subnet has both addresses, and its profile',
    async run(aws) {
      const { PrivateIpAddress, PublicIpAddress, IamInstanceProfile } = (await running(aws)).instance;
      return [PrivateIpAddress, PublicIpAddress, IamInstanceProfile].every(Boolean);
    },
    expected: 'true',
    source: 'https://docs.aws.amazon.com/vpc/latest/userguide/default-vpc.html',
  },
  {
    claim: 'A repeat under one token gives the same instance',
    run: (aws) => shared(aws).then(async ({ id, input }) => (await aws.launch(input)).InstanceId === id),
    expected: 'true',
    motoWronglyGives: 'false',
    source: IDEMPOTENCY,
  },
  {
    claim: 'Other input under that token is refused',
    run: async (aws) => aws.launch({ ...(await shared(aws)).input, Monitoring: { Enabled: true } }),
    expected: 'IdempotentParameterMismatch',
    motoWronglyGives: 'ok',
    source: IDEMPOTENCY,
  },
  {
    claim: 'The client-token filter finds a launch',
    async run(aws) {
      const { id, input } = await running(aws);
      const found = await aws.describe({
        Filters: [{ Name: 'client-token', Values: [input.ClientToken, aws.name()] }],
      });
      return found.some(({ InstanceId, ClientToken }) => InstanceId === id && ClientToken === input.ClientToken);
    },
    expected: 'true',
    motoWronglyGives: 'HTTP 500',
    source: ec2Api('DescribeInstances'),
  },
  {
    claim: 'The same token in another zone is another launch',
    async run(aws) {
      const { id, input } = await shared(aws);
      return (
        (await aws.launch({ ...input, Placement: { AvailabilityZone: (await aws.zones())[1] } })).InstanceId !== id
      );
    },
    expected: 'true',
    source: IDEMPOTENCY,
  },
];

const INSTANCE_ROWS: Row[] = [
  {
    claim: 'DescribeInstances fails as a whole on one unknown id',
    run: async (aws) => aws.describe({ InstanceIds: [(await running(aws)).id, UNKNOWN_ID] }),
    expected: 'InvalidInstanceID.NotFound',
    source: ec2Api('DescribeInstances'),
  },
  {
    claim: 'The instance-id filter leaves an unknown id out',
    run: async (aws) =>
      (await aws.describe({ Filters: [{ Name: 'instance-id', Values: [(await running(aws)).id, UNKNOWN_ID] }] }))
        .length,
    expected: '1',
    source: ec2Api('DescribeInstances'),
  },
  {
    claim: 'A call takes 200 filter values',
    run: (aws) =>
      outcomeOf(
        aws.describe({
          Filters: [{ Name: 'instance-id', Values: Array.from({ length: 200 }, (_, i) => `i-${10_000_000 + i}`) }],
        }),
      ),
    expected: 'ok',
    source: 'https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/Using_Filtering.html',
  },
  {
    claim: 'A reply that is cut short has a NextToken, which leads to the rest',
    async run(aws) {
      const names = [(await aws.group()).AutoScalingGroupName, (await aws.group()).AutoScalingGroupName];
      const found: unknown[] = [];
      for await (const page of AS.paginateDescribeAutoScalingGroups({ client: aws.autoScaling, pageSize: 1 }, {})) {
        found.push(page.AutoScalingGroups?.map(({ AutoScalingGroupName }) => AutoScalingGroupName));
      }
      return found.length > 1 && names.every((name) => found.flat().includes(name));
    },
    expected: 'true',
    source: groupApi('DescribeAutoScalingGroups'),
  },
  {
    claim: 'Volumes get their tags at launch',
    async run(aws) {
      const VolumeIds = (await running(aws)).instance.BlockDeviceMappings!.map(({ Ebs }) => Ebs!.VolumeId!);
      const { Volumes = [] } = await aws.eventually(() => aws.ec2.send(new EC2.DescribeVolumesCommand({ VolumeIds })));
      return Volumes.length > 0 && Volumes.every(({ Tags }) => Tags?.some(({ Value }) => Value === aws.prefix));
    },
    expected: 'true',
    source: TAGS,
  },
  {
    claim: 'A dry run of CreateTags changes nothing',
    async run(aws) {
      const code = await outcomeOf(tag(aws, [{ Key: 'dry', Value: 'run' }], true));
      return `${code}, ${(await running(aws)).instance.Tags?.filter(({ Key }) => Key === 'dry').length} found`;
    },
    expected: 'DryRunOperation, 0 found',
    source: ec2Api('CreateTags'),
  },
  {
    claim: 'A tag key cannot start with "aws:"',
    run: (aws) => refused(tag(aws, [{ Key: 'aws:x', Value: '' }])),
    expected: 'refused',
    motoWronglyGives: 'ok',
    source: TAGS,
  },
  {
    claim: 'A tag key has at most 128 characters',
    run: (aws) => refused(tag(aws, [{ Key: 'k'.repeat(129), Value: '' }])),
    expected: 'refused',
    motoWronglyGives: 'ok',
    source: TAGS,
  },
  {
    claim: 'A tag value has at most 256 characters',
    run: (aws) => refused(tag(aws, [{ Key: 'k', Value: 'v'.repeat(257) }])),
    expected: 'refused',
    motoWronglyGives: 'ok',
    source: TAGS,
  },
  {
    claim: 'A resource has at most 50 tags, from all calls together',
    run: (aws) => tag(aws, tags(30)).then(() => tag(aws, tags(30, 30))),
    expected: 'TagLimitExceeded',
    source: EC2_ERRORS,
  },
  {
    claim: 'An instance that has a profile cannot be given another',
    async run(aws) {
      const { id, input } = await running(aws);
      return aws.ec2.send(
        new EC2.AssociateIamInstanceProfileCommand({ InstanceId: id, IamInstanceProfile: input.IamInstanceProfile }),
      );
    },
    expected: 'IncorrectState',
    source: 'https://github.com/aws-samples/aws-cloud9-bootstrapping-example/issues/5',
  },
  {
    claim: 'A security group that an instance holds cannot be deleted',
    async run(aws) {
      const { GroupId } = await aws.securityGroup();
      const { InstanceId = '' } = await aws.eventually(() => aws.launch({ SecurityGroupIds: [GroupId] }));
      await aws.inState(InstanceId, 'running');
      return aws.ec2.send(new EC2.DeleteSecurityGroupCommand({ GroupId }));
    },
    expected: 'DependencyViolation',
    motoWronglyGives: 'ok',
    source: ec2Api('DeleteSecurityGroup'),
  },
  {
    claim: 'A stopped instance has no public address and no status, and starts again',
    async run(aws) {
      const InstanceIds = [(await running(aws)).id];
      await aws.ec2.send(new EC2.StopInstancesCommand({ InstanceIds }));
      const { PublicIpAddress } = await aws.inState(InstanceIds[0], 'stopped');
      const { InstanceStatuses = [] } = await aws.ec2.send(new EC2.DescribeInstanceStatusCommand({ InstanceIds }));
      const { StartingInstances } = await aws.ec2.send(new EC2.StartInstancesCommand({ InstanceIds }));
      return `${PublicIpAddress ? 'an' : 'no'} address, ${InstanceStatuses.length} statuses, ${StartingInstances?.[0].CurrentState?.Name}`;
    },
    expected: 'no address, 0 statuses, pending',
    source: 'https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/how-ec2-instance-stop-start-works.html',
  },
  {
    claim: "A start moves LaunchTime, and not the primary interface's attach time",
    async run(aws) {
      const { LaunchTime, NetworkInterfaces } = (await running(aws)).instance;
      return Number(LaunchTime) > Number(NetworkInterfaces?.[0].Attachment?.AttachTime);
    },
    expected: 'true',
    motoWronglyGives: 'false',
    source: ec2Api('Instance'),
  },
  {
    claim: 'A terminated instance says why',
    async run(aws) {
      const { id } = await running(aws);
      await aws.ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: [id] }));
      return (await aws.inState(id, 'terminated')).StateReason?.Code;
    },
    expected: 'Client.UserInitiatedShutdown',
    source: ec2Api('StateReason'),
  },
  {
    claim: "A terminated instance's token launches nothing",
    async run(aws) {
      const { id, input } = await shared(aws);
      const launches = aws.launch(input).then(({ InstanceId }) => InstanceId !== id);
      return launches.catch((error) => (error.name === 'IdempotentInstanceTerminated' ? false : Promise.reject(error)));
    },
    expected: 'false',
    motoWronglyGives: 'true',
    source: IDEMPOTENCY,
  },
];

const OTHER_ROWS: Row[] = [
  {
    claim: "A security group's name is unique in its VPC",
    run: async (aws) => aws.securityGroup((await aws.securityGroup()).GroupName),
    expected: 'InvalidGroup.Duplicate',
    source: EC2_ERRORS,
  },
  {
    claim: 'A rule cannot be added twice',
    async run(aws) {
      const { GroupId } = await aws.securityGroup();
      const IpPermissions = [{ IpProtocol: 'tcp', FromPort: 443, ToPort: 443, IpRanges: [{ CidrIp: '10.0.0.0/8' }] }];
      const add = () =>
        aws.eventually(() => aws.ec2.send(new EC2.AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions })));
      return add().then(add);
    },
    expected: 'InvalidPermission.Duplicate',
    source: EC2_ERRORS,
  },
  {
    claim: "A key pair's name is unique",
    run: async (aws) => aws.keyPair((await aws.keyPair(aws.name())).KeyName!),
    expected: 'InvalidKeyPair.Duplicate',
    source: EC2_ERRORS,
  },
  {
    claim: 'A repeat under one token gives the same template',
    async run(aws) {
      const name = aws.name();
      return (
        (await aws.template({}, name, name)).LaunchTemplateId === (await aws.template({}, name, name)).LaunchTemplateId
      );
    },
    expected: 'true',
    motoWronglyGives: 'InvalidLaunchTemplateName.AlreadyExistsException',
    source: ec2Api('CreateLaunchTemplate'),
  },
  {
    claim: 'An instant fleet with an unknown profile is a 200, with errors and no instances',
    async run(aws) {
      const { ids, Errors = [] } = await aws.fleet(await badTemplate(aws), aws.name());
      return `${ids.length} instances, ${Errors[0]?.ErrorCode}`;
    },
    expected: '0 instances, InvalidParameterValue',
    motoWronglyGives: '1 instances, undefined',
    source: 'https://github.com/aws/karpenter-provider-aws/issues/3922',
  },
  {
    claim: 'A repeat of a fleet that has instances gives the same instances',
    async run(aws) {
      const [template, token] = [await aws.fixture('template', () => aws.template()), aws.name()];
      const [first, second] = [await aws.fleet(template, token), await aws.fleet(template, token)];
      return first.ids.length === 1 && first.ids[0] === second.ids[0];
    },
    expected: 'true',
    motoWronglyGives: 'false',
    source: IDEMPOTENCY,
  },
  {
    claim: 'DescribeFleets counts the capacity of an instant fleet',
    async run(aws) {
      const { FleetId = '' } = await aws.fleet(await aws.fixture('template', () => aws.template()), aws.name());
      const command = new EC2.DescribeFleetsCommand({ FleetIds: [FleetId] });
      return aws.eventually(async () => (await aws.ec2.send(command)).Fleets?.[0]?.FulfilledCapacity);
    },
    expected: '1',
    source: ec2Api('FleetData'),
  },
  {
    claim: "A group's name is unique",
    run: async (aws) => aws.group({ AutoScalingGroupName: (await aws.group()).AutoScalingGroupName }),
    expected: 'AlreadyExists',
    motoWronglyGives: 'ok',
    source: groupApi('CreateAutoScalingGroup'),
  },
  {
    claim: 'A missing group is an empty list',
    run: async (aws) => (await aws.describeGroup(aws.name())) ?? 'empty',
    expected: 'empty',
    source: groupApi('DescribeAutoScalingGroups'),
  },
  {
    claim: "A group is refused if its template's profile is unknown",
    run: async (aws) => aws.group({ LaunchTemplate: await badTemplate(aws) }),
    expected: 'ValidationError',
    motoWronglyGives: 'ok',
    source: 'https://github.com/hashicorp/terraform-provider-aws/pull/5633',
  },
  {
    claim: 'An update changes a group',
    async run(aws) {
      const { AutoScalingGroupName = '' } = await aws.group();
      await aws.autoScaling.send(new AS.UpdateAutoScalingGroupCommand({ AutoScalingGroupName, MaxSize: 1 }));
      return aws.eventually(async () => (await aws.describeGroup(AutoScalingGroupName))?.MaxSize);
    },
    expected: '1',
    source: groupApi('UpdateAutoScalingGroup'),
  },
];

export const TABLE = [...IAM_ROWS, ...LAUNCH_ROWS, ...INSTANCE_ROWS, ...OTHER_ROWS, ...ROLL_OUT_ROWS];
