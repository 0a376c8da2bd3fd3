import { EC2Client } from '@aws-sdk/client-ec2';
import { runInstances } from 'aws-settle';
import { expect, test } from 'vitest';
import { many, outcome, plain, success, useVirtualTime, withProfile, world } from './support/world.js';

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

test('calls that wait on a bad profile do not hold up one with a good profile, and are all told why', async () => {
  const { ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 0, launchLimit });
  const bad = outcomeOfAll(100, () => runInstances(ec2, withProfile('wbe'), { iam }));
  const good = await outcome(runInstances(ec2, withProfile(), { iam }));
  expect([good.ok, good.ms < 3000]).toEqual([true, true]);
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

test('a throttle slows a client down, and is forgotten once the client is idle', async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: 'throttled' });
  const [slowed, fresh] = [
    await outcome(many(60, () => runInstances(ec2, plain))),
    await outcome(many(60, () => runInstances(ec2, plain))),
  ];
  expect([slowed.ms > 5000, fresh.ms]).toEqual([true, 200]);
});

test('clients that share a bucket all get through', async () => {
  const { aws } = world({ profiles: ['web'], launchLimit });
  const clients = Array.from({ length: 4 }, () => new EC2Client(aws.clientConfig));
  await success(many(60, (i) => runInstances(clients[i % 4], withProfile())));
  expect(aws.instances()).toHaveLength(60);
});
