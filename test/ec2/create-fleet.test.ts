import { type CreateFleetCommandInput, EC2Client, FleetLaunchTemplateOverridesRequest$ } from '@aws-sdk/client-ec2';
import { classifyError, createFleet, createLaunchTemplate } from 'aws-settle/ec2';
import { describe, expect, test, vi } from 'vitest';
import outcomes from '../data/aws-outcomes.json' with { type: 'json' };
import { group, groupWorld } from '../support/groups.js';
import { failure, outcome, refusal, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const fleet = (
  TotalTargetCapacity = 2,
  rest: object = {},
  Overrides: object[] = [{ InstanceType: 'm5.large' }, { InstanceType: 'c5.large' }],
) =>
  ({
    Type: 'instant',
    LaunchTemplateConfigs: [{ LaunchTemplateSpecification: group.LaunchTemplate, Overrides }],
    TargetCapacitySpecification: { TotalTargetCapacity },
    ...rest,
  }) as CreateFleetCommandInput;
const idsOf = (output) => output.Instances.flatMap(({ InstanceIds }) => InstanceIds);
const SHORTAGE = refusal(
  'InsufficientInstanceCapacity',
  'There is no Spot capacity available that matches your request.',
);

test('with nothing wrong, a fleet is one request', async () => {
  const { ec2, story, events, onEvent } = await groupWorld();
  const output = await success(createFleet(ec2, fleet(), { onEvent }));
  expect(story()).toMatchObject(['CreateFleet']);
  expect(events).toMatchObject([{ type: 'launched', instanceIds: idsOf(output) }]);
});

test.each(outcomes.filter(({ where }) => where === 'CreateFleet Errors[]'))(
  '$id: $expect',
  async ({ code, message, expect: treatment }) => {
    const { aws, ec2, sent } = await groupWorld({ emptyFleets: 'run-anew' });
    aws.inject({
      action: 'FleetLaunch',
      effect: { code: code!, message },
      times: treatment === 'ignore-if-launched' ? 1 : 2,
    });
    const { error } = await outcome(createFleet(ec2, fleet()));
    expect(aws.instances()).toHaveLength(treatment === 'fail' ? 0 : 2);
    expect(sent('CreateFleet')).toHaveLength(treatment === 'retry' ? 2 : 1);
    if (treatment !== 'fail') return expect(error).toBeUndefined();
    expect(error).toMatchObject({
      name: 'FleetError',
      created: 'no',
      instanceIds: [],
      output: { Errors: [{}, {}] },
      message: expect.stringContaining(message),
    });
  },
);

test.each([
  [refusal('RequestLimitExceeded', 'Request limit exceeded.')],
  [refusal('InvalidGroup.NotFound', '')],
  [refusal('InvalidParameterValue', 'Invalid IAM Instance Profile name')],
])('an empty fleet is tried again if $code is among its errors', async (effect) => {
  const { aws, ec2 } = await groupWorld();
  for (const one of [SHORTAGE, effect]) aws.inject({ action: 'FleetLaunch', effect: one });
  expect(idsOf(await success(createFleet(ec2, fleet())))).toHaveLength(2);
});

test('something that stays not found is a FleetError after the grace time, and a missing profile is diagnosed', async () => {
  const w = await groupWorld();
  w.aws.inject({
    action: 'FleetLaunch',
    effect: refusal('InvalidSubnetID.NotFound', "The subnet ID 's' does not exist"),
    times: Infinity,
  });
  const { error, ms } = await failure(createFleet(w.ec2, fleet()));
  expect(error.name).toBe('FleetError');
  expect(Math.floor(ms / 5000)).toBe(3);

  const { ec2, iam } = await groupWorld({ profiles: [] });
  const diagnosed = await failure(createFleet(ec2, fleet(), { iam }));
  expect(diagnosed.error).toMatchObject({
    reason: 'not-found',
    profile: 'web',
    message: expect.stringContaining('launch template "base"'),
  });
  expect(diagnosed.ms).toBeLessThan(20_000);
});

describe('capacity', () => {
  const weights = (...list: number[]) =>
    list.map((WeightedCapacity, i) => ({ InstanceType: `m${i}.large`, WeightedCapacity }));
  const mixed = (minimum: object) =>
    fleet(10, {
      TargetCapacitySpecification: {
        TotalTargetCapacity: 10,
        OnDemandTargetCapacity: 8,
        DefaultTargetCapacityType: 'spot',
      },
      ...minimum,
    });
  const inVcpus = { TargetCapacitySpecification: { TotalTargetCapacity: 8, TargetCapacityUnitType: 'vcpu' } };
  test.each([
    ['short', fleet(3), 2, false],
    ['at its Spot minimum', fleet(3, { SpotOptions: { MinTargetCapacity: 2 } }), 2, true],
    ['at its On-Demand minimum', fleet(3, { OnDemandOptions: { MinTargetCapacity: 2 } }), 2, true],
    ['below its minimum', fleet(3, { SpotOptions: { MinTargetCapacity: 2 } }), 1, false],
    ['full by weight', fleet(8, {}, weights(4)), 2, true],
    ['short by weight', fleet(2, {}, weights(0.5)), 3, false],
    ['short in vCPUs', fleet(8, inVcpus), 3, false],
    ['at its minimum in vCPUs', fleet(8, { ...inVcpus, SpotOptions: { MinTargetCapacity: 4 } }), 2, true],
    ['short of On-Demand, with a Spot minimum', mixed({ SpotOptions: { MinTargetCapacity: 2 } }), 2, false],
    ['short of Spot, with an On-Demand minimum', mixed({ OnDemandOptions: { MinTargetCapacity: 2 } }), 9, false],
    ['full in one market, and at its minimum in the other', mixed({ SpotOptions: { MinTargetCapacity: 1 } }), 9, true],
  ])('a fleet that is %s, even beside a profile error, is never sent again', async (_, input, after, ok) => {
    const { aws, ec2, sent } = await groupWorld();
    aws.inject({
      action: 'FleetLaunch',
      effect: refusal('InvalidParameterValue', 'Invalid IAM Instance Profile name'),
      after,
      times: Infinity,
    });
    const { error } = await outcome(createFleet(ec2, input));
    const instanceIds = aws.instances().map(({ InstanceId }) => InstanceId);
    expect(sent('CreateFleet')).toHaveLength(1);
    expect(instanceIds).toHaveLength(after);
    expect(error).toEqual(
      ok ? undefined : expect.objectContaining({ name: 'FleetError', created: 'yes', instanceIds }),
    );
  });

  test.each([
    ['m0.large', true],
    ['m1.large', false],
    [undefined, true],
  ])("where the reply has no weight, %s takes the request's, or cannot be counted", async (InstanceType, ok) => {
    const { aws, ec2 } = await groupWorld();
    aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Instances: [{ InstanceType, InstanceIds: ['i-1'] }] }));
    expect((await outcome(createFleet(ec2, fleet(4, {}, weights(4, 1))))).ok).toBe(ok);
  });

  test('a Spot minimum is not met by On-Demand instances, nor the target by that minimum', async () => {
    const { aws, ec2 } = await groupWorld();
    aws.inject({ action: 'FleetLaunch', effect: SHORTAGE, times: 2 });
    const { error } = await failure(createFleet(ec2, mixed({ SpotOptions: { MinTargetCapacity: 2 } })));
    expect(error.message).toMatch(/^The fleet launched an On-Demand capacity of 0, not 8/);
  });

  test.each([
    [0, ['CreateFleet']],
    [1, ['CreateFleet', 'DescribeFleets: InvalidFleetId.NotFound', 'DescribeFleets']],
  ])('a full fleet in vCPUs with %d errors takes %j', async (times, requests) => {
    const { aws, ec2, story } = await groupWorld();
    aws.inject({ action: 'FleetLaunch', effect: SHORTAGE, times });
    expect(idsOf(await success(createFleet(ec2, fleet(8, inVcpus))))).toHaveLength(4);
    expect(story()).toEqual(requests);
  });

  test.each(['SpotOptions', 'OnDemandOptions'])(
    'a fleet that stops at the MaxTotalPrice in %s is short',
    async (field) => {
      const { aws, ec2 } = await groupWorld();
      aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Instances: [{ InstanceIds: ['i-1'] }] }));
      aws.stub('DescribeFleets', () => ({ Fleets: [{ FulfilledCapacity: 2 }] }));
      const { error } = await failure(createFleet(ec2, fleet(8, { ...inVcpus, [field]: { MaxTotalPrice: '0.1' } })));
      expect(error).toMatchObject({ name: 'FleetError', instanceIds: ['i-1'] });
      expect(error.message).toContain('a capacity of 2, not 8');
    },
  );

  test('On-Demand capacity that EC2 has counted does not count as Spot', async () => {
    const { aws, ec2 } = await groupWorld();
    const Errors = [{ ErrorCode: SHORTAGE.code }];
    aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Errors, Instances: [{ InstanceIds: ['i-1'] }] }));
    aws.stub('DescribeFleets', () => ({ Fleets: [{ FulfilledCapacity: 9, FulfilledOnDemandCapacity: 8 }] }));
    const { error } = await failure(createFleet(ec2, mixed({ SpotOptions: { MinTargetCapacity: 2 } })));
    expect(error.message).toMatch(/^The fleet launched a Spot capacity of 1, not 2:/);
  });

  test('weights that are fractions add up to the target', async () => {
    const { aws, ec2 } = await groupWorld();
    const entry = (i) => ({
      InstanceIds: [`i-${i}`],
      LaunchTemplateAndOverrides: { Overrides: { WeightedCapacity: 0.1 } },
    });
    aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Instances: Array.from({ length: 10 }, (_, i) => entry(i)) }));
    expect(idsOf(await success(createFleet(ec2, fleet(1, {}, weights(0.1)))))).toHaveLength(10);
  });

  test('an override with an image from a parameter is told from another by its other fields', async () => {
    const { aws, ec2 } = await groupWorld();
    const Overrides = [
      { InstanceType: 'm5.large', ImageId: 'resolve:ssm:/web', WeightedCapacity: 1 },
      { InstanceType: 'c5.large', WeightedCapacity: 4 },
    ];
    const used = { Overrides: { InstanceType: 'm5.large', ImageId: 'ami-12345678' } };
    aws.stub('CreateFleet', () => ({
      FleetId: 'fleet-1',
      Instances: [{ InstanceIds: ['i-1'], LaunchTemplateAndOverrides: used }],
    }));
    expect((await failure(createFleet(ec2, fleet(4, {}, Overrides)))).error.message).toContain(
      'a capacity of 1, not 4',
    );
  });

  test.each([
    ['denied', () => Promise.reject({ code: 'UnauthorizedOperation' })],
    ['left at none', () => ({ Fleets: [{ FulfilledCapacity: 0 }] })],
  ])('with errors, unknown weights and a count that is %s, the error says so', async (_, answer) => {
    const { aws, ec2 } = await groupWorld();
    const Errors = [{ ErrorCode: SHORTAGE.code }];
    aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Errors, Instances: [{ InstanceIds: ['i-1'] }] }));
    aws.stub('DescribeFleets', answer);
    expect((await failure(createFleet(ec2, fleet(4, {}, weights(4, 1))))).error).toMatchObject({
      name: 'FleetError',
      created: 'yes',
      instanceIds: ['i-1'],
      message: expect.stringMatching(/i-1.*could not be counted.*ec2:DescribeFleets/),
    });
  });

  test.each([fleet(0), fleet(2, { Type: 'maintain' }), fleet(2, { Type: undefined })])(
    'is not counted in %j, which gets the retries',
    async (input) => {
      const { aws, ec2, story } = await groupWorld();
      aws.inject({ effect: 'lost-reply' });
      aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1' }));
      expect((await success(createFleet(ec2, input))).FleetId).toBe('fleet-1');
      expect(story()).toHaveLength(2);
    },
  );
});

