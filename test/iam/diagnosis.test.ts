import { CreateLaunchTemplateVersionCommand } from '@aws-sdk/client-ec2';
import { AddRoleToInstanceProfileCommand, CreateInstanceProfileCommand, CreateRoleCommand } from '@aws-sdk/client-iam';
import { createAutoScalingGroup, createLaunchTemplate, runInstances, waitForInstanceProfile } from 'aws-settle';
import { describe, expect, test } from 'vitest';
import { failure, outcome, success, useVirtualTime, withProfile, world } from '../support/world.js';

useVirtualTime();

describe('a launch with the iam option', () => {
  test('names a missing profile within 20 s, while it goes on trying', async () => {
    const { ec2, iam, sent, events, onEvent } = world();
    const { error, ms } = await failure(runInstances(ec2, withProfile('wbe'), { iam, onEvent }));
    expect(error).toMatchObject({ name: 'InstanceProfileError', reason: 'not-found', profile: 'wbe', created: 'no' });
    expect(error.waitedMs).toBeGreaterThanOrEqual(15_000);
    expect(ms).toBeLessThan(20_000);
    expect(sent('RunInstances').at(-1)?.atMs).toBeGreaterThan(15_000);
    expect(events).toContainEqual(expect.objectContaining({ type: 'profile-check', status: 'not-found' }));
  });

  test('gives the profile of a role whose name was used', async () => {
    const { ec2, iam } = world({ profiles: ['web'] });
    const { error } = await failure(runInstances(ec2, withProfile('web-role'), { iam }));
    expect(error.message).toMatch(
      /^Instance profile "web-role" does not exist \(IAM reported it missing for 1\d s\)\. "web-role" is a role; its instance profile is "web"\. Nothing was launched\.$/,
    );
  });

  test('names a profile that has no role', async () => {
    const { ec2, iam } = world();
    await success(iam.send(new CreateInstanceProfileCommand({ InstanceProfileName: 'web' })));
    const { error, ms } = await failure(runInstances(ec2, withProfile(), { iam }));
    expect(error).toMatchObject({ reason: 'no-role', message: expect.stringContaining('AddRoleToInstanceProfile') });
    expect(ms).toBeLessThan(20_000);
  });

  test('names the template and version that a bad profile comes from, for a launch and for a group', async () => {
    const { ec2, iam, autoScaling } = world({ profiles: ['web'], propagationMs: 0 });
    const LaunchTemplate = { LaunchTemplateName: 'base' };
    const data = (Name: string) => ({ ImageId: 'ami-12345678', IamInstanceProfile: { Name } });
    await success(createLaunchTemplate(ec2, { ...LaunchTemplate, LaunchTemplateData: data('old') }));
    await success(
      ec2.send(new CreateLaunchTemplateVersionCommand({ ...LaunchTemplate, LaunchTemplateData: data('web') })),
    );
    const group = { AutoScalingGroupName: 'web', MinSize: 1, MaxSize: 1, LaunchTemplate };
    for (const call of [
      () => runInstances(ec2, { LaunchTemplate, MinCount: 1, MaxCount: 1 }, { iam }),
      () => createAutoScalingGroup(autoScaling, group, { iam }),
    ]) {
      const { error, ms } = await failure(call());
      expect(error).toMatchObject({ reason: 'not-found', profile: 'old' });
      expect(error.message).toContain('launch template "base", version $Default');
      expect(ms).toBeLessThan(20_000);
    }
  });

  test('outwaits a slow EC2 once IAM shows the profile, and stops asking IAM', async () => {
    const { ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 150_000, iamDelayMs: 5000 });
    await success(runInstances(ec2, withProfile(), { iam }));
    expect(sent('GetInstanceProfile').at(-1)?.atMs).toBeLessThan(7000);
  });

  test('says what IAM shows when EC2 never accepts the profile', async () => {
    const { ec2, iam } = world({ profiles: ['web'], propagationMs: 60_000 });
    const { error } = await failure(runInstances(ec2, withProfile(), { iam, propagationTimeoutMs: 30_000 }));
    expect(error).toMatchObject({ reason: 'not-propagated' });
    expect(error.message).toContain('arn:aws:iam::111122223333:instance-profile/web');
  });

  test.each([
    ['denied', 1],
    ['hung-reply', 1],
    ['lost-reply', 8],
    ['throttled', 12],
  ] as const)('is neither failed nor held up by IAM: %s', async (effect, mostLookUps) => {
    const { aws, ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 30_000 });
    aws.inject({ action: 'GetInstanceProfile', effect, times: Infinity });
    const { ok, ms } = await outcome(runInstances(ec2, withProfile(), { iam }));
    expect(ok).toBe(true);
    expect(ms).toBeLessThan(31_800);
    expect(sent('GetInstanceProfile').length).toBeLessThanOrEqual(mostLookUps);
  });

  test('gets its verdict in time when only the hint about roles hangs', async () => {
    const { aws, ec2, iam } = world();
    aws.inject({ action: 'ListInstanceProfilesForRole', effect: 'hung-reply' });
    const { error, ms } = await failure(runInstances(ec2, withProfile(), { iam }));
    expect(error.reason).toBe('not-found');
    expect(ms).toBeLessThan(20_000);
  });
});

