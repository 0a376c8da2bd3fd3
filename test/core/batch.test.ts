// Parallel calls on one client share their requests. The benchmark has the figures at scale.
import { AsyncLocalStorage } from 'node:async_hooks';
import { DescribeInstancesCommand, EC2Client } from '@aws-sdk/client-ec2';
import {
  checkInstance,
  createAutoScalingGroup,
  createLaunchTemplate,
  findInstances,
  runInstances,
  waitForGroupCapacity,
  waitForInstances,
} from 'aws-settle';
import { mockClient } from 'aws-sdk-client-mock';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, ec2Error } from '../support/proxy.js';
import {
  many,
  outcome,
  plain,
  plugged,
  specifications,
  success,
  tagged,
  untagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

async function launched(MaxCount: number, options = {}) {
  const w = world(options);
  const ids = (await success(runInstances(w.ec2, { ...tagged, MaxCount }))).Instances!.map(
    ({ InstanceId }) => InstanceId!,
  );
  return { ...w, ids };
}
const endOf = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    ({ name }) => name,
  );

test('waits share about one look a second, 200 ids to a request', async () => {
  const { ec2, ids, sent } = await launched(250, { idDelayMs: 0 });
  const { ms } = await outcome(many(250, (i) => waitForInstances(ec2, [ids[i]], 'running')));
  expect(ms).toBeLessThan(13_200);
  expect(sent('DescribeInstances').map(({ input }) => (input.InstanceIds as string[]).length)).toEqual(
    Array(13).fill([200, 50]).flat(),
  );
});

test('an unknown id, a malformed one and a call that leaves harm no other call', async () => {
  const w = await launched(3);
  const malformed = ({ parameters }) =>
    [...parameters.values()].includes('web') ? ec2Error(400, 'InvalidInstanceID.Malformed') : undefined;
  const { ec2 } = behind(w, malformed);
  const wait = (id: string, options = {}) => endOf(waitForInstances(ec2, [id], 'running', options));
  const good = Promise.all([wait(w.ids[0]), wait(w.ids[1])]);
  const bad = Promise.all([
    wait('i-unknown'),
    wait('web'),
    wait(w.ids[2], { timeoutMs: 50 }),
    endOf(checkInstance(ec2, 'i-other', plain)),
  ]);
  const { value, ms } = await outcome(good);
  expect(value).toEqual(['ok', 'ok']);
  expect(ms).toBeLessThan(13_500);
  expect(await success(bad)).toEqual([
    'InvalidInputError',
    'InvalidInstanceID.Malformed',
    'DeadlineError',
    'InvalidInstanceID.NotFound',
  ]);
});

test('an endpoint that has no filters does not make a good id look unknown', async () => {
  const w = await launched(1, { bootMs: 20_000 });
  const { ec2 } = behind(w, ({ parameters }) =>
    parameters.has('Filter.1.Name') ? ec2Error(400, 'UnknownParameter') : undefined,
  );
  const ends = Promise.all([w.ids[0], 'i-unknown'].map((id) => endOf(waitForInstances(ec2, [id], 'running'))));
  expect(await success(ends)).toEqual(['ok', 'InvalidInputError']);
});

test('a shared request that hangs is cancelled when its last call leaves, and holds up no later call', async () => {
  const { aws, ec2, ids } = await launched(3);
  aws.inject({ effect: 'hung-reply' });
  const early = many(2, (i) => endOf(waitForInstances(ec2, [ids[i]], 'running', { timeoutMs: 20_000 + i })));
  await vi.advanceTimersByTimeAsync(1000);
  expect((await outcome(waitForInstances(ec2, [ids[2]], 'running'))).ms).toBeLessThan(12_500);
  await success(early);
  expect(vi.getTimerCount()).toBe(0);
});

test('checks share every Describe call', async () => {
  const { aws, ec2, ids } = await launched(20);
  await vi.advanceTimersByTimeAsync(600_000);
  expect(await success(many(20, (i) => checkInstance(ec2, ids[i], tagged)))).toMatchObject(
    Array(20).fill({ matches: true }),
  );
  expect(aws.requests.slice(1).map(({ action }) => action)).toEqual([
    'DescribeInstances',
    'DescribeImages',
    'DescribeVolumes',
    'DescribeNetworkInterfaces',
  ]);
});

