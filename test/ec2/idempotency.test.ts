import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { createLaunchTemplate, runInstances } from 'aws-settle';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { behind, networkError, TAGS_REFUSED } from '../support/proxy.js';
import { failure, outcome, plain, success, tagged, untagged, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

describe('a request without an answer', () => {
  test.each(['lost-reply', 'server-error', 'hung-reply'] as const)(
    'is sent again under its token: %s',
    async (effect) => {
      const { aws, ec2, sent } = world();
      aws.inject({ effect, times: 2 });
      const { value, ms } = await outcome(runInstances(ec2, plain));
      expect(aws.instances()).toMatchObject([{ InstanceId: value?.Instances?.[0].InstanceId }]);
      expect(new Set(sent('RunInstances').map(({ input }) => input.ClientToken)).size).toBe(1);
      expect(Math.floor(ms / 60_000)).toBe(effect === 'hung-reply' ? 2 : 0);
    },
  );

  test.each([
    ['lost-reply', 8],
    ['hung-reply', 4],
  ] as const)('is given up after a bounded number of tries, the SDK making none: %s', async (effect, tries) => {
    const { aws, ec2 } = world();
    const heal = aws.inject({ effect, times: Infinity });
    const { error } = await failure(runInstances(ec2, plain));
    expect(error).toMatchObject({ name: 'OutcomeUnknownError', message: expect.stringContaining(error.clientToken) });
    expect(aws.requests).toHaveLength(tries);

    heal();
    await success(runInstances(ec2, { ...plain, ClientToken: error.clientToken }));
    expect(aws.instances()).toHaveLength(1);
  });

  test.each(['denied', 'throttled'] as const)('keeps the outcome unknown when the next is %s', async (effect) => {
    const { aws, ec2 } = world();
    aws.inject({ effect: 'lost-reply' });
    aws.inject({ effect, times: Infinity });
    expect((await failure(runInstances(ec2, plain, { timeoutMs: 30_000 }))).error.created).toBe('unknown');
  });

  test('is not suspected of having been carried out if it never connected', async () => {
    const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
    const requestHandler = { handle: vi.fn().mockRejectedValue(refused) };
    const { error } = await failure(
      runInstances(new EC2Client({ ...world().aws.clientConfig, requestHandler }), plain),
    );
    expect(error).toBe(refused);
    expect(requestHandler.handle).toHaveBeenCalledTimes(3);
  });

  test.each([
    [200, ''],
    [200, '<html><body>Sign in</body></html>'],
    [200, '<RunInstancesResponse><instancesSet><item><inst'],
    [502, '<html><body>Bad gateway<br></body></html>'],
    [504, ''],
  ])('includes one whose answer is a %d with %j', async (statusCode, body) => {
    const handle = vi.fn(async () => ({ response: { statusCode, headers: {}, body: Buffer.from(body) } }));
    const ec2 = new EC2Client({ ...world().aws.clientConfig, requestHandler: { handle } });
    expect((await failure(runInstances(ec2, plain))).error.name).toBe('OutcomeUnknownError');
    expect(handle).toHaveBeenCalledTimes(8);
  });

  test('creates one launch template', async () => {
    const { aws, ec2, story } = world();
    aws.inject({ effect: 'lost-reply' });
    await success(createLaunchTemplate(ec2, { LaunchTemplateName: 'base', LaunchTemplateData: { ImageId: 'ami-1' } }));
    expect(story()).toEqual(['CreateLaunchTemplate: lost-reply', 'CreateLaunchTemplate']);
  });
});

describe('idempotencyKey', () => {
  // Users' keys outlive releases. If this test fails, a repeated deployment would launch twice: mend the code.
  test('maps to these tokens, for ever', async () => {
    const { ec2, aws } = world({ tagsAtLaunch: ['network-interface', 'volume'] });
    const options = { idempotencyKey: 'deploy/42 é🚀' };
    await success(runInstances(ec2, tagged, options));
    await success(createLaunchTemplate(ec2, { LaunchTemplateName: 'base', LaunchTemplateData: {} }, options));
    expect(aws.requests.flatMap(({ input }) => input.ClientToken ?? [])).toEqual([
      '6c28850517dba818f0236d07fc33396e222692438426a1a423115be6bc4f5f01',
      'f1f25021a466a40b595eaa846f861193f5165673b7234f258c33ca8a40d2b796',
      '22386169b0357b345d70ef9957044063b64fa565e018dc63a107593933c8ee56',
      'a5b2ab77ceea1c66a4aa0d592b7909b9083259ccc848cf48a23d00f1c8b07482',
    ]);
  });

  test('two calls without one are two launches, as are two keys', async () => {
    const { aws, ec2 } = world();
    for (const idempotencyKey of [undefined, undefined, 'a', 'b', 'a'])
      await success(runInstances(ec2, plain, { idempotencyKey }));
    expect(aws.instances()).toHaveLength(4);
  });

  test('gives way to ClientToken', async () => {
    const { aws, ec2 } = world();
    await success(runInstances(ec2, { ...plain, ClientToken: 'mine' }, { idempotencyKey: 'a' }));
    expect(aws.instances()).toMatchObject([{ ClientToken: 'mine' }]);
  });

  test.each(['refused', 'dropped', ['volume']] as const)(
    'converges in another process wherever the first stopped, with tags %s',
    async (tagsAtLaunch) => {
      for (let timeoutMs = 0; timeoutMs < 3500; timeoutMs += 130) {
        const w = world({ region: 'cn-north-1', tagsAtLaunch: tagsAtLaunch as never });
        await outcome(runInstances(w.ec2, tagged, { idempotencyKey: 'k', timeoutMs }));
        await success(runInstances(new EC2Client(w.aws.clientConfig), tagged, { idempotencyKey: 'k' }));
        expect(w.aws.instances(), `stopped at ${timeoutMs} ms`).toHaveLength(1);
        expect(untagged(w), `stopped at ${timeoutMs} ms`).toEqual([]);
      }
    },
  );

  test('gives one launch from a client that remembers a refusal and one that does not', async () => {
    const w = world({ tagsAtLaunch: ['volume'] });
    await success(runInstances(w.ec2, tagged));
    for (const client of [w.ec2, new EC2Client(w.aws.clientConfig)])
      await success(runInstances(client, tagged, { idempotencyKey: 'k' }));
    expect(w.aws.instances()).toHaveLength(2);
  });

  test('never answers a mismatch or a terminated instance with a fresh token', async () => {
    const { aws, ec2 } = world({ idDelayMs: 0 });
    const options = { idempotencyKey: 'k' };
    await success(runInstances(ec2, plain, options));
    const changed = await failure(runInstances(ec2, { ...plain, InstanceType: 't3.large' }, options));
    await success(ec2.send(new TerminateInstancesCommand({ InstanceIds: [aws.instances()[0].InstanceId!] })));
    const repeated = await failure(runInstances(ec2, plain, options));
    expect(changed.error.name).toBe('IdempotentParameterMismatch');
    expect(repeated.error.name).toBe('IdempotentInstanceTerminated');
    expect(aws.instances()).toHaveLength(1);
  });
});

describe('a key whose first call fell back to CreateTags, where tags are now accepted', () => {
  const keyed = { idempotencyKey: 'k' };
  async function fellBack(region: string, settings = {}) {
    const w = world({ region });
    w.aws.inject({ action: 'RunInstances', effect: TAGS_REFUSED });
    await outcome(runInstances(w.ec2, tagged, { ...keyed, timeoutMs: 700 }));
    await vi.advanceTimersByTimeAsync(2000);
    return { ...w, ec2: new EC2Client({ ...w.aws.clientConfig, ...settings }) };
  }

  test.each([
    ['outside the commercial partition', 'us-gov-west-1', {}],
    ['on a custom endpoint', 'us-east-1', { endpoint: 'http://127.0.0.1:1' }],
    ["on the environment's endpoint", 'us-east-1', { ignoreConfiguredEndpointUrls: false }],
  ])('gives that launch, and finishes its tags, %s', async (_, region, settings) => {
    const w = await fellBack(region, settings);
    vi.stubEnv('AWS_ENDPOINT_URL_EC2', 'http://127.0.0.1:1');
    onTestFinished(() => void vi.unstubAllEnvs());
    await success(runInstances(w.ec2, tagged, keyed));
    expect(w.aws.instances()).toHaveLength(1);
    expect(untagged(w)).toEqual([]);
  });

  test('still has its input checked by EC2', async () => {
    const { ec2 } = await fellBack('cn-north-1');
    const { error } = await failure(runInstances(ec2, { ...tagged, InstanceType: 't3.large' }, keyed));
    expect(error.name).toBe('IdempotentParameterMismatch');
  });

  test.each([
    ['denied', 200],
    ['hung-reply', 3100],
  ] as const)('a look that is %s does not stop a launch', async (effect, ms) => {
    const { aws, ec2 } = world({ region: 'cn-north-1' });
    aws.inject({ action: 'DescribeInstances', effect, times: Infinity });
    expect(await outcome(runInstances(ec2, tagged, keyed))).toMatchObject({ ok: true, ms });
  });

  test.each([
    ['us-east-1', tagged, keyed],
    ['cn-north-1', plain, keyed],
    ['cn-north-1', tagged, {}],
    ['cn-north-1', tagged, { ...keyed, tagging: 'at-launch' as const }],
  ])('any other launch is one request, case %#', async (region, input, options) => {
    const { ec2, story } = world({ region });
    await success(runInstances(ec2, input, options));
    expect(story()).toEqual(['RunInstances']);
  });
});

// The codes are from the list of X509 errors in Node's documentation of tls.
test.each([
  'DEPTH_ZERO_SELF_SIGNED_CERT',
  'CERT_HAS_EXPIRED',
  'ERR_TLS_CERT_ALTNAME_INVALID',
  'UNABLE_TO_GET_CRL',
  'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
  'UNABLE_TO_DECODE_ISSUER_PUBLIC_KEY',
  'INVALID_CA',
  'INVALID_PURPOSE',
  'PATH_LENGTH_EXCEEDED',
  'HOSTNAME_MISMATCH',
])('a certificate that Node refuses with %s is that error, since nothing was sent', async (code) => {
  const refused = networkError(code);
  const { ec2 } = behind(world(), () => Promise.reject(refused));
  expect((await failure(runInstances(ec2, plain))).error).toBe(refused);
});
