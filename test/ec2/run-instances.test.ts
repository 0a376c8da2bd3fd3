import { EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  CreateRoleCommand,
  IAMClient,
} from '@aws-sdk/client-iam';
import { createFleet, runInstances, waitForInstanceProfile } from 'aws-settle';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  failure,
  outcome,
  plain,
  PROFILE_MESSAGE,
  refusal,
  success,
  tagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

test('with nothing wrong, a launch is one request and no wait', async () => {
  const { ec2, iam, story, events, onEvent } = world({ profiles: ['web'], propagationMs: 0 });
  const { value, ms } = await outcome(runInstances(ec2, { ...withProfile(), ...tagged }, { iam, onEvent }));
  expect(story()).toEqual(['RunInstances']);
  expect(ms).toBe(100);
  expect(events).toMatchObject([{ type: 'launched', instanceIds: [value?.Instances?.[0]?.InstanceId] }]);
});

test.each([{ Name: 'web' }, { Arn: 'arn:aws:iam::111122223333:instance-profile/web' }])(
  'retries a new profile %o under one token, and ends soon after it is ready',
  async (IamInstanceProfile) => {
    const { aws, ec2, sent } = world({ profiles: ['web'], propagationMs: 8000 });
    const { ok, ms } = await outcome(runInstances(ec2, { ...plain, IamInstanceProfile }));
    expect(ok).toBe(true);
    expect(ms).toBeLessThan(9300);
    expect(new Set(sent('RunInstances').map(({ input }) => input.ClientToken)).size).toBe(1);
    expect(aws.instances()).toMatchObject([{ IamInstanceProfile: { Arn: expect.stringMatching(/\/web$/) } }]);
  },
);

test('retries a profile whose role has not reached EC2', async () => {
  const { ec2, iam, events, onEvent } = world();
  await success(iam.send(new CreateRoleCommand({ RoleName: 'r', AssumeRolePolicyDocument: '{}' })));
  await success(iam.send(new CreateInstanceProfileCommand({ InstanceProfileName: 'web' })));
  await vi.advanceTimersByTimeAsync(60_000);
  await success(iam.send(new AddRoleToInstanceProfileCommand({ InstanceProfileName: 'web', RoleName: 'r' })));
  await success(runInstances(ec2, withProfile(), { onEvent }));
  expect(events[0]).toMatchObject({ type: 'retry', reason: 'propagation', attempt: 1 });
  expect(events[0].message).toContain('has no associated IAM Roles');
});

test('pauses between attempts have jitter, and stay short', async () => {
  const { ec2, sent } = world({ profiles: ['web'], propagationMs: 10_000 });
  await success(runInstances(ec2, withProfile()));
  const times = sent('RunInstances').map(({ atMs }) => atMs);
  const gaps = times.slice(1).map((at, i) => at - times[i]);
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(550);
  expect(Math.max(...gaps)).toBeLessThan(1300);
  expect(gaps).not.toEqual(gaps.toSorted((a, b) => a - b));
});

test.each([{}, { Placement: { GroupName: 'cluster' } }])(
  'parallel launches %o all succeed when some are refused after a sibling was accepted',
  async (extra) => {
    const { aws, ec2, sent } = world({ profiles: ['web'], propagationMs: 0, staleMs: 20_000 });
    await success(Promise.all(Array.from({ length: 10 }, () => runInstances(ec2, { ...withProfile(), ...extra }))));
    const outcomes = sent('RunInstances').map((request) => request.outcome);
    expect(outcomes.lastIndexOf('InvalidParameterValue')).toBeGreaterThan(outcomes.indexOf('ok'));
    expect(aws.instances()).toHaveLength(10);
  },
);

test.each([
  refusal('UnauthorizedOperation', 'You are not authorized to perform this operation.', 403),
  refusal('InsufficientInstanceCapacity', 'We currently do not have sufficient capacity.', 500),
  refusal('IdempotentInstanceTerminated', 'The client token is associated with a terminated instance.'),
  refusal('InvalidParameterValue', 'Invalid value for <size> & "type"'),
])('$code reaches the caller untouched after one request', async (effect) => {
  const { aws, ec2, iam } = world();
  aws.inject({ effect });
  const { error } = await failure(runInstances(ec2, tagged, { iam }));
  expect(error).toMatchObject({ name: effect.code, message: effect.message });
  expect(aws.requests).toHaveLength(1);
});