describe.each(['replayed', 'run-anew'] as const)('where an empty fleet is %s', (emptyFleets) => {
  test('one key gives one fleet of instances, wherever the first process stopped', async () => {
    for (let timeoutMs = 0; timeoutMs < 5000; timeoutMs += 370) {
      const w = await groupWorld({ emptyFleets, propagationMs: 3000 });
      await outcome(createFleet(w.ec2, fleet(), { idempotencyKey: 'k', timeoutMs }));
      const repeat = () => success(createFleet(new EC2Client(w.aws.clientConfig), fleet(), { idempotencyKey: 'k' }));
      const [second, third] = [await repeat(), await repeat()];
      expect(w.aws.instances(), `stopped at ${timeoutMs} ms`).toHaveLength(2);
      expect(idsOf(third), `stopped at ${timeoutMs} ms`).toEqual(idsOf(second));
    }
  });

  test.each([true, false])(
    "a repeat does not wait again for the first call's empty fleets (may describe: %s)",
    async (mayDescribe) => {
      const w = await groupWorld({ emptyFleets, propagationMs: 20_000 });
      const first = await success(createFleet(w.ec2, fleet(), { idempotencyKey: 'k' }));
      await vi.advanceTimersByTimeAsync(5000);
      if (!mayDescribe) w.aws.inject({ action: 'DescribeFleets', effect: 'denied', times: Infinity });
      const again = await success(
        createFleet(w.ec2, fleet(), { idempotencyKey: 'k', propagationTimeoutMs: mayDescribe ? 0 : undefined }),
      );
      expect(idsOf(again)).toEqual(idsOf(first));
      expect(w.aws.instances()).toHaveLength(2);
    },
  );
});

