// What a script has made is waited for, in its own account and region, until it is deleted.
import * as EC2 from '@aws-sdk/client-ec2';
import { CopyObjectCommand, CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { createFleet, runInstances, waitForInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { row } from '../decisions/rows.js';
import { group, groupWorld } from '../support/groups.js';
import { reply } from '../support/proxy.js';
import { type ErrorText, NEW_ROLE, ROLE, SELF_CONTAINED, services } from '../support/services.js';
import { failure, outcome, plain, plugged, refusal, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const INSTANCE = 'i-0123456789abcdef0';
const EXAMPLE_ROLE = 'arn:aws:iam::111122223333:role/example-role';
const KEY = '11111111-2222-3333-4444-555555555555';
const NAMES = {
  FunctionName: 'example-function',
  Bucket: 'new-bucket',
  Key: 'k',
  RoleArn: EXAMPLE_ROLE,
  InstanceIds: [INSTANCE],
  AutoScalingGroupName: 'web',
};

/** Creates each thing that the rows name. */
async function createEverything({ write }: ReturnType<typeof services>) {
  await write('IAM.CreateRole', { RoleName: 'example-role' }, { Role: { Arn: EXAMPLE_ROLE } });
  await write('Lambda.CreateFunction', NAMES);
  await write('S3.CreateBucket', NAMES);
  await write('KMS.CreateKey', {}, { KeyMetadata: { KeyId: KEY } });
  await write('KMS.CreateAlias', { AliasName: 'alias/example-alias' });
  await write(
    'EC2.RunInstances',
    {},
    { Instances: [{ InstanceId: INSTANCE, NetworkInterfaces: [{ NetworkInterfaceId: 'eni-01234567' }] }] },
  );
  await write('EC2.RequestSpotInstances', {}, { SpotInstanceRequests: [{ SpotInstanceRequestId: 'sir-01234567' }] });
  await write('EC2.CreateVolume', {}, { VolumeId: 'vol-0123456789abcdef0' });
  await write('EC2.AllocateAddress', {}, { AllocationId: 'eipalloc-01234567' });
  await write('EC2.CreateSecurityGroup', { GroupName: 'web' }, { GroupId: 'sg-new' });
  await write('EC2.CreateRouteTable', {}, { RouteTable: { RouteTableId: 'rtb-01234567' } });
}
const notFound = (code: string, message: string): ErrorText => ({
  code,
  message,
  status: /Entity|Bucket|^NotFound$|Resource/.test(code) ? 404 : 400,
});
type Call = readonly [name: string, input?: object, output?: object];
const [createTable, deleteTable] = ['Create', 'Delete'].map((verb): Call => [
  `DynamoDB.${verb}Table`,
  { TableName: 'orders' },
]);
const TABLE_EXISTS = ['ResourceInUseException', 'Table already exists: orders'] as const;
const CANNOT_ASSUME = refusal('ValidationException', 'The service cannot assume the role.');
const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
const TERMINATE = ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }] as const;
const under = (accessKeyId: string, accountId?: string) => ({
  credentials: { accessKeyId, secretAccessKey: 'dummy', accountId },
});

describe('read your own writes', () => {
  const POLICY = 'arn:aws:iam::111122223333:policy/p';
  const FUNCTION = 'arn:aws:lambda:us-east-1:111122223333:function:example-function';
  const ec2Thing = (type: string, id: string, code: string, output: object = { [type]: { [`${type}Id`]: id } }) =>
    [
      `EC2.Create${type}`,
      {},
      output,
      `EC2.Delete${type}`,
      { [`${type}Id`]: id },
      notFound(code, `The ID '${id}' does not exist`),
    ] as const;

  // Each row: the create call with its input and output, the delete call with its input, and the refusal in between.
  test.each([
    ec2Thing('Vpc', 'vpc-1', 'InvalidVpcID.NotFound'),
    ec2Thing('Subnet', 'subnet-1', 'InvalidSubnetID.NotFound'),
    ec2Thing('InternetGateway', 'igw-1', 'InvalidInternetGatewayID.NotFound'),
    ec2Thing('NatGateway', 'nat-1', 'NatGatewayNotFound'),
    ec2Thing('NetworkAcl', 'acl-1', 'InvalidNetworkAclID.NotFound'),
    ec2Thing('NetworkInterface', 'eni-1', 'InvalidNetworkInterfaceID.NotFound'),
    ec2Thing('Volume', 'vol-1', 'InvalidVolume.NotFound', { VolumeId: 'vol-1' }),
    ec2Thing('Snapshot', 'snap-1', 'InvalidSnapshot.NotFound', { SnapshotId: 'snap-1' }),
    [
      'EC2.CreateSnapshot',
      {},
      { SnapshotId: 'snap-1' },
      'EC2.DeleteSnapshot',
      { SnapshotId: 'snap-1' },
      refusal('IncorrectState', "Snapshot 'snap-1' is not 'completed'."),
    ],
    [
      'EC2.CreateImage',
      {},
      { ImageId: 'ami-1' },
      'EC2.DeregisterImage',
      { ImageId: 'ami-1' },
      notFound('InvalidAMIID.NotFound', "The image id '[ami-1]' does not exist"),
    ],
    [
      'EC2.CreateFleet',
      {},
      { Instances: [{ InstanceIds: ['i-1'] }] },
      'EC2.TerminateInstances',
      { InstanceIds: ['i-1'] },
      refusal(
        'IncorrectInstanceState',
        "Instance 'i-1' cannot be stopped as it has never reached the 'running' state.",
      ),
    ],
    [
      'EC2.CreateSecurityGroup',
      { GroupName: 'web' },
      { GroupId: 'sg-1' },
      'EC2.DeleteSecurityGroup',
      { GroupName: 'web' },
      notFound('InvalidGroup.NotFound', "The security group 'sg-1' does not exist in VPC 'vpc-9'"),
    ],
    [
      'EC2.ImportKeyPair',
      { KeyName: 'my key' },
      { KeyPairId: 'key-1' },
      'EC2.DeleteKeyPair',
      { KeyPairId: 'key-1' },
      notFound('InvalidKeyPair.NotFound', "The key pair 'my key' does not exist"),
    ],
    [
      'EC2.CreateLaunchTemplate',
      { LaunchTemplateName: 'base' },
      {},
      'EC2.DeleteLaunchTemplate',
      { LaunchTemplateName: 'base' },
      notFound(
        'InvalidLaunchTemplateName.NotFoundException',
        'The specified launch template, with template name base, does not exist.',
      ),
    ],
    [
      'AutoScaling.CreateAutoScalingGroup',
      NAMES,
      {},
      'AutoScaling.DeleteAutoScalingGroup',
      NAMES,
      refusal('ValidationError', "AutoScalingGroup name not found - AutoScalingGroup 'web' not found"),
    ],
    [
      'IAM.CreateRole',
      { RoleName: 'Web' },
      {},
      'IAM.DeleteRole',
      { RoleName: 'web' },
      notFound('NoSuchEntity', 'The role with name web cannot be found.'),
    ],
    [
      'IAM.CreateUser',
      { UserName: 'u' },
      {},
      'IAM.DeleteUser',
      { UserName: 'u' },
      notFound('NoSuchEntity', 'The user with name u cannot be found.'),
    ],
    [
      'IAM.CreateInstanceProfile',
      { InstanceProfileName: 'p' },
      {},
      'IAM.DeleteInstanceProfile',
      { InstanceProfileName: 'p' },
      notFound('NoSuchEntity', 'Instance Profile p cannot be found.'),
    ],
    [
      'IAM.CreatePolicy',
      {},
      { Policy: { Arn: POLICY } },
      'IAM.DeletePolicy',
      { PolicyArn: POLICY },
      notFound('NoSuchEntity', `Policy ${POLICY} does not exist or is not attachable.`),
    ],
    [
      'S3.CreateBucket',
      NAMES,
      {},
      'S3.DeleteBucket',
      NAMES,
      notFound('NoSuchBucket', 'The specified bucket does not exist'),
    ],
    [
      'KMS.CreateKey',
      {},
      { KeyMetadata: { KeyId: KEY } },
      'KMS.ScheduleKeyDeletion',
      { KeyId: `arn:aws:kms:us-east-1:1:key/${KEY}` },
      row('kms-encrypt-new-key'),
    ],
    [
      'Lambda.CreateFunction',
      NAMES,
      {},
      'Lambda.DeleteFunction',
      { FunctionName: FUNCTION },
      notFound('ResourceNotFoundException', `Function not found: ${FUNCTION}`),
    ],
  ] as const)(
    'what %s made is waited for, case %#, until it is deleted',
    async (create, input, output, remove, names, refused) => {
      const { write, retries } = services();
      const before = await retries(remove, names, refused);
      await write(create, input, output);
      // The repeat that passes is the delete.
      expect(before).toBe(false);
      expect(await retries(remove, names, refused)).toBe(true);
      expect(await retries(remove, names, refused)).toBe(false);
    },
  );

  test.each([
    [
      'a wrong id beside a new one',
      'EC2.DescribeInstances',
      {},
      notFound('InvalidInstanceID.NotFound', `The instance IDs '${INSTANCE}, i-typo' do not exist`),
    ],
    [
      'the same, where the message names neither',
      'SSM.SendCommand',
      { InstanceIds: [INSTANCE, 'i-typo'] },
      row('ssm-new-instance-2026'),
    ],
    ['a key in a new bucket', 'S3.GetObject', NAMES, refusal('NoSuchKey', 'The specified key does not exist.', 404)],
    ['the head of one', 'S3.HeadObject', NAMES, notFound('NotFound', '')],
    [
      'an alias of a new function',
      'Lambda.Invoke',
      NAMES,
      notFound('ResourceNotFoundException', `Function not found: ${FUNCTION}:live`),
    ],
    [
      'the policy of a new function',
      'Lambda.GetPolicy',
      NAMES,
      notFound('ResourceNotFoundException', 'The resource you requested does not exist.'),
    ],
    [
      'a policy of a new role',
      'IAM.GetRolePolicy',
      { RoleName: 'example-role' },
      notFound('NoSuchEntity', 'The role policy with name example-role cannot be found.'),
    ],
    [
      'a new policy that is not attached',
      'IAM.DetachRolePolicy',
      {},
      notFound('NoSuchEntity', `Policy ${POLICY} was not found.`),
    ],
    [
      'a rule of a new group',
      'EC2.RevokeSecurityGroupIngress',
      { GroupId: 'sg-new' },
      notFound('InvalidPermission.NotFound', 'The specified rule does not exist in this security group.'),
    ],
    [
      'a route of a new table',
      'EC2.DeleteRoute',
      {},
      notFound('InvalidRoute.NotFound', 'no route with destination-cidr-block 0.0.0.0/0 in route table rtb-01234567'),
    ],
    [
      'a new instance that is not stopped',
      'EC2.ModifyInstanceAttribute',
      {},
      refusal('IncorrectInstanceState', `The instance '${INSTANCE}' is not in the 'stopped' state.`),
    ],
    [
      "another account's role of a new name",
      'STS.AssumeRole',
      { RoleArn: EXAMPLE_ROLE.replace('1111', '9999') },
      row('sts-assume-short'),
    ],
    [
      'an explicit denial of a new role',
      'STS.AssumeRole',
      NAMES,
      refusal('AccessDenied', `${row('sts-assume-user').message} with an explicit deny`),
    ],
    [
      'a failed function',
      'Lambda.Invoke',
      NAMES,
      refusal('ResourceConflictException', 'The function is currently in the following state: Failed'),
    ],
    [
      'a mistyped service principal',
      'IAM.CreateRole',
      {},
      refusal('MalformedPolicyDocument', 'Invalid principal in policy: "SERVICE":"ec2.amazon.com"'),
    ],
    ['a blocked delete, with no teardown', 'EC2.DeleteSecurityGroup', {}, row('delete-group-after-terminate')],
  ])('stays instant: %s', async (_, name, input, refused) => {
    const aws = services();
    await createEverything(aws);
    await aws.write('IAM.CreatePolicy', {}, { Policy: { Arn: POLICY } });
    expect(await aws.retries(name, input, refused)).toBe(false);
  });

  test("regions are apart, except for IAM's names and buckets", async () => {
    const aws = services();
    await createEverything(aws);
    await aws.write('EC2.TerminateInstances', { InstanceIds: ['i-other'] });
    const elsewhere = (name: string, refused: ErrorText) => aws.retries(name, NAMES, refused, { region: 'eu-west-1' });
    expect(await elsewhere('EC2.AuthorizeSecurityGroupIngress', row('ingress-new-group'))).toBe(false);
    expect(await elsewhere('EC2.DeleteSecurityGroup', row('delete-group-after-terminate'))).toBe(false);
    expect(await elsewhere('STS.AssumeRole', row('sts-assume-user'))).toBe(true);
    expect(await elsewhere('S3.HeadBucket', notFound('NotFound', ''))).toBe(true);
  });

  test('a function is new again with a new role, and stays new when only a version is deleted', async () => {
    const { write, retries } = services();
    const seen = [];
    for (const [name, input] of [
      ['UpdateFunctionConfiguration', { MemorySize: 256 }],
      ['UpdateFunctionConfiguration', { Role: EXAMPLE_ROLE }],
      ['DeleteFunction', { Qualifier: '1' }],
    ] as const) {
      await write(`Lambda.${name}`, { ...NAMES, ...input });
      seen.push(await retries('Lambda.Invoke', NAMES, row('lambda-invoke-role')));
    }
    expect(seen).toEqual([false, true, true]);
  });

  test.each([
    [{ DesiredCapacity: 1 }, true],
    [{ MinSize: 0, MaxSize: 0 }, true],
    [{ DesiredCapacity: 3 }, false],
    [{ MaxSize: 9 }, false],
    [{ DefaultCooldown: 5 }, false],
  ])('updating a group of 2 with %j is a teardown: %s', async (change, expected) => {
    const { write, retries } = services();
    await write('AutoScaling.CreateAutoScalingGroup', group);
    await write('AutoScaling.UpdateAutoScalingGroup', { ...NAMES, ...change });
    expect(await retries('AutoScaling.DeleteAutoScalingGroup', NAMES, row('delete-asg-instances'))).toBe(expected);
  });

  test('the memory expires with no timer', async () => {
    const aws = services();
    await createEverything(aws);
    expect(vi.getTimerCount()).toBe(0);
    await vi.advanceTimersByTimeAsync(181_000);
    expect(await aws.retries('EC2.StopInstances', {}, row('stop-new-instance'))).toBe(false);
  });

  test("what our functions make is noted, for a Describe call and for the SDK's waiter", async () => {
    const { ec2 } = await groupWorld({ idDelayMs: 40_000 });
    const [{ InstanceId = '' }] = (await success(runInstances(plugged(ec2), plain))).Instances!;
    const { ms } = await outcome(
      EC2.waitUntilInstanceRunning({ client: ec2, maxWaitTime: 600 }, { InstanceIds: [InstanceId] }),
    );
    expect(Math.floor(ms / 2000)).toBe(20);

    const LaunchTemplateConfigs = [{ LaunchTemplateSpecification: group.LaunchTemplate }];
    const { Instances } = await success(
      createFleet(ec2, {
        Type: 'instant',
        LaunchTemplateConfigs,
        TargetCapacitySpecification: { TotalTargetCapacity: 1 },
      }),
    );
    expect(
      (await outcome(ec2.send(new EC2.DescribeInstancesCommand({ InstanceIds: Instances![0].InstanceIds })))).ok,
    ).toBe(true);
  });

  test.each([
    ['runInstances', runInstances],
    ['RunInstances', (ec2, input) => ec2.send(new EC2.RunInstancesCommand(input))],
  ])('%s waits longer than the grace time for a security group that the plugin saw made', async (_, launch) => {
    const { ec2 } = world({ idDelayMs: 40_000 });
    const { GroupId = '' } = await success(
      plugged(ec2).send(new EC2.CreateSecurityGroupCommand({ GroupName: 'web', Description: 'web' })),
    );
    expect((await success(launch(ec2, { ...plain, SecurityGroupIds: [GroupId] }))).Instances).toHaveLength(1);
  });

  test("a function's own propagationTimeoutMs is not replaced by the plugin's", async () => {
    const call = runInstances(
      plugged(world().ec2),
      { ...plain, IamInstanceProfile: { Name: 'web' } },
      { propagationTimeoutMs: 0 },
    );
    expect((await failure(call)).ms).toBe(100);
  });
});

test.each<[Call, Call, string, string]>([
  [deleteTable, createTable, ...TABLE_EXISTS],
  [
    ['EC2.DeleteNatGateway', { NatGatewayId: 'nat-1' }],
    ['EC2.ReleaseAddress', { AllocationId: 'eipalloc-1' }],
    'AuthFailure',
    'You do not have permission to access the specified resource.',
  ],
])('%j is evidence only in its own region', async (before, [name, input = {}], code, message) => {
  const aws = services();
  await aws.write(...before);
  const retries = (region: string) => aws.retries(name, input, refusal(code, message), { region });
  expect([await retries('eu-west-1'), await retries('us-east-1')]).toEqual([false, true]);
});

test('a function that waits for a new instance gives it longer than the grace time, and does not call it gone', async () => {
  const { ec2 } = world({ idDelayMs: 40_000 });
  const { Instances } = await success(runInstances(plugged(ec2), plain));
  const ids = Instances!.map(({ InstanceId }) => InstanceId!);
  const terminated = waitForInstances(ec2, ids, 'terminated', { timeoutMs: 60_000 }).catch(({ reason }) => reason);
  expect(await success(waitForInstances(ec2, ids, 'running'))).toHaveLength(1);
  expect(await success(terminated)).toBe('timeout');
});

describe('accounts', () => {
  const NO_ROLE = refusal('NoSuchEntity', 'The role with name app cannot be found.', 404);
  test.each([
    { asker: 'the same credentials', writer: under('A'), reader: under('A'), waits: true },
    { asker: 'other credentials', writer: under('A'), reader: under('B'), waits: false },
    {
      asker: 'other credentials of the account',
      writer: under('A', '111122223333'),
      reader: under('B', '111122223333'),
      waits: true,
    },
    { asker: 'the account that its ARN showed', writer: under('A'), reader: under('B', '111122223333'), waits: true },
    { asker: 'another account', writer: under('A', '111122223333'), reader: under('B', '444455556666'), waits: false },
  ])('a plain name is new to $asker: $waits', async ({ writer, reader, waits }) => {
    const aws = services();
    await aws.write(NEW_ROLE[0], NEW_ROLE[1], NEW_ROLE[2], writer);
    expect(await aws.retries('IAM.GetRole', { RoleName: 'app' }, NO_ROLE, reader)).toBe(waits);
  });

  test('a full ARN holds anywhere, and a teardown only in its own account', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    await aws.write(...TERMINATE);
    const elsewhere = under('B', '444455556666');
    expect(await aws.retries('Widgets.CreateWidget', { roleArn: ROLE }, CANNOT_ASSUME, elsewhere)).toBe(true);
    expect(await aws.retries('EC2.DeleteSecurityGroup', {}, HELD, elsewhere)).toBe(false);
  });

  test('a role that was changed by its name is known by its ARN, unless a policy was only taken away', async () => {
    const waitsAfter = async (operation: string) => {
      const aws = services();
      await aws.write(`IAM.${operation}`, { RoleName: 'app' });
      return aws.retries('Widgets.CreateWidget', { roleArn: ROLE }, CANNOT_ASSUME);
    };
    expect({ attach: await waitsAfter('AttachRolePolicy'), detach: await waitsAfter('DetachRolePolicy') }).toEqual({
      attach: true,
      detach: false,
    });
  });
});

