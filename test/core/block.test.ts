// withSettleOptions, and the options `expect` and `wait`.
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  CreateSecurityGroupCommand,
  CreateTagsCommand,
  DeleteTagsCommand,
  DescribeSecurityGroupsCommand,
  RunInstancesCommand,
} from '@aws-sdk/client-ec2';
import { runInstances, type SettleEvent, waitFor, waitForInstances, withSettleOptions } from 'aws-settle';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { behind } from '../support/proxy.js';
import { about, services } from '../support/services.js';
import {
  contextWith,
  failure,
  many,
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

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const never = (options = {}) => waitFor(() => false, options);
const BUSY = refusal('ConcurrentTagAccess', '');
const deleteTags = (ec2) => ec2.send(new DeleteTagsCommand({ Resources: ['i-1'] }));

test('a block gives what its work gives', async () => {
  const error = new Error('Mine.');
  expect(await withSettleOptions({}, () => 1)).toBe(1);
  expect(await withSettleOptions({ timeoutMs: 5000 }, async () => 2)).toBe(2);
  await expect(withSettleOptions({}, () => Promise.reject(error))).rejects.toBe(error);
});

test.each([
  [{ idempotencyKey: 'k' }, 'options.idempotencyKey'],
  [{ until: 'running' }, 'options.until'],
  [{ timeout: 5 }, 'options.timeout'],
  [{ timeoutMs: -1 }, 'options.timeoutMs'],
  [{ expect: 'busy' }, 'options.expect'],
  [{ expect: ['in use'] }, 'options.expect'],
  [{ wait: 0 }, 'options.wait'],
  [{ lambdaContext: { getRemainingTimeInMillis: () => undefined } }, 'options.lambdaContext'],
  [null, 'options'],
])('%j is refused before the work starts', async (options, path) => {
  const work = vi.fn();
  await expect(withSettleOptions(options as never, work)).rejects.toMatchObject({
    name: 'InvalidInputError',
    issues: [{ path }],
  });
  expect(work).not.toHaveBeenCalled();
});

test('so is work that has been called already', async () => {
  await expect(withSettleOptions({}, Promise.resolve() as never)).rejects.toMatchObject({ issues: [{ path: 'work' }] });
});

test("a call's option wins over the inner block's, that over the outer block's, and that over the plugin's", async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: BUSY, times: Infinity });
  const within = (seconds: number | undefined, work) =>
    withSettleOptions({ propagationTimeoutMs: seconds && seconds * 1000 }, work);
  const seconds = async (work: Promise<unknown>) => Math.floor((await failure(work)).ms / 10_000) * 10;
  const send = () => deleteTags(plugged(ec2, { propagationTimeoutMs: 40_000 }));
  expect([
    await seconds(within(30, () => within(20, () => runInstances(ec2, plain, { propagationTimeoutMs: 50_000 })))),
    await seconds(within(30, () => within(20, () => runInstances(ec2, plain, { propagationTimeoutMs: undefined })))),
    await seconds(within(20, () => within(30, send))),
    await seconds(within(20, () => within(undefined, send))),
    await seconds(within(undefined, send)),
  ]).toEqual([50, 20, 30, 20, 40]);
});

