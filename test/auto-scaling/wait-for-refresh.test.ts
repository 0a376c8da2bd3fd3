import * as AS from '@aws-sdk/client-auto-scaling';
import { CreateLaunchTemplateVersionCommand } from '@aws-sdk/client-ec2';
import { createAutoScalingGroup, WaitError, waitForInstanceRefresh } from 'aws-settle/auto-scaling';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { failure, outcome, refusal, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const web = { AutoScalingGroupName: 'web' };

/** A refresh that shows each of these for a minute, and then stays at the last. */
function showing(...views: object[]) {
  const w = world();
  const startedAt = Date.now();
  w.aws.stub('DescribeInstanceRefreshes', () => ({
    InstanceRefreshes: [
      { InstanceRefreshId: 'r', ...(views[Math.floor((Date.now() - startedAt) / 60_000)] ?? views.at(-1)) },
    ],
  }));
  return {
    ...w,
    wait: (options = {}) => waitForInstanceRefresh(w.autoScaling, 'web', 'r', { onEvent: w.onEvent, ...options }),
  };
}

test('waits through each status, says what is new, and ends within 15 s of the success', async () => {
  const { wait, events } = showing(
    { Status: 'Pending' },
    { Status: 'InProgress', PercentageComplete: 0, StatusReason: 'Warming up.' },
    { Status: 'InProgress', PercentageComplete: 50, StatusReason: 'Warming up.' },
    { Status: 'Baking' },
    { Status: 'SomethingNew' },
    { Status: 'Successful' },
  );
  const { value, ms } = await outcome(wait());
  expect(value).toEqual({ InstanceRefreshId: 'r', Status: 'Successful' });
  expect(ms).toBeLessThan(315_000);
  expect(events.map((event) => event.type === 'waiting' && event.state)).toEqual([
    'Pending',
    'InProgress, at 0% (Warming up)',
    'InProgress, at 50% (Warming up)',
    'Baking',
    'SomethingNew',
  ]);
});

test.each([
  ['InProgress', 'Failed'],
  ['Cancelling', 'Cancelled'],
  ['RollbackInProgress', 'RollbackFailed'],
  ['RollbackInProgress', 'RollbackSuccessful'],
])("waits for %s to end, and fails at %s with AWS's reasons", async (before, Status) => {
  const last = { Status, StatusReason: 'It broke.', RollbackDetails: { RollbackReason: 'An alarm went off.' } };
  const { error, ms } = await failure(showing({ Status: before }, last).wait());
  expect(error).toBeInstanceOf(WaitError);
  expect(error).toMatchObject({
    reason: 'failed',
    message: expect.stringContaining(`${Status} (It broke. An alarm went off)`),
  });
  expect(error.output).toMatchObject(last);
  expect(ms).toBeGreaterThan(60_000);
});

test('gives up after an hour, with what it last saw', async () => {
  expect(await failure(showing({ Status: 'Baking' }).wait())).toMatchObject({
    error: { reason: 'timeout', message: expect.stringContaining('Baking') },
    ms: 3_600_000,
  });
});

test('a denial comes at once, and a server error is waited through', async () => {
  const { aws, wait } = showing({ Status: 'Successful' });
  aws.inject({ effect: 'denied' });
  expect(await failure(wait())).toMatchObject({ error: { name: 'AccessDenied' }, ms: 100 });
  aws.inject({ effect: 'server-error', times: 12 });
  expect((await outcome(wait())).ok).toBe(true);
});

test.each([
  ['web', 'mistyped', 'refreshId', 15],
  ['wbe', 'r', 'refreshId', 15],
  ['web', undefined, 'refreshId', 0],
  ['', 'r', 'groupName', 0],
])('group %j and refresh %j are invalid at %s, after %d s', async (name, id, path, seconds) => {
  const { autoScaling } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group));
  const { error, ms } = await failure(waitForInstanceRefresh(autoScaling, name, id as never));
  expect(error).toMatchObject({ name: 'InvalidInputError', issues: [{ path }] });
  expect(Math.floor(ms / 5000) * 5).toBe(seconds);
});

describe('on the simulator', () => {
  async function refreshing(Preferences = {}) {
    const w = await groupWorld();
    await success(createAutoScalingGroup(w.autoScaling, group, { until: 'running' }));
    const version = {
      ...group.LaunchTemplate,
      SourceVersion: '1',
      LaunchTemplateData: { KeyName: 'new' },
      ClientToken: 't',
    };
    for (let i = 0; i < 2; i++) await success(w.ec2.send(new CreateLaunchTemplateVersionCommand(version)));
    const DesiredConfiguration = { LaunchTemplate: { ...group.LaunchTemplate, Version: '$Latest' } };
    const send = (command) => success(w.autoScaling.send(command)) as Promise<AS.StartInstanceRefreshCommandOutput>;
    const start = async () =>
      (await send(new AS.StartInstanceRefreshCommand({ ...web, DesiredConfiguration, Preferences })))
        .InstanceRefreshId!;
    const id = await start();
    return {
      ...w,
      send,
      start,
      wait: (refreshId = id) => outcome(waitForInstanceRefresh(w.autoScaling, 'web', refreshId)),
      /** The template versions of the instances that are not terminated. */
      versions: () =>
        w.aws
          .instances()
          .flatMap(({ State, InstanceId }) =>
            State?.Name === 'terminated' ? [] : w.aws.tagsOf(InstanceId)['aws:ec2launchtemplate:version'],
          ),
    };
  }

  test('a refresh replaces the instances, and a repeated token makes one version', async () => {
    const { wait, versions, aws, start } = await refreshing({ InstanceWarmup: 60, SkipMatching: true });
    expect(await wait()).toMatchObject({
      value: { PercentageComplete: 100 },
      ms: expect.toSatisfy((ms) => ms > 144_000),
    });
    expect(versions()).toEqual(['2', '2']);
    await wait(await start());
    expect(aws.instances()).toHaveLength(4);
  });

  test.each([
    ['ScalingActivity', {}, 3, 'Failed', ['1', '2']],
    ['Boot', {}, 3, 'Failed', ['1', '2']],
    ['ScalingActivity', { AutoRollback: true }, 3, 'RollbackSuccessful', ['1', '1']],
    ['ScalingActivity', { AutoRollback: true }, 6, 'RollbackFailed', ['1', '2']],
  ])('faults in %s under %j, %d times, end it as %s', async (action, preferences, times, Status, left) => {
    const { aws, wait, versions } = await refreshing(preferences);
    aws.inject({ action, effect: refusal('Client.InternalError', 'No launch'), after: 1, times });
    const { error } = await wait();
    expect([error.output.Status, versions()]).toEqual([Status, left]);
    expect(error.message).toContain('No launch');
  });

  test('a cancelled refresh finishes its instance, and cannot be cancelled again', async () => {
    const { wait, send, versions } = await refreshing();
    await vi.advanceTimersByTimeAsync(5000);
    await send(new AS.CancelInstanceRefreshCommand(web));
    expect([(await wait()).error.output.Status, versions()]).toEqual(['Cancelled', ['1', '2']]);
    await expect(send(new AS.CancelInstanceRefreshCommand(web))).rejects.toMatchObject({
      name: 'ActiveInstanceRefreshNotFoundFault',
    });
  });
});
