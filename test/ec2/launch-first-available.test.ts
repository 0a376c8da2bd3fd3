import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { findInstances, launchFirstAvailable, runInstances } from 'aws-settle/ec2';
import { describe, expect, test, vi } from 'vitest';
import { behind, ec2Error } from '../support/proxy.js';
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

const FULL = refusal('InsufficientInstanceCapacity', 'We currently do not have sufficient capacity.', 500);
const inSubnets = (client: EC2Client, input: object = plain) =>
  ['a', 'b', 'c'].map((letter) => ({ client, input: { ...plain, ...input, SubnetId: `subnet-${letter}` } }));

/** A world in which the subnets in `full` have no room. */
function crowded(full: string[], options = {}) {
  const isFull = ({ parameters }) => full.includes(parameters.get('SubnetId')?.at(-1));
  return behind(world(options), (request) => (isFull(request) ? ec2Error(500, FULL.code, FULL.message) : undefined));
}

test('if the first has room, that is one request', async () => {
  const { ec2, story, aws } = world();
  const { candidate, Instances } = await success(launchFirstAvailable(inSubnets(ec2)));
  expect(candidate).toBe(0);
  expect(Instances).toMatchObject([{ InstanceId: aws.instances()[0].InstanceId }]);
  expect(story()).toEqual(['RunInstances']);
});

test.each([
  FULL,
  refusal(
    'Unsupported',
    'Your requested instance type (t3.micro) is not supported in your requested Availability Zone (us-east-1e).',
  ),
  refusal('InsufficientFreeAddressesInSubnet', "There are not enough free addresses in subnet 'subnet-a'."),
  refusal(
    'ReservationCapacityExceeded',
    'The requested reservation does not have sufficient compatible and available capacity for this request.',
  ),
  refusal(
    'Unsupported',
    'The requested configuration is currently not supported. Please check the documentation for supported configurations.',
  ),
  refusal(
    'Unsupported',
    'The requested Availability Zone is currently constrained and we are no longer accepting new customer requests for t1/m1/c1/m2/m3 instance types.',
  ),
  // The first two are from juju/juju's EC2 provider, which shows no message for the second.
  refusal('InvalidInput', "No default subnet for availability zone: 'us-east-1e'."),
  refusal('VolumeTypeNotAvailableInZone', ''),
  // https://github.com/hashicorp/terraform-provider-aws/issues/18654
  refusal(
    'VolumeTypeNotAvailableInRegion',
    "Instance launch can not be fulfilled as 'io2' volumes are not supported in this region.",
  ),
  // https://github.com/UA-TECH-POWER/DDoS_terraform_aws/issues/5
  refusal(
    'PendingVerification',
    'Your request for accessing resources in this region is being validated, and you will not be able to launch additional resources in this region until the validation is complete.',
  ),
  refusal('SpotMaxPriceTooLow', 'Your Spot request price of 0.001 is lower than the minimum required.'),
  refusal('VcpuLimitExceeded', 'You have requested more vCPU capacity than your current vCPU limit.'),
  refusal('MaxSpotInstanceCountExceeded', 'Max spot instance count exceeded'),
])('$code leads to the next candidate, under a token of its own', async (effect) => {
  const { aws, ec2, sent, events, onEvent } = world();
  aws.inject({ effect });
  const { candidate } = await success(launchFirstAvailable(inSubnets(ec2), { onEvent }));
  expect(candidate).toBe(1);
  expect(new Set(sent('RunInstances').map(({ input }) => input.ClientToken)).size).toBe(2);
  expect(events).toMatchObject([
    { type: 'next-candidate', candidate: 1, message: expect.stringContaining(effect.message.slice(0, 20)) },
    { type: 'launched' },
  ]);
});

test.each([
  refusal('UnauthorizedOperation', 'You are not authorized to perform this operation.', 403),
  refusal('InvalidParameterValue', 'Invalid value for the size.'),
  refusal('TagLimitExceeded', 'Too many tags.'),
])('$code ends the call', async (effect) => {
  const { aws, ec2 } = world();
  aws.inject({ effect });
  expect((await failure(launchFirstAvailable(inSubnets(ec2)))).error.name).toBe(effect.code);
  expect(aws.requests).toHaveLength(1);
});

test('a mistyped profile is paid for once', async () => {
  const { ec2, iam } = world();
  const { error, ms } = await failure(launchFirstAvailable(inSubnets(ec2, withProfile('wbe')), { iam }));
  expect(error.reason).toBe('not-found');
  expect(ms).toBeLessThan(20_000);
});