describe('a deadline', () => {
  test("counts from the block's start, and ends each kind of wait with its own error", async () => {
    const { aws, ec2 } = world();
    aws.inject({ effect: BUSY, times: Infinity });
    plugged(ec2);
    const work = async () => {
      await pause(3000);
      const calls = [never(), runInstances(ec2, plain), deleteTags(ec2), ec2.send(new CreateTagsCommand({} as never))];
      return Promise.all(calls.map((call) => call.catch(({ name }) => name)));
    };
    expect(await outcome(withSettleOptions({ timeoutMs: 3400 }, work))).toMatchObject({
      ms: 3400,
      value: ['WaitError', 'DeadlineError', BUSY.code, 'DeadlineError'],
    });
  });

  test("of a Lambda's is fixed when the block starts", async () => {
    const { ec2 } = world();
    const work = () => runInstances(plugged(ec2), withProfile()).catch(() => never());
    expect((await failure(withSettleOptions({ lambdaContext: contextWith(10_000) }, work))).ms).toBe(8000);
  });

  test('cannot be moved out from inside, and neither can a signal', async () => {
    const controller = new AbortController();
    setTimeout(() => controller.abort('stop'), 5000);
    const longer = { timeoutMs: 60_000, lambdaContext: contextWith(900_000), signal: new AbortController().signal };
    const inside = (outer: object) =>
      failure(withSettleOptions(outer, () => withSettleOptions(longer, () => never(longer))));
    expect(await inside({ signal: controller.signal })).toEqual({ error: 'stop', ms: 5000 });
    expect((await inside({ timeoutMs: 5000 })).ms).toBe(5000);
    expect((await inside({ lambdaContext: contextWith(10_000) })).ms).toBe(8000);
    expect((await inside({ timeoutMs: 90_000 })).ms).toBe(60_000);
  });

  test("nor can a block move the plugin's", async () => {
    const aws = services({ timeoutMs: 450 });
    expect((await withSettleOptions({ timeoutMs: 9000 }, () => aws.call('EC2.DeleteTags', {}, () => BUSY))).ms).toBe(
      450,
    );
  });

  test("replaces a wait's ten minutes", async () => {
    const readyAt = Date.now() + 900_000;
    expect(await success(withSettleOptions({ timeoutMs: 1_800_000 }, () => waitFor(() => Date.now() > readyAt)))).toBe(
      true,
    );
    expect((await failure(withSettleOptions({ lambdaContext: contextWith(900_000) }, () => never()))).ms).toBe(600_000);
  });

  test.each([0, 50])("of %d ms interrupts neither the user's code nor a first request", async (timeoutMs) => {
    const ec2 = plugged(world().ec2);
    const work = () =>
      Promise.all([
        ec2.send(new DescribeSecurityGroupsCommand({})),
        ec2.send(new RunInstancesCommand(plain)),
        pause(900),
      ]);
    expect(await outcome(withSettleOptions({ timeoutMs }, work))).toMatchObject({ ok: true, ms: 900 });
  });

  test('ends a launch through the plugin that is still queued', async () => {
    const { aws, ec2 } = world({ latencyMs: 2000 });
    plugged(ec2);
    const launch = () => ec2.send(new RunInstancesCommand(plain)).catch(({ name }) => name);
    const names = await success(withSettleOptions({ timeoutMs: 100 }, () => many(30, launch)));
    expect(names.filter((name) => name === 'DeadlineError')).toHaveLength(5);
    expect(aws.instances()).toHaveLength(25);
  });
});

test('parallel blocks keep their own deadlines and events, where their calls share a probe and an IAM watch', async () => {
  const { ec2, iam, sent } = world({ profiles: ['web'], propagationMs: 9000, iamDelayMs: 6000 });
  const heard: SettleEvent[][] = [[], []];
  const launch = (i: number, timeoutMs: number) =>
    withSettleOptions({ iam, timeoutMs, onEvent: (event) => heard[i].push(event) }, () =>
      runInstances(ec2, withProfile()),
    );
  const ends = await success(Promise.allSettled([launch(0, 2400), launch(1, 60_000)]));
  expect(ends).toMatchObject([{ reason: { name: 'DeadlineError' } }, { status: 'fulfilled' }]);
  const checks = heard.map((events) => events.filter(({ type }) => type === 'profile-check'));
  expect(checks[1]).toHaveLength(sent('GetInstanceProfile').length);
  expect(checks[1].at(-1)).toMatchObject({ status: 'ready' });
  expect(new Set(checks[0].map(({ elapsedMs }) => elapsedMs)).size).toBe(checks[0].length);
  expect(heard[0].at(-1)!.elapsedMs).toBeLessThanOrEqual(2400);
});

