// timeLimitOf, and the limits that end every call cleanly.
import * as EC2 from '@aws-sdk/client-ec2';
import * as settle from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, ec2Error } from '../support/proxy.js';
import { services } from '../support/services.js';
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
  tagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

const { runInstances, timeLimitOf, withSettleOptions } = settle;
const never = (options = {}) => settle.waitFor(() => false, options);
const always = (w, effect, action?: string) => (w.aws.inject({ action, effect, times: Infinity }), w.ec2);
const NO_KEY = refusal('InvalidKeyPair.NotFound', "The key pair 'k' does not exist");
const soon = { propagationTimeoutMs: 3000, notFoundGraceMs: 2000 };
const fleet = {
  Type: 'instant' as const,
  LaunchTemplateConfigs: [{ LaunchTemplateSpecification: group.LaunchTemplate }],
  TargetCapacitySpecification: { TotalTargetCapacity: 1 },
};

// prettier-ignore
test.each<[string, string | undefined, (w) => Promise<unknown>]>([
  ['WaitError', 'timeoutMs', () => never()],
  ['WaitError', 'lambdaContext', () => never({ lambdaContext: contextWith(5000), timeoutMs: 9000 })],
  ['WaitError', 'timeoutMs', () => withSettleOptions({ lambdaContext: contextWith(9000) }, () => never({ timeoutMs: 500 }))],
  ['WaitError', 'lambdaContext', () => withSettleOptions({ lambdaContext: contextWith(2000) }, () => never({ timeoutMs: 9000 }))],
  ['DeadlineError', 'timeoutMs', ({ ec2 }) => runInstances(ec2, withProfile('wbe'), { timeoutMs: 2000 })],
  ['DeadlineError', 'timeoutMs', ({ ec2 }) => withSettleOptions({ timeoutMs: 2000 }, () => plugged(ec2).send(new EC2.RunInstancesCommand(withProfile('wbe'))))],
  ['OutcomeUnknownError', 'lambdaContext', (w) => runInstances(always(w, 'hung-reply'), plain, { lambdaContext: contextWith(5000) })],
  ['TaggingError', 'timeoutMs', ({ ec2 }) => runInstances(ec2, tagged, { tagging: 'after-launch', timeoutMs: 500 })],
  ['TaggingError', 'propagationTimeoutMs', (w) => runInstances(always(w, NO_KEY, 'CreateTags'), tagged, { ...soon, tagging: 'after-launch' })],
  ['InstanceStateError', 'timeoutMs', ({ ec2 }) => runInstances(ec2, plain, { until: 'running', timeoutMs: 3000 })],
  ['InstanceStateError', 'propagationTimeoutMs', (w) => runInstances(always(w, NO_KEY, 'DescribeInstances'), plain, { ...soon, until: 'running' })],
  ['GroupCapacityError', 'timeoutMs', (w) => settle.createAutoScalingGroup(w.autoScaling, group, { until: 'running', timeoutMs: 6000 })],
  ['FleetError', 'notFoundGraceMs', (w) => settle.createFleet(always(w, NO_KEY, 'FleetLaunch'), fleet, soon)],
  ['InstanceProfileError', 'propagationTimeoutMs', ({ ec2 }) => runInstances(ec2, withProfile('wbe'), soon)],
  ['InstanceProfileError', 'notFoundGraceMs', ({ ec2, iam }) => runInstances(ec2, withProfile('wbe'), { iam })],
  ['InstanceProfileError', 'notFoundGraceMs', ({ iam }) => settle.waitForInstanceProfile(iam, 'wbe')],
  ['InvalidInputError', 'notFoundGraceMs', ({ ec2 }) => settle.waitForInstances(ec2, ['i-1'], 'running')],
  ['InvalidInputError', 'notFoundGraceMs', ({ autoScaling }) => settle.waitForGroupCapacity(autoScaling, 'wbe')],
  ['InvalidInputError', 'notFoundGraceMs', ({ autoScaling }) => settle.waitForInstanceRefresh(autoScaling, 'wbe', 'r')],
  ['InvalidInstanceID.NotFound', 'notFoundGraceMs', ({ ec2 }) => settle.checkInstance(ec2, 'i-1', plain)],
  [NO_KEY.code, 'notFoundGraceMs', (w) => runInstances(always(w, NO_KEY), plain)],
  [NO_KEY.code, 'notFoundGraceMs', (w) => plugged(always(w, NO_KEY)).send(new EC2.RunInstancesCommand(plain))],
  [NO_KEY.code, 'propagationTimeoutMs', (w) => runInstances(plugged(always(w, NO_KEY), { expect: ['not-found'] }), plain, soon)],
  ['UnauthorizedOperation', undefined, (w) => runInstances(always(w, 'denied'), plain)],
  ['OutcomeUnknownError', undefined, (w) => runInstances(always(w, 'lost-reply'), plain)],
  ['InvalidInputError', undefined, ({ ec2 }) => runInstances(ec2, { ...plain, MinCount: 2 })],
  ['AbortError', undefined, () => never({ signal: AbortSignal.abort() })],
])('%s has the limit %s, case %#', async (name, limit, call) => {
  const { error } = await failure(call(await groupWorld()));
  expect([error.name, timeLimitOf(error)]).toEqual([name, limit]);
  if (limit && /Time ran out|time ran out/.test(error.message)) expect(error.message).toContain(limit);
});