test("a stub gets each call's own request", async () => {
  const stub = mockClient(EC2Client);
  onTestFinished(() => stub.restore());
  for (const InstanceId of ['i-0', 'i-1']) {
    const Instances = [{ InstanceId, State: { Name: 'running' as const } }];
    stub.on(DescribeInstancesCommand, { InstanceIds: [InstanceId] }, true).resolves({ Reservations: [{ Instances }] });
  }
  const { ec2 } = world();
  expect(await outcome(many(2, (i) => waitForInstances(ec2, [`i-${i}`], 'running')))).toMatchObject({
    ok: true,
    ms: 0,
  });
});

test('launches with the fallback read the AMI and the template once, and waste few CreateTags', async () => {
  const w = world({ tagsAtLaunch: 'refused', idDelayMs: 2000, launchLimit: { burst: 5, perSecond: 2 } });
  const LaunchTemplate = { LaunchTemplateName: 'base' };
  await success(createLaunchTemplate(w.ec2, { ...LaunchTemplate, LaunchTemplateData: {} }));
  await success(many(40, () => runInstances(w.ec2, { ...tagged, LaunchTemplate })));
  expect(untagged(w)).toEqual([]);
  expect(w.sent('DescribeImages')).toHaveLength(1);
  expect(w.sent('DescribeLaunchTemplateVersions')).toHaveLength(1);
  expect(w.sent('CreateTags').length).toBeLessThan(40 * 3 * 1.4);
});

test("in a crowd, a launch's volumes go in one request; alone, each goes as it shows", async () => {
  const sizes = [];
  for (const count of [1, 2]) {
    const w = world({ tagsAtLaunch: ['volume'], idDelayMs: 0, volumeDelayMs: 5000 });
    await success(many(count, () => runInstances(w.ec2, tagged)));
    sizes.push(w.sent('CreateTags').map(({ input }) => (input.Resources as string[]).length));
  }
  expect(sizes).toEqual([
    [1, 1],
    [2, 2],
  ]);
});

test('tagging only instances sends no Describe call, and keeps to the limit on CreateTags', async () => {
  const w = world({ tagsAtLaunch: 'refused', idDelayMs: 0, rateLimits: { CreateTags: { burst: 100, perSecond: 10 } } });
  await success(many(250, () => runInstances(w.ec2, { ...plain, TagSpecifications: specifications('instance') })));
  expect(untagged(w, ['instance'])).toEqual([]);
  expect(w.aws.requests.filter(({ action }) => action.startsWith('Describe'))).toEqual([]);
  expect(w.sent('CreateTags').length).toBeLessThan(380);
});

test('waits for groups share their looks, 50 names to a request, and take turns to read activities', async () => {
  const w = await groupWorld({ idDelayMs: 0, pageSize: 30 });
  await success(many(60, (i) => createAutoScalingGroup(w.autoScaling, { ...group, AutoScalingGroupName: `web-${i}` })));
  const { ok, ms } = await outcome(many(60, (i) => waitForGroupCapacity(w.autoScaling, `web-${i}`)));
  expect(ok).toBe(true);
  expect(ms).toBeLessThan(19_000);
  expect(w.sent('DescribeAutoScalingGroups').length).toBeLessThan(30);
  expect(w.sent('DescribeScalingActivities').length).toBeLessThan(150);
});

test('many mistyped profiles fail in bounded time, and hold up no good launch', async () => {
  const { ec2 } = world({ profiles: ['web'], propagationMs: 0, launchLimit: { burst: 5, perSecond: 2 } });
  const startedAt = Date.now();
  const bad = many(30, (i) => endOf(runInstances(ec2, withProfile(`wbe-${i}`), { propagationTimeoutMs: 40_000 })));
  await vi.advanceTimersByTimeAsync(30_000);
  expect((await outcome(runInstances(ec2, withProfile()))).ms).toBeLessThan(4000);
  expect(new Set(await success(bad))).toEqual(new Set(['InstanceProfileError']));
  expect(Date.now() - startedAt).toBeLessThan(130_000);
});