test('and their own expectations, where they share a Describe request', async () => {
  const { aws, ec2 } = world();
  const [{ InstanceId }] = (await success(runInstances(plugged(ec2), plain, { until: 'running' }))).Instances;
  const wait = (options: object) => withSettleOptions(options, () => waitForInstances(ec2, [InstanceId], 'running'));
  for (const order of [
    [0, 1],
    [1, 0],
  ]) {
    aws.inject({ effect: 'denied' });
    const ends = await success(Promise.allSettled(order.map((i) => wait(i ? { expect: ['new-role'] } : {}))));
    expect(ends.map(({ status }) => status)).toEqual(order.map((i) => (i ? 'fulfilled' : 'rejected')));
  }
});

test('after a block its options are gone, with cacheMiddleware and in a callback that it left behind', async () => {
  const { aws, ec2, events, onEvent } = behind(world(), () => undefined, { cacheMiddleware: true });
  plugged(ec2);
  aws.stub('DeleteTags', () => ({}));
  let later: Promise<unknown> | undefined;
  aws.inject({ effect: BUSY, times: 3 });
  const work = () => ((later = pause(5000).then(() => deleteTags(ec2))), deleteTags(ec2));
  expect((await failure(withSettleOptions({ wait: false, onEvent }, work))).error.name).toBe(BUSY.code);
  expect((await outcome(deleteTags(ec2))).value).toMatchObject({ $metadata: { attempts: 3 } });
  aws.inject({ effect: BUSY });
  expect((await outcome(later!)).value).toMatchObject({ $metadata: { attempts: 2 } });
  expect(events).toEqual([]);
});

test('a call that started inside keeps them', async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: BUSY, times: Infinity });
  const [call] = await withSettleOptions({ timeoutMs: 450 }, () => [deleteTags(plugged(ec2))]);
  expect((await failure(call)).ms).toBe(450);
});

test("the plugin's options do not limit a function's own waits", async () => {
  const { ec2 } = world({ profiles: ['web'] });
  expect((await outcome(runInstances(plugged(ec2, { timeoutMs: 1000, wait: false }), withProfile()))).ok).toBe(true);
});

describe('expect', () => {
  const KINDS = ['new-role', 'not-found', 'busy', 'in-use', 'throttled'] as const;
  const NO_FUNCTION = [
    'Lambda.GetFunction',
    refusal('ResourceNotFoundException', 'Function not found: f', 404),
  ] as const;
  const HELD = [
    'EC2.DeleteSecurityGroup',
    refusal('DependencyViolation', 'resource sg-1 has a dependent object'),
  ] as const;

  test("it lasts two minutes, or the teardown time, whatever a wait in vain has shown, and ends with AWS's error", async () => {
    const aws = services({ infer: false });
    const times = ([name, refused], options: object) =>
      withSettleOptions({ expect: KINDS, ...options }, () => aws.waits(name, { FunctionName: 'f' }, refused));
    expect([
      await times(NO_FUNCTION, {}),
      await times(NO_FUNCTION, {}),
      await times(NO_FUNCTION, { propagationTimeoutMs: 30_000 }),
    ]).toEqual([about(120), about(120), about(30)]);
    expect([await times(HELD, {}), await times(HELD, { teardownTimeoutMs: 20_000 })]).toEqual([about(180), about(20)]);
    expect(aws.events[0]).toMatchObject({ type: 'retry', reason: 'not-found' });
  });

  test('it shortens no wait', async () => {
    const busy = refusal('ResourceConflictException', 'An update is in progress for resource: f');
    expect(await services({ expect: ['busy'] }).waits('Lambda.Invoke', { FunctionName: 'f' }, busy)).toEqual(
      about(180),
    );
  });

  test("it prolongs a launch's grace time, and knows that a NAT gateway holds an address", async () => {
    const aws = services({ expect: ['not-found', 'in-use'] });
    const held = refusal('AuthFailure', 'You do not have permission to access the specified resource.');
    expect(
      await aws.waits('EC2.RunInstances', {}, refusal('InvalidGroup.NotFound', "The group 'sg-1' does not exist")),
    ).toEqual(about(120));
    expect(await aws.retries('EC2.ReleaseAddress', {}, held)).toBe(true);
  });

  test('a throttle is retried ever more slowly, and never after a lost reply', async () => {
    const aws = services({ expect: ['throttled'] });
    const throttle = refusal('Throttling', 'Rate exceeded');
    expect(await aws.call('IAM.CreateAccessKey', {}, (count) => (count === 1 ? 'lost' : throttle))).toMatchObject({
      ok: false,
      requests: 3,
    });
    const { error, ms, requests } = await aws.call('IAM.CreateAccessKey', {}, () => throttle);
    expect({ name: error.name, lasted: ms > 120_000, isGentle: requests < 70 }).toEqual({
      name: 'Throttling',
      lasted: true,
      isGentle: true,
    });
    expect(aws.events.at(-2)).toMatchObject({ reason: 'throttled' });
  });

  test("an inner list replaces the plugin's, and is copied", async () => {
    const aws = services({ expect: ['not-found'] });
    const list = [];
    const work = () => (
      list.push('not-found'),
      aws.retries('Lambda.GetFunction', { FunctionName: 'f' }, NO_FUNCTION[1])
    );
    expect(await withSettleOptions({ expect: list }, work)).toBe(false);
  });
});

