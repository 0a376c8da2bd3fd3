// The plugin in the SDK's middleware stack.
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DescribeInstancesCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import * as EC2 from '@aws-sdk/client-ec2';
import { GetBucketPolicyCommand, S3Client } from '@aws-sdk/client-s3';
import { DynamoDBDocumentClient, PutCommand } from '@aws-sdk/lib-dynamodb';
import { getSettlePlugin, runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { behind, reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED, services } from '../support/services.js';
import {
  contextWith,
  failure,
  outcome,
  plain,
  plugged,
  PROFILE_REFUSAL,
  refusal,
  success,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

const PLACES = [
  ...['initialize', 'serialize', 'build', 'finalizeRequest', 'deserialize'].flatMap((step) =>
    ['high', 'normal', 'low'].map((priority) => ({ step, priority })),
  ),
  ...['before', 'after'].map((relation) => ({ relation, toMiddleware: 'retryMiddleware' })),
];
const CALLS = {
  'a launch': (ec2) => ec2.send(new RunInstancesCommand(plain)),
  'another call': (ec2) => ec2.send(new DescribeInstancesCommand({})),
  runInstances: (ec2) => runInstances(ec2, plain),
};
const launches = async (ec2: EC2Client, command = new RunInstancesCommand(withProfile())) =>
  (await outcome(ec2.send(command))).ok;
const impatient = { propagationTimeoutMs: 0 };
const newProfile = () => world({ profiles: ['web'] });

describe.each(PLACES.flatMap((place) => ['before', 'after'].map((added) => ({ place, added }))))(
  "a user's middleware at $place, added $added the plugin,",
  ({ place, added }) => {
    function withMiddleware(middleware) {
      const w = world();
      if (added === 'after') plugged(w.ec2);
      w.ec2.middlewareStack['step' in place ? 'add' : 'addRelativeTo'](middleware, place as never);
      if (added === 'before') plugged(w.ec2);
      return w;
    }

    test.each(Object.entries(CALLS))('can stop %s', async (_, call) => {
      const stop = new Error('Not allowed.');
      const { aws, ec2 } = withMiddleware(() => () => Promise.reject(stop));
      const { error } = await failure(call(ec2));
      // Next to the HTTP handler, we cannot tell the guard from a handler that failed after sending.
      expect(place.step === 'deserialize' && place.priority === 'low' ? (error.cause ?? error) : error).toBe(stop);
      expect(aws.requests).toEqual([]);
    });

    test("sees AWS's refusal of a launch as it is", async () => {
      const seen = [];
      const { aws, ec2 } = withMiddleware(
        (next) => (args) => next(args).catch((error) => (seen.push(error.name), Promise.reject(error))),
      );
      aws.inject({ effect: 'denied' });
      expect((await failure(CALLS['a launch'](ec2))).error.name).toBe('UnauthorizedOperation');
      // There the reply has not been parsed yet.
      if (place.step !== 'deserialize') expect(seen).toEqual(['UnauthorizedOperation']);
    });
  },
);

test("the plugin replaces none of the stack's methods, shows in identify(), and comes off by its tag", async () => {
  const { ec2 } = newProfile();
  const [methods, entries] = [{ ...ec2.middlewareStack }, ec2.middlewareStack.identify()];
  plugged(ec2);
  expect(ec2.middlewareStack).toEqual(methods);
  expect(ec2.middlewareStack.identify().join()).toContain('awsSettle');
  expect(ec2.middlewareStack.removeByTag('AWS_SETTLE')).toBe(true);
  expect(ec2.middlewareStack.identify()).toEqual(entries);
  expect(await launches(ec2)).toBe(false);
});

test.each([
  ['a clone', (from, to) => (to.middlewareStack = from.middlewareStack.clone())],
  ['a merge', (from, to) => to.middlewareStack.use(from.middlewareStack)],
])("it goes along with %s of a client's stack", async (_, carry) => {
  const { aws, ec2 } = newProfile();
  const other = new EC2Client(aws.clientConfig);
  carry(plugged(ec2), other);
  expect(await launches(other)).toBe(true);
});

test('a clone and its original each keep the plugin that they were given last', async () => {
  for (const replaced of ['clone', 'original']) {
    const { aws, ec2: original } = newProfile();
    const clone = new EC2Client(aws.clientConfig);
    clone.middlewareStack = plugged(original).middlewareStack.clone();
    const [changed, kept] = replaced === 'clone' ? [clone, original] : [original, clone];
    plugged(changed, impatient);
    expect({ changed: await launches(changed), kept: await launches(kept) }).toEqual({ changed: false, kept: true });
  }
});

test("a command's own plugin wins over its client's", async () => {
  const command = (options: object) => plugged(new RunInstancesCommand(withProfile()), options);
  expect(await launches(plugged(newProfile().ec2), command(impatient))).toBe(false);
  expect(await launches(plugged(newProfile().ec2, impatient), command({}))).toBe(true);
});

test.each(['before', 'after'])(
  'a DynamoDB document client has a plugin that was added %s it was made',
  async (when) => {
    let requests = 0;
    const handle = async () => (++requests < 3 ? jsonError(400, 'Wait', '') : reply(200, '{}'));
    const client = new DynamoDBClient({ ...SELF_CONTAINED, requestHandler: { handle } as never });
    const plug = () => plugged(client, { rules: [{ code: 'Wait' }] });
    if (when === 'before') plug();
    const documents = DynamoDBDocumentClient.from(client);
    if (when === 'after') plug();
    await success(documents.send(new PutCommand({ TableName: 't', Item: { id: 'a' } })));
    expect(requests).toBe(3);
  },
);

test.each([
  ['a launch', PROFILE_REFUSAL],
  ['another call', refusal('Wait', '')],
])('$metadata.attempts counts every request of %s, whether it passes or fails', async (name, effect) => {
  const { aws, ec2 } = world();
  plugged(ec2, { rules: [{ code: 'Wait' }] });
  aws.inject({ effect, times: 4 });
  expect((await success(CALLS[name](ec2))).$metadata.attempts).toBe(5);
  aws.inject({ effect, times: 2 });
  aws.inject({ effect: 'denied' });
  expect((await failure(CALLS[name](ec2))).error.$metadata.attempts).toBe(3);
});

test("the SDK's retries do not repeat a launch's final error, not even under a strategy that repeats everything", async () => {
  const token = (count: number) => ({ getRetryCount: () => count, getRetryDelay: () => 0 });
  const retryStrategy = {
    acquireInitialRetryToken: async () => token(0),
    refreshRetryTokenForRetry: async (last) =>
      last.getRetryCount() < 3 ? token(last.getRetryCount() + 1) : Promise.reject(new Error()),
    recordSuccess() {},
  };
  for (const settings of [{}, { retryStrategy }]) {
    const { aws, ec2 } = behind(world(), () => undefined, settings);
    aws.inject({ effect: refusal('InsufficientInstanceCapacity', 'No room.', 500), times: Infinity });
    const { error } = await failure(CALLS['a launch'](plugged(ec2)));
    expect(error.name).toBe('InsufficientInstanceCapacity');
    expect(aws.requests).toHaveLength(1);
  }
});

test("a user's retry loop outside the plugin sends a launch again", async () => {
  const { aws, ec2 } = world();
  ec2.middlewareStack.add((next) => (args) => next(args).catch(() => next(args)), { step: 'build' });
  ec2.middlewareStack.use(getSettlePlugin());
  aws.inject({ effect: 'denied' });
  expect((await success(CALLS['a launch'](ec2))).Instances).toHaveLength(1);
});

test("a user's rule holds for a read that fails with a 5xx, and not for a write", async () => {
  const { call } = services({ rules: [{ code: 'ResourceNotReadyException' }] });
  const notReady = (count: number) => count <= 7 && refusal('ResourceNotReadyException', 'Not yet.', 502);
  expect(await call('Lambda.GetFunction', { FunctionName: 'f' }, notReady)).toMatchObject({ ok: true, requests: 8 });
  expect(await call('Lambda.Invoke', { FunctionName: 'f' }, notReady)).toMatchObject({ ok: false, requests: 3 });
});

describe('a success reaches the caller, whatever the input or the output holds', () => {
  const throwing = (base: object, key: string) =>
    Object.defineProperty({ ...base }, key, {
      enumerable: true,
      get: () => {
        throw new Error('The getter threw.');
      },
    });

  test.each([
    ['AutoScaling.UpdateAutoScalingGroup', () => ({ AutoScalingGroupName: 'web', MinSize: 1n, MaxSize: 2n })],
    ['AutoScaling.UpdateAutoScalingGroup', () => throwing({ AutoScalingGroupName: 'web' }, 'Unknown')],
    ['EC2.RunInstances', () => throwing(plain, 'Unknown')],
    ['EC2.RunInstances', () => ({ ...plain, Unknown: throwing({}, 'Inner') })],
    ['KMS.CreateKey', () => throwing({}, 'Unknown')],
    ['KMS.CreateKey', () => ({ Unknown: new Proxy({}, { ownKeys: () => [1] as never }) })],
  ])('%s, case %#', async (name, input) => {
    // Older SDKs read every key of a query's input, and so fail by themselves before they send.
    const bare = services();
    vi.spyOn(bare.plugin, 'applyToStack').mockImplementation(() => {});
    const { ok, error } = await bare.call(name, input());
    expect(await services().call(name, input())).toMatchObject({ ok, ...(error && { error }), requests: ok ? 1 : 0 });
  });

  test("and the write is still noted, and a refusal is still AWS's own", async () => {
    const aws = services();
    await aws.write('KMS.CreateAlias', throwing({ AliasName: 'alias/a' }, 'Unknown'));
    const missing = refusal('NotFoundException', 'Alias alias/a is not found.');
    expect(await aws.retries('KMS.DescribeKey', throwing({ KeyId: 'alias/a' }, 'Unknown'), missing)).toBe(true);
  });
});

test.each([true, false])("a wait behind S3's redirect moves no other call (it passes: %s)", async (passes) => {
  const [seen, results] = [[] as string[], [] as unknown[]];
  const passesAt = passes ? Date.now() + 10_000 : Infinity;
  async function handle({ hostname, headers }) {
    const [bucket, , region] = hostname.split('.');
    seen.push(`${bucket} ${region} ${headers.authorization.split('/')[2]}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
    const error = (status: number, code: string, more = {}) =>
      reply(status, `<Error><Code>${code}</Code></Error>`, more);
    if (bucket === 'far' && region !== 'eu-west-1')
      return error(301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-1' });
    return bucket === 'far' && Date.now() < passesAt ? error(409, 'OperationAborted') : reply(200, bucket);
  }
  const s3 = plugged(
    new S3Client({ ...SELF_CONTAINED, followRegionRedirects: true, requestHandler: { handle } as never }),
  );
  s3.middlewareStack.add(
    (next) => (args) => next(args).then((result) => (results.push(result.output['Policy']), result)),
    { step: 'initialize' },
  );
  const far = s3.send(new GetBucketPolicyCommand({ Bucket: 'far' })).then(
    ({ Policy }) => Policy,
    ({ name }) => name,
  );
  await vi.advanceTimersByTimeAsync(300);
  for (let i = 0; i < 20; i++) await success(s3.send(new GetBucketPolicyCommand({ Bucket: 'near' })));
  expect(await success(far)).toBe(passes ? 'far' : 'OperationAborted');
  expect(new Set(seen)).toEqual(
    new Set(['far us-east-1 us-east-1', 'far eu-west-1 eu-west-1', 'near us-east-1 us-east-1']),
  );
  expect(results.includes('far')).toBe(passes);
});

describe("on a client with cacheMiddleware, each Lambda invocation's deadline holds", () => {
  test.each(['through a context that forwards', 'when the plugin is added again'])('%s', async (way) => {
    const { aws, ec2 } = behind(world(), () => undefined, { cacheMiddleware: true });
    aws.inject({ effect: refusal('ConcurrentTagAccess', ''), times: Infinity });
    let current = contextWith(0);
    plugged(ec2, { lambdaContext: { getRemainingTimeInMillis: () => current.getRemainingTimeInMillis() } });
    const times = [];
    for (const ms of [10_000, 20_000]) {
      if (way.includes('again')) plugged(ec2, { lambdaContext: contextWith(ms) });
      else current = contextWith(ms);
      const calls = [EC2.CreateTagsCommand, EC2.DeleteTagsCommand, EC2.CreateTagsCommand].map((Command) =>
        ec2.send(new Command({} as never)),
      );
      times.push((await outcome(Promise.allSettled(calls))).ms);
      await vi.advanceTimersByTimeAsync(1000);
    }
    expect(times).toEqual([8000, 18_000]);
  });
});

test.each(['a launch', 'another call'])(
  '%s waits behind a middleware that rebuilds its arguments and its input',
  async (call) => {
    const { aws, ec2 } = world();
    const rebuild =
      (next) =>
      ({ input, request }) =>
        next({ input: { ...input }, request });
    plugged(ec2, { rules: [{ code: 'Wait' }] }).middlewareStack.add(rebuild as never, { step: 'build' });
    aws.inject({ effect: refusal('Wait', '') });
    await success(CALLS[call](ec2));
    expect(aws.requests.map(({ outcome }) => outcome)).toEqual(['Wait', 'ok']);
  },
);
