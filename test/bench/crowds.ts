// Parallel calls after a launch: tagging and waiting. Each run throws if any of its calls ends wrongly.
import assert from 'node:assert';
import {
  AutoScalingClient,
  CreateAutoScalingGroupCommand,
  DescribeInstanceRefreshesCommand,
  type InstanceRefresh,
  StartInstanceRefreshCommand,
} from '@aws-sdk/client-auto-scaling';
import {
  DeleteSnapshotCommand,
  EC2Client,
  RunInstancesCommand,
  waitUntilImageAvailable,
  waitUntilInstanceRunning,
} from '@aws-sdk/client-ec2';
import { CreateAliasCommand, GetAliasCommand, LambdaClient } from '@aws-sdk/client-lambda';
import {
  createAutoScalingGroup,
  createLaunchTemplate,
  getSettlePlugin,
  runInstances,
  waitForGroupCapacity,
  waitForInstanceRefresh,
  waitForInstances,
  waitUntil,
} from 'aws-settle';
import type { Simulator, SimulatorOptions } from 'aws-settle/testing';
import { reply } from '../support/proxy.js';
import { launchInput, simulate } from './measure.js';

/** A time, and the requests by the start of their action's name. */
export type Figures = { seconds: number } & Record<string, number>;

export interface Crowd {
  name: string;
  /** What the time is, if not the time until the last call ends. */
  late?: boolean;
  seeds?: number;
  run(seed: number): Promise<Figures | undefined>;
  peers?: Record<string, Crowd['run']>;
  target?: (ours: Figures) => boolean;
}

const BUCKETS = { CreateTags: { burst: 100, perSecond: 10 }, 'Describe*': { burst: 100, perSecond: 20 } };
const many = <T>(count: number, call: (i: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, i) => call(i)));
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** The sum of the moments at which the instances run, to a tenth of a second. */
async function timeToRun(aws: Simulator) {
  let sum = Date.now() * aws.instances().length;
  for (let pending = 1; pending > 0; sum += pending * 100) {
    await pause(50);
    pending = aws.instances().filter(({ State }) => State?.Name === 'pending').length;
    await pause(50);
  }
  return sum;
}

const counts = (aws: Simulator, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [name, aws.requests.filter(({ action }) => action.startsWith(name)).length]));

const fallback = (launches: number, world: SimulatorOptions) => (seed: number) => {
  const images = { 'ami-12345678': ['a', 'b', 'c'].map((letter) => ({ DeviceName: `/dev/xvd${letter}`, Ebs: {} })) };
  const options = { tagsAtLaunch: 'refused', propagationMs: 0, idDelayMs: 2000, volumeDelayMs: 2000 } as const;
  return simulate({ seed, images, rateLimits: BUCKETS, ...options, ...world }, async (aws, config) => {
    const ec2 = new EC2Client(config);
    await many(launches, (i) => {
      const Tags = [{ Key: 'Name', Value: `web-${i}` }];
      const types = ['instance', 'volume', 'network-interface'] as const;
      return runInstances(ec2, {
        ...launchInput('web'),
        TagSpecifications: types.map((ResourceType) => ({ ResourceType, Tags })),
      });
    });
    for (const { InstanceId, BlockDeviceMappings = [], NetworkInterfaces = [] } of aws.instances()) {
      const ids = [...BlockDeviceMappings.map(({ Ebs }) => Ebs?.VolumeId), NetworkInterfaces[0].NetworkInterfaceId];
      assert.deepEqual(
        ids.map((id) => aws.tagsOf(id).Name),
        Array(4).fill(aws.tagsOf(InstanceId).Name ?? 'a tag'),
      );
    }
    return { seconds: Date.now() / 1000, ...counts(aws, 'CreateTags', 'Describe') };
  });
};

type Wait = (client: EC2Client, id: string) => Promise<unknown>;
const ourWait: Wait = (ec2, id) => waitForInstances(ec2, [id], 'running');
const sdkWait =
  (settings: object): Wait =>
  (client, id) =>
    waitUntilInstanceRunning({ client, maxWaitTime: 600, ...settings }, { InstanceIds: [id] });

