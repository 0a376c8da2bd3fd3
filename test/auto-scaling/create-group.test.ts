import { DeleteAutoScalingGroupCommand, UpdateAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import { createAutoScalingGroup } from 'aws-settle/auto-scaling';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, skewed } from '../support/proxy.js';
import { failure, outcome, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const CREATE = 'CreateAutoScalingGroup';
const DESCRIBE = 'DescribeAutoScalingGroups';

test('with nothing wrong, a group is one request', async () => {
  const { autoScaling, iam, story, events, onEvent } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group, { iam, onEvent }));
  expect(story()).toEqual([CREATE]);
  expect(events).toMatchObject([{ type: 'group-created', groupName: 'web' }]);
});

test('a profile refused behind the launch-template prefix is retried', async () => {
  const { autoScaling, story } = await groupWorld({ propagationMs: 8000 });
  expect((await outcome(createAutoScalingGroup(autoScaling, group))).ms).toBeLessThan(9300);
  expect(story()).toEqual([`${CREATE}: ValidationError`, CREATE]);
});

test('AlreadyExists after our own lost reply is success, once a lagging describe shows the group', async () => {
  const { aws, autoScaling, story, events, onEvent } = await groupWorld({ idDelayMs: 20_000 });
  aws.inject({ effect: 'lost-reply' });
  const { ok, ms } = await outcome(createAutoScalingGroup(autoScaling, group, { onEvent }));
  expect(ok).toBe(true);
  expect(ms).toBeGreaterThan(20_000);
  expect(story().slice(0, 3)).toEqual([`${CREATE}: lost-reply`, `${CREATE}: AlreadyExists`, DESCRIBE]);
  expect(events.at(-1)?.type).toBe('group-created');
});

test("AlreadyExists is otherwise AWS's error, even for the same settings", async () => {
  const { autoScaling, story } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group));
  expect((await failure(createAutoScalingGroup(autoScaling, group))).error.name).toBe('AlreadyExistsFault');
  expect(story()).toEqual([CREATE, `${CREATE}: AlreadyExists`]);
});

test("a lost reply does not make someone else's group ours", async () => {
  const { aws, autoScaling } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group));
  aws.inject({ effect: 'lost-reply' });
  const { error } = await failure(createAutoScalingGroup(autoScaling, { ...group, MaxSize: 9 }));
  expect(error).toMatchObject({ name: 'AlreadyExistsFault', message: expect.stringContaining('MaxSize') });
});

test('a lost reply that no describe can settle is an unknown outcome, which adopting settles', async () => {
  const { aws, autoScaling } = await groupWorld();
  aws.inject({ effect: 'lost-reply' });
  aws.inject({ action: DESCRIBE, effect: 'denied' });
  const { error } = await failure(createAutoScalingGroup(autoScaling, group));
  expect(error).toMatchObject({ name: 'OutcomeUnknownError', groupName: 'web' });
  expect(error.message).toContain("ifExists: 'adopt'");
  await success(createAutoScalingGroup(autoScaling, group, { ifExists: 'adopt' }));
});

test('adopting accepts other spellings of the same settings, and tags that others added', async () => {
  const { autoScaling, events, onEvent } = await groupWorld();
  const [ours, theirs] = ['Team', 'Cost'].map((Key) => ({ Key, Value: 'a', PropagateAtLaunch: true }));
  await success(createAutoScalingGroup(autoScaling, { ...group, VPCZoneIdentifier: 's-1,s-2', Tags: [theirs, ours] }));
  const LaunchTemplate = { ...group.LaunchTemplate, Version: '$Default' };
  const input = { ...group, LaunchTemplate, VPCZoneIdentifier: 's-2, s-1', Tags: [ours], TargetGroupARNs: [] };
  await success(createAutoScalingGroup(autoScaling, input, { ifExists: 'adopt', onEvent }));
  expect(events.at(-1)?.type).toBe('group-adopted');
});

test('adopting names each field that differs', async () => {
  const { autoScaling } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group));
  const LaunchTemplate = { ...group.LaunchTemplate, Version: '2' };
  const input = { ...group, LaunchTemplate, MaxSize: 9, Tags: [{ Key: 'Team', Value: 'a' }] };
  const { error } = await failure(createAutoScalingGroup(autoScaling, input, { ifExists: 'adopt' }));
  expect(error.issues.map(({ path }) => path).sort()).toEqual(['LaunchTemplate.Version', 'MaxSize', 'Tags["Team"]']);
  expect(error.cause.name).toBe('AlreadyExistsFault');
});

