// Which write a wait rests on, and so how long it lasts.
import { describe, expect, test, vi } from 'vitest';
import { NEW_ROLE, ROLE } from '../support/other-services.js';
import { about, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
const NOT_READY = refusal('ConflictException', 'The widget is not ready.');
const NO_WIDGET = refusal('ResourceNotFoundException', 'Widget not found');
const CANNOT_ASSUME = refusal('ValidationException', 'The service cannot assume the role.');
const ELB = 'ElasticLoadBalancingV2';
const elb = (resource: string) => `arn:aws:elasticloadbalancing:us-east-1:111122223333:${resource}/0123456789abcdef`;
const group = ['EC2.DeleteSecurityGroup', { GroupId: 'sg-1' }, HELD] as const;

// prettier-ignore
test.each([
  ['EC2.DeregisterImage', { ImageId: 'ami-1' }, 'EC2.DeleteSnapshot', { SnapshotId: 'snap-1' }, refusal('InvalidSnapshot.InUse', 'The snapshot snap-1 is currently in use by ami-1')],
  ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }, ...group],
  ['EC2.DeleteNetworkInterface', { NetworkInterfaceId: 'eni-01234567' }, ...group],
  ['EC2.DeleteSecurityGroup', { GroupId: 'sg-2' }, ...group],
  ['EC2.RevokeSecurityGroupIngress', { GroupId: 'sg-2' }, ...group],
  ['Lambda.DeleteFunction', { FunctionName: 'f' }, ...group],
  ['RDS.DeleteDBInstance', { DBInstanceIdentifier: 'main' }, ...group],
  [`${ELB}.DeleteLoadBalancer`, { LoadBalancerArn: elb('loadbalancer/app/web') }, ...group],
  ['Widgets.DeleteWidget', { name: 'w' }, ...group],
  ['RDS.DeleteDBInstance', { DBInstanceIdentifier: 'main' }, 'RDS.DeleteDBSubnetGroup', { DBSubnetGroupName: 'private' }, refusal('InvalidDBSubnetGroupStateFault', "Cannot delete the subnet group 'private' because at least one database instance: main is still using it.")],
  ['RDS.DeleteDBCluster', { DBClusterIdentifier: 'main' }, 'RDS.DeleteDBSubnetGroup', { DBSubnetGroupName: 'private' }, refusal('InvalidDBSubnetGroupStateFault', "Cannot delete the subnet group 'private' because at least one database instance: main-1 is still using it.")],
  ['EKS.DeleteNodegroup', { clusterName: 'prod', nodegroupName: 'a' }, 'EKS.DeleteCluster', { name: 'prod' }, refusal('ResourceInUseException', 'Cluster has nodegroups attached')],
  [`${ELB}.DeleteLoadBalancer`, { LoadBalancerArn: elb('loadbalancer/app/web') }, `${ELB}.DeleteTargetGroup`, { TargetGroupArn: elb('targetgroup/web') }, refusal('ResourceInUse', `Target group '${elb('targetgroup/web')}' is currently in use by a listener or a rule`)],
  ['EC2.TerminateInstances', { InstanceIds: ['i-1', 'i-2'] }, 'EC2.DeleteVolume', { VolumeId: 'vol-01234567' }, refusal('VolumeInUse', 'Volume vol-01234567 is currently attached to i-2')],
  ['EC2.DetachVolume', { VolumeId: 'vol-01234567' }, 'EC2.DeleteVolume', { VolumeId: 'vol-01234567' }, refusal('VolumeInUse', 'Volume vol-01234567 is currently attached to i-2')],
  ['EC2.DetachVolume', { VolumeId: 'vol-01234567' }, 'EC2.AttachVolume', { VolumeId: 'vol-01234567', InstanceId: 'i-2' }, refusal('VolumeInUse', 'vol-01234567 is already attached to an instance')],
  ['AutoScaling.DeleteAutoScalingGroup', { AutoScalingGroupName: 'web' }, 'EC2.DeleteVolume', { VolumeId: 'vol-01234567' }, refusal('VolumeInUse', 'Volume vol-01234567 is currently attached to i-2')],
  ['AutoScaling.DeleteAutoScalingGroup', { AutoScalingGroupName: 'web-1' }, 'AutoScaling.DeleteLaunchConfiguration', { LaunchConfigurationName: 'lc-1' }, refusal('ResourceInUse', 'Cannot delete launch configuration lc-1 because it is attached to AutoScalingGroup web-1')],
  ['ECS.DeleteService', { cluster: 'prod', service: 'web' }, 'ECS.DeleteCluster', { cluster: 'arn:aws:ecs:us-east-1:111122223333:cluster/prod' }, refusal('ClusterContainsTasksException', 'The Cluster cannot be deleted while Tasks are active.')],
  ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }, 'ECS.DeleteCluster', { cluster: 'prod' }, refusal('ClusterContainsContainerInstancesException', 'The Cluster cannot be deleted while Container Instances are active or draining.')],
  ['ElastiCache.DeleteReplicationGroup', { ReplicationGroupId: 'cache' }, 'ElastiCache.DeleteCacheSubnetGroup', { CacheSubnetGroupName: 'private' }, refusal('CacheSubnetGroupInUse', 'Cache subnet group private is currently in use by a cache cluster.')],
  ['IAM.DetachRolePolicy', { RoleName: 'App', PolicyArn: 'arn:aws:iam::aws:policy/ReadOnlyAccess' }, 'IAM.DeleteRole', { RoleName: 'app' }, refusal('DeleteConflict', 'Cannot delete entity, must detach all policies first.')],
  ['IAM.RemoveRoleFromInstanceProfile', { RoleName: 'app', InstanceProfileName: 'web' }, 'IAM.DeleteRole', { RoleName: 'app' }, refusal('DeleteConflict', 'Cannot delete entity, must remove roles from instance profile first.')],
  ['IAM.RemoveRoleFromInstanceProfile', { RoleName: 'app', InstanceProfileName: 'web' }, 'IAM.DeleteInstanceProfile', { InstanceProfileName: 'web' }, refusal('DeleteConflict', 'Cannot delete entity, must remove roles from instance profile first.')],
  ['IAM.DeleteAccessKey', { UserName: 'ann', AccessKeyId: 'AKIA1' }, 'IAM.DeleteUser', { UserName: 'ann' }, refusal('DeleteConflict', 'Cannot delete entity, must delete access keys first.')],
] as const)('after %s %j, %s gets the whole teardown time', async (write, written, name, input, refused) => {
  const aws = services();
  await aws.write(write, written);
  expect(await aws.waits(name, input, refused)).toEqual(about(180));
});

