// What the events and the debug lines say.
import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { AddRoleToInstanceProfileCommand, CreateInstanceProfileCommand, CreateRoleCommand } from '@aws-sdk/client-iam';
import { getSettlePlugin, runInstances } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { NEW_ROLE, ROLE, services } from '../support/services.js';
import { PROFILE_REFUSAL, refusal, success, useVirtualTime, withProfile, world } from '../support/world.js';

useVirtualTime();

const NEW_WIDGET = ['Widgets.CreateWidget', { name: 'w' }] as const;
const NO_WIDGET = refusal('ResourceNotFoundException', 'Widget w not found');
const CANNOT_ASSUME = refusal('ValidationException', 'The service cannot assume the role.');
const UNDER_WAY = refusal('ConflictException', 'Another operation is in progress.');
const HELD = refusal('DependencyViolation', 'resource sg-1 has a dependent object');
const TERMINATE = ['EC2.TerminateInstances', { InstanceIds: ['i-1'] }] as const;
const NOT_READY = refusal('ConflictException', 'The widget is not ready.');
const create = (aws: ReturnType<typeof services>) =>
  aws.call('Widgets.CreateWidget', { roleArn: ROLE }, () => CANNOT_ASSUME);
const gaveUp = ({ events }: ReturnType<typeof services>) => events.filter(({ type }) => type === 'gave-up');
const saying = (words: string) => expect.stringContaining(words);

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

  test('says that a new role and a wrong one look alike, where only the text speaks for a race', async () => {
    const aws = services();
    await aws.retries('KMS.CreateKey', {}, refusal('MalformedPolicyDocumentException', 'invalid principals'));
    await aws.retries('Widgets.GetWidget', {}, UNDER_WAY);
    expect(aws.events.map(({ message }) => message.includes('look alike'))).toEqual([true, false]);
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

test('a retry event says whether the thing was not found', async () => {
  const aws = services();
  await aws.write('Widgets.CreateWidget', { name: 'w' });
  for (const refused of [NO_WIDGET, NOT_READY]) await aws.retries('Widgets.GetWidget', { name: 'w' }, refused);
  expect(aws.events).toMatchObject([{ reason: 'not-found' }, { reason: 'propagation' }]);
});

test('a wait in vain ends with one gave-up event, which names the write', async () => {
  const aws = services();
  await aws.write(...NEW_ROLE);
  const { ms } = await create(aws);
  expect(gaveUp(aws)).toEqual([aws.events.at(-1)]);
  expect(aws.events.at(-1)).toEqual({
    type: 'gave-up',
    operation: 'CreateWidget',
    waitedMs: ms - 100,
    elapsedMs: ms,
    because: { operation: 'CreateRole', name: 'app', ageMs: ms },
    message: saying('and the time for this race is up: The service cannot assume the role.'),
  });
});

test.each([
  ['Widgets.StartWidget', UNDER_WAY],
  ['EC2.RunInstances', PROFILE_REFUSAL],
])('so does a wait on %s that a deadline ends', async (name, refused) => {
  const aws = services({ timeoutMs: 450 });
  await aws.call(name, {}, () => refused);
  expect(gaveUp(aws)).toMatchObject([{ waitedMs: 350, message: saying('when the call ended') }]);
  expect(gaveUp(aws)[0]).not.toHaveProperty('because');
});

test('a refusal that reads like a race says that no write explains it, or that the write is too old', async () => {
  const aws = services();
  await create(aws);
  await aws.write(...NEW_ROLE);
  await vi.advanceTimersByTimeAsync(130_000);
  await create(aws);
  expect(aws.events).toMatchObject([
    { type: 'gave-up', waitedMs: 0, message: saying('new-identity: no write explains it') },
    {
      type: 'gave-up',
      waitedMs: 0,
      because: { operation: 'CreateRole' },
      message: saying('CreateRole "app" is 130 s old'),
    },
  ]);
});

test('a second wait that does not start says so', async () => {
  const aws = services({ propagationTimeoutMs: 1000 });
  for (let i = 0; i < 2; i++) await aws.call('Widgets.StartWidget', {}, () => UNDER_WAY);
  expect(gaveUp(aws)[1]).toMatchObject({ waitedMs: 0, message: saying('outlasted a whole wait 0.1 s ago') });
});

test('so does a race whose request cannot be repeated', async () => {
  vi.spyOn(console, 'warn').mockImplementationOnce(() => {});
  const aws = services();
  await aws.call(
    'S3.PutObject',
    { Bucket: 'b', Key: 'k', Body: Readable.from(['x']), ContentLength: 1 },
    () => UNDER_WAY,
  );
  await aws.call('KMS.CreateKey', {}, (count) => (count === 1 ? 'lost' : UNDER_WAY));
  expect(aws.events).toMatchObject([
    { waitedMs: 0, message: saying('its body is a stream') },
    { waitedMs: 0, message: saying('an attempt may have been carried out') },
  ]);
});

test.each([
  ['IAM.CreateRole', refusal('EntityAlreadyExists', 'Role with name app already exists.', 409)],
  ['Widgets.CreateWidget', refusal('ValidationException', 'RoleArn is required.')],
  ['S3.PutBucketPolicy', refusal('AccessDenied', 'Access Denied', 403)],
  ['EC2.RunInstances', refusal('UnauthorizedOperation', 'You are not authorized to perform this operation.', 403)],
  ['KMS.CreateKey', refusal('ThrottlingException', 'Rate exceeded')],
  ['IAM.GetRole', refusal('NoSuchEntity', 'The role with name app cannot be found.', 404)],
  ['IAM.DeleteRole', refusal('NoSuchEntity', 'The role with name app cannot be found.', 404)],
])('a plain mistake on %s gives no event', async (name, refused) => {
  const aws = services();
  await aws.call(name, { Bucket: 'b' }, () => refused);
  expect(aws.events).toEqual([]);
});

test('nor does a wait that passes give up', async () => {
  const aws = services();
  expect(await aws.retries('Widgets.StartWidget', {}, UNDER_WAY)).toBe(true);
  expect(gaveUp(aws)).toEqual([]);
});

test('NODE_DEBUG prints each decision with its reasons, and nothing of the request or the message', async () => {
  const run = (NODE_DEBUG: string) =>
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'test/support/debug-script.ts'], {
      env: { ...process.env, NODE_DEBUG },
    });
  const [{ stderr }, quiet] = await Promise.all([run('aws-settle'), run('')]);
  expect(
    stderr
      .replace(/^AWS-SETTLE \d+: /gm, '')
      .trim()
      .split('\n'),
  ).toEqual([
    'IAM.GetRole, "NoSuchEntity": wait (new-thing: 120 s from CreateRole "app")',
    'IAM.PutRolePolicy, "MalformedPolicyDocument": no wait (new-identity: the refusal reads as "malformed"; new-policy: the refusal reads as "malformed")',
  ]);
  expect(quiet.stderr + quiet.stdout).toBe('');
});