test.each(['throw', 'adopt'] as const)('a namesake that is pending delete is waited out under %s', async (ifExists) => {
  const { autoScaling, events, onEvent } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, group));
  await success(
    autoScaling.send(new DeleteAutoScalingGroupCommand({ AutoScalingGroupName: 'web', ForceDelete: true })),
  );
  const { ms } = await outcome(createAutoScalingGroup(autoScaling, group, { ifExists, onEvent }));
  expect(ms).toBeGreaterThan(19_000);
  expect(events.at(-1)?.type).toBe('group-created');
});

test('defaults that Describe leaves out are no mismatch, and another value is one', async () => {
  const { aws, autoScaling } = await groupWorld();
  aws.inject({ effect: 'lost-reply' });
  await success(createAutoScalingGroup(autoScaling, { ...group, DesiredCapacityType: 'units' }));
  const adopt = (settings: object) =>
    createAutoScalingGroup(autoScaling, { ...group, ...settings }, { ifExists: 'adopt' });
  await success(
    adopt({ DesiredCapacityType: 'units', DefaultInstanceWarmup: -1, TerminationPolicies: ['Default'], NewerField: 1 }),
  );
  expect((await failure(adopt({ DesiredCapacityType: 'vcpu' }))).error.issues).toMatchObject([
    { path: 'DesiredCapacityType' },
  ]);
});

describe.each([0, 270_000, -270_000])("after a lost reply, with AWS's clock %d ms ahead", (aheadMs) => {
  async function lose(before: object | undefined, meanwhile: object | undefined) {
    const w = behind(await groupWorld({ idDelayMs: 0 }), async ({ forward }) => skewed(await forward(), aheadMs));
    const input = { ...group, DesiredCapacity: 2 };
    if (before) await success(createAutoScalingGroup(w.autoScaling, { ...input, ...before }));
    await vi.advanceTimersByTimeAsync(5000);
    w.aws.inject({ effect: 'lost-reply' });
    const update = new UpdateAutoScalingGroupCommand({ AutoScalingGroupName: 'web', ...meanwhile });
    if (meanwhile) setTimeout(() => w.autoScaling.send(update), 200);
    return (await outcome(createAutoScalingGroup(w.autoScaling, input))).error?.name;
  }

  test('a group that has scaled meanwhile is ours', async () => {
    expect(await lose(undefined, { DesiredCapacity: 4 })).toBeUndefined();
  });
  test('a new group with other settings may be ours', async () => {
    expect(await lose(undefined, { MaxSize: 9 })).toBe('OutcomeUnknownError');
  });
  test.each([{}, { MaxSize: 9 }])('a group older than the call is not ours: %j', async (before) => {
    expect(await lose(before, undefined)).toBe('AlreadyExistsFault');
  });
});

test.each([
  ['a fixed date, and our settings', new Date(0), group, undefined],
  [
    "the call's own second, and other settings",
    new Date('2026-01-01T00:00:00Z'),
    { ...group, MaxSize: 9 },
    'OutcomeUnknownError',
  ],
])(
  "after a lost reply, a fake's group with %s is not called someone else's",
  async (_, CreatedTime, described, name) => {
    const { aws, autoScaling } = await groupWorld();
    aws.inject({ effect: 'lost-reply' });
    aws.stub('DescribeAutoScalingGroups', () => ({ AutoScalingGroups: [{ ...described, CreatedTime }] }));
    expect((await outcome(createAutoScalingGroup(autoScaling, group))).error?.name).toBe(name);
  },
);

test('an outcome that stays unknown does not also say that nothing was created', async () => {
  const { aws, autoScaling } = await groupWorld({ idDelayMs: 0 });
  aws.inject({ effect: 'lost-reply' });
  aws.stub('DescribeAutoScalingGroups', () => ({
    AutoScalingGroups: [{ ...group, MaxSize: 9, CreatedTime: new Date() }],
  }));
  const { error } = await failure(createAutoScalingGroup(autoScaling, group, { ifExists: 'adopt' }));
  expect(error).toMatchObject({ created: 'unknown', message: expect.stringContaining('MaxSize') });
  expect(error.message).not.toMatch(/nothing was created/i);
});

