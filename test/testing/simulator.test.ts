import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import { createSimulator, type SimulatorOptions } from 'aws-settle/testing';
import { expect, test, vi } from 'vitest';
import { Account } from '../conformance/account.js';
import { check } from '../conformance/check.js';
import { TABLE } from '../conformance/table.js';
import { group } from '../support/groups.js';
import {
  failure,
  outcome,
  plain,
  PROFILE_MESSAGE,
  success,
  tagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

const run = (input: EC2.RunInstancesCommandInput) => new EC2.RunInstancesCommand(input);

test('a new profile is refused until it has propagated', async () => {
  const { ec2 } = world({ profiles: ['web'], propagationMs: 5000 });
  expect((await failure(ec2.send(run(withProfile())))).error.message).toBe(PROFILE_MESSAGE);
  await vi.advanceTimersByTimeAsync(5000);
  expect((await outcome(ec2.send(run(withProfile())))).ok).toBe(true);
});

test('a new id is not found at first, and volumes show one by one', async () => {
  const { ec2 } = world({ idDelayMs: 1000, volumeDelayMs: 2000 });
  const [instance] = (await success(ec2.send(run(plain)))).Instances!;
  const seen: unknown[] = [instance.BlockDeviceMappings?.length];
  for (let i = 0; i < 3; i++) {
    const { value, error } = await outcome(
      ec2.send(new EC2.DescribeInstancesCommand({ InstanceIds: [instance.InstanceId!] })),
    );
    seen.push(error?.name ?? value?.Reservations?.[0].Instances?.[0].BlockDeviceMappings?.length);
    await vi.advanceTimersByTimeAsync(2000);
  }
  expect(seen).toEqual([0, 'InvalidInstanceID.NotFound', 1, 2]);
});

test('a refused request binds its token', async () => {
  const { ec2, story } = world({ tagsAtLaunch: 'refused' });
  for (const input of [tagged, plain]) await failure(ec2.send(run({ ...input, ClientToken: 't' })));
  expect(story()).toEqual(['RunInstances: UnsupportedOperation', 'RunInstances: IdempotentParameterMismatch']);
});

test('refused requests spend from the bucket', async () => {
  const { aws } = world({ launchLimit: { burst: 2, perSecond: 1 } });
  const ec2 = new EC2.EC2Client({ ...aws.clientConfig, maxAttempts: 1 });
  for (const input of [withProfile(), withProfile(), plain]) await failure(ec2.send(run(input)));
  expect(aws.requests.at(-1)?.outcome).toBe('RequestLimitExceeded');
});

test('the log shows what reached the wire, without what the SDK dropped', async () => {
  const { aws, ec2 } = world();
  await success(ec2.send(run({ ...tagged, ClientToken: 't', keyName: 'k' } as never)));
  expect(aws.requests).toEqual([
    { action: 'RunInstances', atMs: 0, outcome: 'ok', input: { ...tagged, ClientToken: 't' } },
  ]);
});

test('a seed decides the ids', async () => {
  const ids = [];
  for (const seed of [7, 7, 8])
    ids.push((await success(world({ seed }).ec2.send(run(plain)))).Instances?.[0].InstanceId);
  expect(ids[0]).toBe(ids[1]);
  expect(ids[0]).not.toBe(ids[2]);
});

test('an action, a filter or an option that it does not know is a clear error', async () => {
  const { ec2 } = world();
  expect((await failure(ec2.send(new EC2.CreateVpcCommand({})))).error.message).toContain('does not know CreateVpc');
  const filtered = new EC2.DescribeInstancesCommand({ Filters: [{ Name: 'platform', Values: ['web'] }] });
  expect((await failure(ec2.send(filtered))).error.message).toContain('does not know the filter platform');
  expect(() => createSimulator({ delay: 1 } as never)).toThrow('no option delay');
});

test('the conformance table holds, on a few instances, and leaves nothing behind', async () => {
  const { aws, ec2, iam } = world({ iamDelayMs: 3000 });
  const { rows, answers, left } = await success(check(new Account(aws.clientConfig, plain.ImageId)));
  expect(rows.map(({ claim, seen }) => [claim, seen])).toEqual(TABLE.map(({ claim, expected }) => [claim, expected]));
  expect(Object.values(answers)).toEqual([
    expect.stringMatching(/^\d s$/),
    'yes',
    'no',
    'yes',
    'DesiredCapacityType is left out',
  ]);
  expect(left).toEqual([]);
  expect(aws.instances().map(({ State }) => State?.Name)).toEqual(Array(7).fill('terminated'));
  expect((await success(ec2.send(new EC2.DescribeSecurityGroupsCommand({})))).SecurityGroups).toMatchObject([
    { GroupName: 'default' },
  ]);
  const { RoleName } = aws.requests.find(({ action }) => action === 'CreateRole')!.input;
  expect((await failure(iam.send(new IAM.GetRoleCommand({ RoleName } as never)))).error.name).toBe(
    'NoSuchEntityException',
  );
});

/** Sends actions by name, and gives the output, or the error's code. */
function script(options: SimulatorOptions = {}) {
  const w = world({ propagationMs: 0, profiles: ['web'], ...options });
  const send = async (action: string, input = {}) => {
    const [sdk, client] = [
      [EC2, w.ec2],
      [IAM, w.iam],
      [AS, w.autoScaling],
    ].find(([one]) => `${action}Command` in one)!;
    // eslint-disable-next-line @typescript-eslint/no-explicit-any -- any action's output
    const { value, error } = await outcome<any>(client['send'](new sdk[`${action}Command`](input)));
    return value ?? error.Code ?? error.name;
  };
  const launch = async (input = {}) => (await send('RunInstances', { ...plain, ...input })).Instances[0];
  const described = async (input = {}) =>
    (await send('DescribeInstances', input)).Reservations.flatMap(({ Instances }) => Instances);
  return { ...w, send, launch, described, pass: (ms: number) => vi.advanceTimersByTimeAsync(ms) };
}
const OK = { $metadata: { httpStatusCode: 200 } };

test('a security group is late, holds its rules, and is held until well after its instance has terminated', async () => {
  const { send, launch, pass } = script();
  const { GroupId } = await send('CreateSecurityGroup', { GroupName: 'web', Description: 'web' });
  const rule = { GroupId, IpProtocol: 'tcp', FromPort: 22, ToPort: 22, CidrIp: '10.0.0.0/8' };
  expect(await send('AuthorizeSecurityGroupIngress', rule)).toBe('InvalidGroup.NotFound');
  expect(await send('RunInstances', { ...plain, SecurityGroups: ['web'] })).toBe('InvalidGroup.NotFound');
  await pass(1000);
  await send('AuthorizeSecurityGroupIngress', rule);
  const { SecurityGroups } = await send('DescribeSecurityGroups', {
    Filters: [{ Name: 'group-name', Values: ['w*'] }],
  });
  expect(SecurityGroups).toMatchObject([
    { GroupId, IpPermissions: [{ FromPort: 22, IpRanges: [{ CidrIp: '10.0.0.0/8' }] }] },
  ]);
  expect(await send('RevokeSecurityGroupIngress', rule)).toMatchObject(OK);
  expect(await send('RevokeSecurityGroupIngress', rule)).toBe('InvalidPermission.NotFound');

  const { InstanceId } = await launch({ SecurityGroupIds: [GroupId] });
  await pass(1000);
  await send('TerminateInstances', { InstanceIds: [InstanceId] });
  await pass(50_000);
  expect(await send('DeleteSecurityGroup', { GroupId })).toBe('DependencyViolation');
  await pass(10_000);
  expect(await send('DeleteSecurityGroup', { GroupId })).toMatchObject(OK);
  expect(await send('RunInstances', { ...plain, SecurityGroupIds: [GroupId] })).toBe('InvalidGroup.NotFound');
});

test("a security group is held by another's rule", async () => {
  const { send } = script({ idDelayMs: 0 });
  const [web, db] = [
    await send('CreateSecurityGroup', { GroupName: 'web', Description: '-' }),
    await send('CreateSecurityGroup', { GroupName: 'db', Description: '-' }),
  ];
  const rule = {
    GroupId: db.GroupId,
    IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: web.GroupId }] }],
  };
  const steps = [
    await send('AuthorizeSecurityGroupEgress', rule),
    await send('DeleteSecurityGroup', web),
    await send('RevokeSecurityGroupEgress', rule),
    await send('DeleteSecurityGroup', web),
  ];
  expect(steps).toMatchObject([OK, 'DependencyViolation', OK, OK]);
});