test('something not found gets the grace time, and then fails with the error of AWS', async () => {
  const { ec2 } = world();
  const { error, ms } = await failure(runInstances(ec2, { ...plain, ImageId: 'ami-typo' }));
  expect(error.name).toBe('InvalidAMIID.NotFound');
  expect(ms).toBeGreaterThanOrEqual(15_000);
  expect(ms).toBeLessThan(17_000);
});

test('a new security group still gets its grace time after a long wait for the profile', async () => {
  const { aws, ec2 } = world({ profiles: ['web'], propagationMs: 40_000 });
  const effect = refusal('InvalidGroup.NotFound', "The security group 'sg-1' does not exist");
  setTimeout(() => aws.inject({ effect, times: 4 }), 35_000);
  await success(runInstances(ec2, withProfile()));
  expect(aws.instances()).toHaveLength(1);
});

test('without iam, a profile that never arrives fails after propagationTimeoutMs', async () => {
  const { ec2 } = world();
  const { error, ms } = await failure(runInstances(ec2, withProfile()));
  expect(error).toMatchObject({
    name: 'InstanceProfileError',
    reason: 'not-propagated',
    profile: 'web',
    created: 'no',
  });
  expect(error.message).toContain('Pass the iam option');
  expect(error.cause.message).toBe(PROFILE_MESSAGE);
  expect(ms).toBeGreaterThanOrEqual(180_000);
  expect(ms).toBeLessThan(186_000);
});

test('changes neither the input nor the client', async () => {
  const { ec2 } = world({ profiles: ['web'], tagsAtLaunch: 'refused' });
  const input = { ...withProfile(), ...tagged };
  const [inputBefore, stackBefore] = [structuredClone(input), ec2.middlewareStack.identify()];
  await success(runInstances(ec2, input));
  expect(input).toEqual(inputBefore);
  expect(ec2.middlewareStack.identify()).toEqual(stackBefore);
});

test('a listener that throws, rejects or edits its event changes nothing', async () => {
  const { ec2 } = world({ profiles: ['web'], tagsAtLaunch: 'refused' });
  const listeners = [
    () => JSON.parse('{'),
    () => Promise.reject(new Error('listener')),
    (event) => Object.values(event).forEach((value) => Array.isArray(value) && value.splice(0)),
  ];
  for (const onEvent of listeners) {
    const { Instances } = await success(runInstances(ec2, { ...withProfile(), ...tagged }, { onEvent }));
    expect(Instances).toMatchObject([{ Tags: [{ Key: 'Role', Value: 'instance' }] }]);
  }
});

test("works through a user's aws-sdk-client-mock stub", async () => {
  const stub = mockClient(EC2Client);
  onTestFinished(() => stub.restore());
  stub
    .on(RunInstancesCommand)
    .rejectsOnce(Object.assign(new Error(PROFILE_MESSAGE), { name: 'InvalidParameterValue' }))
    .resolves({ Instances: [{ InstanceId: 'i-1' }] });
  const output = await success(runInstances(world().ec2, { ...withProfile(), ...tagged }));
  expect(output).toEqual({ Instances: [{ InstanceId: 'i-1' }] });
  expect(stub.commandCalls(RunInstancesCommand, tagged)).toHaveLength(2);
});

test.each([
  ['RunInstances', ({ ec2 }) => runInstances(ec2, plain)],
  ['CreateFleet', ({ ec2 }) => createFleet(ec2, {} as never)],
  ['GetInstanceProfile', ({ iam }) => waitForInstanceProfile(iam, 'web')],
])('a mock with no stub for %s is told so', async (operation, call) => {
  const stubs = [mockClient(EC2Client), mockClient(IAMClient)];
  onTestFinished(() => stubs.forEach((stub) => stub.restore()));
  const { error } = await failure(call(world()));
  expect(error).toMatchObject({
    name: 'InvalidInputError',
    message: expect.stringContaining(`${operation} gave no reply`),
  });
});
