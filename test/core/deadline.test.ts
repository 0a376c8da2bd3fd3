import { getEventListeners } from 'node:events';
import { EC2Client } from '@aws-sdk/client-ec2';
import { isSettleError, runInstances, SettleError } from 'aws-settle';
import { expect, test, vi } from 'vitest';
import {
  contextWith,
  failure,
  many,
  outcome,
  plain,
  success,
  tagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

function abortAfter(ms: number, reason: unknown) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(reason), ms);
  return controller.signal;
}

test('time that runs out between attempts is a DeadlineError that says what for', async () => {
  const { ec2, iam } = world();
  const { error, ms } = await failure(runInstances(ec2, withProfile(), { iam, timeoutMs: 400 }));
  expect(error).toMatchObject({ name: 'DeadlineError', created: 'no', cause: { name: 'InvalidParameterValue' } });
  expect(error.waitingFor).toBe('RunInstances to accept instance profile "web"');
  expect(ms).toBe(400);
});

test('time that runs out with a request in flight leaves the outcome unknown', async () => {
  const { ec2, sent } = world({ latencyMs: 1000 });
  const { error, ms } = await failure(runInstances(ec2, plain, { timeoutMs: 700 }));
  const clientToken = sent('RunInstances')[0].input.ClientToken;
  expect(error).toMatchObject({ name: 'OutcomeUnknownError', created: 'unknown', clientToken });
  expect(ms).toBe(700);
});

test('time that runs out while tagging gives the ids', async () => {
  const { aws, ec2 } = world({ tagsAtLaunch: 'refused', volumeDelayMs: 60_000 });
  const { error, ms } = await failure(runInstances(ec2, tagged, { timeoutMs: 5000 }));
  expect(error).toMatchObject({ name: 'TaggingError', instanceIds: [aws.instances()[0].InstanceId] });
  expect(error.pending.tags.map(({ resourceType }) => resourceType)).toEqual(['volume']);
  expect(ms).toBe(5000);
});

test.each(['credentials', 'region'])('the deadline covers a provider of %s that hangs', async (name) => {
  const { aws } = world();
  const ec2 = new EC2Client({ ...aws.clientConfig, [name]: () => new Promise(() => {}) });
  const { error, ms } = await failure(runInstances(ec2, plain, { timeoutMs: 1000 }));
  expect(error.name).toBe('DeadlineError');
  expect(ms).toBe(1000);
});

test('credentials that arrive after the deadline send nothing', async () => {
  const { aws } = world();
  const late = new Promise((resolve) => setTimeout(resolve, 2000, { accessKeyId: 'a', secretAccessKey: 'b' }));
  const ec2 = new EC2Client({ ...aws.clientConfig, credentials: () => late as never });
  expect((await failure(runInstances(ec2, plain, { timeoutMs: 1000 }))).error.created).toBe('no');
  await vi.advanceTimersByTimeAsync(5000);
  expect(aws.requests).toEqual([]);
});

test.each([
  [3000, 2250],
  [900_000, 898_000],
  [200, 0],
])('a Lambda with %d ms left is answered after %d ms', async (left, expected) => {
  const { aws, ec2 } = world();
  aws.inject({ effect: 'throttled', times: Infinity });
  const { error, ms } = await failure(runInstances(ec2, plain, { lambdaContext: contextWith(left) }));
  expect(isSettleError(error)).toBe(true);
  expect(ms).toEqual(expected);
});

test('a 3 s Lambda can launch', async () => {
  expect(
    (await success(runInstances(world().ec2, plain, { lambdaContext: contextWith(3000) }))).Instances,
  ).toHaveLength(1);
});

test('a success that has arrived wins over an abort', async () => {
  const { ec2 } = world();
  const controller = new AbortController();
  const abortOnArrival = (next) => (args) => next(args).finally(() => controller.abort());
  ec2.middlewareStack.add(abortOnArrival, { step: 'deserialize', priority: 'low' });
  expect((await success(runInstances(ec2, plain, { signal: controller.signal }))).Instances).toHaveLength(1);
});