test('a launch that was refused once does not spend its budget in the queue behind others', async () => {
  const { ec2 } = world({ profiles: ['web'], propagationMs: 25_000, launchLimit: { burst: 5, perSecond: 2 } });
  const options = { propagationTimeoutMs: 10_000 };
  const good = runInstances(ec2, withProfile(), options);
  const bad = many(24, (i) => endOf(runInstances(ec2, withProfile(`wbe-${i}`), options)));
  expect(await success(Promise.all([endOf(good), bad]).then(([end]) => end))).toBe('ok');
});

test('nor does a launch that waits behind it for the same profile', async () => {
  const { aws, ec2 } = world({ profiles: ['web'], propagationMs: 7500 });
  aws.inject({ effect: 'throttled' });
  const bad = many(23, (i) => endOf(runInstances(ec2, withProfile(`wbe-${i}`), { timeoutMs: 12_000 })));
  const good = many(2, () => endOf(runInstances(ec2, withProfile(), { propagationTimeoutMs: 3000 })));
  expect((await success(Promise.all([good, bad])))[0]).toEqual(['ok', 'ok']);
});

test('a shared read of the AMI is not kept if it failed', async () => {
  const { aws, ec2, ids, sent } = await launched(2, { idDelayMs: 0 });
  aws.inject({ action: 'DescribeImages', effect: 'server-error' });
  await success(many(2, (i) => checkInstance(ec2, ids[i], tagged)));
  expect(sent('DescribeImages')).toHaveLength(2);
});

test('a look whose only call left before it was due is never sent, and no later call waits for it', async () => {
  const { aws, ec2, ids, sent } = await launched(12, { idDelayMs: 0, bootMs: 0 });
  aws.inject({ effect: 'hung-reply' });
  const others = many(10, (i) => waitForInstances(ec2, [ids[i]], 'running'));
  await vi.advanceTimersByTimeAsync(200);
  expect(await success(endOf(waitForInstances(ec2, [ids[10]], 'running', { timeoutMs: 50 })))).toBe('DeadlineError');
  await vi.advanceTimersByTimeAsync(1000);
  expect((await outcome(waitForInstances(ec2, [ids[11]], 'running'))).ms).toBeLessThan(1200);
  await success(others);
  expect(sent('DescribeInstances').flatMap(({ input }) => input.InstanceIds)).not.toContain(ids[10]);
});

test("a denial of one of a call's requests is not hidden by another's unknown id", async () => {
  const w = await launched(200, { idDelayMs: 0 });
  const { ec2 } = behind(w, ({ count }) => (count === 2 ? ec2Error(403, 'UnauthorizedOperation') : undefined));
  const { error, ms } = await outcome(waitForInstances(ec2, ['i-unknown', ...w.ids], 'running'));
  expect(error.name).toBe('UnauthorizedOperation');
  expect(ms).toBe(200);
});

test('a throttle of the second look, by filter, does not make a good id look unknown', async () => {
  const w = await launched(1, { idDelayMs: 0 });
  const throttle = ({ parameters, count }) =>
    parameters.has('Filter.1.Name') && count <= 6 ? ec2Error(503, 'RequestLimitExceeded') : undefined;
  const { ec2 } = behind(w, throttle);
  const check = (id: string) => endOf(checkInstance(ec2, id, tagged, { notFoundGraceMs: 0 }));
  expect(await success(Promise.all([w.ids[0], 'i-unknown'].map(check)))).toEqual(['ok', 'InvalidInstanceID.NotFound']);
});

test('a lone unknown id is not asked for again by filter', async () => {
  const { ec2, sent } = world();
  await outcome(checkInstance(ec2, 'i-unknown', plain, { notFoundGraceMs: 0 }));
  expect(sent('DescribeInstances').filter(({ input }) => input.Filters)).toEqual([]);
});

test('a stub may give nothing for a Describe call that it does not know', async () => {
  const stub = mockClient(EC2Client);
  onTestFinished(() => stub.restore());
  const Instances = [{ InstanceId: 'i-1', ImageId: plain.ImageId, State: { Name: 'running' as const } }];
  stub.on(DescribeInstancesCommand).resolves({ Reservations: [{ Instances }] });
  expect(await success(endOf(checkInstance(world().ec2, 'i-1', tagged)))).toBe('ok');
});

