// A wait that had all its time and still ended in a refusal is not repeated.
import { withSettleOptions } from 'aws-settle/plugin';
import { describe, expect, test, vi } from 'vitest';
import { about, ROLE, services } from '../support/services.js';
import { refusal, useVirtualTime } from '../support/world.js';

useVirtualTime();

type Call = readonly [name: string, input?: object, output?: object];
const deleteDb: Call = ['RDS.DeleteDBInstance', { DBInstanceIdentifier: 'main' }];
const POLICY = 'arn:aws:iam::111122223333:policy/p';
const terminate = (id: string): Call => ['EC2.TerminateInstances', { InstanceIds: [id] }];

describe('a wait in vain', () => {
  const WRONG_ROLE = refusal(
    'InvalidParameterValueException',
    'The role defined for the function cannot be assumed by Lambda.',
  );
  const create = (aws: ReturnType<typeof services>, FunctionName = 'f', Role = ROLE, config?: object) =>
    aws.waits('Lambda.CreateFunction', { FunctionName, Role }, WRONG_ROLE, config);
  const deleteGroup = (aws: ReturnType<typeof services>, GroupId = 'sg-1') =>
    aws.waits(
      'EC2.DeleteSecurityGroup',
      { GroupId },
      refusal('DependencyViolation', `resource ${GroupId} has a dependent object`),
    );

  test('is paid for once by ten functions with one wrong role, whatever else the loop writes', async () => {
    const aws = services();
    const times = [];
    for (let i = 0; i < 10; i++) {
      await aws.write('SQS.CreateQueue', { QueueName: `f-${i}` });
      if (i === 5) await aws.write('IAM.CreateRole', { RoleName: 'other' });
      times.push(await create(aws, `f-${i}`));
    }
    expect(times).toEqual([about(60), ...Array(9).fill(0)]);
  });

  test('and once by a teardown loop', async () => {
    const aws = services();
    const times = [];
    for (let i = 0; i < 10; i++) {
      await aws.write('EC2.DetachNetworkInterface', { AttachmentId: `eni-attach-0123456${i}` });
      await aws.write('EC2.DeleteNetworkInterface', { NetworkInterfaceId: `eni-0123456${i}` });
      times.push(await deleteGroup(aws));
    }
    expect(times).toEqual([about(180), ...Array(9).fill(0)]);
    expect(await deleteGroup(aws, 'sg-2')).toEqual(about(180));
  });

  test('two kinds of delete in turn are paid for once each', async () => {
    const aws = services();
    const times = [];
    for (const call of [terminate('i-1'), deleteDb, terminate('i-2'), deleteDb]) {
      await aws.write(...call);
      times.push(await deleteGroup(aws));
    }
    expect(times).toEqual([about(180), about(180), 0, 0]);
  });

  test.each([
    [
      'RunInstances',
      { IamInstanceProfile: { Name: 'wbe' } },
      refusal('InvalidParameterValue', 'Invalid IAM Instance Profile name'),
      180,
    ],
    ['RunInstances', { KeyName: 'k' }, refusal('InvalidKeyPair.NotFound', "The key pair 'k' does not exist"), 15],
  ])('and so on %s with %j', async (name, input, refused, seconds) => {
    const aws = services();
    const launch = (SubnetId: string) => aws.waits(`EC2.${name}`, { ...input, SubnetId }, refused);
    expect([await launch('subnet-1'), await launch('subnet-2')]).toEqual([about(seconds), 0]);
  });

  test.each([
    ['with another role', (aws) => create(aws, 'f', `${ROLE}2`), 60],
    ['in another region', (aws) => create(aws, 'f', ROLE, { region: 'eu-west-1' }), 60],
    [
      'after a write to the role',
      (aws) => aws.write('IAM.UpdateAssumeRolePolicy', { RoleName: 'app' }).then(() => create(aws)),
      120,
    ],
    [
      'after a new version of a policy',
      (aws) => aws.write('IAM.CreatePolicyVersion', { PolicyArn: POLICY }).then(() => create(aws)),
      60,
    ],
    [
      'after a call with that role has passed',
      (aws) => aws.write('Lambda.CreateFunction', { FunctionName: 'g', Role: ROLE }).then(() => create(aws)),
      60,
    ],
    ['ten minutes later', (aws) => vi.advanceTimersByTimeAsync(600_000).then(() => create(aws)), 60],
    [
      'for another refusal',
      (aws) =>
        aws.waits(
          'Lambda.CreateFunction',
          { Role: ROLE },
          { ...WRONG_ROLE, message: 'The provided execution role does not have permissions to call X' },
        ),
      60,
    ],
  ])('does not count %s', async (_, again, seconds) => {
    const aws = services();
    await create(aws);
    expect(await again(aws)).toEqual(about(seconds));
  });

  test('nor after a second write of a kind that it has seen, if that is to the thing, even during the wait', async () => {
    const aws = services();
    const put = () => aws.send('IAM.PutRolePolicy', { RoleName: 'app' }).sent;
    await aws.write('IAM.PutRolePolicy', { RoleName: 'app' });
    setTimeout(put, 100_000);
    expect([await create(aws), await create(aws), await create(aws)]).toEqual([about(120), about(96), 0]);
  });

  test('nor if a deadline cut it short, or its time was shorter', async () => {
    for (const short of [{ timeoutMs: 5000 }, { propagationTimeoutMs: 5000 }]) {
      const aws = services();
      expect(await withSettleOptions(short, () => create(aws))).toEqual(about(5));
      expect(await create(aws)).toEqual(about(60));
    }
  });

  test('nor if a deadline cut it short after the shorter of two rules had run out', async () => {
    const aws = services();
    await aws.write('IAM.CreateRole', { RoleName: 'app' });
    expect(await withSettleOptions({ timeoutMs: 90_000 }, () => create(aws))).toEqual(about(90));
    expect(await create(aws)).toEqual(about(60));
  });

  test('still counts after a new version of a policy, if the refusal is not about access', async () => {
    const aws = services();
    await aws.write(...terminate('i-1'));
    await deleteGroup(aws);
    await aws.write(...terminate('i-2'));
    await aws.write('IAM.CreatePolicyVersion', { PolicyArn: POLICY });
    expect(await deleteGroup(aws)).toBe(0);
  });

  test('counts if its last requests were throttled', async () => {
    const aws = services();
    const throttledAt = Date.now() + 50_000;
    await aws.call('Lambda.CreateFunction', { Role: ROLE }, () =>
      Date.now() < throttledAt ? WRONG_ROLE : refusal('TooManyRequestsException', 'Rate exceeded', 429),
    );
    expect(aws.events.at(-1)).toMatchObject({ type: 'gave-up', message: expect.stringContaining(WRONG_ROLE.message) });
    expect(await create(aws)).toBe(0);
  });

  test('on a launch, the event names the race, and not the throttle that came last', async () => {
    const aws = services({ timeoutMs: 20_000 });
    const [race, throttle] = [
      refusal('InvalidParameterValue', 'Invalid IAM Instance Profile name'),
      refusal('RequestLimitExceeded', '', 503),
    ];
    await aws.call('EC2.RunInstances', {}, (count) => (count < 3 ? race : throttle));
    expect(aws.events.at(-1)).toMatchObject({ type: 'gave-up', message: expect.stringContaining(race.message) });
  });

  test('does not cut short a wait that began before it ended', async () => {
    const aws = services();
    const first = aws.send('Lambda.CreateFunction', { Role: ROLE }, () => WRONG_ROLE).sent.catch(() => {});
    await vi.advanceTimersByTimeAsync(30_000);
    expect(await create(aws)).toEqual(about(60));
    await first;
  });
});
