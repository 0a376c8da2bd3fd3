import * as AS from '@aws-sdk/client-auto-scaling';
import { CreateLaunchTemplateVersionCommand } from '@aws-sdk/client-ec2';
import { startInstanceRefresh, timeLimitOf, WaitError, withSettleOptions } from 'aws-settle/auto-scaling';
import { describe, expect, test, vi } from 'vitest';
import { atVersion, group, liveVersions, refreshesOf, refreshWorld, WEB } from '../support/groups.js';
import { behind, CORRECTS_SKEW, networkError, reply, skewed } from '../support/proxy.js';
import {
  failure,
  many,
  outcome,
  plugged,
  PROFILE_MESSAGE,
  refusal,
  success,
  useVirtualTime,
} from '../support/world.js';

useVirtualTime();

const to = (version: string, Preferences?: object) => ({
  ...WEB,
  DesiredConfiguration: atVersion(version),
  Preferences,
});
const SLOW = { DefaultInstanceWarmup: 300 };
const RUNNING = 'InstanceRefreshInProgressFault';
const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Another caller starts a refresh, a while before the test's own call. */
async function running(w, input: object) {
  const { InstanceRefreshId } = await success<AS.StartInstanceRefreshAnswer>(
    w.autoScaling.send(new AS.StartInstanceRefreshCommand(input as never)),
  );
  await vi.advanceTimersByTimeAsync(5000);
  w.aws.requests.length = 0;
  return InstanceRefreshId;
}

/** The first StartInstanceRefresh never reaches AWS, and gets no answer. */
const droppingFirst = (w, meanwhile?) =>
  behind(w, async ({ action, count }) => {
    if (action !== 'StartInstanceRefresh' || count > 1) return;
    await meanwhile?.();
    throw networkError('ECONNRESET');
  });

test('with nothing wrong it is one request', async () => {
  const w = await refreshWorld();
  const { InstanceRefreshId } = await success(startInstanceRefresh(w.autoScaling, to('2'), { onEvent: w.onEvent }));
  expect(w.story()).toEqual(['StartInstanceRefresh']);
  expect(w.events).toMatchObject([{ type: 'refresh-started', groupName: 'web', refreshId: InstanceRefreshId }]);
  expect(await refreshesOf(w)).toMatchObject([{ InstanceRefreshId }]);
});

test.each([
  [{}, 'AutoScalingGroupName'],
  [{ ...WEB, LaunchTemplate: group.LaunchTemplate }, 'LaunchTemplate'],
  [{ ...WEB, Preferences: { autoRollback: true } }, 'Preferences.autoRollback'],
  [{ ...WEB, DesiredConfiguration: { ...atVersion('2'), MixedInstancesPolicy: {} } }, 'DesiredConfiguration'],
])('%j is invalid at %s', async (input, path) => {
  const { aws, autoScaling } = await refreshWorld();
  expect((await failure(startInstanceRefresh(autoScaling, input as never))).error.issues).toMatchObject([{ path }]);
  expect(aws.requests).toEqual([]);
});

test('it waits for a new profile, and tells a mistyped one by asking IAM', async () => {
  const { aws, ec2, iam, autoScaling } = await refreshWorld();
  const LaunchTemplateData = { IamInstanceProfile: { Name: 'wbe' } };
  await success(
    ec2.send(
      new CreateLaunchTemplateVersionCommand({ ...group.LaunchTemplate, SourceVersion: '1', LaunchTemplateData }),
    ),
  );
  expect((await failure(startInstanceRefresh(autoScaling, to('4'), { iam }))).error).toMatchObject({
    name: 'InstanceProfileError',
    reason: 'not-found',
    message: expect.stringContaining('launch template "base", version 4'),
  });
  aws.inject({ effect: refusal('ValidationError', PROFILE_MESSAGE), times: 5 });
  expect((await outcome(startInstanceRefresh(autoScaling, to('2')))).ok).toBe(true);
});

