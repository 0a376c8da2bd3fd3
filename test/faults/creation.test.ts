import { CreateAutoScalingGroupCommand, DescribeAutoScalingGroupsCommand } from '@aws-sdk/client-auto-scaling';
import { DescribeLaunchTemplatesCommand, RunInstancesCommand, waitUntilInstanceRunning } from '@aws-sdk/client-ec2';
import * as settle from 'aws-settle';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import pendingV1 from '../data/pending-v1.json' with { type: 'json' };
import { behind, CORRECTS_SKEW, ec2Error, HTML, type Passing, reply, skewed, TAGS_REFUSED } from '../support/proxy.js';
import { seededRandom } from '../support/random.js';
import { success, tagged, untagged, useVirtualTime, withProfile, type World, world } from '../support/world.js';
import { count, first, holds, ON_SEEDS, upTo } from './seeds.js';

useVirtualTime();

const idsOf = (instances: { InstanceId?: string }[] = []) => instances.map(({ InstanceId }) => InstanceId);
const machine = { ImageId: 'ami-12345678', IamInstanceProfile: { Name: 'web' } };

/** The key pair's name shows which instances are a caller's, whatever happens to tokens and tags. */
const instancesOf = (w: World, KeyName: string) => w.aws.instances().filter((one) => one.KeyName === KeyName);
const launchInput = (KeyName: string, ClientToken?: string) => ({
  ...tagged,
  ...withProfile(),
  MaxCount: 2,
  KeyName,
  ClientToken,
});
const groupInput = (name: string) => ({
  AutoScalingGroupName: name,
  LaunchTemplate: { LaunchTemplateName: 'base' },
  MinSize: 0,
  MaxSize: 1,
  DesiredCapacityType: 'units',
});
const groupsNamed = async (w: World, name: string) => {
  const { AutoScalingGroups } = await w.autoScaling.send(
    new DescribeAutoScalingGroupsCommand({ AutoScalingGroupNames: [name] }),
  );
  return AutoScalingGroups!.map(() => name);
};
const plugged = (client, { idempotencyKey, tagging, until, ifExists, ...options }) => {
  void [idempotencyKey, tagging, until, ifExists];
  client.middlewareStack.use(settle.getSettlePlugin(options));
  return client;
};

/**
 * Each way to create something: the call, which gives the ids that it claims, and the ids that really exist. A call that
 * is given an unknown outcome repeats it as the error says.
 */
const SUBJECTS = {
  runInstances: {
    size: 2,
    call: async (w, name, options, error) =>
      idsOf((await settle.runInstances(w.ec2, launchInput(name, error?.clientToken), options)).Instances),
    existing: async (w, name) => idsOf(instancesOf(w, name)),
  },
  launchFirstAvailable: {
    size: 2,
    async call(w, name, options, error) {
      const candidates = ['a', 'b', 'c'].map((letter) => ({
        client: w.ec2,
        input: { ...launchInput(name), SubnetId: `subnet-${letter}` },
      }));
      if (w.far) candidates.push({ ...candidates[0], client: w.far });
      if (!error) return idsOf((await settle.launchFirstAvailable(candidates, options)).Instances);
      const { input } = candidates[error.candidate];
      return idsOf((await settle.runInstances(w.ec2, { ...input, ClientToken: error.clientToken }, options)).Instances);
    },
    existing: async (w, name) => idsOf(instancesOf(w, name)),
  },
  createFleet: {
    size: 2,
    async call(w, KeyName, options, error) {
      const LaunchTemplateConfigs = [{ LaunchTemplateSpecification: { LaunchTemplateName: `for-${KeyName}` } }];
      const input = {
        Type: 'instant' as const,
        ClientToken: error?.clientToken,
        LaunchTemplateConfigs,
        TargetCapacitySpecification: { TotalTargetCapacity: 2 },
      };
      return (await settle.createFleet(w.ec2, input, options)).Instances!.flatMap(({ InstanceIds }) => InstanceIds);
    },
    existing: async (w, name) => idsOf(instancesOf(w, name)),
  },
  createLaunchTemplate: {
    size: 1,
    async call(w, LaunchTemplateName, options, error) {
      const input = { LaunchTemplateName, LaunchTemplateData: machine, ClientToken: error?.clientToken };
      return [(await settle.createLaunchTemplate(w.ec2, input, options)).LaunchTemplate?.LaunchTemplateId];
    },
    async existing(w, name) {
      const { LaunchTemplates } = await w.ec2.send(new DescribeLaunchTemplatesCommand({}));
      return LaunchTemplates.filter((one) => one.LaunchTemplateName === name).map((one) => one.LaunchTemplateId);
    },
  },
  createAutoScalingGroup: {
    size: 1,
    call: (w, name, options) =>
      settle.createAutoScalingGroup(w.autoScaling, groupInput(name), options).then(() => [name]),
    existing: groupsNamed,
  },
  'plugin launch': {
    size: 2,
    async call(w, name, options, error) {
      const command = new RunInstancesCommand({
        ...launchInput(name, error?.clientToken),
        TagSpecifications: undefined,
      });
      return idsOf((await plugged(w.ec2, options).send(command)).Instances);
    },
    existing: async (w, name) => idsOf(instancesOf(w, name)),
  },
  'plugin group': {
    size: 1,
    call: (w, name, options) =>
      plugged(w.autoScaling, options)
        .send(new CreateAutoScalingGroupCommand(groupInput(name)))
        // The plugin passes this on, and it claims that the group exists.
        .catch((error) => error.name === 'AlreadyExistsFault' || Promise.reject(error))
        .then(() => [name]),
    existing: groupsNamed,
  },
};

