// The plugin tells a race from a mistake by what the script has just done.
import { AddRoleToInstanceProfileCommand, CreateInstanceProfileCommand, CreateRoleCommand } from '@aws-sdk/client-iam';
import { getSettlePlugin, runInstances, waitForInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { Memory } from '../../src/plugin/memory.js';
import { effectsOf } from '../../src/plugin/writes.js';
import { isWrite } from '../../src/rules/naming.js';
import reports from '../data/aws-reports.json' with { type: 'json' };
import scripts from '../data/aws-scripts.json' with { type: 'json' };
import { MISTAKES, NEW_ROLE, RACES, ROLE } from '../support/other-services.js';
import { callOf, type ErrorText, firstDecision, services } from '../support/services.js';
import { plain, plugged, refusal, success, useVirtualTime, withProfile, world } from '../support/world.js';

useVirtualTime();

describe('a refusal after the calls that came before it', () => {
  test.each([...scripts, ...reports])('$id: $expect, by $rule', async (row) => {
    const aws = services();
    const config = { credentials: { accessKeyId: 'test', secretAccessKey: 'test' } };
    for (const before of row.before) await aws.write(callOf(before), before.input, before.output, config);
    const [passesAt, decision] = [Date.now() + 45_000, firstDecision()];
    const end = await aws.call(callOf(row), row.input, () => Date.now() < passesAt && row, {}, config);
    expect(decision().rule).toBe(row.rule);
    // The SDK makes three attempts on a 5xx by itself.
    const instant = { ok: false, requests: row.status < 500 ? 1 : 3 };
    if (row.expect !== 'look-alike') expect(end).toMatchObject(row.expect === 'retry' ? { ok: true } : instant);
  });
});

describe.each([...Object.entries(RACES), [undefined, MISTAKES] as const])(
  'on a service with no rule, the wait is by %s',
  (rule, rows) => {
    test.each(rows.map(([before, name, input, code, message]) => ({ before, name, input, code, message })))(
      '$name: $code $message',
      async ({ before, name, input, code, message }) => {
        const aws = services();
        for (const call of before) await aws.write(...call);
        const decision = firstDecision();
        await aws.call(name, input, (count) => count <= 3 && { code, message });
        expect(aws.events.some(({ type }) => type === 'retry') ? decision().rule : undefined).toBe(rule);
      },
    );
  },
);

const NEW_WIDGET = ['Widgets.CreateWidget', { name: 'w' }] as const;
const NO_WIDGET = refusal('ResourceNotFoundException', 'Widget w not found');
const CANNOT_ASSUME = refusal('ValidationException', 'The service cannot assume the role.');
const UNDER_WAY = refusal('ConflictException', 'Another operation is in progress.');
const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
const TERMINATE = ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }] as const;
const under = (accessKeyId: string, accountId?: string) => ({
  credentials: { accessKeyId, secretAccessKey: 'dummy', accountId },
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

describe('the retry event', () => {
  test.each([
    {
      write: NEW_WIDGET,
      name: 'Widgets.GetWidget',
      refused: NO_WIDGET,
      thing: 'w',
      words: 'CreateWidget made it 4.1 s ago.',
    },
    {
      write: NEW_ROLE,
      name: 'Widgets.CreateWidget',
      refused: CANNOT_ASSUME,
      thing: 'app',
      words: 'CreateRole made "app" 4.1 s ago.',
    },
    {
      write: TERMINATE,
      name: 'EC2.DeleteSecurityGroup',
      refused: HELD,
      thing: 'i-1',
      words: 'TerminateInstances ran 4.1 s ago, and may still free it.',
    },
  ])('says that $words', async ({ write, name, refused, thing, words }) => {
    const aws = services();
    await aws.write(...(write as typeof NEW_ROLE));
    await vi.advanceTimersByTimeAsync(4000);
    await aws.retries(name, { name: 'w', roleArn: ROLE }, refused);
    const because = { operation: write[0].split('.')[1], name: thing, ageMs: 4100 };
    expect(aws.events).toMatchObject([{ type: 'retry', because, message: expect.stringContaining(words) }]);
  });

  test('has no `because` where no write explains the refusal', async () => {
    const aws = services();
    await aws.retries('Widgets.GetWidget', {}, UNDER_WAY);
    expect(aws.events[0]).not.toHaveProperty('because');
  });

  test("names the write behind a function's refusal too", async () => {
    const { ec2, iam, events, onEvent } = world();
    const plugin = getSettlePlugin();
    for (const { middlewareStack } of [ec2, iam]) middlewareStack.use(plugin);
    const names = { RoleName: 'r', InstanceProfileName: 'web', AssumeRolePolicyDocument: '{}' };
    for (const Command of [CreateRoleCommand, CreateInstanceProfileCommand, AddRoleToInstanceProfileCommand])
      await success(iam.send(new Command(names) as never));
    await success(runInstances(ec2, withProfile(), { onEvent }));
    expect(events[0]).toMatchObject({ because: { operation: 'AddRoleToInstanceProfile', name: 'web' } });
  });
});

test('a function that waits for a new instance gives it longer than the grace time, and does not call it gone', async () => {
  const { ec2 } = world({ idDelayMs: 40_000 });
  const { Instances } = await success(runInstances(plugged(ec2), plain));
  const ids = Instances!.map(({ InstanceId }) => InstanceId!);
  const terminated = waitForInstances(ec2, ids, 'terminated', { timeoutMs: 60_000 }).catch(({ reason }) => reason);
  expect(await success(waitForInstances(ec2, ids, 'running'))).toHaveLength(1);
  expect(await success(terminated)).toBe('timeout');
});

test("`infer: false` leaves the listed rules and the user's", async () => {
  const aws = services({ infer: false, rules: [{ code: 'Mine' }] });
  await aws.write(...NEW_WIDGET);
  const get = (refused: ErrorText) => aws.retries('Widgets.GetWidget', { name: 'w' }, refused);
  expect({
    notFound: await get(NO_WIDGET),
    underWay: await get(UNDER_WAY),
    own: await get(refusal('Mine', '')),
    listed: await aws.retries('KMS.CreateKey', {}, refusal('MalformedPolicyDocumentException', 'invalid principals')),
  }).toEqual({ notFound: false, underWay: false, own: true, listed: true });
});

test.each([{ infer: 'no' }, { teardownTimeoutMs: -1 }, { teardownTimeoutMs: '5' }])(
  'the option %j is refused',
  (options) => {
    expect(() => getSettlePlugin(options as never)).toThrow(`options.${Object.keys(options)[0]}`);
  },
);

describe('accounts', () => {
  const NO_ROLE = refusal('NoSuchEntity', 'The role with name app cannot be found.', 404);
  test.each([
    { asker: 'the same credentials', writer: under('A'), reader: under('A'), waits: true },
    { asker: 'other credentials', writer: under('A'), reader: under('B'), waits: false },
    {
      asker: 'other credentials of the account',
      writer: under('A', '111122223333'),
      reader: under('B', '111122223333'),
      waits: true,
    },
    { asker: 'the account that its ARN showed', writer: under('A'), reader: under('B', '111122223333'), waits: true },
    { asker: 'another account', writer: under('A', '111122223333'), reader: under('B', '444455556666'), waits: false },
  ])('a plain name is new to $asker: $waits', async ({ writer, reader, waits }) => {
    const aws = services();
    await aws.write(NEW_ROLE[0], NEW_ROLE[1], NEW_ROLE[2], writer);
    expect(await aws.retries('IAM.GetRole', { RoleName: 'app' }, NO_ROLE, reader)).toBe(waits);
  });

  test('a full ARN holds anywhere, and a teardown only in its own account', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    await aws.write(...TERMINATE);
    const elsewhere = under('B', '444455556666');
    expect(await aws.retries('Widgets.CreateWidget', { roleArn: ROLE }, CANNOT_ASSUME, elsewhere)).toBe(true);
    expect(await aws.retries('EC2.DeleteSecurityGroup', {}, HELD, elsewhere)).toBe(false);
  });

  test('a role that was changed by its name is known by its ARN, unless a policy was only taken away', async () => {
    const waitsAfter = async (operation: string) => {
      const aws = services();
      await aws.write(`IAM.${operation}`, { RoleName: 'app' });
      return aws.retries('Widgets.CreateWidget', { roleArn: ROLE }, CANNOT_ASSUME);
    };
    expect({ attach: await waitsAfter('AttachRolePolicy'), detach: await waitsAfter('DetachRolePolicy') }).toEqual({
      attach: true,
      detach: false,
    });
  });
});

test("a terminated instance's interface and volumes are no longer new, and another's still are", async () => {
  const aws = services();
  const instance = (n: number) => ({
    InstanceId: `i-${n}`,
    NetworkInterfaces: [{ NetworkInterfaceId: `eni-${n}` }],
    BlockDeviceMappings: [{ Ebs: { VolumeId: `vol-${n}` } }],
  });
  await aws.write('EC2.RunInstances', {}, { Instances: [instance(1), instance(2)] });
  await aws.write('EC2.ModifyVolume', { VolumeId: 'vol-1' });
  await aws.write(...TERMINATE);
  const waits = (type: string, id: string) =>
    aws.retries(`EC2.Describe${type}s`, {}, refusal(`Invalid${type}.NotFound`, `The ID '${id}' does not exist`));
  expect({
    interface: await waits('NetworkInterface', 'eni-1'),
    volume: await waits('Volume', 'vol-1'),
    others: await waits('Volume', 'vol-2'),
  }).toEqual({ interface: false, volume: false, others: true });
});

describe('the memory', () => {
  const place = { service: 'Widgets', region: 'r', account: undefined, accessKeyId: 'A' };

  test('keeps a new role through 25,000 writes of a data call that it does not know for one, and stays bounded', () => {
    const memory = new Memory();
    memory.note('CreateRole', { ...place, service: 'IAM' }, { RoleName: 'app' }, {});
    for (let i = 0; i < 25_000; i++) memory.note('PutReading', place, { ReadingId: `r-${i}` }, {});
    const kept = (name: string) => memory.find(name, place, () => true) !== undefined;
    expect({ role: kept('app'), first: kept('r-0'), last: kept('r-24999') }).toEqual({
      role: true,
      first: false,
      last: true,
    });
  });

  test('keeps the newest waits in vain', () => {
    const memory = new Memory();
    for (let i = 0; i < 1000; i++) memory.noteWaitInVain(String(i), { serial: i, endedAt: 0, ms: 0, operations: [] });
    expect([memory.waitInVain('0'), memory.waitInVain('999')?.serial]).toEqual([undefined, 999]);
  });

  test('keeps one note for a write that is repeated', () => {
    const memory = new Memory();
    for (let i = 0; i < 100; i++) memory.note('UpdateWidget', place, { name: 'w' }, {});
    expect(memory.writes(place, () => true)).toHaveLength(1);
  });

  test.each([
    'PutItem',
    'BatchWriteItem',
    'PutObject',
    'DeleteObjects',
    'SendMessageBatch',
    'PutLogEvents',
    'Invoke',
    'Publish',
    'CreateTags',
    'AssumeRole',
  ])('takes no note of %s', (operation) => expect(isWrite(operation)).toBe(false));

  test.each([
    ['CreateAccessKey', { UserName: 'u' }, { AccessKey: { AccessKeyId: 'AKIA', SecretAccessKey: 'SECRET' } }],
    [
      'CreateFunction',
      { FunctionName: 'f', Environment: { Variables: { FunctionName: 'SECRET', Name: 'SECRET' } } },
      { Environment: { Variables: { Name: 'SECRET' } } },
    ],
    ['CreateSecret', { Name: 's', SecretString: 'SECRET', ClientRequestToken: 'SECRET' }, {}],
    ['PutParameter', { Name: 'p', Value: 'arn:SECRET' }, {}],
    ['CreatePartition', { TableName: 't', PartitionInput: { Values: ['SECRET'] }, Description: 'SECRET' }, {}],
    ['CreateKeyPair', { KeyName: 'k' }, { KeyMaterial: 'SECRET' }],
    ['CreateUpload', { name: 'u' }, { upload: { url: 'https://a/b?signature=SECRET' } }],
    ['UpdateLink', { linkId: 'l', ExternalId: 'SECRET', Url: 'https://me:SECRET@a' }, {}],
  ])('gets no secret from %s', (operation, input, output) => {
    const effects = JSON.stringify(effectsOf('Widgets', operation, input, output));
    expect(effects).toContain('"names":["');
    expect(effects).not.toContain('SECRET');
  });
});

// If a pattern were quadratic in the whole message, this would take minutes.
test.each([' ', 'a', 'A', "'", 'no ', 'cannot delete ', 'arn:', 'in the ', 'policy '])(
  'megabytes of %j are read like any message',
  async (part) => {
    const huge = part.repeat(2_000_000 / part.length);
    const aws = services();
    await aws.write(...NEW_ROLE);
    expect(await aws.retries('Widgets.CreateWidget', { name: huge }, refusal('ValidationException', huge))).toBe(false);
  },
);
