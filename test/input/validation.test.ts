import { RunInstancesCommand, RunInstancesRequest$ } from '@aws-sdk/client-ec2';
import * as settle from 'aws-settle';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { shapeOf } from '../../src/sdk/schema.js';
import { group } from '../support/groups.js';
import { failure, outcome, plain, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const { createAutoScalingGroup, createLaunchTemplate, runInstances } = settle;

const ARN = 'arn:aws:iam::111122223333:instance-profile/web';
const tags = (...Tags: unknown[]) => ({ TagSpecifications: [{ ResourceType: 'instance', Tags }] });
const TAG = 'TagSpecifications[0].Tags';

const calls = {
  launch: ({ ec2 }, input) => runInstances(ec2, { ...plain, ...input }),
  template: ({ ec2 }, input) => createLaunchTemplate(ec2, { LaunchTemplateName: 'base', LaunchTemplateData: input }),
  group: ({ autoScaling }, input) => createAutoScalingGroup(autoScaling, { ...group, ...input }),
};

/** The error of a call that must be refused with no request. */
async function refused(call: keyof typeof calls, input: object, region?: string) {
  const w = world({ region });
  const { error } = await failure(calls[call](w, input));
  expect(error).toMatchObject({ name: 'InvalidInputError', created: 'no' });
  expect(w.aws.requests).toEqual([]);
  return error;
}

describe.each(['launch', 'template'] as const)('a %s', (call) => {
  test.each([
    [{ IamInstanceProfile: 'web' }, 'IamInstanceProfile', 'Arn, Name'],
    [{ IamInstanceProfile: ['web'] }, 'IamInstanceProfile', 'Arn, Name'],
    [{ IamInstanceProfile: [{ Name: 'web' }] }, 'IamInstanceProfile', 'Arn, Name'],
    [{ IamInstanceProfile: { name: 'web' } }, 'IamInstanceProfile.name', 'Write Name'],
    [{ IamInstanceProfile: { Name: 'web', Arn: ARN } }, 'IamInstanceProfile', 'Keep one'],
    [{ IamInstanceProfile: { Name: ARN } }, 'IamInstanceProfile.Name', 'as Arn'],
    [{ IamInstanceProfile: { Name: '/team/web' } }, 'IamInstanceProfile.Name', '"web"'],
    [{ IamInstanceProfile: { Name: 'web\n' } }, 'IamInstanceProfile.Name', 'no spaces'],
    [{ IamInstanceProfile: { Arn: 'web' } }, 'IamInstanceProfile.Arn', 'as Name'],
    [
      { IamInstanceProfile: { Arn: ARN.replace('instance-profile', 'role') } },
      'IamInstanceProfile.Arn',
      'holds the role',
    ],
    [
      { BlockDeviceMappings: [{ Ebs: { volumeSize: 8 } }] },
      'BlockDeviceMappings[0].Ebs.volumeSize',
      'Write VolumeSize',
    ],
    [{ BlockDeviceMappings: [{ VolumeSize: 8 }] }, 'BlockDeviceMappings[0].VolumeSize', 'Ebs.VolumeSize'],
    [{ BlockDeviceMappings: [{ Ebs: { VolumeSize: '8 GB' } }] }, 'BlockDeviceMappings[0].Ebs.VolumeSize', 'a number'],
    [
      { BlockDeviceMappings: [{ DeviceName: '/dev/sdf' }, { DeviceName: 'sdf' }] },
      'BlockDeviceMappings[1].DeviceName',
      'Merge',
    ],
    [{ SecurityGroupIds: 'sg-1' }, 'SecurityGroupIds', 'a list'],
    [{ SecurityGroupId: ['sg-1'] }, 'SecurityGroupId', 'Write SecurityGroupIds'],
    [{ tagSpecifications: tags({ Key: 'a' }).TagSpecifications }, 'tagSpecifications', 'Write TagSpecifications'],
    [{ Tags: [{ Key: 'Name', Value: 'web' }] }, 'Tags', 'Use TagSpecifications'],
    [{ TagSpecifications: [{ ResourceType: 'instance', Tags: { Name: 'web' } }] }, TAG, '{ Key, Value }'],
    [{ TagSpecifications: [{ Tags: [{ Key: 'a' }] }] }, 'TagSpecifications[0].ResourceType', "'instance'"],
    [tags({ Key: 'a' }, { Key: 'a' }), `${TAG}[1].Key`, 'Keep one'],
    [tags({ Key: 'aws:name' }), `${TAG}[0].Key`, 'Rename'],
    [tags({ Key: 'k'.repeat(129) }), `${TAG}[0].Key`, '128'],
    [tags({ Key: 'a', Value: 'v'.repeat(257) }), `${TAG}[0].Value`, '256'],
    [tags({ Key: 'a', Value: { toString: () => 'x' } }), `${TAG}[0].Value`, 'a string'],
    [tags(...Array.from({ length: 51 }, (_, i) => ({ Key: `k${i}` }))), `${TAG}[50]`, 'at most 50'],
    [tags({ Key: 'Name', Value: 'web-${stage}' }), `${TAG}[0].Value`, 'allowPlaceholders'],
    [tags({ Key: 'Name', Value: `web-${{}}` }), `${TAG}[0].Value`, 'allowPlaceholders'],
  ])('is refused, case %#, at $1', async (input, path, fix) => {
    const { issues } = await refused(call, input);
    const prefix = call === 'template' ? 'LaunchTemplateData.' : '';
    expect(issues).toEqual([{ path: prefix + path, problem: expect.any(String), fix: expect.stringContaining(fix) }]);
  });

  test.each([
    ['cn-north-1', 'aws-cn'],
    ['us-gov-west-1', 'aws-us-gov'],
  ])('in %s is given the ARN in %s', async (region, partition) => {
    const { message } = await refused(call, { IamInstanceProfile: { Arn: ARN } }, region);
    expect(message).toContain(ARN.replace('aws', partition));
  });
});

test.each([
  [{ LaunchTemplate: undefined }, 'LaunchTemplate'],
  [{ LaunchConfigurationName: 'old' }, 'LaunchConfigurationName'],
  [{ LaunchTemplate: 'base' }, 'LaunchTemplate'],
  [{ MinSize: 5 }, 'MaxSize'],
  [{ MinSize: '10', MaxSize: '9' }, 'MaxSize'],
  [{ DesiredCapacity: 1 }, 'DesiredCapacity'],
  [{ VPCZoneIdentifier: ['s-1'] }, 'VPCZoneIdentifier'],
  [{ Tags: { Name: 'web' } }, 'Tags'],
  [{ Tags: [{ Key: 'a', propagateAtLaunch: true }] }, 'Tags[0].propagateAtLaunch'],
  [{ Tags: [{ Key: 'a', Value: '${x}' }] }, 'Tags[0].Value'],
])('a group with %j is refused at %s', async (input, path) => {
  expect((await refused('group', input)).issues).toMatchObject([{ path }]);
});

test('one error lists every problem, a line for each, and never shows UserData', async () => {
  const input = { IamInstanceProfile: 'web', UserData: ['secret'], userData: 'secret', ...tags({ Key: 'aws:\n- x' }) };
  const { issues, message } = await refused('launch', input);
  expect(message.split('\n').slice(1)).toEqual(issues.map(({ path, problem, fix }) => `- ${path}: ${problem} ${fix}`));
  expect(issues).toHaveLength(4);
  expect(message).not.toContain('secret');
});

test('cyclic and absurdly deep input is refused at the stated limit', async () => {
  const cyclic: Record<string, unknown> = {};
  cyclic.Left = cyclic.Right = cyclic;
  const deep = Array.from({ length: 100_000 }).reduce((inner) => ({ inner }), {});
  for (const Placement of [cyclic, deep])
    expect((await refused('launch', { Placement })).message).toContain('32 levels');
});

test.each([undefined, null, 'text', []])('an input of %j is refused', async (input) => {
  expect((await failure(runInstances(world().ec2, input as never))).error.issues).toMatchObject([{ path: 'input' }]);
});

test.each([
  { KeyName: undefined, Tags: undefined, anything: undefined, IamInstanceProfile: { Name: undefined } },
  tags(
    { Key: 'Empty', Value: '' },
    { Key: 'empty' },
    { Key: '名前', Value: '🚀'.repeat(256) },
    { Key: 'Cost', Value: '$5 {x}' },
  ),
  { MinCount: '1', MaxCount: '1', EbsOptimized: 'true' },
  { BlockDeviceMappings: [{ DeviceName: '/dev/xvdcz', NoDevice: '' }] },
])('passes, case %#', async (input) => {
  expect((await success(calls.launch(world(), input))).Instances).toHaveLength(1);
});

test('placeholders pass with allowPlaceholders', async () => {
  const input = { ...plain, ...tags({ Key: 'Template', Value: '${name}' }) };
  const { Instances } = await success(runInstances(world().ec2, input as never, { allowPlaceholders: true }));
  expect(Instances?.[0].Tags).toEqual([{ Key: 'Template', Value: '${name}' }]);
});

test('an empty tag list means no tags', async () => {
  const w = world();
  await success(calls.launch(w, { ...tags(), Tags: [] }));
  expect(w.aws.requests[0].input).not.toHaveProperty('TagSpecifications');
});

test("a newer SDK's field passes, with an event", async () => {
  const { ec2, events, onEvent } = world();
  await success(runInstances(ec2, { ...plain, QuantumOptions: { Qubits: 2 } } as never, { onEvent }));
  expect(events[0]).toMatchObject({ type: 'unknown-field', path: 'QuantumOptions' });
});

/** Any value that the SDK's schema allows. */
function valuesOf(schema: unknown): fc.Arbitrary<unknown> {
  const shape = shapeOf(schema);
  if (shape.kind === 'list') return fc.array(valuesOf(shape.item), { minLength: 1, maxLength: 2 });
  if (shape.kind === 'object') {
    return fc.record(Object.fromEntries([...shape.members].map(([name, member]) => [name, valuesOf(member)])), {
      requiredKeys: [],
      noNullPrototype: true,
    });
  }
  if (shape.kind === 'date') return fc.date({ min: new Date(0), max: new Date('2100-01-01'), noInvalidDate: true });
  return shape.kind === 'number'
    ? fc.integer()
    : shape.kind === 'boolean'
      ? fc.boolean()
      : fc.string({ unit: 'grapheme' });
}

test('valid input is never refused or changed: it reaches the wire as the bare SDK would send it', async () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 12 }).filter((one) => !/^aws:|\$\{/i.test(one));
  const tagList = fc.uniqueArray(fc.record({ Key: text, Value: text }, { requiredKeys: ['Key'] }), {
    selector: ({ Key }) => Key,
    minLength: 1,
  });
  const name = fc.stringMatching(/^[\w+=,.@-]{1,128}$/);
  const ruled = fc.record({
    ImageId: fc.constant('ami-12345678'),
    ClientToken: fc.uuid(),
    MinCount: fc.constant(1),
    MaxCount: fc.integer({ min: 1 }),
    IamInstanceProfile: fc.oneof(fc.record({ Name: name }), fc.record({ Arn: name.map((one) => `${ARN}/${one}`) })),
    TagSpecifications: fc.tuple(fc.record({ ResourceType: fc.constantFrom('instance', 'volume'), Tags: tagList })),
  });
  const property = fc.asyncProperty(valuesOf(RunInstancesRequest$), ruled, async (free, rest) => {
    const input = { ...(free as typeof plain & { BlockDeviceMappings? }), ...rest };
    input.BlockDeviceMappings &&= input.BlockDeviceMappings.map((one, i) => ({ ...one, DeviceName: `/dev/sd${i}` }));
    const before = structuredClone(input);
    const { aws, ec2 } = world();
    aws.inject({ effect: 'denied', times: 2 });
    await outcome(ec2.send(new RunInstancesCommand(structuredClone(input))));
    expect((await failure(runInstances(ec2, input))).error.name).toBe('UnauthorizedOperation');
    expect(aws.requests[1].input).toEqual(aws.requests[0].input);
    expect(input).toEqual(before);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  [{ MinCount: 2 }, 'MinCount'],
  [{ MinCount: '10', MaxCount: '9' }, 'MinCount'],
  [{ ClientToken: 'x'.repeat(65) }, 'ClientToken'],
])('a launch with %j is refused at %s', async (input, path) => {
  expect((await refused('launch', input)).issues).toMatchObject([{ path }]);
});

test("a template's token may have the 128 characters that AWS allows it", async () => {
  const create = (length: number) =>
    outcome(
      createLaunchTemplate(world().ec2, {
        LaunchTemplateName: 'base',
        LaunchTemplateData: {},
        ClientToken: 'x'.repeat(length),
      }),
    );
  expect((await create(128)).ok).toBe(true);
  expect((await create(129)).error.name).toBe('InvalidInputError');
});

test('thousands of problems give a short message, and more values than the limit give one problem', async () => {
  const miscased = (length: number) => ({
    TagSpecifications: [
      { ResourceType: 'instance', Tags: Array.from({ length }, (_, i) => ({ key: `k${i}`, value: 'v' })) },
    ],
  });
  const { issues, message } = await refused('launch', { ['x'.repeat(100_000)]: 1, ...miscased(20_000) });
  expect(issues.length).toBeGreaterThan(40_000);
  expect(message.length).toBeLessThan(5000);
  expect(message.endsWith('more are in error.issues.')).toBe(true);
  for (const input of [miscased(40_000), { SecurityGroupIds: Array(2 ** 31) }])
    expect((await refused('launch', input)).issues).toMatchObject([{ problem: 'This has more than 100,000 values.' }]);
});

test.each([{ Name: undefined }, { Name: '' }, {}, ''])(
  'a profile of %j means none, with an event',
  async (IamInstanceProfile) => {
    const { ec2, events, onEvent } = world();
    await success(runInstances(ec2, { ...plain, IamInstanceProfile } as never, { onEvent }));
    expect(events[0]).toMatchObject({
      type: 'empty-profile',
      path: 'IamInstanceProfile',
      message: expect.stringContaining('IamInstanceProfile.Name'),
    });
  },
);

test("another service's client, or none, is refused by every function, and a bare { send } works", async () => {
  const { ec2, iam, aws } = world();
  for (const [name, call] of Object.entries(settle).filter(([name]) =>
    /^(run|create|waitFor(?!$)|find|check|resume)/.test(name),
  )) {
    for (const client of [name === 'waitForInstanceProfile' ? ec2 : iam, undefined, plain])
      expect((await failure((call as typeof runInstances)(client as never, plain))).error.issues, name).toMatchObject([
        { path: 'client' },
      ]);
  }
  expect((await failure(runInstances(ec2, plain, { iam: ec2 as never }))).error.issues).toMatchObject([
    { path: 'options.iam' },
  ]);
  expect(aws.requests).toEqual([]);
  const output = { Instances: [{ InstanceId: 'i-1' }] };
  expect(
    await success(runInstances({ send: async () => output } as never, { ...plain, ...tags({ Key: 'a' }) } as never)),
  ).toEqual(output);
});

test("only the first line of AWS's text is relayed, and not all of a long one", async () => {
  for (const message of ['Signature mismatch.\n\nx-amz-security-token:SECRET', `${'long '.repeat(200)}SECRET`]) {
    const { aws, ec2, events, onEvent } = world();
    aws.inject({ effect: { code: 'InternalError', message, status: 500 }, times: Infinity });
    const { error } = await failure(runInstances(ec2, plain, { onEvent }));
    expect(error.message).toContain(message.slice(0, 18));
    expect(JSON.stringify([error.message, events])).not.toContain('SECRET');
  }
});

test("a group's id among the names is refused, with the field for it", async () => {
  const { aws, ec2 } = world();
  const { error } = await failure(runInstances(ec2, { ...plain, SecurityGroups: ['web', 'sg-0123'] }));
  expect(error.issues).toMatchObject([{ path: 'SecurityGroups[1]', fix: 'Give it in SecurityGroupIds.' }]);
  expect(aws.requests).toEqual([]);
});

test.each([
  [{ InstanceMarketOptions: { SpotOptions: { ValidUntil: '2027-01-01' } } }, 'Give a Date'],
  [{ InstanceMarketOptions: { SpotOptions: { ValidUntil: new Date('soon') } } }, 'Give a Date'],
  [{ EbsOptimized: 'yes' }, 'Give a boolean'],
  [{ KeyNmae: 'k' }, 'Write KeyName'],
  [{ Subnet: 'subnet-1' }, 'Write SubnetId'],
])('%j is told to: %s', async (input, fix) => {
  expect((await refused('launch', input)).message).toContain(fix);
});

test('empty items of a list are left out', async () => {
  const { ec2, aws } = world();
  await success(runInstances(ec2, { ...plain, SecurityGroupIds: [undefined, 'sg-1', null, 'sg-2'] as never }));
  expect(aws.requests[0].input.SecurityGroupIds).toEqual(['sg-1', 'sg-2']);
});