const scenario = fc.record({
  subject: fc.constantFrom(
    'runInstances',
    'runInstances',
    'runInstances',
    'createFleet',
    'launchFirstAvailable',
    ...Object.keys(SUBJECTS),
  ),
  account: fc.record({
    seed: fc.nat(),
    region: fc.constant('cn-north-1'),
    latencyMs: fc.constantFrom(20, 100, 2000),
    propagationMs: upTo(5000),
    staleMs: fc.constantFrom(0, 6000),
    idDelayMs: upTo(1500),
    volumeDelayMs: upTo(1500),
    bootMs: upTo(2000),
    tagsAtLaunch: fc.constantFrom(
      'accepted',
      'accepted',
      'refused',
      'dropped',
      ['volume'],
      ['network-interface', 'instance'],
    ),
    profileAtLaunch: fc.constantFrom('attached', 'attached', 'attached', 'dropped'),
    emptyFleets: fc.constantFrom('replayed', 'run-anew'),
    launchLimit: fc.constantFrom(undefined, { burst: 1, perSecond: 1 }),
  }),
  faults: fc.array(
    fc.record({
      action: fc.constantFrom(undefined, undefined, 'RunInstances', 'CreateTags', 'DescribeInstances'),
      effect: fc.constantFrom('throttled', 'server-error', 'lost-reply', 'hung-reply', 'denied'),
      times: fc.constantFrom(1, 2, 3, 9),
      chance: fc.constantFrom(0.3, 1),
    }),
    { maxLength: 3 },
  ),
  // A proxy answers in AWS's place, having passed the request on or not. Status 0 is a handler that throws.
  proxy: fc.record({
    chance: fc.constantFrom(0, 0, 0.2, 0.6),
    status: fc.constantFrom(0, 200, 200, 302, 403, 407, 429, 504),
    body: fc.constantFrom('', HTML),
  }),
  // How often each subnet of launchFirstAvailable is full, until the faults have passed.
  fullChance: fc.constantFrom(0, 0.5, 0.9),
  skewMs: fc.constantFrom(0, 0, 270_000, -270_000),
  tagRefusalsComeAndGo: fc.boolean(),
  tagsRefusedLater: fc.boolean(),
  tagging: fc.constantFrom('auto', 'auto', 'auto', 'after-launch'),
  until: fc.constantFrom('launched', 'running'),
  // A last candidate in another region, which has no room, and may refuse to be asked for an earlier launch.
  farRegion: fc.constantFrom(undefined, 'open', 'denied'),
  callers: fc.array(
    fc.record({
      // Two callers at once may have the same key.
      key: fc.constantFrom('a', 'b', undefined),
      deadlineMs: fc.oneof(fc.constant(undefined), upTo(8000), upTo(8000), upTo(130_000)),
      via: fc.constantFrom('timeoutMs', 'signal', 'lambdaContext'),
      withIam: fc.boolean(),
      // Where the deadline and the listener are given. A nested block, and the call in it, ask for more time.
      scope: fc.constantFrom('call', 'call', 'block', 'outer block'),
    }),
    { minLength: 1, maxLength: 3 },
  ),
});

