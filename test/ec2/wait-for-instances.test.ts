import * as EC2 from '@aws-sdk/client-ec2';
import { createLaunchTemplate, runInstances, waitForInstances } from 'aws-settle/ec2';
import { describe, expect, test, vi } from 'vitest';
import outcomes from '../data/aws-outcomes.json' with { type: 'json' };
import { behind, skewed } from '../support/proxy.js';
import {
  failure,
  outcome,
  plain,
  refusal,
  success,
  tagged,
  untagged,
  useVirtualTime,
  withProfile,
  world,
} from '../support/world.js';

useVirtualTime();

/** Two volumes a second apart, and then the boot. */
const RUNS_AT_MS = 12_000;
const DEATHS = outcomes.filter(({ where }) => where === 'Instance StateReason');
const until = { until: 'running' } as const;

async function launched(options = {}, MaxCount = 1) {
  const w = world(options);
  const { Instances } = await success(runInstances(w.ec2, { ...plain, MaxCount }));
  const InstanceIds = Instances!.map(({ InstanceId }) => InstanceId!);
  const change = (Command) => success(w.ec2.send(new Command({ InstanceIds })));
  return {
    ...w,
    ids: InstanceIds,
    change,
    wait: (state, more = {}, ids = InstanceIds) => waitForInstances(w.ec2, ids, state, more),
  };
}

describe('waitForInstances', () => {
  test('rides out NotFound, and gives the instances in the order asked, within 2 s of their running', async () => {
    const { ids, wait } = await launched({ idDelayMs: 8000, pageSize: 2 }, 3);
    const asked = [ids[2], ids[0], ids[1], ids[0]];
    const { value, ms } = await outcome(wait('running', {}, asked));
    expect(value).toMatchObject(
      asked.map((InstanceId) => ({ InstanceId, State: { Name: 'running' }, PublicIpAddress: expect.any(String) })),
    );
    expect(ms).toBeLessThan(RUNS_AT_MS + 2000);
  });

  test('follows a stop, a start and a termination through their stale states', async () => {
    const { wait, change } = await launched({ idDelayMs: 5000, bootMs: 30_000 });
    await success(wait('running'));
    const states = [];
    for (const [Command, state] of [
      [EC2.StopInstancesCommand, 'stopped'],
      [EC2.StartInstancesCommand, 'running'],
      [EC2.TerminateInstancesCommand, 'terminated'],
    ] as const) {
      await change(Command);
      states.push((await success(wait(state)))[0].State?.Name);
    }
    expect(states).toEqual(['stopped', 'running', 'terminated']);
  });

  test('does not need all the instances to show their state in one reply', async () => {
    const { aws, ec2 } = world();
    let looks = 0;
    const state = (i: number) => ({ Name: (looks + i) % 2 ? 'running' : 'pending' });
    aws.stub(
      'DescribeInstances',
      () => (
        looks++,
        { Reservations: [{ Instances: [0, 1].map((i) => ({ InstanceId: `i-${i}`, State: state(i) })) }] }
      ),
    );
    await success(waitForInstances(ec2, ['i-0', 'i-1'], 'running'));
    expect(looks).toBe(2);
  });

  test.each(DEATHS)("ends at once, in AWS's words, when one dies: $id", async ({ code, message }) => {
    const w = world({ volumeDelayMs: 6000 });
    w.aws.inject({ action: 'Boot', effect: { code: code!, message }, after: 1 });
    const ids = (await success(runInstances(w.ec2, { ...plain, MaxCount: 2 }))).Instances!.map(
      ({ InstanceId }) => InstanceId!,
    );
    const { error, ms } = await failure(waitForInstances(w.ec2, ids, 'running'));
    expect(error).toMatchObject({
      name: 'InstanceStateError',
      reason: 'died',
      created: 'yes',
      instanceIds: ids,
      message: expect.stringContaining(message),
    });
    expect(error.instances.map(({ State }) => State.Name)).toEqual(['pending', 'terminated']);
    expect(ms).toBeLessThan(4000);
  });

  test('notices the death of one that was already running', async () => {
    const { aws, ec2, ids } = await launched();
    await vi.advanceTimersByTimeAsync(60_000);
    const { Instances } = await success(runInstances(ec2, plain));
    setTimeout(() => ec2.send(new EC2.TerminateInstancesCommand({ InstanceIds: ids })), 3000);
    expect((await failure(waitForInstances(ec2, [ids[0], Instances![0].InstanceId!], 'running'))).error.reason).toBe(
      'died',
    );
    expect(aws.instances()[1].State?.Name).toBe('pending');
  });

  test('does not give an instance as running that has been stopped since', async () => {
    const { ec2, ids, change } = await launched();
    await vi.advanceTimersByTimeAsync(60_000);
    const { Instances } = await success(runInstances(ec2, plain));
    const wait = waitForInstances(ec2, [ids[0], Instances![0].InstanceId!], 'running');
    await change(EC2.StopInstancesCommand);
    expect((await failure(wait)).error.reason).toBe('died');
  });

  test('reports an instance that stays stopped, after the grace time', async () => {
    const { wait, change } = await launched();
    await success(wait('running'));
    await change(EC2.StopInstancesCommand);
    await success(wait('stopped'));
    const { error, ms } = await failure(wait('running'));
    expect(error.reason).toBe('died');
    expect(error.message).toContain('is stopped');
    expect(Math.floor(ms / 5000)).toBe(3);
  });

  test('names an id that never shows, and only that one', async () => {
    const { ids, wait } = await launched({ bootMs: 100_000 });
    const { error, ms } = await failure(wait('running', {}, [ids[0], 'i-typo']));
    expect(error.issues).toMatchObject([{ path: 'instanceIds[1]', problem: expect.stringContaining('"i-typo"') }]);
    expect(Math.floor(ms / 2000)).toBe(7);
  });

  test("takes such an id as gone for 'terminated', but not a new one that is only late", async () => {
    const { wait } = await launched({ idDelayMs: 10_000 });
    expect(await success(wait('terminated', {}, ['i-gone']))).toMatchObject([
      { InstanceId: 'i-gone', State: { Name: 'terminated' } },
    ]);
    const late = await launched({ idDelayMs: 10_000 });
    expect((await failure(late.wait('terminated', { timeoutMs: 30_000 }))).error.reason).toBe('timeout');
  });

  test('gives up after 10 minutes, or a longer timeoutMs', async () => {
    const { ids, wait } = await launched();
    const { error, ms } = await failure(wait('stopped'));
    expect(error.reason).toBe('timeout');
    expect(ms).toBe(600_000);
    expect(error.message).toContain(`${ids[0]} is running`);
    expect((await failure(wait('stopped', { timeoutMs: 610_000 }))).ms).toBe(610_000);
  });

  test('reports a denial at once, and sends nothing for no ids', async () => {
    const { aws, wait } = await launched();
    aws.inject({ effect: 'denied' });
    expect(await outcome(wait('running', {}, []))).toMatchObject({ value: [], ms: 0 });
    expect(await failure(wait('running'))).toMatchObject({ error: { name: 'UnauthorizedOperation' }, ms: 100 });
  });

  test.each([
    ['i-1', 'running', 'instanceIds'],
    [[undefined], 'running', 'instanceIds'],
    [['i-1'], 'Running', 'state'],
  ])('refuses %j and %j', async (ids, state, path) => {
    expect((await failure(waitForInstances(world().ec2, ids as never, state as never))).error.issues).toMatchObject([
      { path },
    ]);
  });
});