test('one id that was slow to show holds up a crowd less and less', async () => {
  const w = world({ tagsAtLaunch: 'refused', idDelayMs: 0, launchLimit: { burst: 5, perSecond: 2 } });
  const startedAt = Date.now();
  const { ec2 } = behind(w, ({ action }) =>
    action === 'CreateTags' && Date.now() < startedAt + 9000 ? ec2Error(400, 'InvalidInstanceID.NotFound') : undefined,
  );
  await success(many(100, () => runInstances(ec2, { ...plain, TagSpecifications: specifications('instance') })));
  expect(w.sent('CreateTags').at(-1)!.atMs - w.sent('RunInstances').at(-1)!.atMs).toBeLessThan(5500);
});

describe('"gone" needs an answer to the caller\'s own question', () => {
  // Each caller's thing exists, and any answer that is about more than one caller's leaves it out.
  test('a shared request does not show that an instance is gone', async () => {
    const { aws, ec2 } = world();
    aws.stub('DescribeInstances', ({ InstanceIds }) => {
      const Instances = InstanceIds.length > 1 ? [] : [{ InstanceId: InstanceIds[0], State: { Name: 'running' } }];
      return { Reservations: [{ Instances }] };
    });
    const ends = await success(
      many(2, (i) => endOf(waitForInstances(ec2, [`i-${i}`], 'terminated', { timeoutMs: 40_000 }))),
    );
    expect(ends).toEqual(['InstanceStateError', 'InstanceStateError']);
  });

  test('nor that a group is', async () => {
    const { aws, autoScaling } = world();
    aws.stub('DescribeAutoScalingGroups', ({ AutoScalingGroupNames: names }) => ({
      AutoScalingGroups: names.length > 1 ? [] : [{ AutoScalingGroupName: names[0], DesiredCapacity: 0 }],
    }));
    const wait = (i: number) => endOf(waitForGroupCapacity(autoScaling, `web-${i}`, { notFoundGraceMs: 0 }));
    expect(await success(many(2, wait))).toEqual(['ok', 'ok']);
  });

  test.each([
    ['names the unknown id', undefined],
    ['names no id', 'One of the instances does not exist'],
  ])('on an endpoint with no filters, whose refusal %s', async (_, message) => {
    const w = await launched(3, { idDelayMs: 0 });
    const { ec2 } = behind(w, ({ parameters }) => {
      if (parameters.has('Filter.1.Name')) return ec2Error(400, 'UnknownParameter');
      return message && [...parameters.values()].includes('i-gone')
        ? ec2Error(400, 'InvalidInstanceID.NotFound', message)
        : undefined;
    });
    const { error } = await outcome(waitForInstances(ec2, [...w.ids, 'i-gone'], 'terminated', { timeoutMs: 40_000 }));
    expect(error.instances.map(({ State }) => State.Name)).toEqual(['running', 'running', 'running', 'terminated']);
  });

  /** One client for two accounts or regions, of which each caller picks one. */
  async function forEachCaller(picks: 'region' | 'endpoint') {
    const storage = new AsyncLocalStorage<number>();
    const worlds = [await launched(1, { idDelayMs: 0, seed: 1 }), await launched(1, { idDelayMs: 0, seed: 2 })];
    const handle = (...args) => worlds[storage.getStore()!].aws.clientConfig['requestHandler'].handle(...args);
    const region = async () => (picks === 'region' && storage.getStore() ? 'eu-west-1' : 'us-east-1');
    const ec2 = new EC2Client({ ...worlds[0].aws.clientConfig, region, requestHandler: { handle } as never });
    const each = <T>(call: (w: (typeof worlds)[0]) => Promise<T>) =>
      success(many(2, (i) => storage.run(i, () => call(worlds[i]))));
    return { ec2, worlds, each };
  }

  test.each(['region', 'endpoint'] as const)("where a client takes its %s from the caller's context", async (picks) => {
    const { ec2, each } = await forEachCaller(picks);
    const ends = await each(({ ids }) => endOf(waitForInstances(ec2, ids, 'terminated', { timeoutMs: 40_000 })));
    expect(ends).toEqual(['InstanceStateError', 'InstanceStateError']);
    expect(await each(({ ids }) => checkInstance(ec2, ids[0], tagged))).toMatchObject([
      { matches: true },
      { matches: true },
    ]);

    const keyOf = (w) => w.ids[0];
    await each((w) => runInstances(ec2, plain, { idempotencyKey: keyOf(w) }));
    expect(await each((w) => findInstances(ec2, keyOf(w)))).toMatchObject([[{}], [{}]]);
  });

  test("and a caller's ids never go to another region", async () => {
    const { ec2, worlds, each } = await forEachCaller('region');
    await each(({ ids }) => waitForInstances(ec2, ids, 'running'));
    for (const { sent, ids } of worlds)
      expect(new Set(sent('DescribeInstances').flatMap(({ input }) => input.InstanceIds))).toEqual(new Set(ids));
  });
});