describe('after an unanswered request it never goes on, and says how to settle that candidate', () => {
  async function unanswered(options: object) {
    const w = crowded(['a'], { tagsAtLaunch: 'refused' });
    w.aws.inject({ action: 'RunInstances', effect: 'lost-reply', after: 1 });
    w.aws.inject({ action: 'RunInstances', effect: FULL, after: 1 });
    const candidates = inSubnets(w.ec2, tagged);
    const { error } = await failure(launchFirstAvailable(candidates, options));
    expect(error).toMatchObject({ name: 'OutcomeUnknownError', candidate: 1 });
    return { ...w, candidates, error };
  }

  test('with runInstances, if it has no key', async () => {
    const { aws, ec2, candidates, error } = await unanswered({});
    expect(error.message).toContain(
      `call runInstances with the client and input of candidate 1, and ClientToken "${error.clientToken}"`,
    );
    await success(runInstances(ec2, { ...candidates[1].input, ClientToken: error.clientToken }));
    expect(aws.instances()).toMatchObject([{ SubnetId: 'subnet-b' }]);
  });

  test('with a repeat, if it has one', async () => {
    const { aws, candidates, error } = await unanswered({ idempotencyKey: 'k' });
    expect(error.message).toContain('repeat this call with the same candidates and key');
    expect(error.message).not.toContain('runInstances');
    await success(launchFirstAvailable(candidates, { idempotencyKey: 'k' }));
    expect(aws.instances()).toMatchObject([{ SubnetId: 'subnet-b' }]);
  });
});

describe('an error about one candidate has its index', () => {
  test.each([
    ['UnauthorizedOperation', { action: 'RunInstances', effect: 'denied' }, {}],
    ['InstanceStateError', { action: 'Boot', effect: refusal('Client.InternalError', 'Died.') }, { until: 'running' }],
    ['TaggingError', { action: 'CreateTags', effect: 'denied' }, { tagging: 'after-launch' }],
    ['DeadlineError', { action: 'RunInstances', effect: 'throttled', times: Infinity }, { timeoutMs: 400 }],
  ] as const)('%s', async (name, fault, options) => {
    const { aws, ec2 } = crowded(['a']);
    aws.inject(fault);
    expect((await failure(launchFirstAvailable(inSubnets(ec2, tagged), options))).error).toMatchObject({
      name,
      candidate: 1,
    });
  });

  test('bad input, unless several candidates have it', async () => {
    const { ec2: client } = world();
    const [good, bad] = [plain, { ...plain, MinCount: 2 }].map((input) => ({ client, input }));
    expect((await failure(launchFirstAvailable([good, bad]))).error.candidate).toBe(1);
    expect((await failure(launchFirstAvailable([bad, bad]))).error).not.toHaveProperty('candidate');
  });

  test("but a signal's reason is left as it is", async () => {
    const { aws, ec2 } = world();
    aws.inject({ effect: 'throttled', times: Infinity });
    const [controller, reason] = [new AbortController(), new Error('Stop.')];
    setTimeout(() => controller.abort(reason), 400);
    expect((await failure(launchFirstAvailable(inSubnets(ec2), { signal: controller.signal }))).error).toBe(reason);
    expect(reason).not.toHaveProperty('candidate');
  });

  test("a region that cannot be asked for an earlier launch ends the other regions' looks, and nothing is launched", async () => {
    const [near, far] = [world(), world({ region: 'eu-west-1' })];
    near.aws.inject({ effect: 'throttled', times: Infinity });
    far.aws.inject({ effect: 'denied' });
    const { error } = await failure(
      launchFirstAvailable([...inSubnets(near.ec2), ...inSubnets(far.ec2)], { idempotencyKey: 'k' }),
    );
    expect(error).toMatchObject({ name: 'UnauthorizedOperation', candidate: 3 });
    expect(vi.getTimerCount()).toBe(0);
    await vi.advanceTimersByTimeAsync(600_000);
    expect([...near.aws.requests, ...far.aws.requests].map(({ action }) => action)).toEqual([
      'DescribeInstances',
      'DescribeInstances',
    ]);
  });
});

test('if none has room, the error has each refusal in order', async () => {
  const { aws, ec2 } = world();
  for (const effect of [FULL, refusal('VcpuLimitExceeded', 'Quota.'), FULL]) aws.inject({ effect });
  const { error } = await failure(launchFirstAvailable(inSubnets(ec2)));
  expect(error).toMatchObject({
    name: 'NoCapacityError',
    created: 'no',
    errors: [
      { name: FULL.code, candidate: 0 },
      { name: 'VcpuLimitExceeded', candidate: 1 },
      { name: FULL.code, candidate: 2 },
    ],
  });
  expect(error.message).toMatch(/Nothing was launched[^]*Candidate 1, VcpuLimitExceeded: Quota/);
});