describe('waitForInstanceProfile', () => {
  test('takes an ARN with a path, and waits for the role', async () => {
    const { iam } = world({ iamDelayMs: 2000 });
    await success(iam.send(new CreateRoleCommand({ RoleName: 'r', AssumeRolePolicyDocument: '{}' })));
    await success(iam.send(new CreateInstanceProfileCommand({ InstanceProfileName: 'web', Path: '/team/a/' })));
    setTimeout(
      () => iam.send(new AddRoleToInstanceProfileCommand({ InstanceProfileName: 'web', RoleName: 'r' })),
      5000,
    );
    const Arn = 'arn:aws:iam::111122223333:instance-profile/team/a/web';
    const { value, ms } = await outcome(waitForInstanceProfile(iam, Arn));
    expect(value).toMatchObject({ Arn, Roles: [{ RoleName: 'r' }] });
    expect(ms).toBeLessThan(8500);
  });

  test('names a missing profile after the grace time', async () => {
    const { iam } = world({ profiles: ['web'] });
    const { error, ms } = await failure(waitForInstanceProfile(iam, 'web-role', { notFoundGraceMs: 3000 }));
    expect(error).toMatchObject({
      reason: 'not-found',
      message: expect.stringContaining('its instance profile is "web"'),
    });
    expect(ms).toBeLessThan(5000);
  });

  test('reports a denial at once', async () => {
    const { aws, iam } = world({ profiles: ['web'] });
    aws.inject({ effect: 'denied' });
    expect(await failure(waitForInstanceProfile(iam, 'web'))).toMatchObject({
      error: { name: 'AccessDenied' },
      ms: 100,
    });
  });

  test.each(['', ' web', 'arn:aws:iam::111122223333:role/web', undefined])('refuses %o unasked', async (name) => {
    const { aws, iam } = world();
    expect((await failure(waitForInstanceProfile(iam, name as string))).error.name).toBe('InvalidInputError');
    expect(aws.requests).toEqual([]);
  });
});

test.each(['arn:aws:iam::444455556666:instance-profile/web', 'arn:aws:iam::111122223333:instance-profile/team/web'])(
  'the local namesake of %s is not taken for it',
  async (Arn) => {
    const { ec2, iam } = world({ profiles: ['web'] });
    for (const call of [
      () => waitForInstanceProfile(iam, Arn),
      () => runInstances(ec2, { ...withProfile(), IamInstanceProfile: { Arn } }, { iam }),
    ]) {
      const { error, ms } = await failure(call());
      expect(error.reason).toBe('not-found');
      expect(ms).toBeLessThan(20_000);
      expect(error.message).toContain('"arn:aws:iam::111122223333:instance-profile/web"');
    }
  },
);

test("IAM's verdict is heard while EC2 only throttles, and IAM is left alone once the launch has passed", async () => {
  const w = world();
  w.aws.inject({ action: 'RunInstances', effect: 'throttled', after: 1, times: Infinity });
  expect((await failure(runInstances(w.ec2, withProfile(), { iam: w.iam }))).error.reason).toBe('not-found');

  const { ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 2000, iamDelayMs: 60_000 });
  await success(runInstances(ec2, withProfile(), { iam, until: 'running' }));
  expect(sent('GetInstanceProfile').at(-1)?.atMs).toBeLessThan(3500);
});

test('once EC2 has got past the profile, what IAM shows no longer ends the launch', async () => {
  const { aws, ec2 } = world({ profiles: ['web'], propagationMs: 1000 });
  setTimeout(() => aws.inject({ effect: { code: 'ConcurrentTagAccess', message: 'Busy.' }, times: 12 }), 500);
  const options = { iam: world().iam, notFoundGraceMs: 3000 };
  expect((await success(runInstances(ec2, withProfile(), options))).Instances).toHaveLength(1);
});

test('a slow answer from IAM does not use up the grace time of a new profile', async () => {
  const { aws, iam } = world({ profiles: ['web'], latencyMs: 2000 });
  aws.inject({ effect: { code: 'NoSuchEntity', message: 'Instance Profile web cannot be found.' } });
  expect((await outcome(waitForInstanceProfile(iam, 'web', { notFoundGraceMs: 1500 }))).ok).toBe(true);
});

test('a role that is given as a profile, and has none, is told to get one', async () => {
  const { iam } = world();
  await success(iam.send(new CreateRoleCommand({ RoleName: 'lone', AssumeRolePolicyDocument: '{}' })));
  expect((await failure(waitForInstanceProfile(iam, 'lone'))).error.message).toContain('create an instance profile');
});