test.each(['DescribeInstances', 'DescribeImages', 'DescribeLaunchTemplateVersions'])(
  'one %s that hangs fails none of the launches that share it',
  async (action) => {
    const w = await groupWorld({ tagsAtLaunch: ['volume'] });
    w.aws.inject({ action, effect: 'hung-reply' });
    const input = { ...tagged, LaunchTemplate: { ...group.LaunchTemplate, Version: '1' } };
    const { ok, ms } = await outcome(
      many(30, () => runInstances(w.ec2, input, { until: 'running', timeoutMs: 60_000 })),
    );
    expect(ok).toBe(true);
    expect(ms).toBeLessThan(16_000);
  },
);

test('a later call does not wait for a read of the AMI that is slow', async () => {
  const { aws, ec2, ids } = await launched(2, { idDelayMs: 0, volumeDelayMs: 0 });
  aws.inject({ action: 'DescribeImages', effect: 'hung-reply', times: 2 });
  const first = checkInstance(ec2, ids[0], tagged);
  await vi.advanceTimersByTimeAsync(4000);
  expect((await outcome(checkInstance(ec2, ids[1], tagged))).ms).toBeLessThan(1000);
  await success(first);
});

test('a wait on 2,000 ids repeats only the requests that were throttled', async () => {
  const { aws, ec2, sent } = world();
  aws.stub('DescribeInstances', ({ InstanceIds }) => ({
    Reservations: [{ Instances: InstanceIds.map((InstanceId) => ({ InstanceId, State: { Name: 'running' } })) }],
  }));
  aws.inject({ effect: 'throttled', chance: 0.3, times: Infinity });
  const ids = Array.from({ length: 2000 }, (_, i) => `i-${i}`);
  expect(await success(waitForInstances(ec2, ids, 'running'))).toHaveLength(2000);
  expect(sent('DescribeInstances').filter(({ outcome }) => outcome === 'ok')).toHaveLength(10);
  expect(sent('DescribeInstances').length).toBeLessThan(30);
});

test.each([0, 100])(
  'a lone wait of 40 s takes at most 32 requests of %d ms, and ends at most 2 s late',
  async (latencyMs) => {
    const { ids, ec2, sent } = await launched(1, { latencyMs, bootMs: 38_000 });
    expect((await outcome(waitForInstances(ec2, ids, 'running'))).ms).toBeLessThanOrEqual(42_000);
    expect(sent('DescribeInstances').length).toBeLessThanOrEqual(32);
  },
);

test("a shared request's refusal shows no call another's id", async () => {
  const { ec2 } = world({ idDelayMs: 5000 });
  plugged(ec2);
  const calls = many(20, async () => {
    const events: unknown[] = [];
    const { Instances } = await runInstances(ec2, plain, { until: 'running', onEvent: (event) => events.push(event) });
    expect(events).toContainEqual(expect.objectContaining({ type: 'retry' }));
    expect(new Set(JSON.stringify(events).match(/i-0\w{16}/g))).toEqual(new Set([Instances[0].InstanceId]));
  });
  await success(calls);
});
