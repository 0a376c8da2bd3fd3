// The plugin on any client.
import { Readable } from 'node:stream';
import * as EC2 from '@aws-sdk/client-ec2';
import { createFleet, getSettlePlugin, runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import rows from '../data/aws-races.json' with { type: 'json' };
import { group, groupWorld } from '../support/groups.js';
import { behind } from '../support/proxy.js';
import { callOf, type ErrorText, services } from '../support/services.js';
import {
  contextWith,
  failure,
  outcome,
  plain,
  plugged,
  refusal,
  success,
  useVirtualTime,
  world,
} from '../support/world.js';

useVirtualTime();

const INSTANCE = 'i-0123456789abcdef0';
const ROLE = 'arn:aws:iam::111122223333:role/example-role';
const KEY = '11111111-2222-3333-4444-555555555555';
const NAMES = {
  FunctionName: 'example-function',
  Bucket: 'new-bucket',
  Key: 'k',
  RoleArn: ROLE,
  InstanceIds: [INSTANCE],
  AutoScalingGroupName: 'web',
};

/** Creates each thing that the rows name. */
async function createEverything({ write }: ReturnType<typeof services>) {
  await write('IAM.CreateRole', { RoleName: 'example-role' }, { Role: { Arn: ROLE } });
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

describe.each(rows)('$id', ({ expect: treatment, ...row }) => {
  const secondsUntilAwsError = async (aws: ReturnType<typeof services>) => {
    const { error, ms, requests } = await aws.call(callOf(row), NAMES, () => row);
    expect(error).toMatchObject({ message: row.message, $metadata: { httpStatusCode: row.status ?? 400 } });
    return requests === 1 ? 0 : ms / 1000;
  };

  test(treatment, async () => {
    // A shorter time than the default keeps the test quick.
    const options = treatment === 'retry-a-minute' ? {} : { propagationTimeoutMs: 20_000 };
    const [fresh, informed] = [services(options), services(options)];
    await createEverything(informed);
    await informed.write('EC2.TerminateInstances', { InstanceIds: ['i-other'] });
    const seen = { informed: await secondsUntilAwsError(informed), fresh: await secondsUntilAwsError(fresh) };
    const about = (seconds: number) => expect.closeTo(seconds, -0.8);
    const expected = {
      retry: { informed: about(20), fresh: about(20) },
      'retry-a-minute': { informed: expect.toBeOneOf([about(61), about(121)]), fresh: about(61) },
      fail: { informed: 0, fresh: 0 },
    }[treatment];
    // That text also says that another change is under way.
    expect(seen).toEqual(expected ?? { informed: about(19), fresh: row.id === 'delete-asg-activity' ? about(20) : 0 });
    expect(fresh.events.some(({ message }) => message.includes('look alike'))).toBe(treatment === 'retry-a-minute');
  });
});

const row = (id: string) => rows.find((one) => one.id === id)!;
const notFound = (code: string, message: string): ErrorText => ({
  code,
  message,
  status: /Entity|Bucket|^NotFound$|Resource/.test(code) ? 404 : 400,
});

test('the default times are three minutes, and a minute unless propagationTimeoutMs is given', async () => {
  const seconds = async (id: string, options = {}) =>
    (await services(options).call('Lambda.CreateFunction', NAMES, () => row(id))).ms / 1000;
  expect(await seconds('lambda-config-in-progress')).toBeCloseTo(182, -0.8);
  expect(await seconds('lambda-create-role', { propagationTimeoutMs: 100_000 })).toBeCloseTo(101, -0.8);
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
      { RoleArn: ROLE.replace('1111', '9999') },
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
      ['UpdateFunctionConfiguration', { Role: ROLE }],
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

describe('never worse than the bare SDK', () => {
  const principal = row('kms-create-principal');
  const throttle = refusal('ThrottlingException', 'Rate exceeded');

  test("the SDK's retries stay on, and we add none of that kind", async () => {
    const { call } = services();
    for (const answer of ['lost', throttle, refusal('KMSInternalException', 'Oops', 500)] as const) {
      expect(await call('KMS.CreateKey', {}, () => answer)).toMatchObject({
        requests: 3,
        error: { $metadata: { attempts: 3 } },
      });
    }
  });

  test.each([
    ['KMS.CreateKey', 'lost', false],
    ['KMS.CreateKey', refusal('KMSInternalException', 'Oops', 500), false],
    ['KMS.CreateKey', throttle, true],
    ['KMS.GetKeyPolicy', 'lost', true],
  ] as const)('%s, refused after %j, is repeated: %s', async (name, first, repeated) => {
    const { ok, requests } = await services().call(name, {}, (count) => [first, principal][count - 1]);
    expect(ok).toEqual(repeated);
    expect(requests).toEqual(repeated ? 3 : 2);
  });

  test('throttles in mid-wait do not end it', async () => {
    const answers = [principal, throttle, throttle, throttle, principal];
    expect((await services().call('KMS.CreateKey', {}, (count) => answers[count - 1])).ok).toBe(true);
  });

  test('a repeat has the token that the SDK made for the first try', async () => {
    const { call } = services({ rules: [{ code: 'Wait' }] });
    const { bodies } = await call('EC2.CreateVolume', {}, (count) => count < 3 && refusal('Wait', ''));
    expect(bodies).toEqual(Array(3).fill(expect.stringContaining('ClientToken=')));
    expect(new Set(bodies).size).toBe(1);
  });

  test('a streamed body is not sent again, and one in memory is', async () => {
    vi.spyOn(console, 'warn').mockImplementationOnce(() => {});
    const { retries } = services();
    const put = (Body: unknown) =>
      retries('S3.PutObject', { ...NAMES, Body, ContentLength: 1 }, row('s3-policy-aborted'));
    expect(await put(Readable.from([Buffer.from('x')]))).toBe(false);
    expect(await put('x')).toBe(true);
    expect(await put(Buffer.from('x'))).toBe(true);
  });

  test("a deadline ends a wait with AWS's error, and never cuts off a first request", async () => {
    expect(await services({ timeoutMs: 400 }).call('KMS.CreateKey', {}, () => principal)).toMatchObject({
      error: { name: principal.code },
      ms: 400,
    });
    expect((await services({ timeoutMs: 0 }).call('KMS.CreateKey')).ok).toBe(true);
  });

  test.each([
    [new EC2.CreateVolumeCommand({}), 'OutcomeUnknownError'],
    [new EC2.DescribeVolumesCommand({}), 'Wait'],
  ])(
    'a deadline with a repeat in flight is an unknown outcome unless the call only reads, and stops the SDK (%#)',
    async (command, name) => {
      const { aws, ec2 } = behind(world(), async ({ count }) => {
        if (count > 1) await new Promise((resolve) => setTimeout(resolve, 4000));
      });
      aws.inject({ effect: refusal('Wait', '') });
      aws.inject({ effect: 'lost-reply' });
      const { error, ms } = await failure(
        plugged(ec2, { rules: [{ code: 'Wait' }], timeoutMs: 3500 }).send(command as never),
      );
      await vi.advanceTimersByTimeAsync(60_000);
      expect(error.name).toEqual(name);
      expect(ms).toBe(3500);
      expect(aws.requests).toHaveLength(2);
    },
  );

  test("the caller's abort with a repeat in flight is an AbortError, as with the bare SDK", async () => {
    const { aws, ec2 } = world({ latencyMs: 2000 });
    aws.inject({ effect: refusal('Wait', '') });
    const controller = new AbortController();
    setTimeout(() => controller.abort(), 3500);
    const client = plugged(ec2, { rules: [{ code: 'Wait' }] });
    const { error, ms } = await failure(
      client.send(new EC2.CreateVolumeCommand({}), { abortSignal: controller.signal }),
    );
    expect(error.name).toBe('AbortError');
    expect(ms).toBe(3500);
  });
});

describe("users' rules", () => {
  const denied = refusal('AccessDenied', 'User: me is not authorized to perform: s3:GetObject', 403);
  test.each([
    [{ code: 'AccessDenied' }, true],
    [{ code: /denied/gi, operation: /^Get/y, message: /s3:\w+/g }, true],
    [{ code: 'AccessDenied', operation: 'GetObjectCommand', message: 'not authorized' }, true],
    [{ code: 'Access' }, false],
    [{ code: 'AccessDenied', operation: 'Get' }, false],
    [{ code: 'AccessDenied', message: 'explicit deny' }, false],
  ])('%o holds: %s', async (rule, expected) => {
    const { retries } = services({ rules: [rule] });
    expect(await retries('S3.GetObject', NAMES, denied)).toEqual(expected);
    expect(await retries('S3.GetObject', NAMES, denied)).toEqual(expected);
  });

  test.each(['S3.GetObject', 'EC2.RunInstances'])('last a minute, or retryForMs, on %s', async (name) => {
    const seconds = async (retryForMs?: number) =>
      (await services({ rules: [{ code: 'AccessDenied', retryForMs }] }).call(name, NAMES, () => denied)).ms / 1000;
    expect(await seconds()).toBeCloseTo(61, -0.6);
    expect(await seconds(5000)).toBeCloseTo(5.5, -0.3);
  });

  test('do not repeat a server error', async () => {
    const { requests } = await services({ rules: [{ code: /./ }] }).call('KMS.CreateKey', {}, () =>
      refusal('Oops', '', 500),
    );
    expect(requests).toBe(3);
  });

  test.each([
    [{ code: 'a' }, 'options.rules'],
    [['AccessDenied'], 'options.rules[0]'],
    [[{}], 'options.rules[0].code'],
    [[{ code: 403 }], 'options.rules[0].code'],
    [[{ code: 'a' }, { code: 'a', message: '' }], 'options.rules[1].message'],
    [[{ code: 'a', retryForMs: '60' }], 'options.rules[0].retryForMs'],
    [[{ code: 'a', retryFor: 60 }], 'options.rules[0].retryFor'],
  ])('%j is refused at %s', (rules, path) => {
    expect(() => getSettlePlugin({ rules } as never)).toThrow(`- ${path}: `);
  });
});

describe("on a client with cacheMiddleware, each Lambda invocation's deadline holds", () => {
  test.each(['through a context that forwards', 'when the plugin is added again'])('%s', async (way) => {
    const { aws, ec2 } = behind(world(), () => undefined, { cacheMiddleware: true });
    aws.inject({ effect: refusal('ConcurrentTagAccess', ''), times: Infinity });
    let current = contextWith(0);
    plugged(ec2, { lambdaContext: { getRemainingTimeInMillis: () => current.getRemainingTimeInMillis() } });
    const times = [];
    for (const ms of [10_000, 20_000]) {
      if (way.includes('again')) plugged(ec2, { lambdaContext: contextWith(ms) });
      else current = contextWith(ms);
      const calls = [EC2.CreateTagsCommand, EC2.DeleteTagsCommand, EC2.CreateTagsCommand].map((Command) =>
        ec2.send(new Command({} as never)),
      );
      times.push((await outcome(Promise.allSettled(calls))).ms);
      await vi.advanceTimersByTimeAsync(1000);
    }
    expect(times).toEqual([8000, 18_000]);
  });
});