test('a key pair is late and can be deleted, and names that the simulator never made pass', async () => {
  const { send, launch, pass } = script();
  const withKey = () => send('RunInstances', { ...plain, KeyName: 'k' });
  await send('ImportKeyPair', { KeyName: 'k', PublicKeyMaterial: Buffer.from('key') });
  expect(await withKey()).toBe('InvalidKeyPair.NotFound');
  await pass(1000);
  expect(await withKey()).toMatchObject(OK);
  expect(await send('DescribeKeyPairs', { KeyNames: ['k'] })).toMatchObject({ KeyPairs: [{ KeyName: 'k' }] });
  await send('DeleteKeyPair', { KeyName: 'k' });
  expect(await withKey()).toBe('InvalidKeyPair.NotFound');
  const madeUp = { KeyName: 'mine', SubnetId: 'subnet-mine', SecurityGroupIds: ['sg-mine'] };
  expect(await launch(madeUp)).toMatchObject({
    KeyName: 'mine',
    SubnetId: 'subnet-mine',
    SecurityGroups: [{ GroupId: 'sg-mine' }],
  });
});

test("an instance is in a default subnet's zone, and has addresses and a status", async () => {
  const { send, launch, described, pass } = script();
  const [{ VpcId }] = (await send('DescribeVpcs', { Filters: [{ Name: 'isDefault', Values: ['true'] }] })).Vpcs;
  const [, { SubnetId }] = (await send('DescribeSubnets', { Filters: [{ Name: 'vpc-id', Values: [VpcId] }] })).Subnets;
  const [, { ZoneName }] = (await send('DescribeAvailabilityZones')).AvailabilityZones;
  const { InstanceId, ...instance } = await launch({ SubnetId, ImageId: 'resolve:ssm:/latest' });
  expect(instance).toMatchObject({
    VpcId,
    ImageId: plain.ImageId,
    Placement: { AvailabilityZone: ZoneName },
    PrivateIpAddress: expect.stringMatching(/^172\.31\.16\./),
  });

  const { AllocationId, PublicIp } = await send('AllocateAddress');
  await pass(1000);
  expect(instance.PublicIpAddress).toBeUndefined();
  expect(await send('AssociateAddress', { AllocationId, InstanceId })).toBe('InvalidInstanceID');
  expect(await send('StopInstances', { InstanceIds: [InstanceId] })).toBe('IncorrectInstanceState');
  const statuses = [];
  for (const ms of [0, 15_000, 60_000])
    statuses.push((await pass(ms), await send('DescribeInstanceStatus')).InstanceStatuses[0]?.InstanceStatus.Status);
  expect(statuses).toEqual([undefined, 'initializing', 'ok']);

  const { AssociationId } = await send('AssociateAddress', { AllocationId, InstanceId });
  expect((await described())[0].PublicIpAddress).toBe(PublicIp);
  expect(await send('DescribeAddresses')).toMatchObject({ Addresses: [{ InstanceId }] });
  const release = () => send('ReleaseAddress', { AllocationId });
  expect(await release()).toBe('InvalidIPAddress.InUse');
  expect(await send('DisassociateAddress', { AssociationId })).toMatchObject(OK);
  expect(await release()).toMatchObject(OK);
});

