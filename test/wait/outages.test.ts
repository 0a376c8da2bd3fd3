// A wait outlasts a network outage, unless its endpoint has never answered.
import { Readable } from 'node:stream';
import {
  DescribeImagesCommand,
  DescribeInstancesCommand,
  EC2Client,
  RunInstancesCommand,
  waitUntilImageAvailable,
  waitUntilInstanceRunning,
} from '@aws-sdk/client-ec2';
import { GetFunctionCommand, LambdaClient, waitUntilFunctionActiveV2 } from '@aws-sdk/client-lambda';
import { HeadBucketCommand, S3Client } from '@aws-sdk/client-s3';
import {
  createAutoScalingGroup,
  runInstances,
  waitFor,
  waitForGroupCapacity,
  waitForInstances,
  waitUntil,
} from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, HTML, networkError, reply } from '../support/proxy.js';
import { SELF_CONTAINED } from '../support/services.js';
import { failure, outcome, plain, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const WAITS = {
  waitUntil: ({ ec2 }, id) => waitUntil(ec2, waitUntilInstanceRunning, { InstanceIds: [id] }),
  waitFor: ({ ec2 }, id) =>
    waitFor(async ({ signal }) => {
      const found = await ec2.send(new DescribeInstancesCommand({ InstanceIds: [id] }), { abortSignal: signal });
      return found.Reservations[0].Instances[0].State.Name === 'running';
    }),
  waitForInstances: ({ ec2 }, id) => waitForInstances(ec2, [id], 'running'),
  waitForGroupCapacity: ({ autoScaling }) => waitForGroupCapacity(autoScaling, 'web'),
  'runInstances until running': ({ ec2 }) => runInstances(ec2, plain, { until: 'running' }),
};

/** An instance and a group that boot in a minute, and new clients whose network is down between two times. */
async function withOutage(fromMs: number, toMs: number, code: string) {
  const direct = await groupWorld({ bootMs: 60_000 });
  await success(createAutoScalingGroup(direct.autoScaling, group));
  const { Instances } = await success(direct.ec2.send(new RunInstancesCommand(plain)));
  const startedAt = Date.now();
  const isDown = () => Date.now() >= startedAt + fromMs && Date.now() < startedAt + toMs;
  // Where a host has several addresses, Node's error has no message.
  const w = behind(direct, () =>
    isDown() ? Promise.reject(Object.assign(networkError(code), { message: '' })) : undefined,
  );
  return [w, Instances![0].InstanceId!] as const;
}

describe.each(Object.entries(WAITS))('%s', (_, wait) => {
  test.each(['ECONNRESET', 'ENOTFOUND'])('waits through four minutes of %s', async (code) => {
    const { ok, ms } = await outcome(wait(...(await withOutage(5000, 245_000, code))));
    expect(ok).toBe(true);
    expect(ms).toBeLessThan(265_000);
  });

  test('names the outage if the deadline passes', async () => {
    const { error, ms } = await failure(wait(...(await withOutage(5000, Infinity, 'ECONNREFUSED'))));
    expect(error).toMatchObject({ reason: 'timeout', message: expect.stringContaining('ECONNREFUSED') });
    expect(Math.floor(ms / 1000)).toBe(600);
    // The oldest SDK sleeps through an abort.
    await vi.advanceTimersByTimeAsync(1000);
  });

  test('fails in seconds on an endpoint that never answered', async () => {
    const { error, ms } = await failure(wait(...(await withOutage(0, Infinity, 'ENOTFOUND'))));
    expect(error.code).toBe('ENOTFOUND');
    expect(ms).toBeLessThan(5000);
  });
});

test("an answer to one of the client's earlier calls counts", async () => {
  const [w] = await withOutage(50, 120_000, 'ENOTFOUND');
  const [{ InstanceId }] = (await success(runInstances(w.ec2, plain))).Instances;
  expect((await outcome(waitForInstances(w.ec2, [InstanceId], 'running'))).ok).toBe(true);
});

test.each([
  [networkError('ECONNREFUSED'), true],
  [new TypeError('fetch failed'), true],
  [networkError('ENOENT'), false],
  [new Error('The job failed.', { cause: networkError('ECONNRESET') }), false],
])("once waitFor's check has answered, %s is waited through: %s", async (error, waits) => {
  const check = vi.fn().mockResolvedValueOnce(false).mockRejectedValueOnce(error).mockResolvedValue(true);
  expect((await outcome(waitFor(check))).ok).toBe(waits);
});

describe('once its endpoint has answered', () => {
  const cutOff = () =>
    Readable.from(
      (async function* () {
        yield Buffer.from('{');
        throw networkError('ECONNRESET');
      })(),
    );
  const PAGE = '<!DOCTYPE html><html><body>Sign in<br></body></html>';
  const REPLIES = {
    'a body that is cut off': () => ({ response: { statusCode: 200, headers: {}, body: cutOff() } }),
    'a page with 200': () => reply(200, PAGE),
    'a page with 302': () => reply(302, PAGE),
    'a page with 403': () => reply(403, PAGE),
    'a well-formed page with 407': () => reply(407, HTML, { 'content-type': 'text/html' }),
  };
  const LOOKS = [
    [
      'Lambda',
      LambdaClient,
      waitUntilFunctionActiveV2,
      GetFunctionCommand,
      (State) => JSON.stringify({ Configuration: { State } }),
      'Active',
    ],
    [
      'EC2',
      EC2Client,
      waitUntilImageAvailable,
      DescribeImagesCommand,
      (state) => `<R><imagesSet><item><imageState>${state}</imageState></item></imagesSet></R>`,
      'available',
    ],
  ] as const;

  describe.each(LOOKS)('of %s', (_, Client, waiter, Command, body, ready) => {
    test.each(Object.entries(REPLIES))('both waits outlast a minute of %s', async (_, bad) => {
      const input = { FunctionName: 'f' };
      const waits = [
        (client) => waitUntil(client, waiter as never, input as never),
        (client) => waitFor(async () => JSON.stringify(await client.send(new Command(input))).includes(`"${ready}"`)),
      ];
      for (const wait of waits) {
        const startedAt = Date.now();
        const handle = async () =>
          Date.now() === startedAt
            ? reply(200, body('pending'))
            : Date.now() < startedAt + 60_000
              ? bad()
              : reply(200, body(ready));
        expect(
          (await outcome(wait(new Client({ ...SELF_CONTAINED, requestHandler: { handle } as never })))).error,
        ).toBeUndefined();
      }
    });
  });

  test("waitFor still ends at a HEAD request's denial, which has no body", async () => {
    const handle = vi.fn().mockResolvedValueOnce(reply(404, '')).mockResolvedValue(reply(403, ''));
    const s3 = new S3Client({ ...SELF_CONTAINED, requestHandler: { handle } });
    const { error } = await failure(waitFor(() => s3.send(new HeadBucketCommand({ Bucket: 'bucket' }))));
    expect([error.$metadata.httpStatusCode, handle.mock.calls.length]).toEqual([403, 2]);
  });
});

test('a wait outlasts a 4xx that the SDK marks as retryable', async () => {
  const retryable = Object.assign(new Error(), {
    name: 'Conflict',
    $retryable: {},
    $metadata: { httpStatusCode: 409 },
  });
  let looks = 0;
  expect(await success(waitFor(() => ++looks > 20 || Promise.reject(retryable)))).toBe(true);
});
