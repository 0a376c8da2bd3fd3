// How long a wait lasts, and how many requests it takes.
import { describe, expect, test, vi } from 'vitest';
import { row } from '../decisions/rows.js';
import { about, NEW_ROLE, ROLE, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

const NEW_WIDGET = ['Widgets.CreateWidget', { name: 'w' }] as const;
const NO_WIDGET = refusal('ResourceNotFoundException', 'Widget w not found');
const UNDER_WAY = refusal('ConflictException', 'Another operation is in progress.');
const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
const TERMINATE = ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }] as const;
const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const NOT_READY = refusal('ConflictException', 'The widget is not ready.');
const CANNOT_ASSUME = refusal('ValidationException', 'The service cannot assume the role.');
const group = ['EC2.DeleteSecurityGroup', { GroupId: 'sg-1' }, HELD] as const;

test('the default times are three minutes, and a minute unless propagationTimeoutMs is given', async () => {
  const seconds = async (id: string, options = {}) =>
    (await services(options).call('Lambda.CreateFunction', {}, () => row(id))).ms / 1000;
  expect(await seconds('lambda-config-in-progress')).toBeCloseTo(182, -0.8);
  expect(await seconds('lambda-create-role', { propagationTimeoutMs: 100_000 })).toBeCloseTo(101, -0.8);
});

describe("an inferred wait ends, with AWS's own error,", () => {
  test.each([
    { when: 'two minutes after its write', options: {}, ageMs: 50_000, refused: NO_WIDGET, seconds: 70 },
    { when: 'at once, if the write is older', options: {}, ageMs: 121_000, refused: NO_WIDGET, seconds: 0 },
    {
      when: 'propagationTimeoutMs after its write',
      options: { propagationTimeoutMs: 200_000 },
      ageMs: 150_000,
      refused: NO_WIDGET,
      seconds: 50,
    },
    {
      when: 'two minutes after its first refusal, if no write explains it',
      options: {},
      ageMs: 500_000,
      refused: UNDER_WAY,
      seconds: 120,
    },
  ])('$when', async ({ options, ageMs, refused, seconds }) => {
    const aws = services(options);
    await aws.write(...NEW_WIDGET);
    await vi.advanceTimersByTimeAsync(ageMs);
    const { error, ms } = await aws.call('Widgets.GetWidget', { name: 'w' }, () => refused);
    expect(error.name).toBe(refused.code);
    expect(ms / 1000).toBeGreaterThanOrEqual(seconds);
    expect(ms / 1000).toBeLessThan(seconds * 1.05 + 1);
  });

  test.each([
    { name: 'EC2.DeleteSecurityGroup', refused: HELD, again: TERMINATE, seconds: 180 },
    { name: 'Widgets.GetWidget', refused: NO_WIDGET, again: NEW_WIDGET, seconds: 120 },
    { name: 'Widgets.StartWidget', refused: UNDER_WAY, again: ['Widgets.UpdateWidget', { name: 'w' }], seconds: 120 },
    {
      name: 'EC2.RunInstances',
      refused: refusal('InvalidIPAddress.InUse', 'Address is in use.'),
      again: TERMINATE,
      seconds: 180,
    },
  ])('however often other calls write meanwhile: $name', async ({ name, refused, again, seconds }) => {
    const aws = services();
    if (refused !== UNDER_WAY) await aws.write(...(again as typeof NEW_WIDGET));
    const others = setInterval(() => aws.send(...(again as typeof NEW_WIDGET)), 50_000);
    const { ms } = await aws.call(name, { name: 'w' }, () => refused);
    clearInterval(others);
    expect(ms / 1000).toBeGreaterThan(seconds - 1);
    expect(ms / 1000).toBeLessThan(seconds + 10);
  });

  test('but no sooner than a listed rule would have it', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    await vi.advanceTimersByTimeAsync(110_000);
    const refused = refusal(
      'InvalidParameterValueException',
      'The role defined for the function cannot be assumed by Lambda.',
    );
    expect((await aws.call('Lambda.CreateFunction', { Role: ROLE }, () => refused)).ms).toBeGreaterThan(60_000);
  });
});

test('a teardown of 20 minutes takes at most 250 requests, and ends at most 20 s late', async () => {
  const aws = services({ teardownTimeoutMs: 1_500_000 });
  await aws.write('Lambda.DeleteFunction', { FunctionName: 'f' });
  const freeAt = Date.now() + 1_200_000;
  const { ok, ms, requests } = await aws.call('EC2.DeleteSecurityGroup', {}, () => Date.now() < freeAt && HELD);
  expect(ok).toBe(true);
  expect(requests).toBeLessThanOrEqual(250);
  expect(ms).toBeLessThanOrEqual(1_220_000);
});