describe('after an unanswered request', () => {
  test.each(['lost-reply', 'hung-reply'] as const)(
    'a %s, it finds its refresh, even one that has ended',
    async (effect) => {
      const w = await refreshWorld();
      w.aws.inject({ effect });
      const { InstanceRefreshId } = await success(startInstanceRefresh(w.autoScaling, to('2', { SkipMatching: true })));
      expect(w.story()).toEqual([`StartInstanceRefresh: ${effect}`, 'DescribeInstanceRefreshes']);
      expect(await refreshesOf(w)).toMatchObject([
        { InstanceRefreshId, Status: effect === 'hung-reply' ? 'Successful' : 'Pending' },
      ]);
    },
  );

  test.each([270_000, -270_000])("it goes by AWS's clock, %d ms from ours", async (aheadMs) => {
    const w = await refreshWorld();
    await success(startInstanceRefresh(w.autoScaling, to('2'), { until: 'running' }).then(() => after(5000)));
    const { autoScaling } = behind(w, async ({ forward }) => skewed(await forward(), aheadMs), CORRECTS_SKEW);
    w.aws.inject({ effect: 'lost-reply' });
    const { InstanceRefreshId } = await success(startInstanceRefresh(autoScaling, to('2')));
    expect(await refreshesOf(w)).toMatchObject([{ InstanceRefreshId }, {}]);
  });

  test('it waits for a refresh that shows late, with no StartTime yet', async () => {
    const { aws, autoScaling, sent } = await refreshWorld();
    const showsAt = Date.now() + 10_000;
    const cancelled = { InstanceRefreshId: 'old', Status: 'Cancelled', EndTime: new Date(0) };
    aws.inject({ effect: 'lost-reply' });
    aws.stub('DescribeInstanceRefreshes', () => ({
      InstanceRefreshes: [
        ...(Date.now() < showsAt ? [] : [{ InstanceRefreshId: 'new', Status: 'Pending' }]),
        cancelled,
      ],
    }));
    expect((await success(startInstanceRefresh(autoScaling, WEB))).InstanceRefreshId).toBe('new');
    expect(sent('StartInstanceRefresh')).toHaveLength(1);
  });

  test('it sends the request again once none has shown for notFoundGraceMs, whatever ran before', async () => {
    const w = await refreshWorld({}, { pageSize: 1 });
    for (let i = 0; i < 3; i++) await success(startInstanceRefresh(w.autoScaling, to('2'), { until: 'running' }));
    w.aws.requests.length = 0;
    const { value, ms } = await outcome(startInstanceRefresh(droppingFirst(w).autoScaling, to('2')));
    expect(Math.floor(ms / 5000)).toBe(3);
    expect(w.sent('DescribeInstanceRefreshes').filter(({ input }) => input.NextToken)).toEqual([]);
    expect((await refreshesOf(w))[0]).toMatchObject({ InstanceRefreshId: value.InstanceRefreshId, Status: 'Pending' });
  });

  test('it looks again before each later request', async () => {
    const w = await refreshWorld();
    let deliver;
    // The first request arrives after its look is over, while the second is being throttled.
    const { autoScaling } = behind(w, async ({ action, count, forward }) => {
      if (action !== 'StartInstanceRefresh') return undefined;
      if (count > 1) return deliver().then(() => reply(429, ''));
      deliver = forward;
      throw networkError('ECONNRESET');
    });
    await success(startInstanceRefresh(autoScaling, to('2')));
    expect(w.sent('StartInstanceRefresh')).toHaveLength(1);
  });

  test('the outcome is unknown if it may not look', async () => {
    const { aws, autoScaling, sent } = await refreshWorld();
    aws.inject({ effect: 'lost-reply' });
    aws.inject({ effect: 'denied' });
    expect((await failure(startInstanceRefresh(autoScaling, to('2')))).error).toMatchObject({
      name: 'OutcomeUnknownError',
      groupName: 'web',
      message: expect.stringContaining('Look at the refreshes of group "web"'),
    });
    expect(sent('StartInstanceRefresh')).toHaveLength(1);
  });

  test.each([
    [to('2'), to('3')],
    [to('2', { SkipMatching: true }), to('2')],
    [WEB, to('3')],
  ])('the outcome of %j is unknown if %j has begun since', async (own, others) => {
    const w = await refreshWorld();
    const { autoScaling, counts } = droppingFirst(w, () =>
      w.autoScaling.send(new AS.StartInstanceRefreshCommand(others)),
    );
    expect((await failure(startInstanceRefresh(autoScaling, own))).error.name).toBe('OutcomeUnknownError');
    expect(counts.StartInstanceRefresh).toBe(1);
  });

  test.each([
    ['3', {}, RUNNING],
    ['2', {}, RUNNING],
    ['2', { ifExists: 'adopt' }, undefined],
  ] as const)(
    'an older refresh to version %s that still runs shows that it started none: %j',
    async (version, options, name) => {
      const w = await refreshWorld(SLOW);
      await running(w, to(version));
      w.aws.inject({ effect: 'lost-reply' });
      const { autoScaling } = behind(w, async ({ forward }) => skewed(await forward(), 0));
      expect((await outcome(startInstanceRefresh(autoScaling, to('2'), options))).error?.name).toBe(name);
    },
  );

  test("without AWS's clock, one that looks older and matches may be its own", async () => {
    const w = await refreshWorld(SLOW);
    const { autoScaling } = behind(w, async ({ forward }) => reply(...statusAndBody(skewed(await forward(), -60_000))));
    const statusAndBody = ({ response }) => [response.statusCode, String(response.body)] as [number, string];
    w.aws.inject({ effect: 'lost-reply' });
    expect((await failure(startInstanceRefresh(autoScaling, to('2')))).error.name).toBe('OutcomeUnknownError');
  });
});