const seen = new Set<string>();

const property = fc.asyncProperty(scenario, async (given) => {
  const { account, faults, proxy, skewMs, tagging, until } = given;
  const subject = SUBJECTS[given.subject];
  const comeAndGo = given.tagRefusalsComeAndGo && account.tagsAtLaunch === 'accepted';
  // Two callers at once with one key can launch twice if one replica takes the tags and another does not: a documented limit.
  const sharesKeys = !comeAndGo && !/^(plugin|launchFirst)/.test(given.subject);
  const callers = given.callers.map((caller, i) => ({
    ...caller,
    name: sharesKeys ? (caller.key ?? `n${i}`) : `n${i}`,
  }));

  vi.clearAllTimers();
  Math.random = seededRandom(account.seed);
  const direct = world({ ...account, profiles: ['web'] } as never);
  const names = [...new Set(callers.map(({ name }) => name))];
  const template = (LaunchTemplateName: string, KeyName?: string) =>
    settle.createLaunchTemplate(direct.ec2, { LaunchTemplateName, LaunchTemplateData: { ...machine, KeyName } });
  if (/fleet|group/i.test(given.subject))
    await success(Promise.all([template('base'), ...names.map((name) => template(`for-${name}`, name))]));

  const heals = faults.map((one) => direct.aws.inject(one as never));
  let healed = false;
  async function interfere({ action, parameters, forward }: Passing) {
    if (parameters.has('SubnetId') && !healed && Math.random() < given.fullChance)
      return ec2Error(500, 'InsufficientInstanceCapacity');
    const hasTags = action === 'RunInstances' && parameters.has('TagSpecification.1.ResourceType');
    if (comeAndGo && hasTags && (healed ? given.tagsRefusedLater : Math.random() < 0.5))
      return ec2Error(400, TAGS_REFUSED.code, TAGS_REFUSED.message);
    if (healed || Math.random() >= proxy.chance) return forward();
    if (Math.random() < 0.7) await forward();
    if (proxy.status === 0) throw new Error('The handler broke.');
    return reply(proxy.status, proxy.body);
  }
  let requests = 0;
  const farAnswer = ({ action }: Passing) => {
    requests++;
    if (action === 'RunInstances') return ec2Error(500, 'InsufficientInstanceCapacity');
    return given.farRegion === 'denied' && !healed ? ec2Error(403, 'UnauthorizedOperation') : undefined;
  };
  const connect = () => ({
    ...behind(direct, async (request) => (requests++, skewed(await interfere(request), skewMs)), CORRECTS_SKEW),
    far: given.farRegion && behind(world({ region: 'cn-northwest-1' }), farAnswer).ec2,
  });
  const shared = connect();

  function expectDone(name: string) {
    const instances = instancesOf(direct, name);
    if (/^(runInstances|launchFirst)/.test(given.subject))
      expect(untagged({ aws: { ...direct.aws, instances: () => instances } })).toEqual([]);
    if (given.subject.startsWith('plugin')) return;
    // The reply of a launch shows a missing profile, and so does an instance that is minutes old when a repeat finds it.
    const isFresh = (one) => Date.now() - Number(one.LaunchTime) < 170_000;
    if (/^(runInstances|launchFirst)/.test(given.subject))
      for (const one of instances.filter(isFresh)) expect(one.IamInstanceProfile).toBeDefined();
    if (until !== 'running') return;
    for (const one of instances)
      expect(one).toMatchObject({ State: { Name: 'running' }, IamInstanceProfile: { Arn: expect.any(String) } });
  }

  const heard: { events: unknown[]; count: number }[] = [];

  async function call({ key, name, deadlineMs, via, withIam, scope }: (typeof callers)[number]) {
    const startedAt = Date.now();
    const controller = new AbortController();
    const timer =
      via === 'signal' && deadlineMs !== undefined ? setTimeout(() => controller.abort(), deadlineMs) : undefined;
    const limit = {
      timeoutMs: deadlineMs,
      signal: controller.signal,
      lambdaContext: { getRemainingTimeInMillis: () => deadlineMs ?? Infinity },
    };
    // A plugin's options are its client's, so each caller needs its own client.
    const w = given.subject.startsWith('plugin') ? connect() : shared;
    const events: settle.SettleEvent[] = [];
    const shareable = { iam: withIam ? w.iam : undefined, [via]: limit[via], onEvent: (event) => events.push(event) };
    const run = (more: object) => subject.call(w, name, { idempotencyKey: key && name, tagging, until, ...more });
    const longer = { timeoutMs: 2_000_000 };
    const start = {
      call: () => run(shareable),
      block: () => settle.withSettleOptions(shareable, () => run({})),
      'outer block': () =>
        settle.withSettleOptions(shareable, () => settle.withSettleOptions(longer, () => run(longer))),
    };
    const [end] = await Promise.allSettled([start[scope]()]);
    clearTimeout(timer);
    // A block's timeoutMs does not cut off the first request of a call through the plugin, which may hang for a minute.
    const firstRequestMs = scope !== 'call' && via === 'timeoutMs' && given.subject.startsWith('plugin') ? 60_000 : 0;
    expect(Date.now() - startedAt).toBeLessThanOrEqual(Math.max(firstRequestMs, deadlineMs ?? Infinity));
    // Each caller hears of its own launch, once, and of no other.
    const launches = events.flatMap((event) => (event.type === 'launched' ? [event.instanceIds] : []));
    const others = direct.aws.instances().filter(({ KeyName }) => KeyName !== name);
    for (const id of idsOf(others)) expect(JSON.stringify([events, end['reason']?.message])).not.toContain(id);
    if (end.status === 'fulfilled' && /^(runInstances|launchFirst|createFleet)/.test(given.subject))
      expect(launches).toEqual([end.value]);
    heard.push({ events, count: events.length });
    seen.add(end.status === 'fulfilled' ? `${given.subject} resolved` : end.reason.name);
    if (end.status === 'fulfilled') expectDone(name);
    return end;
  }

  const ends = await success(Promise.all(callers.map(call)));
  // The plugin cannot cancel a request in flight, which is the simulator's timer.
  if (!given.subject.startsWith('plugin')) expect(vi.getTimerCount()).toBe(0);
  // Nothing that a call started outlives it: no request goes out, and no event comes, though the faults go on.
  const requestsAtEnd = requests;
  await vi.advanceTimersByTimeAsync(10_000);
  expect(requests).toBe(requestsAtEnd);
  for (const { events, count } of heard) expect(events).toHaveLength(count);
  heals.forEach((heal) => heal());
  healed = true;

  for (const [i, { name }] of callers.entries()) {
    const [end, existing] = [ends[i], await success(subject.existing(direct, name))];
    expect([0, subject.size]).toContain((existing as string[]).length);
    const created = end.status === 'fulfilled' ? 'yes' : settle.isSettleError(end.reason) ? end.reason.created : 'no';
    const namedBy = (error) => error.instanceIds ?? [error.group.AutoScalingGroupName];
    if (created === 'yes') expect(end.status === 'fulfilled' ? end.value : namedBy(end.reason)).toEqual(existing);
    if (created === 'no' && callers.filter((one) => one.name === name).length === 1) expect(existing).toEqual([]);
  }

  // A repeat from a cold process, by the key or by what the error gave, ends with one of each.
  for (const [i, { name, key }] of callers.entries()) {
    const error = ends[i].status === 'rejected' ? ends[i].reason : undefined;
    const keyed = key && !given.subject.startsWith('plugin');
    if (!keyed && error?.name !== 'OutcomeUnknownError') continue;
    const options = { idempotencyKey: key && name, tagging, until, ifExists: 'adopt' };
    const [repeat] = await success(
      Promise.allSettled([subject.call(connect(), name, options, keyed ? undefined : error)]),
    );
    await vi.advanceTimersByTimeAsync(2000);
    const existing = await success(subject.existing(direct, name));
    expect(existing).toHaveLength(subject.size);
    // An instance that has run for minutes with no profile is reported, and left alone.
    if (repeat.status === 'rejected')
      expect(repeat.reason).toMatchObject({ reason: 'no-profile', instanceIds: existing });
    else {
      expect(repeat.value).toEqual(existing);
      expectDone(name);
    }
  }
});