test("an instance's profile can be replaced and removed", async () => {
  const { send, launch, described, pass } = script({ profiles: ['web', 'db'] });
  const { InstanceId } = await launch(withProfile());
  const Filters = [{ Name: 'instance-id', Values: [InstanceId] }];
  const [{ AssociationId }] = (await send('DescribeIamInstanceProfileAssociations', { Filters }))
    .IamInstanceProfileAssociations;
  const replaced = await send('ReplaceIamInstanceProfileAssociation', {
    AssociationId,
    IamInstanceProfile: { Name: 'DB' },
  });
  await pass(1000);
  expect((await described())[0].IamInstanceProfile.Arn).toMatch(/db$/);
  await send('DisassociateIamInstanceProfile', replaced.IamInstanceProfileAssociation);
  expect((await described())[0].IamInstanceProfile).toBeUndefined();
});

test("IAM shows a new role and a new policy late, and lists a role's policies", async () => {
  const { send, pass } = script({ iamDelayMs: 2000 });
  const [role, PolicyDocument] = [{ RoleName: 'web-role' }, '{"Version":"2012-10-17"}'];
  const { Arn: PolicyArn } = (await send('CreatePolicy', { PolicyName: 'p', PolicyDocument })).Policy;
  expect(await send('GetRole', role)).toBe('NoSuchEntity');
  expect(await send('GetPolicy', { PolicyArn })).toBe('NoSuchEntity');
  await pass(2000);
  const managed = Array.from({ length: 10 }, (_, i) => `arn:aws:iam::aws:policy/P${i}`);
  const attached = [];
  for (const arn of [PolicyArn, ...managed]) attached.push(await send('AttachRolePolicy', { ...role, PolicyArn: arn }));
  expect(attached).toMatchObject([...Array(10).fill(OK), 'LimitExceeded']);
  await send('PutRolePolicy', { ...role, PolicyName: 'inline', PolicyDocument });
  expect((await send('ListAttachedRolePolicies', role)).AttachedPolicies[0]).toEqual({ PolicyArn, PolicyName: 'p' });
  expect((await send('ListRolePolicies', role)).PolicyNames).toEqual(['inline']);
  expect(decodeURIComponent((await send('GetRolePolicy', { ...role, PolicyName: 'inline' })).PolicyDocument)).toEqual(
    PolicyDocument,
  );
  expect(await send('PutRolePolicy', { ...role, PolicyName: 'inline', PolicyDocument: '{' })).toBe(
    'MalformedPolicyDocument',
  );
  expect(await send('CreateInstanceProfile', { InstanceProfileName: 'WEB' })).toBe('EntityAlreadyExists');
});