test('the options work on a later candidate, in another region, and under one deadline', async () => {
  const [near, far] = [crowded(['a', 'b', 'c']), world({ region: 'cn-north-1', tagsAtLaunch: 'refused' })];
  const candidates = [...inSubnets(near.ec2, tagged), { client: far.ec2, input: tagged }];
  expect(await success(launchFirstAvailable(candidates, { until: 'running' }))).toMatchObject({
    candidate: 3,
    Instances: [{ State: { Name: 'running' } }],
  });
  expect(untagged(far)).toEqual([]);
  expect(await failure(launchFirstAvailable(candidates, { until: 'running', timeoutMs: 6000 }))).toMatchObject({
    error: { name: 'InstanceStateError' },
    ms: 6000,
  });
});

test.each([
  [() => [], ['candidates']],
  [(client) => ({ client, input: plain }), ['candidates']],
  [(client) => [{ client, input: plain }, null], ['candidates[1]']],
  [
    (client, iam) => [
      { client, input: plain },
      { client: iam, input: plain },
    ],
    ['candidates[1].client'],
  ],
  [(client) => [{ client }], ['candidates[0].input']],
  [
    (client) => [plain, { ...plain, subnetId: 's' }, { ...plain, MinCount: 2 }].map((input) => ({ client, input })),
    ['candidates[1].input.subnetId', 'candidates[2].input.MinCount'],
  ],
  [(client) => inSubnets(client, { ClientToken: 't' }).slice(1), ['candidates[1].input.ClientToken']],
])('every candidate is validated before the first request, case %#', async (candidates, paths) => {
  const { aws, ec2, iam } = world();
  const { error } = await failure(launchFirstAvailable(candidates(ec2, iam) as never));
  expect(error.issues.map(({ path }) => path)).toEqual(paths);
  expect(aws.requests).toEqual([]);
});