/** The functions that only read, or finish a launch, on an instance and a group that exist. */
const OTHERS = {
  waitUntil: ({ ec2 }, ids, options) => settle.waitUntil(ec2, waitUntilInstanceRunning, { InstanceIds: ids }, options),
  waitFor: ({ ec2 }, ids, options) =>
    settle.waitFor(({ signal }) => settle.waitForInstances(ec2, ids, 'running', { signal }), options),
  waitForInstances: ({ ec2 }, ids, options) => settle.waitForInstances(ec2, [...ids, 'i-0'], 'running', options),
  waitForGroupCapacity: ({ autoScaling }, _, options) => settle.waitForGroupCapacity(autoScaling, 'web', options),
  waitForInstanceRefresh: ({ autoScaling }, _, options) =>
    settle.waitForInstanceRefresh(autoScaling, 'web', 'r', options),
  waitForInstanceProfile: ({ iam }, _, options) => settle.waitForInstanceProfile(iam, 'web-role', options),
  findInstances: ({ ec2 }, _, options) => settle.findInstances(ec2, 'k', options),
  checkInstance: ({ ec2 }, [id], options) => settle.checkInstance(ec2, id, launchInput('k'), options),
  resumeTagging: ({ ec2 }, ids, options) =>
    settle.resumeTagging(ec2, { ...pendingV1, region: undefined, instanceIds: [...ids, 'i-0'] } as never, options),
};