test('a group that shrinks terminates its instances, and cannot be deleted until it has', async () => {
  const { aws, send, pass } = script();
  await send('CreateLaunchTemplate', { ...group.LaunchTemplate, LaunchTemplateData: { ImageId: plain.ImageId } });
  await send('CreateAutoScalingGroup', group);
  const name = { AutoScalingGroupName: 'web' };
  expect(await send('UpdateAutoScalingGroup', { ...name, MinSize: 0 })).toBe('ValidationError');
  await pass(20_000);
  expect(await send('SetDesiredCapacity', { ...name, DesiredCapacity: 0 })).toBe('ValidationError');
  expect(await send('UpdateAutoScalingGroup', { ...name, MinSize: 0, MaxSize: 0 })).toMatchObject(OK);
  expect(await send('DeleteAutoScalingGroup', name)).toBe('ScalingActivityInProgress');
  await pass(20_000);
  expect(await send('DeleteAutoScalingGroup', name)).toMatchObject(OK);
  expect(aws.instances().map(({ State }) => State?.Name)).toEqual(['terminated', 'terminated']);
});

test('deleting a fleet terminates its instances', async () => {
  const { aws, send } = script({ idDelayMs: 0 });
  await send('CreateLaunchTemplate', { ...group.LaunchTemplate, LaunchTemplateData: { ImageId: plain.ImageId } });
  const LaunchTemplateConfigs = [{ LaunchTemplateSpecification: group.LaunchTemplate }];
  const { FleetId } = await send('CreateFleet', {
    Type: 'instant',
    LaunchTemplateConfigs,
    TargetCapacitySpecification: { TotalTargetCapacity: 1 },
  });
  await send('DeleteFleets', { FleetIds: [FleetId], TerminateInstances: true });
  expect(aws.instances()).toMatchObject([{ State: { Name: 'terminated' } }]);
});

