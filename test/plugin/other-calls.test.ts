// A call that is not around a launch keeps the SDK's own retries and errors.
import { Readable } from 'node:stream';
import * as EC2 from '@aws-sdk/client-ec2';
import { describe, expect, test, vi } from 'vitest';
import { row } from '../decisions/rows.js';
import { behind } from '../support/proxy.js';
import { services } from '../support/services.js';
import { failure, plugged, refusal, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const INSTANCE = 'i-0123456789abcdef0';
const ROLE = 'arn:aws:iam::111122223333:role/example-role';
const NAMES = {
  FunctionName: 'example-function',
  Bucket: 'new-bucket',
  Key: 'k',
  RoleArn: ROLE,
  InstanceIds: [INSTANCE],
  AutoScalingGroupName: 'web',
};

describe('never worse than the bare SDK', () => {
  const principal = row('kms-create-principal');
  const throttle = refusal('ThrottlingException', 'Rate exceeded');

  test("the SDK's retries stay on, and we add none of that kind", async () => {
    const { call } = services();
    for (const answer of ['lost', throttle, refusal('KMSInternalException', 'Oops', 500)] as const) {
      expect(await call('KMS.CreateKey', {}, () => answer)).toMatchObject({
        requests: 3,
        error: { $metadata: { attempts: 3 } },
      });
    }
  });

  test.each([
    ['KMS.CreateKey', 'lost', false],
    ['KMS.CreateKey', refusal('KMSInternalException', 'Oops', 500), false],
    ['KMS.CreateKey', throttle, true],
    ['KMS.GetKeyPolicy', 'lost', true],
  ] as const)('%s, refused after %j, is repeated: %s', async (name, first, repeated) => {
    const { ok, requests } = await services().call(name, {}, (count) => [first, principal][count - 1]);
    expect(ok).toEqual(repeated);
    expect(requests).toEqual(repeated ? 3 : 2);
  });

  test('throttles in mid-wait do not end it', async () => {
    const answers = [principal, throttle, throttle, throttle, principal];
    expect((await services().call('KMS.CreateKey', {}, (count) => answers[count - 1])).ok).toBe(true);
  });

  test('a repeat has the token that the SDK made for the first try', async () => {
    const { call } = services({ rules: [{ code: 'Wait' }] });
    const { bodies } = await call('EC2.CreateVolume', {}, (count) => count < 3 && refusal('Wait', ''));
    expect(bodies).toEqual(Array(3).fill(expect.stringContaining('ClientToken=')));
    expect(new Set(bodies).size).toBe(1);
  });

  test('a streamed body is not sent again, and one in memory is', async () => {
    vi.spyOn(console, 'warn').mockImplementationOnce(() => {});
    const { retries } = services();
    const put = (Body: unknown) =>
      retries('S3.PutObject', { ...NAMES, Body, ContentLength: 1 }, row('s3-policy-aborted'));
    expect(await put(Readable.from([Buffer.from('x')]))).toBe(false);
    expect(await put('x')).toBe(true);
    expect(await put(Buffer.from('x'))).toBe(true);
  });

  test("a deadline ends a wait with AWS's error, and never cuts off a first request", async () => {
    expect(await services({ timeoutMs: 400 }).call('KMS.CreateKey', {}, () => principal)).toMatchObject({
      error: { name: principal.code },
      ms: 400,
    });
    expect((await services({ timeoutMs: 0 }).call('KMS.CreateKey')).ok).toBe(true);
  });

  test.each([
    [new EC2.CreateVolumeCommand({}), 'OutcomeUnknownError'],
    [new EC2.DescribeVolumesCommand({}), 'Wait'],
  ])(
    'a deadline with a repeat in flight is an unknown outcome unless the call only reads, and stops the SDK (%#)',
    async (command, name) => {
      const { aws, ec2 } = behind(world(), async ({ count }) => {
        if (count > 1) await new Promise((resolve) => setTimeout(resolve, 4000));
      });
      aws.inject({ effect: refusal('Wait', '') });
      aws.inject({ effect: 'lost-reply' });
      const { error, ms } = await failure(
        plugged(ec2, { rules: [{ code: 'Wait' }], timeoutMs: 3500 }).send(command as never),
      );
      await vi.advanceTimersByTimeAsync(60_000);
      expect(error.name).toEqual(name);
      expect(ms).toBe(3500);
      expect(aws.requests).toHaveLength(2);
    },
  );

  test("the caller's abort with a repeat in flight is an AbortError, as with the bare SDK", async () => {
    const { aws, ec2 } = world({ latencyMs: 2000 });
    aws.inject({ effect: refusal('Wait', '') });
    const controller = new AbortController();
    setTimeout(() => controller.abort(), 3500);
    const client = plugged(ec2, { rules: [{ code: 'Wait' }] });
    const { error, ms } = await failure(
      client.send(new EC2.CreateVolumeCommand({}), { abortSignal: controller.signal }),
    );
    expect(error.name).toBe('AbortError');
    expect(ms).toBe(3500);
  });
});

describe('a 4xx that the SDK marks as retryable', () => {
  // The message is from DynamoDB's API reference.
  const conflict = refusal(
    'ReplicatedWriteConflictException',
    'The request was rejected because one or more items in the request are being modified by a request in another Region.',
    409,
  );
  const put = (aws) => aws.call('DynamoDB.PutItem', { TableName: 't', Item: {} }, (count) => count < 8 && conflict);

  test("is left to the SDK's retries", async () => {
    const aws = services();
    expect(await put(aws)).toMatchObject({ error: { name: conflict.code }, requests: 3 });
    expect(aws.events).toEqual([]);
  });

  test.each([{ rules: [{ code: conflict.code }] }, { expect: ['busy'] as const }])(
    'is waited out under %j',
    async (options) => {
      const aws = services(options);
      expect(await put(aws)).toMatchObject({ ok: true, requests: 8 });
      // After the first three, each request is the plugin's, and spends none of the client's retry quota.
      expect(aws.events).toHaveLength(5);
    },
  );
});