/** Each instance has a wait of its own, which starts `apartMs` after the one before. */
export const waits =
  (count: number, [from, to]: number[], wait = ourWait, apartMs = 0, atPeak?: () => void) =>
  (seed: number) =>
    simulate(
      { seed, rateLimits: BUCKETS, launchLimit: undefined, volumeDelayMs: 0, bootMs: [from, to] },
      async (aws, config) => {
        const ec2 = new EC2Client(config);
        const launch = { ImageId: 'ami-12345678', MinCount: count, MaxCount: count };
        const { Instances = [] } = await ec2.send(new RunInstancesCommand(launch));
        if (atPeak) setTimeout(atPeak, 5000);
        const running = count > 1000 ? undefined : timeToRun(aws);
        const ends = await many(count, async (i) => {
          if (apartMs) await pause(i * apartMs);
          await wait(ec2, Instances[i].InstanceId!);
          return Date.now();
        });
        const lateMs = ends.reduce((sum, end) => sum + end, -((await running) ?? NaN));
        return { seconds: lateMs / count / 1000, ...counts(aws, 'Describe') };
      },
    );

const waitRow = (name: string, count: number, bootMs: number[], apartMs = 0): Crowd => ({
  name,
  late: true,
  run: waits(count, bootMs, ourWait, apartMs),
  peers: {
    "The SDK's waiter": waits(count, bootMs, sdkWait({}), apartMs),
    'The same with `minDelay: 1`': waits(count, bootMs, sdkWait({ minDelay: 1 }), apartMs),
  },
});

const IMAGE = { ImageIds: ['ami-12345678'] };

const image = (readyMs: number, wait: (client: EC2Client) => Promise<unknown>) => (seed: number) =>
  simulate({ seed }, async (aws, config) => {
    aws.stub('DescribeImages', () => ({ Images: [{ State: Date.now() >= readyMs ? 'available' : 'pending' }] }));
    await wait(new EC2Client(config));
    assert(Date.now() >= readyMs);
    return { seconds: (Date.now() - readyMs) / 1000, ...counts(aws, 'Describe') };
  });

const imageRow = (readySeconds: number, mostRequests: number): Crowd => ({
  name: `\`waitUntil\`: an image that is ready after ${readySeconds} s`,
  late: true,
  seeds: 10,
  run: image(readySeconds * 1000, (ec2) => waitUntil(ec2, waitUntilImageAvailable, IMAGE, { timeoutMs: 1_200_000 })),
  peers: {
    "The SDK's waiter": image(readySeconds * 1000, (client) =>
      waitUntilImageAvailable({ client, maxWaitTime: 1200 }, IMAGE),
    ),
  },
  target: ({ seconds, Describe }) =>
    seconds <= Math.min(16, Math.max(1.5, readySeconds * 0.15)) && Describe <= mostRequests,
});

/** Two instances take about `ms` to replace. The time is how long after the refresh's end its wait ended. */
const refresh =
  (ms: number, wait: (client: AutoScalingClient, id: string) => Promise<InstanceRefresh>) => (seed: number) =>
    simulate({ seed }, async (aws, config) => {
      const [LaunchTemplate, autoScaling] = [{ LaunchTemplateName: 'web' }, new AutoScalingClient(config)];
      await createLaunchTemplate(new EC2Client(config), {
        ...LaunchTemplate,
        LaunchTemplateData: { ImageId: 'ami-12345678' },
      });
      await createAutoScalingGroup(
        autoScaling,
        { ...WEB, LaunchTemplate, MinSize: 2, MaxSize: 2 },
        { until: 'running' },
      );
      // The seeds spread the end over half a minute, so that no schedule is lucky.
      const Preferences = { InstanceWarmup: Math.round(ms / 2000 - 20 + 1.5 * seed) };
      const { InstanceRefreshId = '' } = await autoScaling.send(
        new StartInstanceRefreshCommand({ ...WEB, Preferences }),
      );
      aws.requests.length = 0;
      const { EndTime } = await wait(autoScaling, InstanceRefreshId);
      return { seconds: (Date.now() - Number(EndTime)) / 1000, ...counts(aws, 'Describe') };
    });

