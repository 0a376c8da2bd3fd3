import { createAutoScalingGroup, WaitError, waitForInstanceRefresh } from 'aws-settle/auto-scaling';
import { expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { failure, outcome, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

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

test('gives up after three hours, with what it last saw', async () => {
  expect(await failure(showing({ Status: 'Baking' }).wait())).toMatchObject({
    error: { reason: 'timeout', message: expect.stringContaining('Baking') },
    ms: 10_800_000,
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

test('a refresh that has shown gets the grace time anew when a replica lacks it', async () => {
  const { aws, wait } = showing({ Status: 'InProgress' }, { Status: 'InProgress' }, { Status: 'Successful' });
  const waiting = wait();
  await vi.advanceTimersByTimeAsync(30_000);
  const restore = aws.stub('DescribeInstanceRefreshes', () => ({ InstanceRefreshes: [] }));
  setTimeout(restore, 9000);
  expect((await outcome(waiting)).ok).toBe(true);
});
