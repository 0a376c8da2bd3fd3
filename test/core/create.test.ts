// Once a request has left, only AWS's own parsed reply can say that nothing was created.
import { Readable } from 'node:stream';
import { CreateAutoScalingGroupCommand, StartInstanceRefreshCommand } from '@aws-sdk/client-auto-scaling';
import { CreateTagsCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import * as settle from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, CORRECTS_SKEW, ec2Error, HTML, networkError, reply, skewed, TAGS_REFUSED } from '../support/proxy.js';
import {
  failure,
  outcome,
  plain,
  plugged,
  refusal,
  success,
  tagged,
  untagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

const fleet = {
  Type: 'instant' as const,
  LaunchTemplateConfigs: [{ LaunchTemplateSpecification: group.LaunchTemplate }],
  TargetCapacitySpecification: { TotalTargetCapacity: 1 },
};
const creations = {
  runInstances: ({ ec2 }) => settle.runInstances(ec2, plain),
  createFleet: ({ ec2 }) => settle.createFleet(ec2, fleet),
  createLaunchTemplate: ({ ec2 }) =>
    settle.createLaunchTemplate(ec2, { LaunchTemplateName: 'new', LaunchTemplateData: {} }),
  createAutoScalingGroup: ({ autoScaling }) => settle.createAutoScalingGroup(autoScaling, group),
  'a launch through the plugin': ({ ec2 }) => plugged(ec2).send(new RunInstancesCommand(plain)),
  'a group through the plugin': ({ autoScaling }) =>
    plugged(autoScaling).send(new CreateAutoScalingGroupCommand(group)),
};

describe.each(Object.entries(creations))('%s', (_, create) => {
  test.each([
    [200, ''],
    [200, HTML],
    [200, '<Response><Errors><Error><Code>Oops</Code></Error></Errors></Response>'],
    [200, '<ErrorResponse><RequestId>1</RequestId><Error/></ErrorResponse>'],
    [204, ''],
    [302, ''],
    [403, HTML],
    [404, ''],
    [407, 'Proxy Authentication Required'],
  ])('is unknown when a proxy forwards it, and answers %d %j', async (status, body) => {
    const w = behind(await groupWorld(), ({ forward }) =>
      forward().then(() => reply(status, body, { 'x-amzn-requestid': 'proxy' })),
    );
    expect((await failure(create(w))).error.name).toBe('OutcomeUnknownError');
    expect(w.aws.requests.length).toBeGreaterThan(1);
  });

  const broken = new Error('It broke.');
  const throwAfter = (step: string) => async () => {
    const w = await groupWorld();
    for (const { middlewareStack } of [w.ec2, w.autoScaling])
      middlewareStack.add((next) => (args) => next(args).then(() => Promise.reject(broken)), { step } as never);
    return w;
  };
  const logger = (error: Error) => ({
    logger: {
      ...console,
      debug() {},
      error() {},
      info: () => {
        throw error;
      },
    },
  });
  test.each([
    ['an initialize middleware', throwAfter('initialize')],
    ['a deserialize middleware', throwAfter('deserialize')],
    ['the logger', async () => behind(await groupWorld(), () => undefined, logger(broken))],
    [
      'the handler',
      async () => behind(await groupWorld(), ({ forward }) => forward().then(() => Promise.reject(broken))),
    ],
  ])('is unknown when %s throws after sending', async (_, prepare) => {
    const w = await prepare();
    expect((await failure(create(w))).error).toMatchObject({ name: 'OutcomeUnknownError', cause: broken });
    expect(w.aws.requests).toHaveLength(1);
  });

  test("is unknown when the logger's own connection is refused", async () => {
    const w = behind(await groupWorld(), () => undefined, logger(networkError('ECONNREFUSED')));
    expect((await failure(create(w))).error.name).toBe('OutcomeUnknownError');
  });

  test.each([500, 504])('is unknown after a %d, with the clock 270 s off', async (status) => {
    const proxy = ({ forward }) =>
      forward().then(() => skewed(ec2Error(status, 'Unavailable'), 270_000 + Math.random() * 9000));
    expect((await failure(create(behind(await groupWorld(), proxy, CORRECTS_SKEW)))).error.created).toBe('unknown');
  });

  test('sends a denied request once, with the clock 270 s off', async () => {
    const w = behind(await groupWorld(), async ({ forward }) => skewed(await forward(), 270_000), CORRECTS_SKEW);
    w.aws.inject({ effect: 'denied', times: Infinity });
    expect((await failure(create(w))).error.name).toMatch(/^(UnauthorizedOperation|AccessDenied)$/);
    expect(w.aws.requests).toHaveLength(1);
  });

  test.each([
    refusal('ServiceLinkedRoleFailure', 'The service-linked role is not yet ready for use.', 500),
    refusal('ResourceContention', 'You already have a pending update to an Auto Scaling resource.', 500),
    refusal('ConcurrentTagAccess', 'You cannot run simultaneous commands to modify a tag.'),
  ])('waits out $code, which is a refusal however long it lasts', async (effect) => {
    const [passing, lasting] = [await groupWorld(), await groupWorld()];
    passing.aws.inject({ effect, times: 12 });
    await success(create(passing));
    lasting.aws.inject({ effect, times: Infinity });
    const { error, ms } = await failure(create(lasting));
    expect(error.name.startsWith(effect.code)).toBe(true);
    expect(Math.floor(ms / 20_000)).toBe(9);
  });
});

test('a deadline or an abort in the middle of an error page leaves the outcome unknown', async () => {
  const { ec2 } = behind(world(), () => ({
    response: { statusCode: 403, headers: {}, body: new Readable({ read() {} }) },
  }));
  const controller = new AbortController();
  setTimeout(() => controller.abort(new RangeError('Enough.')), 900);
  for (const options of [{ timeoutMs: 500 }, { signal: controller.signal }])
    expect((await failure(settle.runInstances(ec2, plain, options))).error.created).toBe('unknown');
});

test("an abort that comes together with AWS's refusal leaves it a refusal, and announces no retry", async () => {
  const names = [];
  for (const code of ['UnauthorizedOperation', 'RequestLimitExceeded']) {
    const controller = new AbortController();
    const { ec2 } = behind(world(), () => ec2Error(400, code));
    ec2.middlewareStack.add((next) => (args) => next(args).finally(() => controller.abort()));
    const options = { signal: controller.signal, onEvent: ({ type }) => names.push(type) };
    const { error } = await failure(settle.runInstances(ec2, plain, options));
    names.push(error.name);
  }
  expect(names).toEqual(['UnauthorizedOperation', 'AbortError']);
});

test("a proxy's 429 is waited out like AWS's own throttle", async () => {
  const w = behind(world(), ({ count }) => (count <= 12 ? reply(429, HTML) : undefined));
  expect((await success(settle.runInstances(w.ec2, plain))).Instances).toHaveLength(1);
});

test.each([new RangeError('It broke.'), networkError('ECONNREFUSED')])(
  "a 500 stays unknown when middleware puts %s in its error's place",
  async (error) => {
    const { ec2 } = behind(world(), () => ec2Error(500, 'InternalError'));
    ec2.middlewareStack.add((next) => (args) => next(args).catch(() => Promise.reject(error)));
    expect((await failure(settle.runInstances(ec2, plain))).error.created).toBe('unknown');
  },
);

test('a profile that is still refused after a lost reply is not reported as "nothing was launched"', async () => {
  const w = world();
  w.aws.inject({ effect: 'lost-reply' });
  const { error } = await failure(settle.runInstances(w.ec2, withProfile(), { propagationTimeoutMs: 2000 }));
  expect(error).toMatchObject({ created: 'unknown', cause: { name: 'InvalidParameterValue' } });
  expect(error.message).not.toContain('Nothing was');
});

test("the plugin does not take a proxy's page for a refusal, even if middleware hides the request from it", async () => {
  const { ec2 } = behind(world(), () => reply(403, HTML));
  ec2.middlewareStack.add((next) => (args) => next({ ...args, input: {} }), { step: 'finalizeRequest' });
  expect((await failure(plugged(ec2).send(new RunInstancesCommand(plain)))).error.created).toBe('unknown');
});

test('a signature that the SDK has mended is sent again, and one that stays wrong is a refusal', async () => {
  const expired = ({ count }) => (count === 1 ? skewed(ec2Error(400, 'RequestExpired'), 1_000_000) : undefined);
  expect(
    (await success(settle.runInstances(behind(world(), expired, CORRECTS_SKEW).ec2, plain))).Instances,
  ).toHaveLength(1);
  const w = behind(world(), () => ec2Error(401, 'AuthFailure'));
  expect((await failure(settle.runInstances(w.ec2, plain))).error.name).toBe('AuthFailure');
  expect(w.counts.RunInstances).toBe(1);
});

test('well-formed XML that is no reservation, or no fleet, is no answer', async () => {
  const { ec2 } = behind(world(), () => reply(200, '<Response><ok/></Response>'));
  for (const call of [settle.runInstances(ec2, plain), settle.createFleet(ec2, fleet)].map((one) =>
    one.catch(({ name }) => name),
  ))
    expect(await success(call)).toBe('OutcomeUnknownError');
});

describe.each(['', HTML])('a 200 with %j', (body) => {
  test.each(['CreateTags', 'DescribeInstances'])('is no answer to %s', async (swallowed) => {
    const proxy =
      (times: number) =>
      ({ action, count }) =>
        action === swallowed && count <= times ? reply(200, body) : undefined;
    const [brief, lasting] = [2, Infinity].map((times) => behind(world({ tagsAtLaunch: 'refused' }), proxy(times)));
    await success(settle.runInstances(brief.ec2, tagged));
    expect(untagged(brief)).toEqual([]);
    expect((await failure(settle.runInstances(lasting.ec2, tagged))).error.name).toBe('TaggingError');
  });

  test('does not say that an instance is gone, or that a key has none', async () => {
    const { ec2 } = behind(world(), () => reply(200, body));
    for (const call of [
      () => settle.waitForInstances(ec2, ['i-1'], 'terminated'),
      () => settle.findInstances(ec2, 'k'),
    ])
      expect((await failure(call())).error.message).toContain('The answer was not');
  });
});

test.each([
  ['<CreateTagsResponse/>', Buffer.from],
  ['<r><return>true</return></r>', Buffer.from],
  [
    '<?xml version="1.0"?>\n<CreateTagsResponse xmlns="x"><return>true</return></CreateTagsResponse>',
    (xml) => Readable.from([xml.slice(0, 30), xml.slice(30)]),
  ],
])("a fake's %j, with no request id, is an answer", async (xml, toBody) => {
  const { ec2 } = behind(world(), () => ({ response: { statusCode: 200, headers: {}, body: toBody(xml) } }));
  expect((await outcome(plugged(ec2).send(new CreateTagsCommand({ Resources: ['i-1'], Tags: [] })))).ok).toBe(true);
});

test("a fake's reply with any root is an answer if it has content", async () => {
  const { ec2 } = behind(world(), () => reply(200, '<r><reservationId>r-1</reservationId></r>'));
  expect((await success(settle.runInstances(ec2, plain))).ReservationId).toBe('r-1');
});

test("a stubbed send's rejection stays as it is, as does a refusal that a fake handler throws", async () => {
  const error = new Error('Stubbed.');
  expect((await failure(settle.runInstances({ send: () => Promise.reject(error) } as never, plain))).error).toBe(error);
  const thrown = Object.assign(new Error('No.'), { name: 'Blocked', $metadata: { httpStatusCode: 400 } });
  expect((await failure(settle.runInstances(behind(world(), () => Promise.reject(thrown)).ec2, plain))).error).toBe(
    thrown,
  );
});

test("a stubbed send's cut connection is unknown, and a credential provider's is not", async () => {
  const cut = () => Promise.reject(networkError('ECONNRESET'));
  expect((await failure(settle.runInstances({ send: cut } as never, plain))).error.created).toBe('unknown');
  expect(
    (await failure(settle.runInstances(behind(world(), () => undefined, { credentials: cut }).ec2, plain))).error.code,
  ).toBe('ECONNRESET');
});

describe('a lost reply, and then a replica that refuses tags', () => {
  function lostThenRefused(options = {}) {
    const w = world(options);
    w.aws.inject({ action: 'RunInstances', effect: 'lost-reply' });
    w.aws.inject({ action: 'RunInstances', effect: TAGS_REFUSED });
    return w;
  }

  test("finds the first token's instances, however late they show", async () => {
    const w = lostThenRefused({ idDelayMs: 12_000 });
    const output = await success(settle.runInstances(w.ec2, { ...tagged, MaxCount: 2 }));
    expect(w.aws.instances()).toMatchObject(output.Instances!.map(({ InstanceId }) => ({ InstanceId })));
    expect(output.ReservationId?.slice(0, 2)).toBe('r-');
    expect(output.Instances?.length).toBe(2);
    expect(untagged(w)).toEqual([]);
  });

  test('waits for the rest of a launch that shows in part', async () => {
    const w = lostThenRefused({ idDelayMs: 0 });
    const remove = w.aws.stub(
      'DescribeInstances',
      () => (remove(), { Reservations: [{ Instances: w.aws.instances().slice(1) }] }),
    );
    expect((await success(settle.runInstances(w.ec2, { ...tagged, MaxCount: 2 }))).Instances).toHaveLength(2);
  });

  test("is unknown, and no fault of the input, if the tags are a template's", async () => {
    const input = { MinCount: 1, MaxCount: 1, LaunchTemplate: group.LaunchTemplate };
    const w = await groupWorld();
    w.aws.inject({ action: 'RunInstances', effect: 'lost-reply' });
    w.aws.inject({ action: 'RunInstances', effect: TAGS_REFUSED });
    const { error } = await failure(settle.runInstances(w.ec2, input));
    expect(error).toMatchObject({ created: 'unknown', cause: { name: TAGS_REFUSED.code } });
  });

  test('is unknown if it may not look', async () => {
    const w = lostThenRefused();
    w.aws.inject({ action: 'DescribeInstances', effect: 'denied' });
    expect((await failure(settle.runInstances(w.ec2, tagged))).error.name).toBe('OutcomeUnknownError');
    expect(w.aws.instances()).toHaveLength(1);
  });

  test('falls back after the grace time, if what was lost was a refusal', async () => {
    const w = world({ tagsAtLaunch: 'refused' });
    w.aws.inject({ effect: 'lost-reply' });
    const { ms } = await outcome(settle.runInstances(w.ec2, tagged));
    expect(w.aws.instances()).toHaveLength(1);
    expect(untagged(w)).toEqual([]);
    expect(ms).toBeGreaterThan(15_000);
  });
});

test('a repeated key finds its launch when tags have since come to be refused', async () => {
  const w = world({ idDelayMs: 0 });
  await success(settle.runInstances(w.ec2, tagged, { idempotencyKey: 'k' }));
  w.aws.inject({ action: 'RunInstances', effect: TAGS_REFUSED });
  await success(settle.runInstances(w.ec2, tagged, { idempotencyKey: 'k' }));
  expect(w.aws.instances()).toHaveLength(1);
});

test.each(['denied', 'server-error'] as const)(
  'that look costs a key one request and no permission: %s',
  async (effect) => {
    const w = world({ tagsAtLaunch: 'refused', idDelayMs: 0 });
    w.aws.inject({ action: 'DescribeInstances', effect, times: Infinity });
    const input = { ...tagged, TagSpecifications: tagged.TagSpecifications.slice(0, 1) };
    expect(await outcome(settle.runInstances(w.ec2, input, { idempotencyKey: 'k' }))).toMatchObject({
      ok: true,
      ms: 400,
    });
  },
);

describe('a client that remembers a refusal of tags', () => {
  async function remembering() {
    const w = world();
    w.aws.inject({ effect: TAGS_REFUSED });
    await success(settle.runInstances(w.ec2, tagged));
    return w;
  }

  test('gives a token under which a hung launch is repeated once, by any client', async () => {
    const w = await remembering();
    w.aws.inject({ effect: 'hung-reply' });
    const { error } = await failure(settle.runInstances(w.ec2, tagged, { timeoutMs: 1000 }));
    // Users store this token, so its form is fixed.
    expect(error.clientToken).toMatch(/^aws-settle-1-1101-[\da-f-]{36}$/);
    await success(
      settle.runInstances(new EC2Client(w.aws.clientConfig), { ...tagged, ClientToken: error.clientToken }),
    );
    expect(w.aws.instances()).toHaveLength(2);
    expect(untagged(w)).toEqual([]);
  });

  test('does not change the token of a launch whose reply was lost before it learnt that', async () => {
    const w = world();
    w.aws.inject({ effect: 'lost-reply' });
    w.aws.inject({ effect: TAGS_REFUSED });
    await success(Promise.all([settle.runInstances(w.ec2, tagged), settle.runInstances(w.ec2, tagged)]));
    expect(w.aws.instances()).toHaveLength(2);
  });
});

test('options and input that are edited between parallel calls are copied in time', async () => {
  const w = world();
  const [options, Tags] = [{ idempotencyKey: '' }, [{ Key: 'Name', Value: '' }]];
  const input = { ...plain, TagSpecifications: [{ ResourceType: 'instance' as const, Tags }] };
  const viaPlugin = plugged(new EC2Client(w.aws.clientConfig));
  const calls = ['a', 'b', 'c'].flatMap((key) => {
    options.idempotencyKey = Tags[0].Value = key;
    return [settle.runInstances(w.ec2, input, options), viaPlugin.send(new RunInstancesCommand(input))];
  });
  await success(Promise.all(calls));
  expect(
    w.aws
      .instances()
      .map(({ Tags }) => Tags?.[0].Value)
      .sort()
      .join(''),
  ).toBe('aabbcc');
});

describe('the plugin', () => {
  test('ends on time while credentials are slow, and then sends nothing', async () => {
    const credentials = () =>
      new Promise((resolve) => setTimeout(resolve, 3000, { accessKeyId: 'a', secretAccessKey: 'b' }));
    const w = behind(world(), () => undefined, { credentials });
    const { error, ms } = await failure(plugged(w.ec2, { timeoutMs: 500 }).send(new RunInstancesCommand(plain)));
    await vi.advanceTimersByTimeAsync(10_000);
    expect(error.name).toBe('DeadlineError');
    expect(ms).toBe(500);
    expect(w.counts).toEqual({});
    expect(error.message).toContain('Nothing was created');
  });

  test('says that nothing was created when time runs out between attempts', async () => {
    const { error } = await failure(
      plugged(world().ec2, { timeoutMs: 400 }).send(new RunInstancesCommand(withProfile())),
    );
    expect(error.message).toContain('Nothing was created');
  });

  test('gives a launch that succeeded, if other middleware is still busy with it at the deadline', async () => {
    const { ec2 } = world();
    const slow = (next) => (args) => next(args).then(() => new Promise(() => {}));
    ec2.middlewareStack.add(slow, { step: 'build' });
    const output = await success(plugged(ec2, { timeoutMs: 500 }).send(new RunInstancesCommand(plain)));
    expect(output.Instances).toHaveLength(1);
  });

  test('sends nothing that was still being signed at the deadline', async () => {
    const signer = { sign: (request) => new Promise((resolve) => setTimeout(resolve, 3000, request)) };
    const w = behind(world(), () => undefined, { signer });
    await failure(plugged(w.ec2, { timeoutMs: 500 }).send(new RunInstancesCommand(plain)));
    await vi.advanceTimersByTimeAsync(10_000);
    expect(w.counts).toEqual({});
  });

  test.each([1, 3, 5])('sends a call that has no token no more than maxAttempts, %d, times', async (maxAttempts) => {
    const w = behind(world(), () => reply(504, ''), { maxAttempts });
    const { error } = await failure(
      plugged(w.autoScaling).send(new StartInstanceRefreshCommand({ AutoScalingGroupName: 'web' })),
    );
    expect(error.name).toBe('OutcomeUnknownError');
    expect(w.counts.StartInstanceRefresh).toEqual(maxAttempts);
  });

  test('passes on AlreadyExists after a lost reply, as the bare SDK does, and no other refusal', async () => {
    const names = [];
    for (const effect of [undefined, 'denied'] as const) {
      const w = await groupWorld();
      w.aws.inject({ effect: 'lost-reply' });
      if (effect) w.aws.inject({ effect });
      names.push((await failure(plugged(w.autoScaling).send(new CreateAutoScalingGroupCommand(group)))).error.name);
    }
    expect(names).toEqual(['AlreadyExistsFault', 'OutcomeUnknownError']);
  });

  test('keeps an unknown outcome that other middleware would replace', async () => {
    const w = world();
    w.ec2.middlewareStack.add((next) => (args) => next(args).catch(() => Promise.reject(new Error('Wrapped'))));
    w.aws.inject({ effect: 'lost-reply', times: Infinity });
    expect((await failure(plugged(w.ec2).send(new RunInstancesCommand(plain)))).error.created).toBe('unknown');
  });

  test('sends a request again that AWS has not answered in 60 s', async () => {
    const w = world();
    w.aws.inject({ effect: 'hung-reply' });
    await success(plugged(w.ec2).send(new RunInstancesCommand(plain)));
    expect(w.aws.requests).toHaveLength(2);
    expect(w.aws.instances()).toHaveLength(1);
  });

  test("works on a command's own stack, and behind middleware that rebuilds the arguments", async () => {
    const w = world();
    w.ec2.middlewareStack.add(
      (next) =>
        ({ input, request }) =>
          next({ input, request }),
      { step: 'build' },
    );
    w.aws.inject({ effect: 'lost-reply', times: Infinity });
    const { error } = await failure(w.ec2.send(plugged(new RunInstancesCommand(plain))));
    expect(error.clientToken).toEqual(w.aws.instances()[0].ClientToken);
    expect(w.aws.requests).toHaveLength(8);
  });
});

test("a plugin's rule does not prolong the tries of a request that went unanswered", async () => {
  const w = behind(world(), () => ec2Error(500, 'InternalError'));
  await failure(settle.runInstances(plugged(w.ec2, { rules: [{ code: 'InternalError' }] }), plain));
  expect(w.counts.RunInstances).toBe(8);
});
