import * as AS from '@aws-sdk/client-auto-scaling';
import { CreateLaunchTemplateVersionCommand } from '@aws-sdk/client-ec2';
import { startInstanceRefresh } from 'aws-settle';
import { expect, test, vi } from 'vitest';
import { createHandler, type RollOutEvent } from '../../examples/roll-out.js';
import { describeGroup, liveVersions, refreshWorld, WEB } from '../support/groups.js';
import { contextWith, outcome, refusal, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const EVENT = { groupName: 'web', version: 2 };
const ON_ONE = { LaunchTemplateName: 'base', Version: '1' };
const mixed = (Overrides: object[] = [{ InstanceType: 'm5.large' }, { InstanceType: 'c5.large' }]) => ({
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: { LaunchTemplateSpecification: ON_ONE, Overrides },
    InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: 0, SpotAllocationStrategy: 'capacity-optimized' },
  },
});

/** A refresh takes about 150 s, and each invocation has a minute in a new process. */
async function deployed(settings = {}) {
  const w = await refreshWorld({ DefaultInstanceWarmup: 60, ...settings });
  const invoke = (event: RollOutEvent = EVENT) =>
    createHandler(new AS.AutoScalingClient(w.aws.clientConfig))(JSON.parse(JSON.stringify(event)), contextWith(60_000));
  /** Invokes it for as long as it says to, and gives each answer. */
  async function follow(event: RollOutEvent = EVENT) {
    const answer = await invoke(event);
    return [answer, ...(answer.status === 'continue' ? await follow(answer.event) : [])];
  }
  return { ...w, invoke, follow, rollOut: async (event?: RollOutEvent) => (await success(follow(event))).at(-1) };
}

test('it goes on across three invocations, and makes no version', async () => {
  const w = await deployed();
  expect(await success(w.follow())).toMatchObject([
    { status: 'continue', message: expect.stringContaining('InProgress') },
    { status: 'continue' },
    { status: 'done' },
  ]);
  expect(liveVersions(w)).toEqual(['2', '2']);
  expect(w.sent('StartInstanceRefresh')).toHaveLength(1);
  expect(w.sent('CreateLaunchTemplateVersion')).toEqual([]);
});

test('an event that comes twice at once, and again afterwards, replaces each instance once', async () => {
  const w = await deployed();
  const ends = await success(Promise.all([w.follow(), w.follow()]));
  expect([...ends.map((answers) => answers.at(-1).status), (await w.rollOut()).status]).toEqual([
    'done',
    'done',
    'done',
  ]);
  expect([w.aws.instances().length, liveVersions(w)]).toEqual([4, ['2', '2']]);
});

test("an earlier release's event rolls back", async () => {
  const w = await deployed();
  for (const version of [2, 3, '2']) expect((await w.rollOut({ ...EVENT, version })).status).toBe('done');
  expect(liveVersions(w)).toEqual(['2', '2']);
});

test('a group of one always has an instance that runs', async () => {
  const w = await deployed({ MinSize: 1 });
  const running = new Set<number>();
  const watch = setInterval(
    () => running.add(w.aws.instances().filter(({ State }) => State?.Name === 'running').length),
    500,
  );
  await w.rollOut();
  clearInterval(watch);
  expect([[...running], liveVersions(w)]).toEqual([[1, 2], ['2']]);
});

test('a mixed instances policy stays as it is, but for the version, also if the event comes twice', async () => {
  const w = await deployed(mixed());
  const before = JSON.stringify((await describeGroup(w)).MixedInstancesPolicy);
  const ends = await success(Promise.all([w.follow(), w.follow()]));
  expect(ends.map((answers) => answers.at(-1).status)).toEqual(['done', 'done']);
  expect((await describeGroup(w)).MixedInstancesPolicy).toEqual(
    JSON.parse(before.replace('"Version":"1"', '"Version":"2"')),
  );
});

test.each(['lost-reply', 'hung-reply'] as const)('after a %s it rolls out once', async (effect) => {
  const w = await deployed();
  w.aws.inject({ action: 'StartInstanceRefresh', effect });
  expect((await w.rollOut()).status).toBe('done');
  expect(w.aws.instances()).toHaveLength(4);
});