test("a terminated instance's interface and volumes are no longer new, and another's still are", async () => {
  const aws = services();
  const instance = (n: number) => ({
    InstanceId: `i-${n}`,
    NetworkInterfaces: [{ NetworkInterfaceId: `eni-${n}` }],
    BlockDeviceMappings: [{ Ebs: { VolumeId: `vol-${n}` } }],
  });
  await aws.write('EC2.RunInstances', {}, { Instances: [instance(1), instance(2)] });
  await aws.write('EC2.ModifyVolume', { VolumeId: 'vol-1' });
  await aws.write(...TERMINATE);
  const waits = (type: string, id: string) =>
    aws.retries(`EC2.Describe${type}s`, {}, refusal(`Invalid${type}.NotFound`, `The ID '${id}' does not exist`));
  expect({
    interface: await waits('NetworkInterface', 'eni-1'),
    volume: await waits('Volume', 'vol-1'),
    others: await waits('Volume', 'vol-2'),
  }).toEqual({ interface: false, volume: false, others: true });
});

test("S3's error names the bucket that is missing, of a copy's two", async () => {
  const waitsFor = async (name: string) => {
    const handle = async ({ headers }) =>
      headers['x-amz-copy-source']
        ? reply(
            404,
            `<Error><Code>NoSuchBucket</Code><Message>The specified bucket does not exist</Message><BucketName>${name}</BucketName></Error>`,
          )
        : reply(200, '');
    const s3 = plugged(new S3Client({ ...SELF_CONTAINED, requestHandler: { handle } as never }), {
      propagationTimeoutMs: 5000,
    });
    await success(s3.send(new CreateBucketCommand({ Bucket: 'new' })));
    return (await failure(s3.send(new CopyObjectCommand({ Bucket: 'new', Key: 'k', CopySource: 'old/k' })))).ms > 0;
  };
  expect([await waitsFor('new'), await waitsFor('old')]).toEqual([true, false]);
});
