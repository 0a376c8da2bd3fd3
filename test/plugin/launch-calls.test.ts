import * as AS from '@aws-sdk/client-auto-scaling';
import * as EC2 from '@aws-sdk/client-ec2';
import * as IAM from '@aws-sdk/client-iam';
import { createAutoScalingGroup, getSettlePlugin, runInstances } from 'aws-settle';
import { describe, expect, test } from 'vitest';
import { canned } from '../support/canned.js';
import { group, groupWorld } from '../support/groups.js';
import { behind, networkError } from '../support/proxy.js';
import {
  failure,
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

const ways = {
  runInstances: ({ ec2 }, options) => runInstances(ec2, withProfile(), options),
  createAutoScalingGroup: ({ autoScaling }, options) => createAutoScalingGroup(autoScaling, group, options),
  'the plugin on EC2': ({ ec2 }, options) => plugged(ec2, options).send(new EC2.RunInstancesCommand(withProfile())),
  'the plugin on Auto Scaling': ({ autoScaling }, options) =>
    plugged(autoScaling, options).send(new AS.CreateAutoScalingGroupCommand(group)),
  'runInstances on a client with the plugin': ({ ec2 }, options) => runInstances(plugged(ec2), withProfile(), options),
};

describe.each(Object.entries(ways))('%s', (way, call) => {
  // With no token and no way to look for the group, it makes as many tries as the SDK would.
  const tries = way === 'the plugin on Auto Scaling' ? 3 : 8;
  const missing = refusal('InvalidKeyPair.NotFound', "The key pair 'k' does not exist");
  const forever = Infinity;
  test.each([
    { title: 'nothing wrong', ends: 'ok', requests: 1 },
    { title: 'a new profile', effect: PROFILE_REFUSAL, times: 5, ends: 'ok', requests: 6 },
    { title: 'a new key pair', effect: missing, times: 5, ends: 'ok', requests: 6 },
    { title: 'throttles', effect: 'throttled', times: 5, ends: 'ok', requests: 6 },
    {
      title: 'a quota',
      effect: refusal('QuotaReached', 'No more.'),
      times: forever,
      ends: 'QuotaReached',
      requests: 1,
    },
    {
      title: 'no grace',
      effect: missing,
      times: forever,
      options: { notFoundGraceMs: 0 },
      ends: missing.code,
      requests: 1,
    },
    {
      title: 'no time to wait',
      effect: PROFILE_REFUSAL,
      times: forever,
      options: { propagationTimeoutMs: 0 },
      ends: 'InstanceProfileError',
      requests: 1,
    },
    {
      title: 'a deadline',
      effect: PROFILE_REFUSAL,
      times: forever,
      options: { timeoutMs: 300 },
      ends: 'DeadlineError',
      requests: 1,
    },
    { title: 'a cut connection', effect: 'lost-reply', times: forever, ends: 'OutcomeUnknownError', requests: tries },
  ])('$title ends in $ends after $requests requests', async ({ effect, times, options, ends, requests }) => {
    const w = await groupWorld();
    if (effect) w.aws.inject({ effect: effect as never, times });
    const { error } = await outcome(call(w, options));
    expect(error?.name ?? 'ok').toEqual(ends);
    expect(w.aws.requests).toHaveLength(requests);
    expect(new Set(w.aws.requests.map(({ input }) => input.ClientToken)).size).toBe(1);
  });

  test('a missing profile is diagnosed through IAM', async () => {
    const w = await groupWorld({ profiles: [] });
    const { error, ms } = await failure(call(w, { iam: w.iam }));
    expect(error.reason).toBe('not-found');
    expect(ms).toBeLessThan(20_000);
  });
});

const NO_ROLE = refusal('NoSuchEntity', 'The role with name web cannot be found.');
const NO_INSTANCE = refusal('InvalidInstanceID.NotFound', "The instance ID 'i-1' does not exist");
const invalid = (message: string) => refusal('ValidationError', message);

test.each([
  ['RunInstances', EC2, EC2.EC2Client, PROFILE_REFUSAL, true],
  ['RequestSpotInstances', EC2, EC2.EC2Client, PROFILE_REFUSAL, true],
  ['CreateFleet', EC2, EC2.EC2Client, PROFILE_REFUSAL, true],
  ['CreateTags', EC2, EC2.EC2Client, NO_INSTANCE, false],
  ['AssociateIamInstanceProfile', EC2, EC2.EC2Client, PROFILE_REFUSAL, false],
  ['ReplaceIamInstanceProfileAssociation', EC2, EC2.EC2Client, PROFILE_REFUSAL, false],
  ['CreateLaunchConfiguration', AS, AS.AutoScalingClient, invalid('Invalid IamInstanceProfile: web'), false],
  [
    'CreateAutoScalingGroup',
    AS,
    AS.AutoScalingClient,
    invalid('ARN specified for Service-Linked Role does not exist.'),
    false,
  ],
  ['UpdateAutoScalingGroup', AS, AS.AutoScalingClient, invalid(PROFILE_REFUSAL.message), false],
  ['StartInstanceRefresh', AS, AS.AutoScalingClient, invalid(PROFILE_REFUSAL.message), false],
  [
    'PutLifecycleHook',
    AS,
    AS.AutoScalingClient,
    invalid('Unable to publish test message to notification target x'),
    false,
  ],
  [
    'AttachLoadBalancerTargetGroups',
    AS,
    AS.AutoScalingClient,
    invalid('Provided Target Groups may not be valid.'),
    false,
  ],
  ['AddRoleToInstanceProfile', IAM, IAM.IAMClient, NO_ROLE, false],
])('the plugin retries %s', async (operation, sdk, Client, error, hasToken) => {
  const { config, requests } = canned((_, count) => (count < 3 ? error : ''));
  await success((plugged(new Client(config)) as EC2.EC2Client).send(new sdk[`${operation}Command`]({})));
  const [first] = requests;
  expect(requests.map(String)).toEqual(Array(3).fill(String(first)));
  expect(first.has('ClientToken')).toBe(hasToken);
});

test("Describe and Get calls stay instant, and keep the SDK's retries", async () => {
  const { aws, ec2, iam } = world();
  expect((await failure(plugged(ec2).send(new EC2.DescribeInstancesCommand({ InstanceIds: ['i-1'] })))).ms).toBe(100);
  expect((await failure(plugged(iam).send(new IAM.GetInstanceProfileCommand({ InstanceProfileName: 'a' })))).ms).toBe(
    100,
  );
  aws.inject({ effect: 'throttled' });
  expect((await success(ec2.send(new EC2.DescribeInstancesCommand({})))).$metadata.attempts).toBe(2);
});

test('the plugin neither validates nor moves tags', async () => {
  const { ec2, story } = world({ tagsAtLaunch: 'refused' });
  await failure(plugged(ec2).send(new EC2.RunInstancesCommand({ ...tagged, IamInstanceProfile: 'web' as never })));
  expect(story()).toEqual(['RunInstances: UnsupportedOperation']);
});

test('one command sent twice is two launches, and its input is left alone', async () => {
  const { aws, ec2 } = world();
  const command = new EC2.RunInstancesCommand({ ...plain });
  plugged(ec2);
  for (let i = 0; i < 2; i++) await success(ec2.send(command));
  expect(aws.instances()).toHaveLength(2);
  expect(command.input).toEqual(plain);
});

test("the plugin honours a call's abortSignal", async () => {
  const { aws, ec2 } = world();
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 300);
  const { error, ms } = await failure(
    plugged(ec2).send(new EC2.RunInstancesCommand(withProfile()), { abortSignal: controller.signal }),
  );
  expect(error.name).toBe('AbortError');
  expect(aws.requests).toHaveLength(1);
  expect(ms).toBeLessThan(1100);
});

test('a plugin added twice is one loop', async () => {
  const { aws, ec2 } = world();
  aws.inject({ effect: 'lost-reply', times: Infinity });
  await failure(plugged(plugged(ec2)).send(new EC2.RunInstancesCommand(plain)));
  expect(aws.requests).toHaveLength(8);
});

test('the plugin refuses an option that it cannot honour', () => {
  expect(() => getSettlePlugin({ idempotencyKey: 'k' } as never)).toThrow('options.idempotencyKey');
});

test('with wait: false, a launch is still sent again after a connection that could not be opened', async () => {
  const { ec2, aws } = behind(world(), ({ count }) => {
    if (count === 1) throw networkError('ECONNREFUSED');
  });
  await success(plugged(ec2, { wait: false }).send(new EC2.RunInstancesCommand(plain)));
  expect(aws.instances()).toHaveLength(1);
});