test('a wrong date on a fleet that is run anew does not take the pause away', async () => {
  const w = await groupWorld({ emptyFleets: 'run-anew', propagationMs: 8000 });
  w.aws.stub('DescribeFleets', () => ({ Fleets: [{ CreateTime: new Date(0) }] }));
  await success(createFleet(w.ec2, fleet(), { idempotencyKey: 'k' }));
  expect(w.sent('CreateFleet').length).toBeLessThan(16);
});

// Users' keys outlive releases. If this test fails, a repeated deployment would launch twice: mend the code.
test('a key maps to these tokens, for ever', async () => {
  const { aws, ec2, sent } = await groupWorld();
  aws.inject({ action: 'FleetLaunch', effect: refusal('RequestLimitExceeded', ''), times: 4 });
  await success(createFleet(ec2, fleet(), { idempotencyKey: 'deploy/42 é🚀' }));
  const [first, second, third] = [
    'ca8eeba467d7452e01f948f9ce7045c5a8864b4d75835e9dff108c4560f14fd1',
    'a723def4de8ad29876629d95c8e913e6bf6071f5598f74fc686608f2f3f425df',
    '8f4ca40e4e17e813165bdb130e3ceec651cf84150a6ef32ce3b1933ada755cee',
  ];
  expect(sent('CreateFleet').map(({ input }) => input.ClientToken)).toEqual([first, first, second, second, third]);
});