describe('with a key', () => {
  const keyed = { idempotencyKey: 'k' };
  /** The second candidate has launched, and now the first has room again. */
  async function launchedBefore(input: object = plain, options = {}, callOptions = {}) {
    const w = crowded(['a'], options);
    await outcome(launchFirstAvailable(inSubnets(w.ec2, input), { ...keyed, ...callOptions }));
    await vi.advanceTimersByTimeAsync(2000);
    return {
      ...w,
      ec2: new EC2Client(w.aws.clientConfig),
      ids: w.aws.instances().map(({ InstanceId }) => ({ InstanceId })),
    };
  }

  // Users' keys outlive releases. If this test fails, a repeated deployment would launch twice: mend the code.
  test('the candidates have these tokens, for ever', async () => {
    const { aws, ec2, sent } = world({ tagsAtLaunch: ['volume'] });
    aws.inject({ action: 'RunInstances', effect: FULL });
    await success(launchFirstAvailable(inSubnets(ec2, tagged), { idempotencyKey: 'deploy/42 é🚀' }));
    expect(sent('RunInstances').map(({ input }) => input.ClientToken)).toEqual([
      'aws-settle-2-755d45bef7cd5bfd4884682edafa6166-0',
      'aws-settle-2-755d45bef7cd5bfd4884682edafa6166-1',
      'aws-settle-2-755d45bef7cd5bfd4884682edafa6166-1-000001',
    ]);
  });

  test('a first call looks on each client before it launches, and until any launch of the same second must show', async () => {
    const [near, far] = [world(), world({ region: 'eu-west-1' })];
    await success(launchFirstAvailable([...inSubnets(near.ec2), ...inSubnets(far.ec2)], keyed));
    expect(near.story()).toEqual(['DescribeInstances', 'RunInstances', 'DescribeInstances']);
    expect(near.sent('RunInstances')[0].atMs).toBe(100);
    for (const { aws } of [near, far]) expect(aws.requests.at(-1)!.atMs).toSatisfy((ms) => ms > 3000 && ms < 4000);
  });

  test('with one candidate it does not look again', async () => {
    const { ec2, story } = world();
    await success(launchFirstAvailable(inSubnets(ec2).slice(0, 1), keyed));
    expect(story()).toEqual(['DescribeInstances', 'RunInstances']);
  });

  test.each([
    ['in one region', false],
    ['across regions', true],
  ])('a repeat that comes before the first launch shows reports its own as surplus, %s', async (_, isFar) => {
    const full = ['a'];
    const near = crowded(full, { idDelayMs: 5000 });
    const far = isFar ? world({ region: 'eu-west-1', idDelayMs: 5000, seed: 2 }) : near;
    const candidates = [inSubnets(near.ec2, tagged)[0], inSubnets(far.ec2, tagged)[1]];
    const launch = () => launchFirstAvailable(candidates, { ...keyed, tagging: 'after-launch' });
    const first = launch();
    await vi.advanceTimersByTimeAsync(2000);
    full.pop();
    const { error } = await failure(launch());
    const [{ InstanceId }] = (await success(first)).Instances;
    const surplus = near.aws.instances().find(({ SubnetId }) => SubnetId === 'subnet-a')!.InstanceId!;
    expect(error).toMatchObject({
      name: 'InstanceStateError',
      reason: 'duplicate',
      candidate: 0,
      instanceIds: [surplus],
      message: expect.stringContaining(InstanceId),
    });
    expect(untagged(near)).toEqual([]);

    const earliest = { candidate: 1, Instances: [{ InstanceId }] };
    expect(await success(launch())).toMatchObject(earliest);
    await success(near.ec2.send(new TerminateInstancesCommand({ InstanceIds: [surplus] })));
    expect(await success(launch())).toMatchObject(earliest);
  });

  test('once the earliest launch is terminated, a repeat gives the one that lives', async () => {
    const { ec2, ids } = await launchedBefore();
    const later = await success(runInstances(ec2, inSubnets(ec2)[2].input, keyed));
    await success(ec2.send(new TerminateInstancesCommand({ InstanceIds: [ids[0].InstanceId!] })));
    await vi.advanceTimersByTimeAsync(2000);
    const { Instances } = await success(launchFirstAvailable(inSubnets(ec2), keyed));
    expect(Instances).toMatchObject([{ InstanceId: later.Instances[0].InstanceId }]);
  });

  test.each([
    ['is denied', 'denied', {}, 300],
    ['hangs', 'hung-reply', {}, 15_200],
    ['meets the deadline', 'hung-reply', { timeoutMs: 5000 }, 5000],
  ] as const)('if the second look %s, the launch stands', async (_, effect, options, ms) => {
    const { aws, ec2 } = world();
    aws.inject({ action: 'DescribeInstances', effect, after: 1, times: Infinity });
    expect(await outcome(launchFirstAvailable(inSubnets(ec2), { ...keyed, ...options }))).toMatchObject({
      ok: true,
      ms,
    });
  });

  test('a stub gets one second look, and no pause', async () => {
    const send = vi.fn(async ({ input }) => (input.MaxCount ? { Instances: [{ InstanceId: 'i-1' }] } : undefined));
    expect(await outcome(launchFirstAvailable(inSubnets({ send } as never), keyed))).toMatchObject({ ok: true, ms: 0 });
    expect(send).toHaveBeenCalledTimes(3);
  });

  test.each(['a\\b', 'a*', '?'])('a token like %s is no pattern to the look', async (text) => {
    const w = crowded(['a']);
    const withTokens = (client) =>
      inSubnets(client).map(({ input }, i) => ({ client, input: { ...input, ClientToken: text + i } }));
    await success(launchFirstAvailable(withTokens(w.ec2)));
    expect((await success(launchFirstAvailable(withTokens(new EC2Client(w.aws.clientConfig))))).candidate).toBe(1);
    expect(w.aws.instances()).toHaveLength(1);
  });

  test('a repeat gives the earlier launch, though an earlier candidate has room again, and findInstances finds it', async () => {
    const { aws, ec2, ids } = await launchedBefore({ MaxCount: 2 });
    expect(await outcome(launchFirstAvailable(inSubnets(ec2, { MaxCount: 2 }), keyed))).toMatchObject({
      value: { candidate: 1, Instances: ids },
      ms: 2150,
    });
    expect(aws.instances()).toHaveLength(2);
    expect(await success(findInstances(ec2, 'k'))).toMatchObject(ids);
    expect(await success(findInstances(ec2, 'other'))).toEqual([]);
  });

  test('a repeat finds it on another client, and in a list that was reordered', async () => {
    const { ec2, ids } = await launchedBefore();
    const other = world({ region: 'eu-west-1' });
    const [a, b, c] = inSubnets(ec2);
    expect(await success(launchFirstAvailable([...inSubnets(other.ec2), c, a, b], keyed))).toMatchObject({
      candidate: 5,
      Instances: ids,
    });
    expect(other.aws.instances()).toEqual([]);
  });

  test.each([
    [{ tagsAtLaunch: 'refused' }, {}],
    [{}, { tagging: 'after-launch' }],
  ] as const)('a repeat finishes the tags that the first call left: %j %j', async (account, options) => {
    const w = await launchedBefore(tagged, account, { ...options, timeoutMs: 600 });
    expect(untagged(w)).not.toEqual([]);
    await success(launchFirstAvailable(inSubnets(w.ec2, tagged), { ...keyed, ...options }));
    expect(untagged(w)).toEqual([]);
    expect(w.aws.instances()).toHaveLength(1);
  });

  test("a repeat finds a launch under candidates' own tokens, or one that runInstances made under the key", async () => {
    const w = crowded(['a']);
    const withTokens = (client) =>
      inSubnets(client).map(({ input }, i) => ({ client, input: { ...input, ClientToken: `t-${i}` } }));
    await success(launchFirstAvailable(withTokens(w.ec2)));
    await success(runInstances(w.ec2, inSubnets(w.ec2)[2].input, keyed));
    await vi.advanceTimersByTimeAsync(2000);
    const ec2 = new EC2Client(w.aws.clientConfig);
    expect((await success(launchFirstAvailable(withTokens(ec2)))).candidate).toBe(1);
    expect((await success(launchFirstAvailable(inSubnets(ec2), keyed))).candidate).toBe(2);
    expect(w.aws.instances()).toHaveLength(2);
  });

  test.each([
    [
      'may not look',
      'UnauthorizedOperation',
      ({ aws }) => aws.inject({ action: 'DescribeInstances', effect: 'denied' }),
      plain,
    ],
    [
      'finds its instance terminated',
      'InstanceStateError',
      ({ ec2, ids }) => success(ec2.send(new TerminateInstancesCommand({ InstanceIds: [ids[0].InstanceId] }))),
      plain,
    ],
    ['finds what none of its candidates would launch', 'InvalidInputError', () => {}, { InstanceType: 'm5.large' }],
  ])('a repeat that %s launches nothing', async (_, name, meanwhile, input) => {
    const w = await launchedBefore();
    await meanwhile(w);
    await vi.advanceTimersByTimeAsync(2000);
    expect((await failure(launchFirstAvailable(inSubnets(w.ec2, input), keyed))).error.name).toBe(name);
    expect(w.aws.instances()).toHaveLength(1);
  });
});