const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
test.each([
  ['teardownTimeoutMs', { timeoutMs: 840_000 }],
  ['teardownTimeoutMs', { teardownTimeoutMs: 2000, propagationTimeoutMs: 1000 }],
  ['propagationTimeoutMs', { propagationTimeoutMs: 2000 }],
  ['retryForMs', { rules: [{ code: HELD.code, retryForMs: 2000 }] }],
  ['timeoutMs', { timeoutMs: 2000 }],
  ['lambdaContext', { lambdaContext: { getRemainingTimeInMillis: () => 3000 } }],
])(
  "AWS's own error from the plugin has the limit %s under %j, and so has the gave-up event",
  async (limit, options) => {
    const aws = services(options);
    await aws.write('EC2.TerminateInstances', { InstanceIds: ['i-1'] });
    const { error } = await aws.call('EC2.DeleteSecurityGroup', { GroupId: 'sg-1' }, () => HELD);
    const { error: bare } = await services().call('EC2.DeleteSecurityGroup', { GroupId: 'sg-1' }, () => HELD);
    expect([timeLimitOf(error), timeLimitOf(bare)]).toEqual([limit, undefined]);
    expect(Reflect.ownKeys(error)).toEqual(Reflect.ownKeys(bare));
    expect(aws.events.at(-1)).toMatchObject({ type: 'gave-up', message: expect.stringContaining(`(${limit})`) });
  },
);

test("it takes any value, and another installed copy's errors", async () => {
  expect([undefined, null, 'text', new Error()].map(timeLimitOf)).toEqual(Array(4).fill(undefined));
  const { error } = await failure(never({ timeoutMs: 1 }));
  vi.resetModules();
  const other = await import('aws-settle/wait');
  expect(other.timeLimitOf).not.toBe(timeLimitOf);
  expect(other.timeLimitOf(error)).toBe('timeoutMs');
});

describe.each([
  ['runInstances', ({ ec2 }, options) => runInstances(ec2, withProfile('wbe'), options), 'DeadlineError'],
  [
    'createAutoScalingGroup',
    ({ autoScaling }, options) => settle.createAutoScalingGroup(autoScaling, group, options),
    'DeadlineError',
  ],
  ['createFleet', ({ ec2 }, options) => settle.createFleet(ec2, fleet, options), 'DeadlineError'],
  [
    'a launch through the plugin',
    ({ ec2 }, options) => plugged(ec2, options).send(new EC2.RunInstancesCommand(withProfile('wbe'))),
    'DeadlineError',
  ],
  [
    'another write through the plugin',
    ({ ec2 }, options) => plugged(ec2, options).send(new EC2.CreateVolumeCommand({})),
    PROFILE_REFUSAL.code,
  ],
])('%s', (_, call, name) => {
  test('repeats no refused write that its deadline would cut off', async () => {
    for (let timeoutMs = 2000; timeoutMs < 3400; timeoutMs += 200) {
      const w = await groupWorld({ latencyMs: 500, profiles: [] });
      w.aws.inject({ action: 'CreateVolume', effect: PROFILE_REFUSAL, times: Infinity });
      expect(await failure(call(w, { timeoutMs }))).toMatchObject({ error: { name }, ms: timeoutMs });
    }
  });
});