const WEB = { AutoScalingGroupName: 'web' };

async function every30Seconds(client: AutoScalingClient, id: string) {
  for (; ; await pause(30_000)) {
    const found = await client.send(new DescribeInstanceRefreshesCommand({ ...WEB, InstanceRefreshIds: [id] }));
    if (found.InstanceRefreshes?.[0].Status === 'Successful') return found.InstanceRefreshes[0];
  }
}

const groups = (count: number, fillsMs: number) => (seed: number) => {
  const rateLimits = { 'Describe*': { burst: 40, perSecond: 20 } };
  // A simulated group launches 2 s after it is created.
  return simulate({ seed, rateLimits, volumeDelayMs: 0, bootMs: fillsMs - 2000 }, async (aws, config) => {
    const [LaunchTemplate, autoScaling] = [{ LaunchTemplateName: 'web' }, new AutoScalingClient(config)];
    await createLaunchTemplate(new EC2Client(config), {
      ...LaunchTemplate,
      LaunchTemplateData: { ImageId: 'ami-12345678' },
    });
    const startedAt = Date.now();
    await many(count, async (i) => {
      const group = { AutoScalingGroupName: `web-${i}`, LaunchTemplate, MinSize: 1, MaxSize: 1 };
      await autoScaling.send(new CreateAutoScalingGroupCommand(group));
      await waitForGroupCapacity(autoScaling, `web-${i}`);
    });
    return { seconds: (Date.now() - startedAt) / 1000, ...counts(aws, 'Describe') };
  });
};

/** Beside the mistakes, ten launches have a good profile that takes a minute to arrive, and one with none has 10 s to spare. */
const mistakes = (count: number) => (seed: number) =>
  simulate({ seed, propagationMs: 60_000 }, async (aws, config) => {
    const ec2 = new EC2Client(config);
    const [bad] = await Promise.all([
      many(count, (i) => runInstances(ec2, launchInput(`wbe-${i}`)).catch(({ reason }) => reason)),
      many(10, () => runInstances(ec2, launchInput('web'))),
      pause(150_000).then(() =>
        runInstances(ec2, { ...launchInput('web'), IamInstanceProfile: undefined }, { timeoutMs: 10_000 }),
      ),
    ]);
    assert.deepEqual(new Set(bad), new Set(['not-propagated']));
    return { seconds: Date.now() / 1000, ...counts(aws, 'RunInstances') };
  });

/** A loop over ten items whose refusals never pass, with the plugin and on the bare SDK. */
function loopRow(
  name: string,
  loop: (aws: Simulator, config: Simulator['clientConfig'], use: (client) => void) => Promise<number>,
): Crowd {
  const run = (use: (client) => void) => (seed: number) =>
    simulate({ seed }, async (aws, config) => {
      const requests = await loop(aws, config, use);
      return { seconds: Date.now() / 1000, 'in all': requests };
    });
  return {
    name,
    run: run((client) => client.middlewareStack.use(getSettlePlugin())),
    peers: { 'Bare SDK': run(() => {}) },
    // Each request takes a tenth of a second, so any pause shows.
    target: (figures) => figures['in all'] <= 20 && figures.seconds <= figures['in all'] / 10,
  };
}

