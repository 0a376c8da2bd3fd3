import { EC2Client } from '@aws-sdk/client-ec2';
import { runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { Rate } from '../../src/pacing/rate.js';
import { behind, ec2Error, networkError, reply } from '../support/proxy.js';
import { many, outcome, plain, refusal, success, useVirtualTime, withProfile, world } from '../support/world.js';

useVirtualTime();

const launchLimit = { burst: 5, perSecond: 2 };

test('while a profile is refused one call asks EC2, and each launches under its own token', async () => {
  const { aws, ec2, iam, sent } = world({ profiles: ['web'], launchLimit });
  await success(many(20, () => runInstances(ec2, withProfile(), { iam })));
  const whileRefused = sent('RunInstances').filter(({ atMs }) => atMs > 0 && atMs < 7900);
  expect(new Set(whileRefused.map(({ input }) => input.ClientToken)).size).toBe(1);
  expect(new Set(aws.instances().map(({ ClientToken }) => ClientToken)).size).toBe(20);
  expect(sent('GetInstanceProfile')).toHaveLength(1);
});

test('another call takes over when the one that asks leaves, and a waiting call keeps its own deadline', async () => {
  const { aws, ec2 } = world({ profiles: ['web'] });
  const start = (timeoutMs?: number) => {
    const startedAt = Date.now();
    return runInstances(ec2, withProfile(), { timeoutMs }).then(
      () => 'launched',
      () => Date.now() - startedAt,
    );
  };
  const { value, ms } = await outcome(Promise.all([start(2000), start(), start(1000), start()]));
  expect(value).toEqual([2000, 'launched', 1000, 'launched']);
  expect(ms).toBeLessThan(10_500);
  expect(aws.instances()).toHaveLength(2);
});

test('another call takes over when the request of the one that asks hangs', async () => {
  const { aws, ec2 } = world({ profiles: ['web'] });
  setTimeout(() => aws.inject({ effect: 'hung-reply' }), 2000);
  const calls = [runInstances(ec2, withProfile()), runInstances(ec2, withProfile())];
  expect((await outcome(Promise.race(calls))).ms).toBeLessThan(12_000);
  await success(Promise.all(calls));
  expect(aws.instances()).toHaveLength(2);
});

test('another call takes over when the one that asks is held up by something else', async () => {
  const startedAt = Date.now();
  const { ec2 } = behind(world({ profiles: ['web'] }), ({ parameters }) =>
    parameters.has('KeyName') && Date.now() > startedAt + 2000 ? ec2Error(400, 'InvalidKeyPair.NotFound') : undefined,
  );
  const asking = outcomeOfAll(1, () => runInstances(ec2, { ...withProfile(), KeyName: 'typo' }));
  expect(await outcome(runInstances(ec2, withProfile()))).toMatchObject({
    ok: true,
    ms: expect.toSatisfy((ms) => ms < 10_000),
  });
  await success(asking);
});

test("a doubt about the asking call's request is no doubt about the calls that wait", async () => {
  const { ec2 } = behind(world({ profiles: ['web'] }), ({ count }) => (count > 4 ? reply(429, '') : undefined));
  const created = many(2, () => runInstances(ec2, withProfile(), { timeoutMs: 7000 }).catch((error) => error.created));
  expect(await success(created)).toEqual(['unknown', 'no']);
});

test('calls that wait on a bad profile do not hold up one with a good profile, and are all told why', async () => {
  const { ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 0, launchLimit });
  const bad = outcomeOfAll(100, () => runInstances(ec2, withProfile('wbe'), { iam }));
  const good = await outcome(runInstances(ec2, withProfile(), { iam }));
  expect(good.ok).toBe(true);
  expect(good.ms).toBeLessThan(3000);
  const rest = await outcome(bad);
  expect(new Set(rest.value)).toEqual(new Set(['not-found']));
  expect(good.ms + rest.ms).toBeLessThan(20_000);
  expect(sent('RunInstances').length).toBeLessThanOrEqual(60);
});

function outcomeOfAll(count: number, call: () => Promise<unknown>) {
  return many(count, () => call().catch(({ reason }) => reason));
}

test('time spent queued or throttled does not count against propagationTimeoutMs', async () => {
  const { aws, ec2 } = world({
    profiles: ['web'],
    propagationMs: 2000,
    staleMs: 60_000,
    launchLimit: { burst: 1, perSecond: 0.5 },
  });
  await success(many(20, () => runInstances(ec2, withProfile(), { propagationTimeoutMs: 20_000 })));
  expect(aws.instances()).toHaveLength(20);
});

