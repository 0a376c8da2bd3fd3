// The simulator's instance refreshes, and what else a roll-out meets.
import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import { waitForInstanceRefresh } from 'aws-settle/auto-scaling';
import { expect, test, vi } from 'vitest';
import { atVersion, describeGroup, group, liveVersions, refreshWorld, WEB } from '../support/groups.js';
import { outcome, refusal, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const FIRST = { MinHealthyPercentage: 100, MaxHealthyPercentage: 100 };

async function refreshing(Preferences = {}, settings = {}) {
  const w = await refreshWorld(settings);
  const send = (command) => success(w.autoScaling.send(command)) as Promise<AS.StartInstanceRefreshCommandOutput>;
  const start = async () =>
    (await send(new AS.StartInstanceRefreshCommand({ ...WEB, DesiredConfiguration: atVersion('2'), Preferences })))
      .InstanceRefreshId!;
  const id = await start();
  return {
    ...w,
    send,
    start,
    wait: (refreshId = id) => outcome(waitForInstanceRefresh(w.autoScaling, 'web', refreshId)),
  };
}

test('a refresh replaces the instances one by one, and then the group has its configuration', async () => {
  const w = await refreshing({ InstanceWarmup: 60, SkipMatching: true });
  expect(await w.wait()).toMatchObject({
    value: { PercentageComplete: 100 },
    ms: expect.toSatisfy((ms) => ms > 144_000),
  });
  expect([liveVersions(w), (await describeGroup(w)).LaunchTemplate?.Version]).toEqual([['2', '2'], '2']);
  await w.wait(await w.start());
  expect(w.aws.instances()).toHaveLength(4);
});

test.each([
  [{}, {}, ['1', '2']],
  [{ MinHealthyPercentage: 100 }, {}, ['1', '2']],
  [{ MinHealthyPercentage: 50, MaxHealthyPercentage: 150 }, {}, ['1', '2']],
  [{}, { InstanceMaintenancePolicy: { MinHealthyPercentage: -1, MaxHealthyPercentage: -1 } }, ['1', '2']],
  [FIRST, {}, ['1', '1', '2']],
  [{ MinHealthyPercentage: 90, MaxHealthyPercentage: 100 }, {}, ['1', '1', '2']],
  [{}, { InstanceMaintenancePolicy: FIRST }, ['1', '1', '2']],
])('with %j in a group with %j, its first step leaves versions %j', async (preferences, settings, versions) => {
  const w = await refreshing(preferences, settings);
  await vi.advanceTimersByTimeAsync(3000);
  expect(liveVersions(w)).toEqual(versions);
  await w.wait();
  expect(liveVersions(w)).toEqual(['2', '2']);
});

test.each([
  ['ScalingActivity', FIRST, 3, 'Failed', ['1', '2']],
  ['Boot', FIRST, 3, 'Failed', ['1', '2']],
  ['ScalingActivity', {}, Infinity, 'Failed', ['2']],
  ['Boot', {}, 3, 'Failed', ['1', '2']],
  ['ScalingActivity', { ...FIRST, AutoRollback: true }, 3, 'RollbackSuccessful', ['1', '1']],
  ['ScalingActivity', { AutoRollback: true }, 3, 'RollbackSuccessful', ['1', '1']],
  ['ScalingActivity', { ...FIRST, AutoRollback: true }, 6, 'RollbackFailed', ['1', '2']],
])('faults in %s under %j, %d times, end it as %s', async (action, preferences, times, Status, left) => {
  const w = await refreshing(preferences);
  w.aws.inject({ action, effect: refusal('Client.InternalError', 'No launch'), after: 1, times });
  const { error } = await w.wait();
  await vi.advanceTimersByTimeAsync(10_000);
  expect([error.output.Status, liveVersions(w)]).toEqual([Status, left]);
  expect(error.message).toContain('No launch');
});

test('a cancelled refresh finishes its instance, and cannot be cancelled again', async () => {
  const w = await refreshing();
  await vi.advanceTimersByTimeAsync(5000);
  await w.send(new AS.CancelInstanceRefreshCommand(WEB));
  expect([(await w.wait()).error.output.Status, liveVersions(w)]).toEqual(['Cancelled', ['1', '2']]);
  await expect(w.send(new AS.CancelInstanceRefreshCommand(WEB))).rejects.toMatchObject({
    name: 'ActiveInstanceRefreshNotFoundFault',
  });
});

test.each([{}, FIRST])(
  'with %j, a scale-out uses the desired configuration, and a rollback undoes that too',
  async (preferences) => {
    const w = await refreshing({ ...preferences, InstanceWarmup: 60 });
    await w.send(new AS.SetDesiredCapacityCommand({ ...WEB, DesiredCapacity: 4 }));
    await vi.advanceTimersByTimeAsync(20_000);
    expect(liveVersions(w).filter((version) => version === '2')).toHaveLength(3);
    await w.send(new AS.RollbackInstanceRefreshCommand(WEB));
    expect([(await w.wait()).error.output.Status, liveVersions(w)]).toEqual([
      'RollbackSuccessful',
      ['1', '1', '1', '1'],
    ]);
  },
);

test('a refresh from $Latest cannot be rolled back', async () => {
  const w = await refreshing({}, atVersion('$Latest'));
  await expect(w.send(new AS.RollbackInstanceRefreshCommand(WEB))).rejects.toMatchObject({
    name: 'IrreversibleInstanceRefreshFault',
  });
});

test('a group replaces an instance that was terminated, and tags its instances with its name', async () => {
  const w = await refreshWorld();
  await success(w.ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: [w.aws.instances()[0].InstanceId!] })));
  await vi.advanceTimersByTimeAsync(60_000);
  const ids = (await describeGroup(w)).Instances!.map(({ InstanceId }) => InstanceId);
  expect(ids).toEqual(
    w.aws
      .instances()
      .slice(1)
      .map(({ InstanceId }) => InstanceId),
  );
  expect(ids.map((id) => w.aws.tagsOf(id)['aws:autoscaling:groupName'])).toEqual(['web', 'web']);
});

test('a group on $Default follows ModifyLaunchTemplate, and a repeated token makes one version', async () => {
  const w = await refreshWorld(atVersion('$Default'));
  const version = {
    ...group.LaunchTemplate,
    SourceVersion: '1',
    LaunchTemplateData: { KeyName: 'four' },
    ClientToken: 't',
  };
  for (let i = 0; i < 2; i++) await success(w.ec2.send(new EC2.CreateLaunchTemplateVersionCommand(version)));
  await success(
    w.ec2.send(new EC2.ModifyLaunchTemplateCommand({ ...group.LaunchTemplate, DefaultVersion: '$Latest' })),
  );
  await success(w.autoScaling.send(new AS.SetDesiredCapacityCommand({ ...WEB, DesiredCapacity: 3 })));
  await vi.advanceTimersByTimeAsync(3000);
  expect(liveVersions(w)).toEqual(['1', '1', '4']);
});