test("an abort rejects with the signal's reason only when nothing can exist", async () => {
  const reason = new Error('stop');
  const abort = async (ms: number, options: object, input = plain as object) =>
    (await failure(runInstances(world(options).ec2, input as never, { signal: abortAfter(ms, reason) }))).error;
  expect(await abort(300, {}, withProfile())).toBe(reason);
  expect(await abort(70, {})).toMatchObject({ name: 'OutcomeUnknownError', cause: reason });
  expect(await abort(600, { tagsAtLaunch: 'refused' }, tagged)).toMatchObject({ name: 'TaggingError', cause: reason });
});

test('a signal that has already aborted sends nothing', async () => {
  const { aws, ec2 } = world();
  expect((await failure(runInstances(ec2, plain, { signal: AbortSignal.abort('why') }))).error).toBe('why');
  expect(aws.requests).toEqual([]);
});

test('no timer, listener or request outlives a call', async () => {
  const { aws, ec2, iam } = world({ profiles: ['web'], iamDelayMs: 60_000 });
  const { signal } = new AbortController();
  await success(runInstances(ec2, withProfile(), { iam, signal, timeoutMs: 60_000 }));
  expect(vi.getTimerCount()).toBe(0);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
  const count = aws.requests.length;
  await vi.advanceTimersByTimeAsync(600_000);
  expect(aws.requests).toHaveLength(count);
});

test('many calls on one signal add one listener to it, and all hear it', async () => {
  const controller = new AbortController();
  const { ec2 } = world();
  const calls = many(50, () =>
    runInstances(ec2, withProfile(), { signal: controller.signal }).catch((error) => error.cause ?? error),
  );
  await success(runInstances(ec2, plain, { signal: controller.signal }));
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
  controller.abort('stop');
  expect(new Set(await success(calls))).toEqual(new Set(['stop']));
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
});

test.each([Infinity, 2 ** 31])('a timeoutMs of %d does not fire at once', async (timeoutMs) => {
  expect((await outcome(runInstances(world().ec2, plain, { timeoutMs }))).ok).toBe(true);
});

test.each([
  ['timeoutMs', NaN],
  ['timeoutMs', '5000'],
  ['propagationTimeoutMs', -1],
  ['notFoundGraceMs', null],
  ['idempotencyKey', ''],
  ['idempotencykey', 'a'],
  ['tagging', 'after'],
  ['signal', new AbortController()],
  ['lambdaContext', {}],
  ['lambdaContext', { getRemainingTimeInMillis: () => NaN }],
  ['iam', {}],
])('refuses the option %s: %o', async (name, value) => {
  const { aws, ec2 } = world();
  const { error } = await failure(runInstances(ec2, plain, { [name]: value }));
  expect(error).toMatchObject({ name: 'InvalidInputError', issues: [{ path: `options.${name}` }] });
  expect(aws.requests).toEqual([]);
});

test('isSettleError knows the errors of a second copy, and no others', async () => {
  vi.resetModules();
  const copy = await import('../../src/core/errors.js');
  const error = new copy.DeadlineError('', '');
  expect(error instanceof SettleError).toBe(false);
  expect(isSettleError(error)).toBe(true);
  expect([new Error(), { name: 'DeadlineError' }, null, 'text'].filter(isSettleError)).toEqual([]);
});

test('a deadline does not blame an error that has passed', async () => {
  const { aws, ec2 } = world({ tagsAtLaunch: 'refused', volumeDelayMs: 60_000, idDelayMs: 0 });
  aws.inject({ effect: 'throttled' });
  const { error } = await failure(runInstances(ec2, tagged, { timeoutMs: 20_000 }));
  expect(error.message).toMatch(/waiting for every volume to be tagged\. Finish/);
});