describe("until: 'running'", () => {
  const ready = { profiles: ['web'], propagationMs: 0 };

  test('gives running instances with their addresses, after the tagging, however late their ids show', async () => {
    const w = world({ ...ready, tagsAtLaunch: ['volume'], idDelayMs: 30_000 });
    const output = await success(runInstances(w.ec2, { ...withProfile(), ...tagged }, until));
    expect(output).toMatchObject({
      ReservationId: expect.any(String),
      Instances: [{ State: { Name: 'running' }, PublicIpAddress: expect.any(String) }],
    });
    expect(untagged(w)).toEqual([]);
    await success(runInstances(w.ec2, plain, until));
  });

  test.each([
    ['timeout', { timeoutMs: 5000 }, undefined],
    ['timeout', { signal: 'at 5 s' }, undefined],
    ['timeout', { propagationTimeoutMs: 0 }, undefined],
    ['timeout', {}, { action: 'DescribeInstances', effect: 'denied' }],
    ['died', {}, { action: 'Boot', effect: refusal('Client.InternalError', 'Client error on launch') }],
  ])('carries the ids when it ends by %s: %j %j', async (reason, options, fault) => {
    const w = world();
    if (fault) w.aws.inject(fault as never);
    const controller = new AbortController();
    if ('signal' in options) setTimeout(() => controller.abort(), 5000);
    const { error } = await failure(runInstances(w.ec2, plain, { ...until, ...options, signal: controller.signal }));
    expect(error).toMatchObject({ name: 'InstanceStateError', reason, instanceIds: [w.aws.instances()[0].InstanceId] });
  });

  test.each(['request', 'template'])("associates the %s's profile if EC2 attached none", async (source) => {
    const w = world({ ...ready, profileAtLaunch: 'dropped' });
    const LaunchTemplate = { LaunchTemplateName: 'base' };
    await success(
      createLaunchTemplate(w.ec2, {
        ...LaunchTemplate,
        LaunchTemplateData: { IamInstanceProfile: { Arn: 'arn:aws:iam::111122223333:instance-profile/web' } },
      }),
    );
    w.aws.inject({ action: 'AssociateIamInstanceProfile', effect: refusal('IncorrectInstanceState', 'Not running.') });
    const input = source === 'request' ? withProfile() : { ...plain, LaunchTemplate };
    const { Instances } = await success(runInstances(w.ec2, input, { ...until, onEvent: w.onEvent }));
    expect(Instances).toMatchObject([{ IamInstanceProfile: { Arn: expect.stringMatching(/web$/) } }]);
    expect(w.events.at(-1)).toMatchObject({ type: 'profile-associated', instanceId: Instances![0].InstanceId });
  });

  test.each([
    [20_000, 0],
    [30_000, 1],
  ])("lets EC2's own association arrive at %d ms, after %d tries of ours", async (atMs, tries) => {
    const w = world(ready);
    const hide = ({ action, forward }) =>
      forward().then((answer) => {
        if (action === 'DescribeInstances' && Date.now() - startedAt < atMs)
          answer.response.body = Buffer.from(
            String(answer.response.body).replace(/<iamInstanceProfile>.*<\/iamInstanceProfile>/, ''),
          );
        return answer;
      });
    const startedAt = Date.now();
    await success(runInstances(behind(w, hide).ec2, withProfile(), { ...until, onEvent: w.onEvent }));
    expect(w.sent('AssociateIamInstanceProfile')).toHaveLength(tries);
    expect(w.events.map(({ type }) => type)).toEqual(['launched']);
  });

  test.each(['denied', 'no effect'])("is 'no-profile' when the association is %s", async (how) => {
    const w = world({ ...ready, profileAtLaunch: 'dropped' });
    w.aws.stub('AssociateIamInstanceProfile', () =>
      how === 'denied' ? Promise.reject({ code: 'UnauthorizedOperation' }) : {},
    );
    expect((await failure(runInstances(w.ec2, withProfile(), until))).error).toMatchObject({
      reason: 'no-profile',
      instances: [{}],
    });
  });

  test.each([
    [60_000, 270_000, 1],
    [60_000, -270_000, 1],
    [200_000, 270_000, 0],
  ])(
    "a repeated key, %d ms later and with AWS's clock %d ms ahead, makes %d associations",
    async (ageMs, aheadMs, associations) => {
      const w = behind(world({ ...ready, profileAtLaunch: 'dropped' }), async ({ forward }) =>
        skewed(await forward(), aheadMs),
      );
      await failure(runInstances(w.ec2, withProfile(), { idempotencyKey: 'k', timeoutMs: 1000 }));
      await vi.advanceTimersByTimeAsync(ageMs);
      const { error } = await outcome(runInstances(w.ec2, withProfile(), { ...until, idempotencyKey: 'k' }));
      expect(w.sent('AssociateIamInstanceProfile')).toHaveLength(associations);
      expect(error?.reason).toEqual(associations ? undefined : 'no-profile');
    },
  );
});