describe('wait: false', () => {
  test('gives the first refusal, and a write inside still helps a later call', async () => {
    const { ec2, events, onEvent } = world({ idDelayMs: 5000 });
    plugged(ec2, { onEvent, rules: [{ code: /./ }] });
    const describe = (GroupId) => ec2.send(new DescribeSecurityGroupsCommand({ GroupIds: [GroupId] }));
    const inside = (work) => withSettleOptions({ wait: false }, work);
    const { GroupId } = await success(
      inside(() => ec2.send(new CreateSecurityGroupCommand({ GroupName: 'a', Description: 'a' }))),
    );
    expect(await failure(inside(() => describe(GroupId)))).toMatchObject({
      error: { name: 'InvalidGroup.NotFound' },
      ms: 100,
    });
    expect(events).toEqual([]);

    const aws = services({ wait: false });
    await aws.write('Widgets.CreateWidget', { name: 'w' });
    const get = () => aws.retries('Widgets.GetWidget', { name: 'w' }, refusal('NotFoundException', ''));
    expect([await get(), await withSettleOptions({ wait: true }, get)]).toEqual([false, true]);
  });

  test.each([
    [PROFILE_REFUSAL, 'InvalidParameterValue', 1],
    ['throttled', 'RequestLimitExceeded', 3],
  ] as const)(
    "a launch that meets %j gives AWS's error, after as many tries as the SDK's",
    async (effect, name, requests) => {
      const { aws, ec2 } = world();
      aws.inject({ effect, times: Infinity });
      expect((await failure(plugged(ec2, { wait: false }).send(new RunInstancesCommand(plain)))).error.name).toBe(name);
      expect(aws.requests).toHaveLength(requests);
    },
  );

  test('a launch still goes under one token', async () => {
    const { aws, ec2 } = world();
    aws.inject({ effect: 'lost-reply', times: 2 });
    await success(plugged(ec2, { wait: false }).send(new RunInstancesCommand(plain)));
    expect({ requests: aws.requests.length, instances: aws.instances().length }).toEqual({ requests: 3, instances: 1 });
  });

  test('a function still does its own waiting', async () => {
    const { ec2 } = world({ profiles: ['web'] });
    expect(
      (await outcome(withSettleOptions({ wait: false }, () => runInstances(plugged(ec2), withProfile())))).ok,
    ).toBe(true);
  });
});