test("until: 'running' waits for the instances, and gives them the template's profile", async () => {
  const { aws, ec2 } = await groupWorld({ profileAtLaunch: 'dropped' });
  await success(createFleet(ec2, fleet(), { until: 'running' }));
  expect(aws.instances()).toMatchObject(
    Array(2).fill({ State: { Name: 'running' }, IamInstanceProfile: { Arn: expect.any(String) } }),
  );
});

test.each([
  [fleet(2, { Tags: [{ Key: 'a' }] }), {}, 'Tags'],
  [
    fleet(2, { TagSpecifications: [{ ResourceType: 'fleet', Tags: [{ Key: 'aws:a' }] }] }),
    {},
    'TagSpecifications[0].Tags[0].Key',
  ],
  [fleet(2, {}, [{ subnetId: 's' }]), {}, 'LaunchTemplateConfigs[0].Overrides[0].subnetId'],
  [
    fleet(2, {}, [{ BlockDeviceMappings: [{ DeviceName: 'a' }, { DeviceName: 'a' }] }]),
    {},
    'LaunchTemplateConfigs[0].Overrides[0].BlockDeviceMappings[1].DeviceName',
  ],
  [fleet(2, { ClientToken: 'x'.repeat(65) }), {}, 'ClientToken'],
  [fleet(2, { Type: 'maintain' }), { until: 'running' }, 'options.until'],
])('is refused, case %#, at $2', async (input, options, path) => {
  const { aws, ec2 } = await groupWorld();
  expect((await failure(createFleet(ec2, input, options as never))).error.issues).toMatchObject([{ path }]);
  expect(aws.requests).toEqual([]);
});

test("classifyError reads a fleet's entries, and says whether another zone is worth a try", () => {
  const entries = [
    ...outcomes.slice(0, 4).map(({ code, message }) => ({ ErrorCode: code, ErrorMessage: message })),
    { ErrorCode: 'VcpuLimitExceeded', ErrorMessage: '' },
    { ErrorCode: 'MaxSpotInstanceCountExceeded' },
  ];
  expect(entries.map(classifyError)).toEqual([
    { kind: 'propagation', profile: 'web-profile' },
    { kind: 'other', reason: 'denied' },
    { kind: 'other', reason: 'capacity' },
    { kind: 'other', reason: 'capacity' },
    { kind: 'other', reason: 'quota' },
    { kind: 'other', reason: 'quota' },
  ]);
});

