import { inspect } from 'node:util';
import * as ACMPCA from '@aws-sdk/client-acm-pca';
import * as DynamoDB from '@aws-sdk/client-dynamodb';
import * as EC2 from '@aws-sdk/client-ec2';
import * as ECS from '@aws-sdk/client-ecs';
import * as EKS from '@aws-sdk/client-eks';
import * as ELB from '@aws-sdk/client-elastic-load-balancing';
import * as Lambda from '@aws-sdk/client-lambda';
import * as S3 from '@aws-sdk/client-s3';
import * as SSM from '@aws-sdk/client-ssm';
import { isSettleError, waitFor, WaitError, waitUntil } from 'aws-settle/wait';
import { mockClient } from 'aws-sdk-client-mock';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeError } from '../../src/testing/wire.js';
import { HTML, networkError, reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED } from '../support/services.js';
import { failure, many, outcome, plain, plugged, refusal, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

/** A real client whose requests take 100 ms. `answer` gives a reply, or the JSON of one, from the count and the time. */
function scripted<Client>(Class: new (config: object) => Client, answer: (count: number, ms: number) => unknown) {
  const [startedAt, times] = [Date.now(), [] as number[]];
  async function handle() {
    const count = times.push(Date.now() - startedAt);
    await new Promise((resolve) => setTimeout(resolve, 100));
    const given = (await answer(count, times[count - 1])) as object;
    return 'response' in given ? given : reply(200, JSON.stringify(given));
  }
  return { client: new Class({ ...SELF_CONTAINED, requestHandler: { handle } }), times };
}

const Environment = { Variables: { APP_STATUS: 'SECRET', State: 'SECRET', StateReason: 'SECRET' } };
const inState = (State: string, rest = {}) => ({ Configuration: { FunctionName: 'f', State, Environment, ...rest } });
const untilActive = (client: Lambda.LambdaClient, options = {}) =>
  waitUntil(client, Lambda.waitUntilFunctionActiveV2, { FunctionName: 'f' }, options);
const lambda = (answer: (count: number, ms: number) => unknown) => scripted(Lambda.LambdaClient, answer);

function imageReadyAfter(ms: number) {
  const w = world();
  const readyAt = Date.now() + ms;
  w.aws.stub('DescribeImages', () => ({ Images: [{ State: Date.now() >= readyAt ? 'available' : 'pending' }] }));
  return w;
}

describe('waitUntil', () => {
  test.each([
    { seconds: 0, mostRequests: 1, mostLateMs: 100 },
    { seconds: 3, mostRequests: 7, mostLateMs: 1500 },
    { seconds: 30, mostRequests: 27, mostLateMs: 4500 },
    { seconds: 120, mostRequests: 47, mostLateMs: 16_000 },
    { seconds: 600, mostRequests: 90, mostLateMs: 16_000 },
  ])(
    'an image that is ready after $seconds s takes at most $mostRequests requests',
    async ({ seconds, mostRequests, mostLateMs }) => {
      const { aws, ec2 } = imageReadyAfter(seconds * 1000);
      const { value, ms } = await outcome(
        waitUntil(ec2, EC2.waitUntilImageAvailable, { ImageIds: ['ami-1'] }, { timeoutMs: 700_000 }),
      );
      expect(value).toMatchObject({ Images: [{ State: 'available' }] });
      expect(ms - seconds * 1000).toBeLessThanOrEqual(mostLateMs);
      expect(aws.requests.length).toBeLessThanOrEqual(mostRequests);
    },
  );

  test.each([
    refusal('UnauthorizedOperation', 'You are not authorized to perform this operation.', 403),
    refusal('InvalidAMIID.Malformed', 'Invalid id: "web" (expecting "ami-...")'),
  ])('$code comes at once, as it is', async (effect) => {
    const { aws, ec2 } = world();
    aws.inject({ effect, times: Infinity });
    expect(await failure(waitUntil(ec2, EC2.waitUntilImageAvailable, {}))).toMatchObject({
      error: { name: effect.code },
      ms: 100,
    });
  });

  test('so does the denial of a HEAD request, which has no code', async () => {
    const { client } = scripted(S3.S3Client, () => reply(403, ''));
    const end = await failure(waitUntil(client, S3.waitUntilBucketExists, { Bucket: 'b' }));
    expect(end).toMatchObject({ error: { $metadata: { httpStatusCode: 403 } }, ms: 100 });
  });

  test.each([
    ['throttles', jsonError(429, 'TooManyRequestsException', 'Rate exceeded')],
    ['server errors', jsonError(500, 'ServiceException', 'Oops')],
    ["a gateway's pages", reply(502, HTML)],
    ['"not found"', jsonError(404, 'ResourceNotFoundException', 'Function not found: f')],
    ['"not found" under a general code', jsonError(400, 'ValidationError', 'Stack with id f does not exist')],
  ])('it waits through five minutes of %s', async (_, answer) => {
    const { client, times } = lambda((_, ms) => (ms < 300_000 ? answer : inState('Active')));
    expect((await success(untilActive(client))).Configuration?.State).toBe('Active');
    expect(times.length).toBeLessThan(60);
  });

  test('it waits through a cut connection, but not for ever', async () => {
    const cut = () => Promise.reject(networkError('ECONNRESET'));
    expect((await outcome(untilActive(lambda((count) => (count < 4 ? cut() : inState('Active'))).client))).ok).toBe(
      true,
    );
    expect((await failure(untilActive(lambda(cut).client))).error.code).toBe('ECONNRESET');
  });

  describe('an error that the waiter retries', () => {
    const untilIssued = (code: string) => {
      const { client } = scripted(ACMPCA.ACMPCAClient, (count) =>
        count < 4 ? jsonError(400, code, '') : { Certificate: 'c' },
      );
      return outcome(
        waitUntil(client, ACMPCA.waitUntilCertificateIssued, { CertificateArn: 'a', CertificateAuthorityArn: 'b' }),
      );
    };
    const untilHealthy = (waiter: typeof ELB.waitUntilInstanceInService, code: string) => {
      const healthy =
        '<DescribeInstanceHealthResult><InstanceStates><member><State>InService</State></member></InstanceStates></DescribeInstanceHealthResult>';
      const { client } = scripted(ELB.ElasticLoadBalancingClient, (count) =>
        count < 4
          ? reply(400, writeError(code, 'Not registered.', 'query'))
          : reply(200, `<DescribeInstanceHealthResponse>${healthy}</DescribeInstanceHealthResponse>`),
      );
      return outcome(waitUntil(client, waiter, { LoadBalancerName: 'web' }));
    };

    test('is waited through if the waiter names it, first or last', async () => {
      expect((await untilIssued('RequestInProgressException')).value).toMatchObject({ Certificate: 'c' });
      expect((await untilHealthy(ELB.waitUntilInstanceInService, 'InvalidInstance')).ok).toBe(true);
    });

    test('and if a later waiter names one that we have never heard of', async () => {
      const waiter = async ({ client }, input) => {
        try {
          await client.send(new Lambda.GetFunctionCommand(input));
          return { state: 'SUCCESS' };
        } catch (error) {
          return { state: error.name === 'Brewing' ? 'RETRY' : error.name === 'Spilt' ? 'FAILURE' : 'RETRY' };
        }
      };
      const { client } = lambda((count) => (count < 3 ? jsonError(400, 'Brewing', '') : {}));
      expect((await outcome(waitUntil(client, waiter, { FunctionName: 'f' }))).ok).toBe(true);
    });

    test('comes at once if the waiter retries it only by default', async () => {
      const ends = [
        await untilIssued('RequestFailedException'),
        await untilIssued('AccessDeniedException'),
        await untilHealthy(ELB.waitUntilInstanceInService, 'AccessDenied'),
        await untilHealthy(ELB.waitUntilAnyInstanceInService, 'InvalidInstance'),
      ];
      expect(ends).toMatchObject(Array(4).fill({ ok: false, ms: 100 }));
    });
  });

  test("a failed node group's reason is among its health issues", async () => {
    const health = {
      issues: [{ code: 'NodeCreationFailure', message: 'Instances failed to join the kubernetes cluster' }],
    };
    const { client } = scripted(EKS.EKSClient, () => ({ nodegroup: { status: 'CREATE_FAILED', health } }));
    const { error } = await failure(
      waitUntil(client, EKS.waitUntilNodegroupActive, { clusterName: 'c', nodegroupName: 'n' }),
    );
    expect(error.message).toContain('status is "CREATE_FAILED" (Instances failed to join the kubernetes cluster)');
  });

  test('a timeout shows the counts that the waiter compared, and no other', async () => {
    const service = {
      status: 'ACTIVE',
      runningCount: 1,
      desiredCount: 2,
      pendingCount: 1,
      deployments: [{ runningCount: 7 }],
    };
    const { client } = scripted(ECS.ECSClient, () => ({ failures: [], services: [service] }));
    const { error } = await failure(
      waitUntil(client, ECS.waitUntilServicesStable, { services: ['web'] }, { timeoutMs: 5000 }),
    );
    expect(error.message).toContain(
      'It last saw: deployments has 1, desiredCount is 2, runningCount is 1, status is "ACTIVE".',
    );
  });

  test('intervalMs is the pause between looks, also after one that failed', async () => {
    const answers = [
      inState('Pending'),
      jsonError(429, 'TooManyRequestsException', ''),
      inState('Pending'),
      inState('Active'),
    ];
    const { client, times } = lambda((count) => answers[count - 1]);
    await success(untilActive(client, { intervalMs: 30_000 }));
    expect(times.map((ms) => Math.floor(ms / 1000))).toEqual([0, 30, 60, 90]);
  });

  test('an error that the waiter accepts is success, with no reply', async () => {
    const answer = (count: number) =>
      count < 3 ? { Table: { TableStatus: 'DELETING' } } : jsonError(400, 'ResourceNotFoundException', '');
    const { client, times } = scripted(DynamoDB.DynamoDBClient, answer);
    expect(await success(waitUntil(client, DynamoDB.waitUntilTableNotExists, { TableName: 't' }))).toBeUndefined();
    expect(times).toHaveLength(3);
  });

  test("a new command's invocation is waited for, and its failure gives its details and not its output", async () => {
    const failed = { Status: 'Failed', StatusDetails: 'Undeliverable', StandardErrorContent: 'SECRET' };
    const { client } = scripted(SSM.SSMClient, (count) =>
      count < 3 ? jsonError(400, 'InvocationDoesNotExist', '') : failed,
    );
    const { error } = await failure(
      waitUntil(client, SSM.waitUntilCommandExecuted, { CommandId: 'c', InstanceId: 'i-1' }),
    );
    expect(error.message).toBe(
      'GetCommandInvocation shows a state that ends the wait: Status is "Failed" (Undeliverable).',
    );
  });

  test.each([Lambda.waitUntilFunctionActiveV2, Lambda.waitForFunctionActiveV2])(
    'a failed state is a WaitError that shows only state and reason: $name',
    async (waiter) => {
      const { events, onEvent } = world();
      const { client } = lambda((count) =>
        count < 4 ? inState('Pending') : inState('Failed', { StateReason: 'The subnet is full.' }),
      );
      const { error } = await failure(waitUntil(client, waiter, { FunctionName: 'f' }, { onEvent }));
      expect(error).toBeInstanceOf(WaitError);
      expect(isSettleError(error)).toBe(true);
      expect(error).toMatchObject({
        reason: 'failed',
        created: 'unknown',
        message: expect.stringContaining('State is "Failed" (The subnet is full)'),
      });
      expect(error.output.Configuration.Environment).toEqual(Environment);
      expect(inspect(error, { depth: null, showHidden: true }) + JSON.stringify([error, events])).not.toContain(
        'SECRET',
      );
    },
  );

  test('the state is the one that the waiter reads, with its own reason', async () => {
    const update = { StateReason: 'Idle.', LastUpdateStatus: 'Failed', LastUpdateStatusReason: 'The image is gone.' };
    const { client } = lambda(() => inState('Active', update));
    const { error } = await failure(waitUntil(client, Lambda.waitUntilFunctionUpdatedV2, { FunctionName: 'f' }));
    expect(error.message).toMatch(/: LastUpdateStatus is "Failed" \(The image is gone\)\.$/);
  });

  test('a state may be an object, as with an instance', async () => {
    const { aws, ec2 } = world();
    aws.inject({ action: 'Boot', effect: refusal('Client.InternalError', 'Client error on launch') });
    const { Instances } = await success(ec2.send(new EC2.RunInstancesCommand(plain)));
    const { error } = await failure(
      waitUntil(ec2, EC2.waitUntilInstanceRunning, { InstanceIds: [Instances![0].InstanceId!] }),
    );
    expect(error.message).toMatch(/State is "terminated" \(.*Client error on launch\)/);
  });

  test('a `waiting` event comes when what it sees changes', async () => {
    const { events, onEvent } = world();
    const answers = [jsonError(404, 'ResourceNotFoundException', ''), inState('Pending'), inState('Active')];
    await success(untilActive(lambda((count) => answers[Math.floor(count / 4)]).client, { onEvent }));
    expect(events).toMatchObject([
      { type: 'waiting', state: 'not found (ResourceNotFoundException)' },
      { type: 'waiting', state: 'State is "Pending"' },
    ]);
  });

  test('time is up after ten minutes, and the error says what it last saw', async () => {
    const { error, ms } = await failure(untilActive(lambda(() => inState('Pending')).client));
    expect(ms).toBe(600_000);
    expect(error).toMatchObject({
      name: 'WaitError',
      reason: 'timeout',
      message: expect.stringContaining('It last saw: State is "Pending".'),
    });
    expect(error.output.Configuration.FunctionName).toBe('f');
    expect(inspect(error, { depth: null })).not.toContain('SECRET');
  });

  test.each([false, true])(
    'each kind of deadline holds while a request hangs (with the plugin: %s)',
    async (hasPlugin) => {
      const { aws, ec2 } = world();
      aws.inject({ effect: 'hung-reply', times: Infinity });
      const wait = (options: object) =>
        failure(waitUntil(hasPlugin ? plugged(ec2) : ec2, EC2.waitUntilImageAvailable, {}, options));
      expect(await wait({ timeoutMs: 5000 })).toMatchObject({ error: { reason: 'timeout' }, ms: 5000 });
      expect(await wait({ lambdaContext: { getRemainingTimeInMillis: () => 10_000 } })).toMatchObject({
        error: { reason: 'timeout' },
        ms: 8000,
      });
      const controller = new AbortController();
      setTimeout(() => controller.abort('stop'), 700);
      expect(await wait({ signal: controller.signal })).toEqual({ error: 'stop', ms: 700 });
      expect(await wait({ timeoutMs: 0 })).toMatchObject({ error: { reason: 'timeout' }, ms: 0 });
    },
  );

  test('it works on a bare { send }, with frozen replies, and on aws-sdk-client-mock', async () => {
    const frozen = Object.freeze({ Configuration: Object.freeze({ State: 'Active' }) });
    expect(await success(untilActive({ send: async () => frozen } as never))).toBe(frozen);

    const stub = mockClient(Lambda.LambdaClient);
    onTestFinished(() => stub.restore());
    const { client } = lambda(() => ({}));
    expect((await failure(untilActive(client))).error.message).toContain('GetFunction gave no reply');
    stub
      .on(Lambda.GetFunctionCommand, { FunctionName: 'f' })
      .rejectsOnce({ name: 'ResourceNotFoundException' })
      .resolves(frozen as never);
    expect((await success(untilActive(client))).Configuration?.State).toBe('Active');
  });

  test.each([
    ['client', ({ iam }) => [iam, EC2.waitUntilImageAvailable, {}]],
    ['client', () => [undefined, EC2.waitUntilImageAvailable, {}]],
    ['waiter', ({ ec2 }) => [ec2, 'ImageAvailable', {}]],
    ['waiter', ({ ec2 }) => [ec2, EC2.DescribeImagesCommand, {}]],
    ['waiter', ({ ec2 }) => [ec2, async () => ({ state: 'SUCCESS' }), {}]],
    ['input', ({ ec2 }) => [ec2, EC2.waitUntilImageAvailable, 'ami-1']],
    ['options.maxWaitTime', ({ ec2 }) => [ec2, EC2.waitUntilImageAvailable, {}, { maxWaitTime: 60 }]],
  ])('a bad %s is refused with no request, case %#', async (path, args) => {
    const w = world();
    expect((await failure(waitUntil(...(args(w) as [never, never, never])))).error.issues).toMatchObject([{ path }]);
    expect(w.aws.requests).toEqual([]);
  });

  test.each([
    { burst: 5, perSecond: 1 },
    { burst: 10, perSecond: 5 },
  ])('50 waits keep to a limit of $perSecond requests a second', async ({ burst, perSecond }) => {
    let [tokens, countedAt, throttles] = [burst, 0, 0];
    const { client, times } = lambda((_, ms) => {
      tokens = Math.min(burst, tokens + ((ms - countedAt) / 1000) * perSecond);
      countedAt = ms;
      if (tokens < 1) return (throttles++, jsonError(400, 'ThrottlingException', 'Rate exceeded'));
      tokens--;
      return inState(ms < 60_000 ? 'Pending' : 'Active');
    });
    const { ok, ms } = await outcome(many(50, () => untilActive(client)));
    expect(ok).toBe(true);
    expect(ms).toBeLessThan(60_000 + (50 / perSecond) * 1000 + 15_000);
    expect(throttles / times.length).toBeLessThan(0.25);
  });
});

describe('waitFor', () => {
  test('it gives the first truthy value, on the same schedule, and at once if that is the first', async () => {
    const { events, onEvent } = world();
    const check = vi.fn((): unknown => Date.now() >= readyAt && 'ready');
    const readyAt = Date.now() + 30_000;
    const { value, ms } = await outcome(waitFor(check, { onEvent }));
    expect(value).toBe('ready');
    expect(ms).toBeLessThan(34_500);
    expect(check.mock.calls.length).toBeLessThanOrEqual(27);
    expect(events).toMatchObject([{ type: 'waiting' }]);
    expect(await outcome(waitFor(check))).toMatchObject({ value: 'ready', ms: 0 });
  });

  test.each([
    jsonError(400, 'InvocationDoesNotExist', ''),
    jsonError(400, 'ParameterNotFound', ''),
    jsonError(400, 'InvalidDocument', 'Document with name my-doc does not exist.'),
    jsonError(400, 'BadRequestException', 'Invalid stage identifier specified'),
    jsonError(400, 'ThrottlingException', 'Rate exceeded'),
    jsonError(500, 'InternalServerError', 'Oops'),
  ])("it waits through AWS's error, case %#", async (answer) => {
    const { client } = scripted(SSM.SSMClient, (_, ms) => (ms < 200_000 ? answer : { Status: 'Success' }));
    const check = ({ signal }) =>
      client.send(new SSM.GetCommandInvocationCommand({ CommandId: 'c', InstanceId: 'i' }), { abortSignal: signal });
    expect((await success(waitFor(check))).Status).toBe('Success');
  });

  const named = (name: string, fields = {}) =>
    Object.assign(new Error('The group does not exist'), { name, ...fields });
  test.each([
    named('Error'),
    named('NotFoundError'),
    named('TimeoutError'),
    new TypeError('fetch failed'),
    networkError('ECONNREFUSED'),
    named('AccessDeniedException', { $metadata: { httpStatusCode: 403 } }),
    named('InvalidAccessKeyId', { $metadata: { httpStatusCode: 403 } }),
    named('AccessDeniedException'),
    named('InvalidParameterValue', { message: 'Invalid snapshot identifier: --' }),
    new (class JobNotFound extends Error {
      name = 'JobNotFound';
    })('The job does not exist'),
    'text',
    undefined,
  ])('any other error comes at once, unchanged: %s', async (thrown) => {
    const { error, ms } = await failure(
      waitFor(() => {
        throw thrown;
      }),
    );
    expect(error).toBe(thrown);
    expect(ms).toBe(0);
  });

  test("a stub's error counts by its name", async () => {
    const check = vi.fn().mockRejectedValueOnce(named('NoSuchKey')).mockResolvedValue(1);
    expect(await success(waitFor(check))).toBe(1);
  });

  test("so does the SDK's own class, made by a stub", async () => {
    const check = vi
      .fn()
      .mockRejectedValueOnce(new S3.NoSuchKey({ message: '' } as never))
      .mockResolvedValue(1);
    expect(await success(waitFor(check))).toBe(1);
  });

  test('intervalMs is the pause between looks', async () => {
    const check = vi.fn().mockResolvedValueOnce(0).mockResolvedValueOnce(0).mockResolvedValue(1);
    expect((await outcome(waitFor(check, { intervalMs: 50 }))).ms).toBe(100);
  });

  test.each([-1, NaN, Infinity, '5'])('an intervalMs of %s is refused', async (intervalMs) => {
    expect((await failure(waitFor(() => 1, { intervalMs } as never))).error.issues).toMatchObject([
      { path: 'options.intervalMs' },
    ]);
  });

  test('each new state that the check reports is an event, and the last is in the timeout, even if the check then hangs', async () => {
    const { events, onEvent } = world();
    const states = ['1 of 3 healthy', '1 of 3 healthy', undefined, '2 of 3\nhealthy'];
    let late = (state: string): unknown => state;
    const check = ({ report }) => {
      const state = states.shift();
      if (state) report(state);
      late = report;
      return states.length > 0 ? false : new Promise(() => {});
    };
    const { error } = await failure(waitFor(check, { timeoutMs: 9000, onEvent }));
    late('too late');
    expect(events).toMatchObject([{ type: 'waiting', state: '1 of 3 healthy' }, { state: '2 of 3 healthy' }]);
    expect(error.message).toContain('It last saw: 2 of 3 healthy.');
  });

  test('the deadline holds if the check never returns, and aborts its signal', async () => {
    let given: AbortSignal | undefined;
    const end = await failure(waitFor(({ signal }) => ((given = signal), new Promise(() => {})), { timeoutMs: 2000 }));
    expect(end).toMatchObject({ error: { name: 'WaitError', reason: 'timeout' }, ms: 2000 });
    expect(given?.aborted).toBe(true);
  });

  test("the deadline ends the plugin's wait inside the check", async () => {
    const { aws, ec2 } = world();
    aws.inject({ effect: refusal('Wait', ''), times: Infinity });
    plugged(ec2, { rules: [{ code: 'Wait' }] });
    const check = ({ signal }) => ec2.send(new EC2.DescribeImagesCommand({}), { abortSignal: signal });
    expect(await failure(waitFor(check, { timeoutMs: 3000 }))).toMatchObject({
      error: { reason: 'timeout' },
      ms: 3000,
    });
    // Older SDKs hide the signal from the plugin until its next attempt.
    await vi.advanceTimersByTimeAsync(1500);
  });

  test('a check that is no function is refused', async () => {
    expect((await failure(waitFor(Promise.resolve(1) as never))).error.issues).toMatchObject([{ path: 'check' }]);
  });
});

test.each([
  Object.assign(new Error('The SSO session token associated with profile=dev was not found or is invalid.'), {
    name: 'CredentialsProviderError',
  }),
  Object.assign(new Error('No such role.'), {
    name: 'ResourceNotFoundException',
    $fault: 'client',
    $metadata: { httpStatusCode: 404 },
  }),
  Object.assign(new Error('Rate exceeded'), { name: 'Throttling' }),
])('an error from before the request, %s, comes at once and unchanged', async (thrown) => {
  const client = new DynamoDB.DynamoDBClient({ ...SELF_CONTAINED, credentials: () => Promise.reject(thrown) });
  for (const waiter of [DynamoDB.waitUntilTableExists, DynamoDB.waitUntilTableNotExists]) {
    const { error, ms } = await failure(waitUntil(client, waiter as never, { TableName: 't' } as never));
    expect([error === thrown, ms]).toEqual([true, 0]);
  }
});

test.each([
  ['is pending', () => inState('Pending')],
  ['gives server errors', () => jsonError(500, 'ServiceException', '')],
])('a wait takes a last look before its deadline, at a thing that %s until then', async (_, before) => {
  for (let readyMs = 113_000; readyMs < 119_500; readyMs += 1500) {
    const { client } = lambda((_, ms) => (ms < readyMs ? before() : inState('Active')));
    expect((await outcome(untilActive(client, { timeoutMs: 120_000 }))).ok).toBe(true);
  }
});

test("waitFor's signal aborts when the wait rejects, and not when it resolves", async () => {
  const signals: AbortSignal[] = [];
  await failure(waitFor(({ signal }) => (signals.push(signal), Promise.reject(new Error('Mine.')))));
  await success(waitFor(({ signal }) => signals.push(signal)));
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
});