describe('of several writes,', () => {
  test('the oldest ends a wait that needs them all', async () => {
    const aws = services();
    await aws.write('EC2.CreateSubnet', {}, { Subnet: { SubnetId: 'subnet-1' } });
    await pass(50);
    await aws.write('EC2.CreateSubnet', {}, { Subnet: { SubnetId: 'subnet-2' } });
    const refused = refusal('InvalidSubnetID.NotFound', "The subnet IDs 'subnet-2, subnet-1' do not exist");
    expect(await aws.waits('EC2.DescribeSubnets', {}, refused)).toEqual(about(70));
  });

  test('the newest ends a wait that any one would explain', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    await pass(50);
    await aws.write('IAM.CreateRole', { RoleName: 'logs' });
    const input = { roleArn: ROLE, logRoleArn: ROLE.replace('app', 'logs') };
    expect(await aws.waits('Widgets.CreateWidget', input, CANNOT_ASSUME)).toEqual(about(120));
  });

  test.each([
    [NEW_ROLE, ['IAM.PutRolePolicy', { RoleName: 'app' }], 'Widgets.CreateWidget', CANNOT_ASSUME, 120],
    [
      ['Widgets.CreateWidget', { name: 'w' }],
      ['Widgets.UpdateWidget', { name: 'w' }],
      'Widgets.StartWidget',
      NOT_READY,
      120,
    ],
    [
      ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }],
      ['Lambda.DeleteFunction', { FunctionName: 'f' }],
      group[0],
      HELD,
      180,
    ],
  ] as const)('the latest counts: %j, then %j', async (first, second, name, refused, seconds) => {
    const aws = services();
    await aws.write(...(first as typeof NEW_ROLE));
    await pass(50);
    await aws.write(...(second as typeof NEW_ROLE));
    expect(await aws.waits(name, { name: 'w', roleArn: ROLE }, refused)).toEqual(about(seconds));
  });

  test('the one that allows the longest wait wins', async () => {
    const aws = services();
    await aws.write('Widgets.DeleteGadget', { name: 'g' });
    await aws.write('Widgets.UpdateWidget', { name: 'w' });
    const refused = refusal('ResourceInUseException', '');
    expect(await aws.waits('Widgets.DeleteWidget', { name: 'w' }, refused)).toEqual(about(180));
  });
});

test.each([
  ['Widgets.CreateWidget', CANNOT_ASSUME, refusal('ConflictException', 'Another operation is in progress.')],
  ['Widgets.CreateWidget', CANNOT_ASSUME, refusal('ValidationException', 'Another operation is in progress.')],
  [
    'Lambda.CreateFunction',
    refusal('InvalidParameterValueException', 'Another operation is in progress.'),
    refusal('InvalidParameterValueException', 'The provided principal was invalid.'),
  ],
])('on %s, a second race gets its own time, case %#', async (name, first, second) => {
  const aws = services();
  if (first === CANNOT_ASSUME) await aws.write(...NEW_ROLE);
  const at = Date.now();
  const answer = () => (Date.now() < at + 100_000 ? first : Date.now() < at + 150_000 && second);
  expect((await aws.call(name, { roleArn: ROLE }, answer)).ok).toBe(true);
});

