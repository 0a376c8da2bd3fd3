import { AutoScalingClient, DeleteAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import { createAutoScalingGroup, waitForGroupCapacity } from 'aws-settle/auto-scaling';
import { describe, expect, test } from 'vitest';
import outcomes from '../data/aws-outcomes.json' with { type: 'json' };
import { canned } from '../support/canned.js';
import { group, groupWorld } from '../support/groups.js';
import { failure, outcome, PROFILE_MESSAGE, refusal, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

/** A simulated group launches after 2 s, and its instances run 12 s later. After a failure it waits 30 s. */
const IN_SERVICE_MS = 14_000;
const QUOTA = 'Your quota allows for 0 more running instance(s)';

async function created(input: object = group, failures?: { message: string; times: number }) {
  const w = await groupWorld();
  if (failures)
    w.aws.inject({ action: 'ScalingActivity', effect: refusal('', failures.message), times: failures.times });
  await success(createAutoScalingGroup(w.autoScaling, input as never));
  return w;
}

test('resolves within 5 s of the capacity being in service', async () => {
  const { autoScaling, events, onEvent } = await created();
  const { value, ms } = await outcome(waitForGroupCapacity(autoScaling, 'web', { onEvent }));
  expect(value?.Instances?.map(({ LifecycleState }) => LifecycleState)).toEqual(['InService', 'InService']);
  expect(ms).toBeLessThan(IN_SERVICE_MS + 5000);
  expect(events).toMatchObject([0, 2].map((inService) => ({ type: 'capacity', inService, desired: 2 })));
});

test('counts by weight', async () => {
  const Overrides = [{ InstanceType: 'm5.xlarge', WeightedCapacity: '4' }];
  const MixedInstancesPolicy = { LaunchTemplate: { LaunchTemplateSpecification: group.LaunchTemplate, Overrides } };
  const { autoScaling } = await created({ AutoScalingGroupName: 'web', MixedInstancesPolicy, MinSize: 8, MaxSize: 8 });
  expect((await success(waitForGroupCapacity(autoScaling, 'web'))).Instances).toHaveLength(2);
});

test('takes a capacity of zero as reached, once the group shows', async () => {
  const { autoScaling } = await created({ ...group, MinSize: 0 });
  const { value, ms } = await outcome(waitForGroupCapacity(autoScaling, 'web'));
  expect(value?.DesiredCapacity).toBe(0);
  expect(ms).toBeLessThan(5000);
});

test.each([
  PROFILE_MESSAGE,
  'Authentication Failure',
  'AWS was not able to validate the provided access credentials',
  'Access denied when attempting to assume role arn:aws:iam::111122223333:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling',
  'We currently do not have sufficient t3.micro capacity in the Availability Zone you requested (us-east-1a)',
])('waits out a failure that heals: %s', async (message) => {
  const { autoScaling } = await created(group, { message, times: 4 });
  const { ok, ms } = await outcome(waitForGroupCapacity(autoScaling, 'web'));
  expect(ok).toBe(true);
  expect(ms).toBeGreaterThan(120_000);
});

test("reports any other failure within 30 s, in AWS's words", async () => {
  const { autoScaling } = await created(group, { message: QUOTA, times: Infinity });
  const { error, ms } = await failure(waitForGroupCapacity(autoScaling, 'web'));
  expect(error).toMatchObject({
    name: 'GroupCapacityError',
    created: 'yes',
    message: expect.stringContaining(QUOTA),
    group: { AutoScalingGroupName: 'web' },
    activities: [{ StatusCode: 'Failed' }],
    reason: 'cannot-launch',
  });
  expect(ms).toBeLessThan(30_000);
});

test('ignores a failure that a later activity has superseded, and an unhealthy instance', async () => {
  const activity = (StatusCode: string, second: number) =>
    `<member><StatusCode>${StatusCode}</StatusCode><StatusMessage>${QUOTA}</StatusMessage><StartTime>2026-01-01T00:00:0${second}Z</StartTime></member>`;
  const { config } = canned((action, count) =>
    action === 'DescribeScalingActivities'
      ? `<Activities>${activity('InProgress', 2)}${activity('Failed', 1)}</Activities>`
      : `<AutoScalingGroups><member><AutoScalingGroupName>web</AutoScalingGroupName><DesiredCapacity>1</DesiredCapacity><Instances><member>
         <LifecycleState>InService</LifecycleState><HealthStatus>${count > 30 ? 'Healthy' : 'Unhealthy'}</HealthStatus>
         </member></Instances></member></AutoScalingGroups>`,
  );
  const { value, ms } = await outcome(waitForGroupCapacity(new AutoScalingClient(config), 'web'));
  expect(value?.Instances?.[0].HealthStatus).toBe('Healthy');
  expect(ms).toBeGreaterThan(50_000);
});

test('gives up after 10 minutes, with the failure that it was waiting out', async () => {
  const { autoScaling } = await created(group, { message: PROFILE_MESSAGE, times: Infinity });
  const { error, ms } = await failure(waitForGroupCapacity(autoScaling, 'web'));
  expect(error).toMatchObject({ reason: 'timeout', message: expect.stringContaining(PROFILE_MESSAGE) });
  expect(ms).toBe(600_000);
});

test('names a missing group after the grace time', async () => {
  const { autoScaling } = await groupWorld();
  const { error, ms } = await failure(waitForGroupCapacity(autoScaling, 'wbe'));
  expect(error.message).toContain('Group "wbe" does not exist');
  expect(Math.floor(ms / 5000)).toBe(3);
});

test('stops for a group that is being deleted', async () => {
  const { autoScaling } = await created();
  await success(
    autoScaling.send(new DeleteAutoScalingGroupCommand({ AutoScalingGroupName: 'web', ForceDelete: true })),
  );
  expect((await failure(waitForGroupCapacity(autoScaling, 'web'))).error).toMatchObject({
    reason: 'being-deleted',
    message: expect.stringContaining('is being deleted'),
  });
});

test('reports a denial at once', async () => {
  const { aws, autoScaling } = await created();
  aws.inject({ effect: 'denied' });
  expect(await failure(waitForGroupCapacity(autoScaling, 'web'))).toMatchObject({
    error: { name: 'AccessDenied' },
    ms: 100,
  });
});

test.each(outcomes.filter(({ where }) => where === 'Activity StatusMessage'))(
  '$id: $expect',
  async ({ message, expect: treatment }) => {
    const words = message.replace('. Launching EC2 instance failed', '');
    const { autoScaling, events, onEvent } = await created(group, { message: words, times: 3 });
    const { error } = await outcome(waitForGroupCapacity(autoScaling, 'web', { onEvent }));
    const told = events.filter(({ type }) => type === 'scaling-delayed');
    const saying = { message: expect.stringContaining(words) };
    if (treatment === 'fail') {
      expect(error).toMatchObject({ reason: 'cannot-launch', ...saying });
      expect(told).toEqual([]);
    } else {
      expect(error).toBeUndefined();
      expect(told).toMatchObject([saying]);
    }
  },
);

describe('a group whose capacity comes after 200 s', () => {
  /** `activities` gives those at a second of the wait, each as its status, its start, and any other fields. */
  function wait(activities: (second: number) => [string, number, object?][], settings = {}, pageSize = 100) {
    const { aws, autoScaling } = world();
    const startedAt = Date.now();
    const second = () => (Date.now() - startedAt) / 1000;
    const healthy = { LifecycleState: 'InService', HealthStatus: 'Healthy' };
    aws.stub('DescribeAutoScalingGroups', () => ({
      AutoScalingGroups: [
        {
          AutoScalingGroupName: 'web',
          DesiredCapacity: 1,
          ...settings,
          ...(second() > 200 && { Instances: [healthy] }),
        },
      ],
    }));
    aws.stub('DescribeScalingActivities', ({ NextToken = '0' }) => {
      const all = activities(second()).map(([StatusCode, start, rest]) => ({
        ActivityId: `at ${start}`,
        StatusCode,
        StatusMessage: QUOTA,
        Description: 'Launching a new EC2 instance',
        StartTime: new Date(startedAt + start * 1000),
        ...rest,
      }));
      // The first page is empty.
      const end = NextToken === '0' ? 0 : +NextToken - 1 + pageSize;
      return {
        Activities: all.slice(Math.max(0, end - pageSize), end),
        NextToken: end < all.length ? String(end + 1) : undefined,
      };
    });
    const end = outcome(waitForGroupCapacity(autoScaling, 'web'));
    return end.then(({ error, ms }) => ({
      reason: error?.reason,
      message: error?.message,
      ms,
      requests: aws.requests,
    }));
  }
  /** A launch starts every 10 s, and dies 25 s later. */
  const churn = (second: number) =>
    Array.from({ length: second / 10 + 1 }, (_, i): [string, number] => [
      second - i * 10 > 25 ? 'Cancelled' : 'PreInService',
      i * 10,
    ]).reverse();
  const suspended = { SuspendedProcesses: [{ ProcessName: 'Launch' }] };
  const other = (Description: string) => ({ Description });

  test.each([
    ['a failure of a day ago', () => [['Failed', -86_400]], {}],
    ['a failure that is no launch', () => [['Failed', 0, other('Updating load balancers/target groups: Failed')]], {}],
    [
      'failures beside a launch that outlives them',
      (second) => [['PreInService', 0], ...churn(second).slice(0, -1)],
      {},
    ],
    [
      'a suspended Launch, with an instance on its way',
      () => [],
      { ...suspended, Instances: [{ LifecycleState: 'Pending:Wait' }] },
    ],
  ])('is waited for despite %s', async (_, activities, settings) => {
    expect((await wait(activities as never, settings)).reason).toBeUndefined();
  });

  test.each([
    ['a failure of a moment ago', () => [['Failed', -30]], {}, QUOTA],
    [
      'a long launch that has only just failed',
      () => [['Failed', -3600, { EndTime: new Date('2026-01-01') }]],
      {},
      QUOTA,
    ],
    ['launches that overlap and all die', churn, {}, QUOTA],
    ['a suspended Launch', () => [], suspended, 'Launch process is suspended'],
    [
      'a failure behind an activity that is no launch',
      () => [
        ['Successful', 1, other('Detaching EC2 instance: i-1')],
        ['Failed', 0],
      ],
      {},
      QUOTA,
    ],
    [
      'a failure behind a launch into the warm pool',
      () => [
        ['Successful', 1, other('Launching a new EC2 instance into warm pool')],
        ['Failed', 0],
      ],
      {},
      QUOTA,
    ],
    // https://github.com/aws/aws-parallelcluster/issues/340
    [
      'a Spot request',
      () => [
        [
          'Failed',
          0,
          {
            Description:
              'Placing Spot instance request. Status Reason: Max spot instance count exceeded. Placing Spot instance request failed.',
            StatusMessage: 'Max spot instance count exceeded. Placing Spot instance request failed.',
          },
        ],
      ],
      {},
      'Max spot instance count exceeded',
    ],
  ])('is reported sooner for %s', async (_, activities, settings, words) => {
    const { reason, message, ms } = await wait(activities as never, settings, 1);
    expect(reason).toBe('cannot-launch');
    expect(message).toContain(words);
    expect(ms).toBeLessThan(70_000);
  });

  test('is not read back through weeks of activities', async () => {
    const { requests } = await wait(() => Array.from({ length: 50 }, (_, i) => ['Successful', -86_400 - i]), {}, 1);
    expect(new Set(requests.map(({ input }) => input.NextToken))).toEqual(new Set([undefined, '1']));
  });
});

describe('a launch that one place refuses', () => {
  const lacksType = (better: string) =>
    `Your requested instance type (m5.large) is not supported in your requested Availability Zone (us-east-1a). Please retry your request by not specifying an Availability Zone or choosing ${better}`;
  const FULL = "There are not enough free addresses in subnet 'subnet-1' to satisfy the requested number of instances";
  const zones = (...letters: string[]) => ({ AvailabilityZones: letters.map((letter) => `us-east-1${letter}`) });
  const types = (...names: string[]) => ({
    LaunchTemplate: undefined,
    MixedInstancesPolicy: {
      LaunchTemplate: {
        LaunchTemplateSpecification: group.LaunchTemplate,
        Overrides: names.map((InstanceType) => ({ InstanceType })),
      },
    },
  });
  const wait = async (settings: object, message: string) => {
    const { autoScaling } = await created({ ...group, ...settings }, { message, times: 3 });
    return outcome(waitForGroupCapacity(autoScaling, 'web'));
  };

  test.each([
    ['another zone', zones('a', 'b'), lacksType('us-east-1b, us-east-1c')],
    ['a subnet in another zone', { VPCZoneIdentifier: 'subnet-1,subnet-2' }, lacksType('us-east-1b')],
    ['another type', types('m5.large', 'c5.large'), lacksType('us-east-1b')],
    ['another subnet', { VPCZoneIdentifier: 'subnet-1,subnet-2' }, FULL],
  ])('is waited out where the group has %s', async (_, settings, message) => {
    expect((await wait(settings, message)).error).toBeUndefined();
  });

  test.each([
    ['one zone', zones('a'), lacksType('us-east-1b')],
    ['no zone that AWS offers', zones('a', 'b'), lacksType('us-east-1c')],
    ['only that type', types('m5.large'), lacksType('us-east-1b')],
    ['one subnet, whatever its types', { ...types('m5.large', 'c5.large'), VPCZoneIdentifier: 'subnet-1' }, FULL],
  ])('is reported within 30 s where the group has %s', async (_, settings, message) => {
    const { error, ms } = await wait(settings, message);
    expect(error.reason).toBe('cannot-launch');
    expect(ms).toBeLessThan(30_000);
  });
});

test.each([
  ['Server.InternalError: Internal error on launch', undefined],
  ['Client.InternalError: Client error on launch', 'cannot-launch'],
])('an instance that was lost to %s ends the wait as %s', async (why, reason) => {
  const message = `Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: ${why}`;
  const { autoScaling } = await created(group, { message, times: 2 });
  expect((await outcome(waitForGroupCapacity(autoScaling, 'web'))).error?.reason).toBe(reason);
});

test('a failed launch that a good one followed is no reason to give up', async () => {
  const { aws, autoScaling } = await created();
  const launch = (StatusCode: string, agoMs: number) => ({
    ActivityId: StatusCode,
    Description: 'Launching a new EC2 instance',
    StatusCode,
    StatusMessage: QUOTA,
    StartTime: new Date(Date.now() - agoMs),
  });
  const Activities = [launch('Successful', 0), launch('Failed', 1000)];
  aws.stub('DescribeScalingActivities', () => ({ Activities }));
  aws.stub('DescribeAutoScalingGroups', () => ({ AutoScalingGroups: [{ ...group, DesiredCapacity: 2 }] }));
  const { error } = await failure(waitForGroupCapacity(autoScaling, 'web', { timeoutMs: 60_000 }));
  expect(error.reason).toBe('timeout');
});