test.each(['auto', 'after-launch'] as const)(
  'a 200 whose instance is already dead is no success, with tagging %s',
  async (tagging) => {
    const { aws, ec2 } = world();
    aws.stub('RunInstances', () => ({
      Instances: [{ InstanceId: 'i-1', State: { Name: 'terminated' }, StateReason: { Message: 'Gone' } }],
    }));
    const { error } = await failure(runInstances(ec2, tagged, { tagging }));
    expect(error).toMatchObject({ reason: 'died', instanceIds: ['i-1'], message: expect.stringContaining('Gone') });
  },
);

test.each([
  [{ StateTransitionReason: 'User initiated' }, 'User initiated'],
  [{}, 'AWS gave no reason'],
])('an instance that died with %j says: %s', async (fields, words) => {
  const { aws, ec2 } = world();
  const Instances = [{ InstanceId: 'i-1', State: { Name: 'terminated' }, ...fields }];
  aws.stub('DescribeInstances', () => ({ Reservations: [{ Instances }] }));
  expect((await failure(waitForInstances(ec2, ['i-1'], 'running'))).error.message).toContain(words);
});

test('options in place of the state are refused', async () => {
  const { error } = await failure(waitForInstances(world().ec2, ['i-1'], { timeoutMs: 1 } as never));
  expect(error.message).toContain('This is not a state to wait for.');
});
