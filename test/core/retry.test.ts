// How long a call waits, and how soon it fails.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { install } from '@sinonjs/fake-timers';
import {
  checkInstance,
  runInstances,
  waitForGroupCapacity,
  waitForInstanceProfile,
  waitForInstances,
} from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { behind, ec2Error, networkError } from '../support/proxy.js';
import {
  failure,
  many,
  outcome,
  plain,
  PROFILE_REFUSAL,
  success,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

test.each([
  ['no credentials', () => undefined, { credentials: () => Promise.reject(new Error('Could not load credentials')) }],
  ['a refused connection', () => Promise.reject(networkError('ECONNREFUSED')), {}],
])('300 launches with %s fail in seconds', async (_, proxy, settings) => {
  const { ec2 } = behind(world(), proxy, settings);
  const { value, ms } = await outcome(many(300, () => runInstances(ec2, plain).catch(({ message }) => message)));
  expect(new Set(value).size).toBe(1);
  expect(ms).toBeLessThan(3000);
});

describe('a system clock that is set', () => {
  test.each([-600_000, 600_000])('by %d ms neither stalls a call nor ends it', async (step) => {
    const w = world();
    w.aws.inject({ effect: 'throttled', times: 2 });
    w.aws.inject({ effect: PROFILE_REFUSAL, times: 8 });
    for (const ms of [300, 4000]) setTimeout(() => vi.setSystemTime(Date.now() + step), ms);
    const startedAt = performance.now();
    await success(runInstances(w.ec2, plain, { onEvent: w.onEvent }));
    expect(performance.now() - startedAt).toBeLessThan(12_000);
    expect(w.events.at(-1)?.elapsedMs).toBe(performance.now() - startedAt);
  });
});

describe('fake timers end a wait of three minutes', () => {
  test("jest's, which are @sinonjs/fake-timers with everything faked", async () => {
    vi.useRealTimers();
    const clock = install({
      toFake: ['setTimeout', 'clearTimeout', 'setImmediate', 'clearImmediate', 'Date', 'performance', 'hrtime'],
    });
    const call = runInstances(world().ec2, withProfile()).catch(({ waitedMs }) => waitedMs);
    await clock.tickAsync(190_000);
    clock.uninstall();
    vi.useFakeTimers();
    expect(await call).toBeGreaterThanOrEqual(180_000);
  });

  test("node:test's, which leave performance.now alone", async () => {
    const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'test/support/node-timers.ts']);
    expect(stdout.trim()).toBe('InstanceProfileError after 18 tens of seconds');
  });
});

test('network failures that are far apart do not add up', async () => {
  const blips = ({ count }) => (count % 5 === 0 ? Promise.reject(networkError('EAI_AGAIN')) : undefined);
  const w = behind(world({ profiles: ['web'], propagationMs: 60_000 }), blips);
  await success(runInstances(w.ec2, withProfile()));
  expect(w.counts.RunInstances).toBeGreaterThan(40);
});

test('the pause has a cap, and keeps its jitter there', async () => {
  const w = world({ profiles: ['web'], propagationMs: 1_500_000 });
  await success(runInstances(w.ec2, withProfile(), { propagationTimeoutMs: Infinity }));
  const times = w.aws.requests.map(({ atMs }) => atMs);
  const lastGaps = times.slice(-20).map((at, i) => at - times.at(i - 21)!);
  expect(Math.max(...lastGaps)).toBeLessThanOrEqual(4100);
  expect(new Set(lastGaps).size).toBeGreaterThan(10);
});

test('a lone call backs off while it is throttled, and that time is not charged to its profile', async () => {
  const w = world({ profiles: ['web'], propagationMs: 0 });
  w.aws.inject({ effect: PROFILE_REFUSAL });
  w.aws.inject({ effect: 'throttled', times: 40 });
  w.aws.inject({ effect: PROFILE_REFUSAL });
  const { ok, ms } = await outcome(runInstances(w.ec2, withProfile(), { propagationTimeoutMs: 5000 }));
  expect(ok).toBe(true);
  expect(ms).toBeGreaterThan(100_000);
});

test.each([
  [{ 'Retry-After': '7' }, 7000],
  [{ 'x-amz-retry-after': '9000' }, 9000],
  [{ 'retry-after': 'Thu, 01 Jan 2026 00:10:05 GMT', date: 'Thu, 01 Jan 2026 00:10:00 GMT' }, 5000],
  [{ 'retry-after': '86400' }, 60_000],
  [{ 'retry-after': 'soon' }, 0],
])('the header %j is honoured, for up to a minute', async (headers, waitMs) => {
  const w = behind(world(), ({ count }) =>
    count === 1 ? ec2Error(503, 'RequestLimitExceeded', '', headers) : undefined,
  );
  await success(runInstances(w.ec2, plain));
  expect(w.aws.requests[0].atMs).toBeGreaterThanOrEqual(waitMs);
  expect(w.aws.requests[0].atMs).toBeLessThan(waitMs * 1.04 + 1000);
});

describe('a DeadlineError', () => {
  test('says what IAM had shown', async () => {
    const { ec2, iam } = world();
    for (const call of [
      () => runInstances(ec2, withProfile(), { iam, timeoutMs: 450 }),
      () => waitForInstanceProfile(iam, 'web', { timeoutMs: 450 }),
    ])
      expect((await failure(call())).error.message).toContain('IAM does not show instance profile "web"');
  });

  test('says that an earlier call with the key may have launched, as does a profile error', async () => {
    const { ec2 } = world();
    const message = async (options: object) => (await failure(runInstances(ec2, withProfile(), options))).error.message;
    expect(await message({ timeoutMs: 450 })).toMatch(/Nothing was created\.$/);
    expect(await message({ timeoutMs: 450, idempotencyKey: 'k' })).toMatch(
      /an earlier call with the same key .* may have launched/,
    );
    expect(await message({ propagationTimeoutMs: 0, idempotencyKey: 'k' })).toMatch(/an earlier call/);
  });

  test('of a call that only reads says nothing about creating, nor does its InvalidInputError', async () => {
    const { ec2, iam, autoScaling } = world();
    for (const options of [{ timeoutMs: 1000 }, { timeoutMs: -1 }]) {
      for (const call of [
        () => waitForInstanceProfile(iam, 'web', options),
        () => waitForGroupCapacity(autoScaling, 'web', options),
        () => waitForInstances(ec2, ['i-1'], 'running', options),
        () => checkInstance(ec2, 'i-1', plain, options),
      ]) {
        const { error } = await failure(call());
        expect(error.created).toBe('no');
        expect(error.message).not.toContain('created');
      }
    }
  });
});