test('Describe calls filter, with wildcards and any text, and page', async () => {
  const { send, launch, described } = script({ idDelayMs: 0 });
  const names = ['web-1', 'web-2', 'a.b (🚀)*', 'axb'];
  for (const Value of names)
    await launch({ TagSpecifications: [{ ResourceType: 'instance', Tags: [{ Key: 'Name', Value }] }] });
  const named = async (...Values: string[]) => {
    const Filters = [
      { Name: 'tag:Name', Values },
      { Name: 'instance-state-name', Values: ['pending'] },
    ];
    return (await described({ Filters })).map(({ Tags }) => Tags[0].Value);
  };
  expect(await named('web-*')).toEqual(names.slice(0, 2));
  expect(await named('a.b (🚀)\\*', 'web-?x')).toEqual([names[2]]);
  expect(await named('a.b')).toEqual([]);
  const { NextToken, Reservations } = await send('DescribeInstances', { MaxResults: 3 });
  expect(Reservations).toHaveLength(3);
  expect(await described({ MaxResults: 3, NextToken })).toHaveLength(1);
});

test('a dry run changes nothing, and binds no token', async () => {
  const { aws, send, launch } = script({ idDelayMs: 0 });
  await send('RunInstances', { ...tagged, ClientToken: 't', DryRun: true });
  const { InstanceId } = await launch({ ClientToken: 't' });
  expect(await send('TerminateInstances', { InstanceIds: [InstanceId], DryRun: true })).toBe('DryRunOperation');
  expect(aws.instances()).toMatchObject([{ State: { Name: 'pending' } }]);
});

test('a rate limit holds for an action, or for all that start alike', async () => {
  const { aws } = world({
    rateLimits: { 'Describe*': { burst: 2, perSecond: 0 }, DescribeVpcs: { burst: 1, perSecond: 0 } },
  });
  const ec2 = new EC2.EC2Client({ ...aws.clientConfig, maxAttempts: 1 });
  for (const name of ['Vpcs', 'Vpcs', 'Images', 'Subnets', 'Volumes'])
    await outcome(ec2.send(new EC2[`Describe${name}Command`]({})));
  expect(aws.requests.map((request) => request.outcome === 'ok')).toEqual([true, false, true, true, false]);
});

test("a stub answers any action in the SDK's shapes, or refuses, until it is taken away", async () => {
  const { aws, send } = script();
  aws.stub('CreateVpc', async ({ CidrBlock }) => ({
    Vpc: { VpcId: '<a&b>', CidrBlock, IsDefault: false, Tags: [{ Key: 'a', Value: null }] },
  }));
  aws.stub('GetAccountSummary', () => ({ SummaryMap: { Users: 3 } }));
  aws.stub('GetCredentialReport', () => ({ Content: Buffer.from('csv'), GeneratedTime: new Date(0) }));
  expect(await send('CreateVpc', { CidrBlock: '10.0.0.0/16' })).toMatchObject({
    Vpc: { VpcId: '<a&b>', CidrBlock: '10.0.0.0/16', IsDefault: false, Tags: [{ Key: 'a' }] },
  });
  expect(await send('GetAccountSummary')).toMatchObject({ SummaryMap: { Users: 3 } });
  expect(await send('GetCredentialReport')).toMatchObject({
    Content: new TextEncoder().encode('csv'),
    GeneratedTime: new Date(0),
  });

  const seen = [];
  for (const thrown of [
    { code: 'Nope', message: 'No.' },
    new IAM.NoSuchEntityException({ message: 'No.', $metadata: {} }),
    new RangeError('A bug'),
  ]) {
    const remove = aws.stub('GetRole', () => Promise.reject(thrown));
    seen.push(await send('GetRole', { RoleName: 'web-role' }));
    remove();
  }
  expect(seen).toEqual(['Nope', 'NoSuchEntityException', 'RangeError']);
  expect(await send('GetRole', { RoleName: 'web-role' })).toMatchObject(OK);
});

test('a fault, a stub or a limit that could never apply is refused', () => {
  const aws = createSimulator();
  expect(() => aws.inject({ action: 'RunInstancesCommand', effect: 'denied' })).toThrow('Write RunInstances.');
  expect(() => aws.inject({ action: 'Boot', effect: 'denied' })).toThrow('{ code, message }');
  expect(() => aws.inject({ effect: 'throttle' as never })).toThrow('throttled');
  expect(() => aws.stub('Invoke', () => ({}))).toThrow('no action "Invoke"');
  expect(() => createSimulator({ rateLimits: { 'Descibe*': { burst: 1, perSecond: 1 } } })).toThrow('no action');
});