const lookThenCreate = loopRow(
  'The plugin: look for an alias, then create it, on ten functions',
  async (_, config, use) => {
    let requests = 0;
    async function handle({ method }: { method: string }) {
      requests++;
      await pause(100);
      if (method === 'POST') return reply(201, '{}');
      return reply(404, '{"message":"Alias not found."}', { 'x-amzn-errortype': 'ResourceNotFoundException' });
    }
    const lambda = new LambdaClient({ ...config, requestHandler: { handle } as never });
    use(lambda);
    for (let i = 0; i < 10; i++) {
      const alias = { FunctionName: `function-${i}`, Name: 'live' };
      await assert.rejects(lambda.send(new GetAliasCommand(alias)), { name: 'ResourceNotFoundException' });
      await lambda.send(new CreateAliasCommand({ ...alias, FunctionVersion: '1' }));
    }
    return requests;
  },
);

const sweep = loopRow(
  'The plugin: delete ten snapshots, every other one in use by an image',
  async (aws, config, use) => {
    aws.stub('DeleteSnapshot', ({ SnapshotId: id }) =>
      /[02468]$/.test(id)
        ? {}
        : Promise.reject({ code: 'InvalidSnapshot.InUse', message: `The snapshot ${id} is currently in use by ami-1` }),
    );
    const ec2 = new EC2Client(config);
    use(ec2);
    let kept = 0;
    for (let i = 0; i < 10; i++)
      await ec2.send(new DeleteSnapshotCommand({ SnapshotId: `snap-${i}` })).catch(() => kept++);
    assert.equal(kept, 5);
    return aws.requests.length;
  },
);

export const crowds: Crowd[] = [
  { name: 'One launch with the tag fallback', run: fallback(1, {}), target: ({ seconds }) => seconds <= 9.5 },
  {
    name: '300 launches with the tag fallback',
    run: fallback(300, {}),
    target: ({ seconds, CreateTags, Describe }) => seconds <= 170 && CreateTags <= 1350 && Describe <= 300,
  },
  {
    name: '1,000 of them, no launch limit',
    run: fallback(1000, { launchLimit: undefined }),
    target: ({ seconds, CreateTags }) => seconds <= 330 && CreateTags <= 4500,
  },
  {
    name: '100 of them, ids after 5 s, CreateTags limited to 20 + 4 a second',
    run: fallback(100, { idDelayMs: 5000, rateLimits: { ...BUCKETS, CreateTags: { burst: 20, perSecond: 4 } } }),
  },
  {
    ...waitRow('300 waits for instances that boot in 10 to 40 s', 300, [10_000, 40_000]),
    target: ({ seconds, Describe }) => seconds <= 1 && Describe <= 130,
  },
  {
    ...waitRow('100 waits that start 0.2 s apart, boot 30 to 90 s', 100, [30_000, 90_000], 200),
    target: ({ seconds }) => seconds <= 1,
  },
  { ...waitRow('One wait, boot 10 to 40 s', 1, [10_000, 40_000]), seeds: 20, target: ({ seconds }) => seconds <= 1 },
  {
    ...waitRow('One wait, boot 40 s', 1, [40_000, 40_000]),
    seeds: 20,
    target: ({ seconds, Describe }) => seconds <= 2 && Describe <= 32,
  },
  imageRow(3, 7),
  imageRow(30, 27),
  imageRow(120, 47),
  imageRow(600, 90),
  {
    name: 'An instance refresh of about 15 minutes',
    late: true,
    seeds: 10,
    run: refresh(900_000, (client, id) => waitForInstanceRefresh(client, 'web', id)),
    peers: { 'A loop that looks every 30 s': refresh(900_000, every30Seconds) },
    target: ({ seconds, Describe }) => seconds <= 10 && Describe <= 110,
  },
  {
    name: '200 waits for groups that fill at 60 s',
    run: groups(200, 60_000),
    target: ({ seconds, Describe }) => seconds <= 66 && Describe <= 1200,
  },
  { name: '30 waits for groups that fill at 150 s', run: groups(30, 150_000), target: ({ seconds }) => seconds <= 156 },
  {
    name: '100 launches with 100 mistyped profiles and no `iam`, beside 11 good ones',
    run: mistakes(100),
    target: ({ seconds }) => seconds <= 400,
  },
  lookThenCreate,
  sweep,
];
