// What the simulator refuses, beyond the conformance table.
import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { createSimulator } from 'aws-settle/testing';
import { expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { failure, plain, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

/** An account with a template, a full group, a role with a profile, and a pending instance. */
async function account() {
  const { ec2, iam, autoScaling, aws } = await groupWorld({ idDelayMs: 0 });
  const send = (operation: string, input: object) => {
    const name = `${operation}Command`;
    const [client, sdk] = name in AS ? [autoScaling, AS] : name in EC2 ? [ec2, EC2] : [iam, IAM];
    return client.send(new sdk[name](input));
  };
  await success(
    send('CreateAutoScalingGroup', { ...group, Tags: [{ Key: 'a', Value: 'b', PropagateAtLaunch: true }] }),
  );
  await vi.advanceTimersByTimeAsync(60_000);
  await success(send('RunInstances', plain));
  return { send, aws, id: aws.instances().at(-1)!.InstanceId };
}

const web = { AutoScalingGroupName: 'web' };
const role = { RoleName: 'web-role' };
const policy = { PolicyName: 'p', PolicyDocument: '{}' };
const numbered = (count: number) => Array.from({ length: count }, (_, i) => `n-${i}`);
const tagging = (Tags: object[]) => (id: string) => ({ Resources: [id], Tags });
const keys = (count: number) => numbered(count).map((Key) => ({ Key, Value: '' }));

// The last of the calls is refused. An input can be a function of the pending instance's id.
// prettier-ignore
test.each<[string, ...[string, object][]]>([
  ['InvalidAssociationID.NotFound', ['DisassociateAddress', { AssociationId: 'eipassoc-1' }]],
  ['InvalidAssociationID.NotFound', ['DisassociateIamInstanceProfile', { AssociationId: 'iip-assoc-1' }]],
  ['TagLimitExceeded', ['RunInstances', { ...plain, TagSpecifications: [keys(50), [{ Key: 'more' }]].map((Tags) => ({ ResourceType: 'instance', Tags })) }]],
  ['IncorrectInstanceState', ['AssociateIamInstanceProfile', (InstanceId) => ({ InstanceId, IamInstanceProfile: { Name: 'web' } })]],
  ['ResourceInUseFault', ['DeleteAutoScalingGroup', web]],
  ['ValidationError', ['DeleteAutoScalingGroup', { AutoScalingGroupName: 'none' }]],
  ['ValidationError', ['DeleteAutoScalingGroup', { ...web, ForceDelete: true }], ['UpdateAutoScalingGroup', { ...web, MaxSize: 9 }]],
  ['ValidationError', ['UpdateAutoScalingGroup', { ...web, LaunchTemplate: { LaunchTemplateName: 'none' } }]],
  ['ValidationError', ['DescribeAutoScalingGroups', { AutoScalingGroupNames: numbered(51) }]],
  ['NotSimulated', ['CreateAutoScalingGroup', { AutoScalingGroupName: 'old', MinSize: 0, MaxSize: 0, LaunchConfigurationName: 'c' }]],
  ['NotSimulated', ['CreateFleet', { Type: 'maintain' }]],
  ['NotSimulated', ['DescribeInstanceAttribute', (InstanceId) => ({ InstanceId, Attribute: 'productCodes' })]],
  ['UnsupportedOperation', ['DeleteFleets', { FleetIds: ['fleet-1'], TerminateInstances: false }]],
  ['IncorrectInstanceState', ['TerminateInstances', (id) => ({ InstanceIds: [id] })], ['StopInstances', (id) => ({ InstanceIds: [id] })]],
  ['IncorrectInstanceState', ['TerminateInstances', (id) => ({ InstanceIds: [id] })], ['StartInstances', (id) => ({ InstanceIds: [id] })]],
  ['InvalidParameterCombination', ['DescribeInstances', (id) => ({ InstanceIds: [id], MaxResults: 5 })]],
  ['FilterLimitExceeded', ['DescribeInstances', { Filters: [{ Name: 'instance-id', Values: numbered(201) }] }]],
  ['InvalidPaginationToken', ['DescribeInstances', { NextToken: 'next' }]],
  ['MissingParameter', ['CreateSecurityGroup', { GroupName: 'web' }]],
  ['MissingParameter', ['CreateSecurityGroup', { Description: 'web' }]],
  ['CannotDelete', ['DeleteSecurityGroup', { GroupName: 'default' }]],
  ['InvalidGroup.NotFound', ['DescribeSecurityGroups', { GroupNames: ['none'] }]],
  ['InvalidParameterValue', ['CreateTags', tagging([])]],
  ['InvalidParameterValue', ['CreateTags', tagging([{ Key: '' }])]],
  ['InvalidParameterValue', ['CreateTags', tagging([{ Key: 'a' }, { Key: 'a' }])]],
  ['InvalidParameterValue', ['CreateTags', { Resources: numbered(1001), Tags: keys(1) }]],
  ['TagLimitExceeded', ['CreateTags', tagging(keys(51))]],
  ['TagLimitExceeded', ['CreateTags', tagging(keys(50))], ['CreateTags', tagging([{ Key: 'more' }])]],
  ['InvalidLaunchTemplateId.NotFound', ['DescribeLaunchTemplates', { LaunchTemplateIds: ['lt-1'] }]],
  ['InvalidLaunchTemplateName.NotFoundException', ['DescribeLaunchTemplates', { LaunchTemplateNames: ['none'] }]],
  ['InvalidLaunchTemplateId.VersionNotFound', ['DescribeLaunchTemplateVersions', { LaunchTemplateName: 'base', Versions: ['9'] }]],
  ['InvalidLaunchTemplateName.AlreadyExistsException', ['CreateLaunchTemplate', { LaunchTemplateName: 'base', LaunchTemplateData: {} }]],
  ['NoSuchEntityException', ['GetRolePolicy', { ...role, PolicyName: 'none' }]],
  ['NoSuchEntityException', ['DetachRolePolicy', { ...role, PolicyArn: 'arn:aws:iam::aws:policy/ReadOnlyAccess' }]],
  ['NoSuchEntityException', ['CreateInstanceProfile', { InstanceProfileName: 'p' }], ['RemoveRoleFromInstanceProfile', { ...role, InstanceProfileName: 'p' }]],
  ['EntityAlreadyExistsException', ['CreatePolicy', policy], ['CreatePolicy', policy]],
])('%s, case %#', async (name, ...calls) => {
  const { send, id } = await account();
  const make = ([operation, input]) => send(operation, typeof input === 'function' ? input(id) : input);
  for (const call of calls.slice(0, -1)) await success(make(call));
  expect((await failure(make(calls.at(-1)!))).error.name).toBe(name);
});

test("a group's instances get its tags, and go with a forced delete", async () => {
  const { send, aws } = await account();
  await success(send('DeleteAutoScalingGroup', { ...web, ForceDelete: true }));
  const [{ InstanceId, State }] = aws.instances();
  expect([aws.tagsOf(InstanceId).a, State?.Name]).toEqual(['b', 'terminated']);
});

test('a wrong use of the simulator itself says what is wrong', async () => {
  const aws = createSimulator();
  expect(() => aws.stub('CreateVpc', {} as never)).toThrow('needs a function');
  expect(() => aws.tagsOf('i-1')).toThrow('no resource i-1');
  expect(() => createSimulator({ launchLimit: { burst: 5 } as never })).toThrow('needs burst and perSecond');
  const sent = new STSClient(aws.clientConfig).send(new GetCallerIdentityCommand());
  expect((await failure(sent)).error.message).toContain('only EC2, IAM and Auto Scaling');
});

test('an association needs a profile', async () => {
  const { send, id } = await account();
  await vi.advanceTimersByTimeAsync(60_000);
  const { error } = await failure(send('AssociateIamInstanceProfile', { InstanceId: id, IamInstanceProfile: {} }));
  expect(error.name).toBe('MissingParameter');
});