describe('beside another refresh', () => {
  test("it gives AWS's error at once, whatever the plugin expects, and even if it may not look", async () => {
    const w = await refreshWorld(SLOW);
    await running(w, to('2'));
    const start = () =>
      withSettleOptions({ expect: ['busy'] }, () => startInstanceRefresh(plugged(w.autoScaling), to('2')));
    expect(await failure(start())).toMatchObject({ error: { name: RUNNING }, ms: 200 });
    w.aws.inject({ action: 'DescribeInstanceRefreshes', effect: 'denied' });
    expect(await failure(start())).toMatchObject({ error: { name: RUNNING }, ms: 200 });
  });

  const mixed = (more: object = {}, Overrides: object[] = [{ InstanceType: 'm5.large' }]) => ({
    ...WEB,
    DesiredConfiguration: {
      MixedInstancesPolicy: {
        LaunchTemplate: { LaunchTemplateSpecification: atVersion('2').LaunchTemplate, Overrides },
        ...more,
      },
    },
  });
  const latest = [{ InstanceType: 'm5.large', LaunchTemplateSpecification: atVersion('$Latest').LaunchTemplate }];

  test.each([
    [true, to('2'), to('2')],
    [true, to('2', { AutoRollback: true, SkipMatching: true }), to('2', { AutoRollback: true })],
    [true, mixed({ InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 100 } }), mixed()],
    [false, to('2'), to('2', { AutoRollback: true })],
    [false, to('3'), to('2')],
    [false, to('$Latest'), to('$Latest')],
    [false, WEB, WEB],
    [false, { ...to('2'), Strategy: 'ReplaceRootVolume' }, to('2')],
    [false, mixed(), to('2')],
    [false, mixed({ InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 0 } }), mixed()],
    [false, mixed(), mixed({}, [])],
    [false, mixed({}, latest), mixed({}, latest)],
  ])("'adopt' takes it: %s, case %#", async (adopts, theirs, own) => {
    const w = await refreshWorld(SLOW);
    const refreshId = await running(w, theirs);
    const { value, error } = await outcome(
      startInstanceRefresh(w.autoScaling, own as never, { ifExists: 'adopt', onEvent: w.onEvent }),
    );
    expect(value?.InstanceRefreshId ?? error.name).toBe(adopts ? refreshId : RUNNING);
    expect(w.events).toMatchObject(adopts ? [{ type: 'refresh-adopted', refreshId }] : []);
  });

  test("'adopt' does not take one that is being rolled back", async () => {
    const w = await refreshWorld(SLOW);
    await running(w, to('2'));
    await success(w.autoScaling.send(new AS.RollbackInstanceRefreshCommand(WEB)));
    expect((await failure(startInstanceRefresh(w.autoScaling, to('2'), { ifExists: 'adopt' }))).error.name).toBe(
      RUNNING,
    );
  });

  test("with 'adopt', ten callers at once get one refresh, though it shows late", async () => {
    const w = await refreshWorld();
    setTimeout(
      w.aws.stub('DescribeInstanceRefreshes', () => ({})),
      3000,
    );
    const ends = await success(many(10, () => startInstanceRefresh(w.autoScaling, to('2'), { ifExists: 'adopt' })));
    expect(new Set(ends.map(({ InstanceRefreshId }) => InstanceRefreshId)).size).toBe(1);
  });

  test('a cancel is waited out, and of the calls that wait only one starts', async () => {
    const w = await refreshWorld(SLOW);
    await running(w, to('2'));
    await success(w.autoScaling.send(new AS.CancelInstanceRefreshCommand(WEB)));
    const { value, ms } = await outcome(
      many(3, () =>
        startInstanceRefresh(w.autoScaling, to('3')).then(
          () => 'ok',
          ({ name }) => name,
        ),
      ),
    );
    expect(value.sort()).toEqual([RUNNING, RUNNING, 'ok']);
    expect(Math.floor(ms / 20_000)).toBe(15);
  });

  test('a cancel that ends just before the look is no refusal', async () => {
    const w = await refreshWorld();
    w.aws.inject({ effect: refusal('InstanceRefreshInProgress', 'In progress.') });
    w.aws.stub('DescribeInstanceRefreshes', () => ({
      InstanceRefreshes: [{ Status: 'Cancelled', EndTime: new Date() }],
    }));
    expect((await outcome(startInstanceRefresh(w.autoScaling, to('2')))).ok).toBe(true);
  });

  test('a cancel gets 15 minutes', async () => {
    const w = await refreshWorld({ DefaultInstanceWarmup: 3600 });
    await running(w, to('2'));
    await success(w.autoScaling.send(new AS.CancelInstanceRefreshCommand(WEB)));
    const { error, ms } = await failure(startInstanceRefresh(w.autoScaling, to('3')));
    expect([error.name, timeLimitOf(error), Math.floor(ms / 60_000)]).toEqual([RUNNING, 'propagationTimeoutMs', 15]);
  });
});