test('a mistake that follows a race, under the same code, ends the wait', async () => {
  const aws = services();
  await aws.write(...NEW_ROLE);
  const mistake = refusal('ValidationException', 'The size must be between 1 and 9.');
  const end = await aws.call('Widgets.CreateWidget', { roleArn: ROLE }, (count) =>
    count < 3 ? CANNOT_ASSUME : mistake,
  );
  expect(end).toMatchObject({ requests: 3, error: { message: mistake.message } });
});

test('a retry event says whether the thing was not found', async () => {
  const aws = services();
  await aws.write('Widgets.CreateWidget', { name: 'w' });
  for (const refused of [NO_WIDGET, NOT_READY]) await aws.retries('Widgets.GetWidget', { name: 'w' }, refused);
  expect(aws.events).toMatchObject([{ reason: 'not-found' }, { reason: 'propagation' }]);
});

const functionIn = (region: string, account = '111122223333') =>
  refusal('ResourceNotFoundException', `Function not found: arn:aws:lambda:${region}:${account}:function:f`);

// prettier-ignore
test.each([
  ["another service's namesake is busy", ['Gadgets.UpdateWidget', { name: 'w' }], 'Widgets.StartWidget', { name: 'w' }, NOT_READY, false],
  ["another service's thing, given by its id, is busy", ['EC2.CreateVolume', {}, { VolumeId: 'vol-01234567' }], 'Widgets.StartWidget', { volumeId: 'vol-01234567' }, refusal('ConflictException', 'The volume is not ready.'), true],
  ['a create meets the namesake that was just made', ['Widgets.CreateWidget', { name: 'w' }], 'Widgets.CreateWidget', { name: 'w' }, NOT_READY, false],
  ['a shortage says that it is temporary', ['EC2.StopInstances', { InstanceIds: ['i-1'] }], 'EC2.StartInstances', { InstanceIds: ['i-1'] }, refusal('InsufficientInstanceCapacity', 'The host is busy. Another operation is in progress.'), false],
  ['a full subnet speaks of addresses in use', ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }], 'EC2.RunInstances', {}, refusal('InsufficientFreeAddressesInSubnet', 'Every address is in use.'), false],
  ['a name differs in case', ['Widgets.CreateWidget', { name: 'Web' }], 'Widgets.GetWidget', { name: 'web' }, NO_WIDGET, false],
  ["IAM's name differs in case", ['IAM.CreateRole', { RoleName: 'App' }], 'Widgets.CreateWidget', { roleArn: ROLE }, CANNOT_ASSUME, true],
  ['an ARN is of this region', ['Lambda.CreateFunction', { FunctionName: 'f' }], 'Widgets.CreateWidget', {}, functionIn('us-east-1'), true],
  ['an ARN is of another region', ['Lambda.CreateFunction', { FunctionName: 'f' }], 'Widgets.CreateWidget', {}, functionIn('eu-west-1'), false],
  ['an update has other settings than the create', ['Lambda.CreateFunction', { FunctionName: 'f', Role: ROLE, Description: 'a', Timeout: 3 }], 'Lambda.UpdateFunctionConfiguration', { FunctionName: 'f', Role: `${ROLE}2`, Description: 'b', Timeout: 9 }, refusal('ResourceNotFoundException', 'Function not found: f'), true],
  ['a replica has another name and subnet group than its source', ['RDS.CreateDBInstance', { DBInstanceIdentifier: 'main', DBSubnetGroupName: 'a' }], 'RDS.CreateDBInstanceReadReplica', { DBInstanceIdentifier: 'copy', SourceDBInstanceIdentifier: 'main', DBSubnetGroupName: 'b' }, refusal('DBInstanceNotFound', 'DBInstance main not found.'), true],
  ['a start follows a stop', ['RDS.StopDBInstance', { DBInstanceIdentifier: 'main' }], 'RDS.StartDBInstance', { DBInstanceIdentifier: 'main' }, refusal('InvalidDBInstanceState', 'Instance main is not in a valid state to be started.'), true],
  ['an instance must be running or stopped, after a stop', ['EC2.StopInstances', { InstanceIds: ['i-1'] }], 'EC2.CreateImage', { InstanceId: 'i-1' }, refusal('InvalidParameterValue', "Instance is not in state 'running' or 'stopped'"), true],
] as const)('where %s, the wait is as it should be', async (_, write, name, input, refused, waits) => {
  const aws = services();
  await aws.write(...(write as typeof NEW_ROLE));
  expect(await aws.retries(name, input, refused)).toBe(waits);
});