test("a refresh that fails is rolled back, in AWS's words, and a new event can try again", async () => {
  const w = await deployed();
  const effect = refusal('', 'Your quota allows for 0 more running instance(s)');
  w.aws.inject({ action: 'ScalingActivity', effect, after: 1, times: 3 });
  expect(await w.rollOut()).toMatchObject({
    status: 'failed',
    message: expect.stringMatching(/RollbackSuccessful.*Your quota/),
  });
  expect(liveVersions(w)).toEqual(['1', '1']);
  expect((await w.rollOut()).status).toBe('done');
});

test("beside somebody else's refresh it fails, and does not queue", async () => {
  const w = await deployed();
  await success(
    startInstanceRefresh(w.autoScaling, {
      ...WEB,
      DesiredConfiguration: { LaunchTemplate: { ...ON_ONE, Version: '3' } },
    }),
  );
  expect(await success(w.follow())).toMatchObject([
    { status: 'failed', message: expect.stringContaining('already in progress') },
  ]);
});

test.each([
  [{ LaunchTemplate: { ...ON_ONE, Version: '$Latest' } }, {}, 'numbered version'],
  [{ LaunchTemplate: { LaunchTemplateName: 'base' } }, {}, 'numbered version'],
  [mixed([{ InstanceType: 'm6g.large', LaunchTemplateSpecification: ON_ONE }]), {}, 'overrides'],
  [{}, { groupName: 'wbe' }, 'no group "wbe"'],
  [{}, { version: '$Latest' }, 'number of a version'],
  [{}, { version: undefined }, 'number of a version'],
])('it refuses group %j with event %j', async (settings, fields, words) => {
  const w = await deployed(settings);
  expect(await w.rollOut({ ...EVENT, ...fields } as never)).toMatchObject({
    status: 'failed',
    message: expect.stringContaining(words),
  });
  expect(w.sent('StartInstanceRefresh')).toEqual([]);
});

test('it refuses an override with an image of its own', async () => {
  const group = { ...mixed([{ InstanceType: 'm6g.large', ImageId: 'ami-arm' }]) };
  const handler = createHandler({ send: async () => ({ AutoScalingGroups: [group] }) } as never);
  expect(await success(handler(EVENT, contextWith(60_000)))).toMatchObject({
    message: expect.stringContaining('overrides'),
  });
});

test('a version that does not exist is a failure, and a denial is thrown', async () => {
  const w = await deployed();
  expect(await w.rollOut({ ...EVENT, version: 9 })).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('version 9'),
  });
  w.aws.inject({ effect: 'denied' });
  expect((await outcome(w.invoke())).error.name).toBe('AccessDenied');
});

test('with a mistyped profile it gives up after 20 minutes, and says why', async () => {
  const w = await deployed();
  const LaunchTemplateData = { IamInstanceProfile: { Name: 'wbe' } };
  await success(
    w.ec2.send(
      new CreateLaunchTemplateVersionCommand({ LaunchTemplateName: 'base', SourceVersion: '1', LaunchTemplateData }),
    ),
  );
  const { value, ms } = await outcome(w.follow({ ...EVENT, version: 4 }));
  expect(value.at(-1)).toMatchObject({ status: 'failed', message: expect.stringMatching(/20 minutes.*"wbe"/) });
  expect(Math.floor(ms / 60_000)).toBe(20);
});

test('an event that is sent on too late starts nothing', async () => {
  const w = await deployed();
  const heal = w.aws.inject({ action: 'StartInstanceRefresh', effect: 'throttled', times: Infinity });
  const { event } = (await success(w.invoke())) as { event: RollOutEvent };
  heal();
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(await w.rollOut(event)).toMatchObject({ status: 'failed', message: expect.stringContaining('Rate exceeded') });
  expect(liveVersions(w)).toEqual(['1', '1']);
});

test('after three hours it gives up, with the id of the refresh that goes on', async () => {
  const w = await deployed({ DefaultInstanceWarmup: 7200 });
  const { event } = (await success(w.invoke())) as { event: RollOutEvent };
  await vi.advanceTimersByTimeAsync(10_600_000);
  expect(await success(w.follow(event))).toMatchObject([
    { status: 'continue' },
    { status: 'continue' },
    { status: 'failed', refreshId: event.refreshId, message: expect.stringMatching(/three hours.*InProgress/) },
  ]);
});