describe("until: 'running'", () => {
  const until = 'running';

  test("gives the SDK's output once the group has its capacity, however late it shows", async () => {
    const { aws, autoScaling } = await groupWorld({ idDelayMs: 30_000 });
    expect(await success(createAutoScalingGroup(autoScaling, group, { until }))).toEqual({
      $metadata: expect.anything(),
    });
    expect(aws.instances()).toMatchObject(Array(2).fill({ State: { Name: 'running' } }));
  });

  test.each([
    ['a denial', { action: DESCRIBE, effect: 'denied' }, {}, 'timeout', 'AccessDenied'],
    [
      'a denial of the activities',
      { action: 'DescribeScalingActivities', effect: 'denied' },
      {},
      'timeout',
      'AccessDenied',
    ],
    ['a signal', undefined, { abortsAt: 5000 }, 'timeout', 'AbortError'],
    ['a deadline before it shows', undefined, { timeoutMs: 500 }, 'timeout', 'TimeoutError'],
    ['a group that does not show', undefined, { propagationTimeoutMs: 0 }, 'timeout', undefined],
    [
      'a quota',
      { action: 'ScalingActivity', effect: { code: '', message: 'Your quota allows for 0 more' }, times: 9 },
      {},
      'cannot-launch',
      undefined,
    ],
  ])(
    'says after %s that the group exists',
    async (_, fault, { abortsAt, ...options }: { abortsAt?: number }, reason, cause) => {
      const { aws, autoScaling } = await groupWorld();
      const controller = new AbortController();
      if (abortsAt) setTimeout(() => controller.abort(), abortsAt);
      if (fault) aws.inject(fault as never);
      const { error } = await failure(
        createAutoScalingGroup(autoScaling, group, { ...options, until, signal: controller.signal }),
      );
      expect(error).toMatchObject({
        name: 'GroupCapacityError',
        created: 'yes',
        reason,
        group: { AutoScalingGroupName: 'web' },
      });
      expect(error.cause?.name).toBe(cause);
    },
  );
});

describe("'adopt'", () => {
  const drain = { LifecycleHookName: 'drain', LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING' };
  const hooks = (...LifecycleHookSpecificationList: object[]) => ({ LifecycleHookSpecificationList });
  test.each([
    [hooks(drain, { ...drain, LifecycleHookName: 'other' }), hooks({ ...drain, HeartbeatTimeout: 3600 }), undefined],
    [{}, hooks(drain), 'LifecycleHookSpecificationList["drain"]'],
    [
      hooks(drain),
      hooks({ ...drain, DefaultResult: 'CONTINUE' }),
      'LifecycleHookSpecificationList["drain"].DefaultResult',
    ],
    [{ HealthCheckType: 'ELB,EBS' }, { HealthCheckType: 'EBS, EC2,ELB' }, undefined],
    [{ HealthCheckType: 'ELB,EBS' }, { HealthCheckType: 'ELB' }, 'HealthCheckType'],
    [{ HealthCheckType: 'ELB' }, { HealthCheckType: 'EC2' }, 'HealthCheckType'],
  ])('takes a group with %j for %j, or names %s', async (has, asked, path) => {
    const { autoScaling, sent } = await groupWorld();
    await success(createAutoScalingGroup(autoScaling, { ...group, ...has }));
    const { error } = await outcome(createAutoScalingGroup(autoScaling, { ...group, ...asked }, { ifExists: 'adopt' }));
    expect(error?.issues).toEqual(path && [expect.objectContaining({ path })]);
    expect(sent('DescribeLifecycleHooks')).toHaveLength(Number('LifecycleHookSpecificationList' in asked));
  });
});

test('adopting names a list that differs', async () => {
  const { autoScaling } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, { ...group, VPCZoneIdentifier: 's-1,s-2' }));
  const input = { ...group, VPCZoneIdentifier: 's-1' };
  const { error } = await failure(createAutoScalingGroup(autoScaling, input, { ifExists: 'adopt' }));
  expect(error.issues).toMatchObject([{ path: 'VPCZoneIdentifier' }]);
});