describe("with until: 'running'", () => {
  test('it resolves once the instances are replaced', async () => {
    const w = await refreshWorld(SLOW);
    const { InstanceRefreshId } = await success(startInstanceRefresh(w.autoScaling, to('2'), { until: 'running' }));
    expect(liveVersions(w)).toEqual(['2', '2']);
    expect(await refreshesOf(w)).toMatchObject([{ InstanceRefreshId, Status: 'Successful' }]);
  });

  test.each([
    [
      'a failed refresh',
      { action: 'Boot', effect: refusal('Client.InternalError', 'Died.'), times: 3 },
      () => ({}),
      'failed',
      undefined,
    ],
    ['a denial', { action: 'DescribeInstanceRefreshes', effect: 'denied' }, () => ({}), 'timeout', undefined],
    ['a deadline before the first look', undefined, () => ({ timeoutMs: 120 }), 'timeout', 'timeoutMs'],
    ['a later deadline', undefined, () => ({ timeoutMs: 9000 }), 'timeout', 'timeoutMs'],
    ['an abort', undefined, () => ({ signal: abortAfter(5000) }), 'timeout', undefined],
    [
      'a refresh that never shows',
      {
        action: 'DescribeInstanceRefreshes',
        effect: refusal('ValidationError', 'AutoScalingGroup web not found'),
        times: Infinity,
      },
      () => ({}),
      'timeout',
      'propagationTimeoutMs',
    ],
  ])('%s is a WaitError with the id', async (_, fault, options, reason, limit) => {
    const w = await refreshWorld(SLOW);
    const heal = fault && w.aws.inject(fault as never);
    const { error } = await failure(startInstanceRefresh(w.autoScaling, to('2'), { until: 'running', ...options() }));
    heal?.();
    expect(error).toBeInstanceOf(WaitError);
    expect([error.reason, timeLimitOf(error), error.output.InstanceRefreshId]).toEqual([
      reason,
      limit,
      (await refreshesOf(w))[0].InstanceRefreshId,
    ]);
  });
});

function abortAfter(ms: number) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms);
  return controller.signal;
}
