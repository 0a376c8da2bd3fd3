import * as EC2 from '@aws-sdk/client-ec2';
import { findInstances, runInstances } from 'aws-settle/ec2';
import { expect, test, vi } from 'vitest';
import { failure, outcome, plain, specifications, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const all = specifications('instance', 'volume', 'network-interface');
test.each([
  ['accepted', {}, {}],
  ['refused', {}, {}],
  [['volume', 'instance'], {}, {}],
  [['volume'], { NetworkInterfaces: [{ NetworkInterfaceId: 'eni-given' }] }, {}],
  ['refused', {}, { tagging: 'after-launch' }],
])('finds a launch whose tags were %j (%j %j), and only reads', async (tagsAtLaunch, extra, options) => {
  const w = world({ tagsAtLaunch: tagsAtLaunch as never, pageSize: 1 });
  const launch = (idempotencyKey: string) =>
    runInstances(w.ec2, { ...plain, MaxCount: 2, TagSpecifications: all, ...extra }, { ...options, idempotencyKey });
  const [{ Instances }] = await success(Promise.all([launch('mine'), launch('other')]));
  w.aws.requests.length = 0;
  expect(await success(findInstances(w.ec2, 'mine'))).toMatchObject(
    Instances!.map(({ InstanceId }) => ({ InstanceId })),
  );
  expect(w.story()).toEqual(['DescribeInstances']);
});

test('allows the grace time before it says "none", and leaves out the dead', async () => {
  const w = world({ idDelayMs: 14_000 });
  w.aws.inject({ effect: 'hung-reply' });
  await failure(runInstances(w.ec2, plain, { idempotencyKey: 'k', timeoutMs: 100 }));
  const [{ InstanceId = '' }] = await success(findInstances(w.ec2, 'k'));
  await success(w.ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: [InstanceId] })));
  expect(await outcome(findInstances(w.ec2, 'k'))).toMatchObject({ value: [], ms: 100 });
  const { value, ms } = await outcome(findInstances(w.ec2, 'unused'));
  expect(value).toEqual([]);
  expect(Math.floor(ms / 2000)).toBe(7);
});

test('does not take a denial or a missing key for "none"', async () => {
  const w = world();
  w.aws.inject({ effect: 'denied' });
  expect((await failure(findInstances(w.ec2, undefined as never))).error.name).toBe('InvalidInputError');
  expect((await failure(findInstances(w.ec2, 'k'))).error.name).toBe('UnauthorizedOperation');
});

test('gives all of a launch whose instances show apart, and not always together', async () => {
  const w = world();
  await success(runInstances(w.ec2, { ...plain, MaxCount: 5 }, { idempotencyKey: 'k' }));
  const restAt = Date.now() + 12_000;
  w.aws.stub('DescribeInstances', () => ({
    Reservations: [{ Instances: Date.now() < restAt ? w.aws.instances().slice(0, 2) : w.aws.instances().slice(2) }],
  }));
  expect(await success(findInstances(w.ec2, 'k'))).toHaveLength(5);
});

test("is one request for a launch that is older than the grace time, or for a stub's instance with no time", async () => {
  const w = world();
  await success(runInstances(w.ec2, plain, { idempotencyKey: 'k' }));
  await vi.advanceTimersByTimeAsync(15_000);
  expect(await outcome(findInstances(w.ec2, 'k'))).toMatchObject({ value: [{}], ms: 100 });

  const send = async ({ input }) => ({
    Reservations: [{ Instances: [{ InstanceId: 'i-1', ClientToken: input.Filters[0].Values[0] }] }],
  });
  expect(await outcome(findInstances({ send } as never, 'k'))).toMatchObject({ value: [{ InstanceId: 'i-1' }], ms: 0 });
});

test('a clock that is set forward does not stand in for looks', async () => {
  const { ec2 } = world({ idDelayMs: 10_000 });
  await success(runInstances(ec2, plain, { idempotencyKey: 'k' }));
  // The simulator keeps its own time, as AWS would.
  const { handle } = ec2.config.requestHandler;
  const showsAt = performance.now() + 10_000;
  const empty = { response: { statusCode: 200, headers: {}, body: Buffer.from('<DescribeInstancesResponse/>') } };
  ec2.config.requestHandler = {
    handle: async (...args) => (performance.now() < showsAt ? empty : handle(...args)),
  } as never;
  setTimeout(() => vi.setSystemTime(Date.now() + 20_000), 1000);
  expect(await success(findInstances(ec2, 'k'))).toHaveLength(1);
});