test.each(['throttled' as const, refusal('ResourceContention', 'Busy.', 500)])(
  '%j slows a client down, and is forgotten once the client is idle',
  async (effect) => {
    const { aws, ec2 } = world();
    aws.inject({ effect });
    const [slowed, fresh] = [
      await outcome(many(60, () => runInstances(ec2, plain))),
      await outcome(many(60, () => runInstances(ec2, plain))),
    ];
    expect(slowed.ms).toBeGreaterThan(5000);
    expect(fresh.ms).toBe(200);
  },
);

test('clients that share a bucket all get through', async () => {
  const { aws } = world({ profiles: ['web'], launchLimit });
  const clients = Array.from({ length: 4 }, () => new EC2Client(aws.clientConfig));
  await success(many(60, (i) => runInstances(clients[i % 4], withProfile())));
  expect(aws.instances()).toHaveLength(60);
});

test('a throttle is forgotten after a rest, even while another call is still under way', async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: 'hung-reply' });
  aws.inject({ effect: 'throttled' });
  const hung = runInstances(ec2, plain);
  await success(runInstances(ec2, plain));
  await vi.advanceTimersByTimeAsync(10_000);
  expect((await outcome(many(60, () => runInstances(ec2, plain)))).ms).toBeLessThan(1000);
  await success(hung);
});

test('calls that leave the queue leave no timer to keep the process alive', async () => {
  const { ec2 } = world({ launchLimit });
  await success(outcomeOfAll(60, () => runInstances(ec2, plain, { timeoutMs: 2250 })));
  await vi.advanceTimersByTimeAsync(100);
  expect(vi.getTimerCount()).toBe(0);
});

test('requests that never reach AWS spend nothing of the rate', async () => {
  const w = behind(world(), ({ count }) => (count > 1 ? Promise.reject(networkError('ENOTFOUND')) : undefined));
  w.aws.inject({ effect: 'throttled' });
  const first = outcomeOfAll(1, () => runInstances(w.ec2, plain));
  await vi.advanceTimersByTimeAsync(200);
  const { ms } = await outcome(Promise.all([first, outcomeOfAll(20, () => runInstances(w.ec2, plain))]));
  expect(ms).toBeLessThan(4000);
});

describe('the learnt rate', () => {
  const accept = (rate: Rate, count: number, at: number, waiting = false, inFlight = 0) => {
    for (let i = 0; i < count; i++) rate.accepted(at, waiting, inFlight);
    return rate;
  };
  function throttledAfter(accepted: number) {
    const rate = accept(new Rate(launchLimit), accepted, 0);
    rate.throttled(0, 100);
    return rate;
  }

  test('starts higher where the burst was larger than documented', () => {
    expect([5, 15, 500].map((accepted) => throttledAfter(accepted).perSecond)).toEqual([2, 6, 10]);
  });

  test('ignores the throttles of requests that were already under way', () => {
    const rate = throttledAfter(25);
    expect(rate.throttled(50, 150)).toBe(false);
    expect(rate.perSecond).toBe(10);
  });

  test('falls to what was accepted between two throttles', () => {
    const rate = accept(throttledAfter(25), 90, 5000);
    rate.throttled(10_000, 10_100);
    expect(rate.perSecond).toBe(9);
  });

  test('creeps up only while calls wait, and by less when many requests are in flight', () => {
    const [idle, slow, quick] = [
      accept(throttledAfter(5), 10, 200),
      accept(throttledAfter(5), 10, 200, true, 4),
      accept(throttledAfter(5), 10, 200, true),
    ].map(({ perSecond }) => perSecond);
    expect(idle).toBe(2);
    expect(slow).toBeGreaterThan(idle);
    expect(quick).toBeGreaterThan(slow);
  });

  test('backs off far only when nothing gets through, and is soon back once something does', () => {
    const rate = throttledAfter(5);
    const floors = [1, 20].map((from) => {
      for (let second = from; second < from + 10; second++) rate.throttled(second * 1000, second * 1000 + 100);
      return rate.perSecond;
    });
    expect(floors).toEqual([1, 0.25]);
    expect(accept(rate, 4, 40_000).perSecond).toBeGreaterThan(1.8);
  });
});