test.each(Object.entries(OTHERS))(
  'under any mix of faults, %s ends by its deadline, and nothing outlives it',
  ON_SEEDS,
  async (_, call) => {
    const others = fc.asyncProperty(scenario, async ({ account, faults, callers }) => {
      Math.random = seededRandom(account.seed);
      const w = world({ seed: account.seed, latencyMs: account.latencyMs, profiles: ['web'], propagationMs: 0 });
      await success(settle.createLaunchTemplate(w.ec2, { LaunchTemplateName: 'base', LaunchTemplateData: machine }));
      await success(settle.createAutoScalingGroup(w.autoScaling, { ...groupInput('web'), MinSize: 1 }));
      const ids = idsOf(
        (await success(settle.runInstances(w.ec2, launchInput('k'), { idempotencyKey: 'k' }))).Instances,
      );
      for (const fault of faults) w.aws.inject({ ...fault, action: undefined } as never);

      const ends = callers.map(async ({ deadlineMs: timeoutMs = 30_000, scope }) => {
        const startedAt = Date.now();
        const running =
          scope === 'call'
            ? call(w, ids, { timeoutMs })
            : settle.withSettleOptions({ timeoutMs }, () => call(w, ids, {}));
        const [end] = await Promise.allSettled([running]);
        expect(end).not.toMatchObject({ reason: { issues: [{ path: expect.stringMatching(/^(pending|options)/) }] } });
        expect(Date.now() - startedAt).toBeLessThanOrEqual(timeoutMs);
      });
      await success(Promise.all(ends));
      await vi.advanceTimersByTimeAsync(0);
      expect(vi.getTimerCount()).toBe(0);
    });
    await holds(others, 0.05);
  },
);

test(
  'under any mix of faults, each thing is created once, no error says otherwise, and a repeat converges',
  ON_SEEDS,
  async () => {
    const failed: string[] = [];
    for (let seed = first; seed < first + count; seed++) {
      const result = await fc.check(property, { seed, numRuns: 1, unbiased: true, endOnFailure: true });
      if (!result.failed) continue;
      failed.push(`npm run soak -- 1 ${seed}`);
      console.error(
        `Seed ${seed} fails: ${JSON.stringify(result.counterexample)}\n${(result.errorInstance as Error).stack}`,
      );
    }
    expect(failed).toEqual([]);
    if (process.env.SOAK_FIRST) return;
    const errors = ['AbortError', 'DeadlineError', 'InstanceStateError', 'OutcomeUnknownError', 'TaggingError'];
    expect([...seen]).toEqual(
      expect.arrayContaining([...errors, ...Object.keys(SUBJECTS).map((name) => `${name} resolved`)]),
    );
  },
);