test.each([
  { bytes: 10_000_000, mostUploads: 7, mostLateMs: 16_000 },
  { bytes: 100, mostUploads: 60, mostLateMs: 3000 },
])(
  "a body of $bytes bytes is sent at most $mostUploads times in a minute's wait",
  async ({ bytes, mostUploads, mostLateMs }) => {
    const passesAt = Date.now() + 60_000;
    const busy = refusal('ResourceConflictException', 'An update is in progress for resource: f', 409);
    const input = { FunctionName: 'f', ZipFile: Buffer.alloc(bytes) };
    const { ok, ms, requests } = await services().call(
      'Lambda.UpdateFunctionCode',
      input,
      () => Date.now() < passesAt && busy,
    );
    expect(ok).toBe(true);
    expect(requests).toBeLessThanOrEqual(mostUploads);
    expect(ms - 60_000).toBeLessThan(mostLateMs);
  },
);

describe('of several writes,', () => {
  test('the oldest ends a wait that needs them all', async () => {
    const aws = services();
    await aws.write('EC2.CreateSubnet', {}, { Subnet: { SubnetId: 'subnet-1' } });
    await pass(50);
    await aws.write('EC2.CreateSubnet', {}, { Subnet: { SubnetId: 'subnet-2' } });
    const refused = refusal('InvalidSubnetID.NotFound', "The subnet IDs 'subnet-2, subnet-1' do not exist");
    expect(await aws.waits('EC2.DescribeSubnets', {}, refused)).toEqual(about(70));
  });

  test('the newest ends a wait that any one would explain', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    await pass(50);
    await aws.write('IAM.CreateRole', { RoleName: 'logs' });
    const input = { roleArn: ROLE, logRoleArn: ROLE.replace('app', 'logs') };
    expect(await aws.waits('Widgets.CreateWidget', input, CANNOT_ASSUME)).toEqual(about(120));
  });

  test.each([
    [NEW_ROLE, ['IAM.PutRolePolicy', { RoleName: 'app' }], 'Widgets.CreateWidget', CANNOT_ASSUME, 120],
    [
      ['Widgets.CreateWidget', { name: 'w' }],
      ['Widgets.UpdateWidget', { name: 'w' }],
      'Widgets.StartWidget',
      NOT_READY,
      120,
    ],
    [
      ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }],
      ['Lambda.DeleteFunction', { FunctionName: 'f' }],
      group[0],
      HELD,
      180,
    ],
  ] as const)('the latest counts: %j, then %j', async (first, second, name, refused, seconds) => {
    const aws = services();
    await aws.write(...(first as typeof NEW_ROLE));
    await pass(50);
    await aws.write(...(second as typeof NEW_ROLE));
    expect(await aws.waits(name, { name: 'w', roleArn: ROLE }, refused)).toEqual(about(seconds));
  });

  test('the one that allows the longest wait wins', async () => {
    const aws = services();
    await aws.write('Widgets.DeleteGadget', { name: 'g' });
    await aws.write('Widgets.UpdateWidget', { name: 'w' });
    const refused = refusal('ResourceInUseException', '');
    expect(await aws.waits('Widgets.DeleteWidget', { name: 'w' }, refused)).toEqual(about(180));
  });
});

test.each([
  ['Widgets.CreateWidget', CANNOT_ASSUME, refusal('ConflictException', 'Another operation is in progress.')],
  ['Widgets.CreateWidget', CANNOT_ASSUME, refusal('ValidationException', 'Another operation is in progress.')],
  [
    'Lambda.CreateFunction',
    refusal('InvalidParameterValueException', 'Another operation is in progress.'),
    refusal('InvalidParameterValueException', 'The provided principal was invalid.'),
  ],
])('on %s, a second race gets its own time, case %#', async (name, first, second) => {
  const aws = services();
  if (first === CANNOT_ASSUME) await aws.write(...NEW_ROLE);
  const at = Date.now();
  const answer = () => (Date.now() < at + 100_000 ? first : Date.now() < at + 150_000 && second);
  expect((await aws.call(name, { roleArn: ROLE }, answer)).ok).toBe(true);
});

test('a mistake that follows a race, under the same code, ends the wait', async () => {
  const aws = services();
  await aws.write(...NEW_ROLE);
  const mistake = refusal('ValidationException', 'The size must be between 1 and 9.');
  const end = await aws.call('Widgets.CreateWidget', { roleArn: ROLE }, (count) =>
    count < 3 ? CANNOT_ASSUME : mistake,
  );
  expect(end).toMatchObject({ requests: 3, error: { message: mistake.message } });
});