describe('a block whose work has rejected', () => {
  /** Starts `later` at 6 s, from a block that fails at once. */
  async function leftRunning(options: object, later: () => Promise<unknown>) {
    let running: Promise<unknown>;
    const work = () => ((running = pause(6000).then(later)), Promise.reject(new Error('A branch failed.')));
    await withSettleOptions(options, work).catch(() => {});
    return outcome(running!);
  }

  test('keeps its signal', async () => {
    const [{ aws, ec2 }, controller] = [world(), new AbortController()];
    setTimeout(() => controller.abort('stop'), 5000);
    expect((await leftRunning({ signal: controller.signal }, () => runInstances(ec2, plain))).error).toBe('stop');
    expect(aws.requests).toEqual([]);
  });

  test('keeps its deadlines, even for a block inside, and loses its other options', async () => {
    const { events, onEvent } = world();
    expect((await leftRunning({ lambdaContext: contextWith(30_000), onEvent }, never)).ms).toBe(28_000);
    expect((await leftRunning({ timeoutMs: 9000 }, () => withSettleOptions({ timeoutMs: 60_000 }, never))).ms).toBe(
      9000,
    );
    expect(events).toEqual([]);
  });

  test('does not hold for a new invocation, at any depth', async () => {
    const invocation = () => withSettleOptions({ lambdaContext: contextWith(30_000) }, never);
    expect((await leftRunning({ timeoutMs: 1000 }, invocation)).ms).toBe(34_000);
    expect((await leftRunning({ timeoutMs: 1000 }, () => withSettleOptions({}, invocation))).ms).toBe(34_000);
  });
});

test('an inner block that outlives an outer one that resolved loses its deadline', async () => {
  const inner = () => withSettleOptions({ timeoutMs: 9000 }, () => pause(1000).then(never));
  const [running] = await withSettleOptions({ timeoutMs: 3000 }, () => [inner()]);
  expect((await failure(running)).ms).toBe(9000);
});

test('a call from an inner block that has ended still has the live outer one', async () => {
  const work = async () => (await withSettleOptions({ timeoutMs: 2000 }, () => [pause(1000).then(never)]))[0];
  expect((await failure(withSettleOptions({ timeoutMs: 5000 }, work))).ms).toBe(5000);
});

test("what the plugin adds to a function's waits goes by the call's option, then the block's, then the plugin's", async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: refusal('InvalidKeyPair.NotFound', "The key pair 'k' does not exist"), times: Infinity });
  plugged(ec2, { expect: ['not-found'], propagationTimeoutMs: 60_000 });
  const seconds = async (block?: number, own?: number) => {
    const launch = () => runInstances(ec2, plain, { propagationTimeoutMs: own });
    return (await failure(withSettleOptions({ propagationTimeoutMs: block }, launch))).ms / 1000;
  };
  expect([await seconds(40_000, 20_000), await seconds(40_000), await seconds()]).toEqual([
    about(20),
    about(40),
    about(60),
  ]);
});

test("a listener runs in its own call's block, though the IAM watch began in another's", async () => {
  const { ec2, iam } = world({ profiles: ['web'], iamDelayMs: 3000 });
  const heard = new Set<string>();
  const launch = (name: string) =>
    withSettleOptions(
      { onEvent: ({ message }) => message.includes(' of ') && heard.add(`${name} heard ${message.at(-2)}`) },
      () =>
        runInstances(ec2, withProfile(), {
          iam,
          onEvent: ({ type }) => type === 'profile-check' && waitFor(({ report }) => (report(`one of ${name}`), true)),
        }),
    );
  await success(Promise.all([launch('a'), launch('b')]));
  expect([...heard].sort()).toEqual(['a heard a', 'b heard b']);
});

test("another version's block, whatever its shape, is not read", async () => {
  const other = new AsyncLocalStorage();
  vi.stubGlobal(Symbol.for('aws-settle.block'), other);
  onTestFinished(() => void vi.unstubAllGlobals());
  const launch = () => withSettleOptions({ timeoutMs: 1000 }, () => runInstances(world().ec2, plain));
  expect((await outcome(other.run({ signals: [AbortSignal.abort()] }, launch))).ok).toBe(true);
});
