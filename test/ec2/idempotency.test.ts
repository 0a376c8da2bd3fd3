import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { createLaunchTemplate, runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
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