describe('a fleet with one pool full and another throttled', () => {
  const THROTTLE = { ErrorCode: 'RequestLimitExceeded', ErrorMessage: 'Request limit exceeded.' };
  const FULL = { ErrorCode: SHORTAGE.code, ErrorMessage: SHORTAGE.message };

  test.each([
    ['replayed', (ClientToken: string) => `fleet-${ClientToken}`],
    ['run anew', () => `fleet-${Date.now()}`],
  ])('gets the grace time, and then an error with both reasons, where it is %s', async (_, idOf) => {
    const { aws, ec2 } = await groupWorld();
    aws.stub('CreateFleet', ({ ClientToken }) => ({ FleetId: idOf(ClientToken), Errors: [THROTTLE, FULL] }));
    const { error, ms } = await failure(createFleet(ec2, fleet()));
    expect(error).toMatchObject({ name: 'FleetError', created: 'no' });
    expect(error.message.split('\n')[0]).toMatch(/Request limit exceeded.*no Spot capacity.*Nothing was launched\.$/);
    expect(ms).toBeGreaterThanOrEqual(15_000);
    expect(ms).toBeLessThan(22_000);
  });

  test('does not say "nothing was launched" while a lost reply leaves that open', async () => {
    const { aws, ec2, events, onEvent } = await groupWorld();
    aws.inject({ effect: 'lost-reply' });
    aws.stub('CreateFleet', () => ({ FleetId: `fleet-${Date.now()}`, Errors: [THROTTLE, FULL] }));
    const { error } = await failure(createFleet(ec2, fleet(), { onEvent }));
    expect(error).toMatchObject({ created: 'unknown', message: expect.stringContaining('no Spot capacity') });
    expect(JSON.stringify([error.message, error.cause.message, events])).not.toMatch(/nothing was|launched nothing/i);
  });
});

test('a fleet that is only throttled is waited for beyond the grace time', async () => {
  const { aws, ec2 } = await groupWorld({ emptyFleets: 'run-anew' });
  aws.inject({ action: 'FleetLaunch', effect: refusal('RequestLimitExceeded', ''), times: 40 });
  expect(await outcome(createFleet(ec2, fleet()))).toMatchObject({
    ok: true,
    ms: expect.toSatisfy((ms) => ms > 20_000),
  });
});

// The oldest SDK that we allow has no such field.
const overridesTakeProfile = FleetLaunchTemplateOverridesRequest$.flat().includes('IamInstanceProfile');

describe.runIf(overridesTakeProfile)("an override's profile", () => {
  const options = { profiles: ['web', 'a', 'b'], profileAtLaunch: 'dropped' as const };
  const [a, b] = ['a', 'b'].map((Name) => ({ IamInstanceProfile: { Name } }));
  /** The second override launches. */
  async function launchSecond(overrides: object[], template?: object) {
    const w = await groupWorld(options);
    w.aws.inject({ action: 'FleetLaunch', effect: SHORTAGE });
    const input = fleet(1, {}, overrides);
    if (template) {
      const LaunchTemplateName = 'other';
      await success(createLaunchTemplate(w.ec2, { LaunchTemplateName, LaunchTemplateData: template }));
      input.LaunchTemplateConfigs![0].LaunchTemplateSpecification = { LaunchTemplateName };
    }
    const { error } = await outcome(createFleet(w.ec2, input, { until: 'running' }));
    return { reason: error?.reason, profile: w.aws.instances()[0].IamInstanceProfile?.Arn?.split('/')[1] };
  }

  test.each([
    ['AvailabilityZoneId', 'use1-az1', 'use1-az2'],
    ['Priority', 1, 2],
    ['KeyName', 'one', 'two'],
  ])('is associated where only %s tells it from another', async (field, first, second) => {
    const overrides = [
      { ...a, [field]: first },
      { ...b, [field]: second },
    ];
    expect(await launchSecond(overrides)).toEqual({ profile: 'b' });
  });

  test('is not guessed where nothing does', async () => {
    expect(await launchSecond([a, b])).toEqual({ reason: 'no-profile' });
    expect(await launchSecond([a, { MaxPrice: '1' }], { ImageId: 'ami-12345678' })).toEqual({});
    expect(await launchSecond([b, b])).toEqual({ profile: 'b' });
  });

  test('is blamed on the override if it is mistyped', async () => {
    const { ec2, iam } = await groupWorld();
    const { error } = await failure(createFleet(ec2, fleet(1, {}, [{ IamInstanceProfile: { Name: 'wbe' } }]), { iam }));
    expect(error.message).toContain('It comes from LaunchTemplateConfigs[0].Overrides[0].');
  });
});

test.each([
  [0, 'No reason was given.'],
  [11, 'More are in error.output.Errors.'],
])('an empty fleet with %i errors says: %s', async (length, words) => {
  const { aws, ec2 } = await groupWorld();
  const Errors = Array.from({ length }, (_, i) => ({ ErrorCode: `Code${i}`, ErrorMessage: 'No.' }));
  aws.stub('CreateFleet', () => ({ FleetId: 'fleet-1', Errors, Instances: [{ InstanceIds: [] }] }));
  expect((await failure(createFleet(ec2, fleet()))).error.message).toContain(words);
});