test('sixteen clients print no warning', async () => {
  const warn = vi.spyOn(process, 'emitWarning');
  const { aws } = world();
  const candidates = Array.from({ length: 16 }, () => ({ client: new EC2Client(aws.clientConfig), input: plain }));
  await success(launchFirstAvailable(candidates, { idempotencyKey: 'k' }));
  expect(warn).not.toHaveBeenCalled();
  warn.mockRestore();
});

test('the message lists ten candidates, and the error has all', async () => {
  const { ec2 } = crowded(['a', 'b', 'c']);
  const { error } = await failure(launchFirstAvailable([1, 2, 3, 4].flatMap(() => inSubnets(ec2))));
  expect([error.errors.length, error.message.match(/Candidate \d/g).length]).toEqual([12, 10]);
  expect(error.message).toContain('More are in error.errors');
});

test('of two clients that show an earlier launch, the candidate with its token is the one', async () => {
  const { aws, ec2 } = world();
  const input = (ClientToken: string) => ({
    ...plain,
    ImageId: 'resolve:ssm:/web',
    NetworkInterfaces: [{ DeviceIndex: 0, SubnetId: 'subnet-a' }],
    ClientToken,
  });
  await success(runInstances(ec2, input('second')));
  await vi.advanceTimersByTimeAsync(60_000);
  const candidates = [
    { client: new EC2Client(aws.clientConfig), input: input('first') },
    { client: ec2, input: input('second') },
  ];
  expect((await success(launchFirstAvailable(candidates))).candidate).toBe(1);
  expect(aws.instances()).toHaveLength(1);
});

test('under a key, of two clients of one region, a repeat names the candidate that launched', async () => {
  const { aws, ec2 } = world();
  aws.inject({ action: 'RunInstances', effect: FULL });
  const candidates = [new EC2Client(aws.clientConfig), ec2].map((client) => ({ client, input: plain }));
  const launch = async () => (await success(launchFirstAvailable(candidates, { idempotencyKey: 'k' }))).candidate;
  expect([await launch(), await launch(), aws.instances().length]).toEqual([1, 1, 1]);
});