describe('before a deadline', () => {
  const lambda = () => ({ lambdaContext: contextWith(3000) });

  test('a slow refusal does not keep the next candidate from being sent', async () => {
    const { aws, ec2: client } = world({ latencyMs: 800 });
    aws.inject({ effect: { code: 'InsufficientInstanceCapacity', message: 'None.', status: 500 } });
    const candidates = ['subnet-a', 'subnet-b'].map((SubnetId) => ({ client, input: { ...plain, SubnetId } }));
    expect(await outcome(settle.launchFirstAvailable(candidates, lambda()))).toMatchObject({ value: { candidate: 1 } });
  });

  test('nor the launch without its tags', async () => {
    const { aws, ec2 } = world({ latencyMs: 800, tagsAtLaunch: 'refused' });
    await outcome(runInstances(ec2, tagged, lambda()));
    expect(aws.instances()).toHaveLength(1);
  });

  /** The first request is refused after `refusalMs`, and any other is answered after `nextMs`. */
  function slow(refusalMs: number, nextMs: number) {
    return behind(world({ latencyMs: 0 }), async ({ count }) => {
      await new Promise((resolve) => setTimeout(resolve, count === 1 ? refusalMs : nextMs));
      return count === 1 ? ec2Error(400, PROFILE_REFUSAL.code, PROFILE_REFUSAL.message) : undefined;
    }).ec2;
  }

  test('one very slow refusal holds back a repeat only in the last seconds', async () => {
    expect((await outcome(runInstances(slow(40_000, 100), plain, { timeoutMs: 50_000 }))).ok).toBe(true);
  });

  test('a repeat is held back if it might be a little slower than the refusal was', async () => {
    const { error } = await failure(runInstances(slow(2000, 3000), plain, { timeoutMs: 5200 }));
    expect(error.name).toBe('DeadlineError');
  });
});

describe('a throttle that never lifts', () => {
  test.each([
    ['in the queue', plain, 0],
    ['behind a probe', withProfile(), 30],
  ])('gives each call that waits %s an error of its own', async (_, input, after) => {
    const { aws, ec2: client } = world();
    const full = behind(world(), () => ec2Error(500, 'InsufficientInstanceCapacity')).ec2;
    aws.inject({ effect: 'throttled', after, times: Infinity });
    const candidates = [full, client].map((one) => ({ client: one, input }));
    const errors = await success(
      many(40, (i) => settle.launchFirstAvailable(candidates.slice(i % 2)).catch((error) => error)),
    );
    expect(errors.map(({ candidate }) => candidate)).toEqual(errors.map((_, i) => 1 - (i % 2)));
    for (const error of errors) {
      expect(error).toBeInstanceOf(EC2.EC2ServiceException);
      expect(error.stack).toContain(error.message);
    }
  });

  test('is not two throttles that are eleven minutes apart', async () => {
    const { aws, ec2 } = world({ bootMs: 2_000_000 });
    // This call keeps the client's pace for launches alive.
    const booting = runInstances(ec2, plain, { until: 'running', timeoutMs: 700_000, intervalMs: 60_000 });
    await vi.advanceTimersByTimeAsync(1000);
    aws.inject({ action: 'RunInstances', effect: 'throttled' });
    await failure(runInstances(ec2, plain, { timeoutMs: 300 }));
    await vi.advanceTimersByTimeAsync(660_000);
    aws.inject({ action: 'RunInstances', effect: 'throttled' });
    expect((await outcome(runInstances(ec2, plain))).ok).toBe(true);
    await failure(booting);
  });

  test.each([
    ['runInstances', (ec2) => runInstances(ec2, plain)],
    ['the plugin', (ec2) => ec2.send(new EC2.RunInstancesCommand(plain))],
  ])("ends %s, and its queue, with AWS's error after ten minutes", async (_, launch) => {
    const ec2 = plugged(always(world(), 'throttled'));
    const { value, ms } = await outcome(
      many(300, () => launch(ec2).catch((error) => `${error.name} ${timeLimitOf(error)}`)),
    );
    expect(new Set(value)).toEqual(new Set(['RequestLimitExceeded timeoutMs']));
    expect(ms).toSatisfy((took) => took >= 600_000 && took < 620_000);
  });

  test('ends the launches that wait behind a probe too', async () => {
    const w = world();
    w.aws.inject({ effect: 'throttled', after: 30, times: Infinity });
    const { value, ms } = await outcome(many(25, () => runInstances(w.ec2, withProfile()).catch(timeLimitOf)));
    expect(new Set(value)).toEqual(new Set(['timeoutMs']));
    expect(ms).toBeLessThan(620_000);
  });

  test('does not end a call that has a deadline', async () => {
    const ec2 = always(world(), 'throttled');
    const [without, within] = [runInstances(ec2, plain), runInstances(ec2, plain, { timeoutMs: 900_000 })];
    expect((await failure(without)).ms).toBeLessThan(620_000);
    expect((await failure(within)).error.name).toBe('DeadlineError');
  });

  test('is not a queue that moves', async () => {
    const { ec2 } = world({ launchLimit: { burst: 1, perSecond: 0.01 } });
    expect(await outcome(many(9, () => runInstances(ec2, plain)))).toMatchObject({
      ok: true,
      ms: expect.toSatisfy((ms) => ms > 700_000),
    });
  });
});

test("a limit is read through our own errors' causes, and not through a caller's", async () => {
  const { error } = await failure(runInstances(world().ec2, withProfile(), { timeoutMs: 1000 }));
  expect([timeLimitOf(error), timeLimitOf(new Error('The job failed.', { cause: error }))]).toEqual([
    'timeoutMs',
    undefined,
  ]);
});
