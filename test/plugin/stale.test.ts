// The plugin waits behind the script's own changes, and sends no request again that would overwrite another's.
import { withSettleOptions } from 'aws-settle/plugin';
import { describe, expect, test, vi } from 'vitest';
import { row } from '../decisions/rows.js';
import { NEW_ROLE, ROLE, services } from '../support/services.js';
import { many, refusal, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const FunctionName = 'example-function';
const [UPDATING, ABORTED] = [row('lambda-config-in-progress'), row('s3-policy-aborted')];
const [CONCURRENT, NO_ROLE] = [row('apigw-concurrent'), row('lambda-create-role')];
const TOO_MANY = refusal(
  'TooManyUpdates',
  'There are concurrent updates for a resource that supports one update at a time.',
);
const stackIs = (name: string) =>
  refusal('ValidationError', `Stack [${name}] cannot be deleted while in status UPDATE_IN_PROGRESS`);
const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A thing that takes one change at a time, each for `ms`. `applied` has the inputs that it took, in order. */
function lock(refused, ms = 3000) {
  let freeAt = 0;
  const applied = [];
  const change = (aws, name: string, input: object) =>
    aws
      .send(name, input, () => {
        if (Date.now() < freeAt) return refused;
        freeAt = Date.now() + ms;
        return void applied.push(input);
      })
      .sent.then(
        () => 'ok',
        (error) => error.name,
      );
  return { change, applied };
}

describe("behind someone else's change", () => {
  test.each([
    ['Lambda.UpdateFunctionConfiguration', { FunctionName, Environment: { Variables: { A: '1' } } }, UPDATING],
    ['S3.PutBucketNotificationConfiguration', { Bucket: 'b', NotificationConfiguration: {} }, ABORTED],
    ['CloudFormation.DeleteStack', { StackName: 'prod' }, stackIs('prod')],
    ['Lambda.RemovePermission', { FunctionName, StatementId: 'a' }, row('lambda-permission-concurrent')],
    ['AutoScaling.UpdateAutoScalingGroup', { AutoScalingGroupName: 'web' }, row('cooldown-asked-for')],
  ])("%s gets AWS's error at once, and is told how to wait", async (name, input, refused) => {
    const aws = services();
    expect(await aws.call(name, input, () => refused)).toMatchObject({
      error: { message: refused.message },
      requests: 1,
      ms: 100,
    });
    expect(aws.events).toMatchObject([
      { type: 'gave-up', waitedMs: 0, message: expect.stringContaining("expect: ['busy']") },
    ]);
    expect(await withSettleOptions({ expect: ['busy'] }, () => aws.retries(name, input, refused))).toBe(true);
    expect(await services({ rules: [{ code: refused.code }] }).retries(name, input, refused)).toBe(true);
  });

  test.each([
    [
      'another stack',
      ['CloudFormation.DeleteStack', { StackName: 'old' }],
      ['CloudFormation.DeleteStack', { StackName: 'prod' }, stackIs('prod')],
    ],
    [
      'another function',
      ['Lambda.UpdateFunctionConfiguration', { FunctionName: 'other', Role: ROLE }],
      ['Lambda.UpdateFunctionConfiguration', { FunctionName, Role: ROLE }, UPDATING],
    ],
    [
      'another bucket',
      ['S3.PutBucketPolicy', { Bucket: 'a', Policy: '{}' }],
      ['S3.PutBucketPolicy', { Bucket: 'b', Policy: '{}' }, ABORTED],
    ],
    [
      'a namesake in another service',
      ['DynamoDB.CreateTable', { TableName: FunctionName }],
      ['Lambda.DeleteFunction', { FunctionName }, UPDATING],
    ],
    [
      'a namesake in another region',
      ['Lambda.CreateFunction', { FunctionName }, {}, { region: 'eu-west-1' }],
      ['Lambda.DeleteFunction', { FunctionName }, UPDATING],
    ],
  ])('a write to %s is no reason to wait', async (_, write, refused) => {
    const aws = services();
    await aws.write(...(write as [string]));
    expect(await aws.retries(...(refused as Parameters<typeof aws.retries>))).toBe(false);
  });

  test("a teardown under expect: ['in-use'] waits for a group that another process has shrunk", async () => {
    const aws = services({ expect: ['in-use'] });
    expect(
      await aws.retries(
        'AutoScaling.DeleteAutoScalingGroup',
        { AutoScalingGroupName: 'web' },
        row('delete-asg-activity'),
      ),
    ).toBe(true);
  });

  test('a write of long ago is no reason to wait', async () => {
    const aws = services();
    await aws.write('Lambda.UpdateFunctionCode', { FunctionName });
    await vi.advanceTimersByTimeAsync(170_000);
    expect(
      await aws.retries(
        'Lambda.DeleteAlias',
        { FunctionName: `arn:aws:lambda:us-east-1:111122223333:function:${FunctionName}`, Name: 'a' },
        UPDATING,
      ),
    ).toBe(true);
    await vi.advanceTimersByTimeAsync(190_000);
    expect(await aws.retries('Lambda.DeleteFunction', { FunctionName }, UPDATING)).toBe(false);
  });

  test.each([
    ['Lambda.UpdateFunctionConfiguration', { FunctionName, Timeout: 1 }, { FunctionName, MemorySize: 256 }, UPDATING],
    [
      'AutoScaling.UpdateAutoScalingGroup',
      { AutoScalingGroupName: 'web' },
      { AutoScalingGroupName: 'web' },
      row('cooldown-asked-for'),
    ],
  ])('two refused requests of %s do not vouch for each other', async (name, one, other, refused) => {
    const { change, applied } = lock(refused, 300);
    await success(change(services(), name, one));
    const aws = services();
    const ends = await success(Promise.all([change(aws, name, one), change(aws, name, other)]));
    expect([ends.includes('ok'), applied.length]).toEqual([false, 1]);
  });

  test.each([
    ['Lambda.UpdateFunctionCode', { FunctionName }, UPDATING],
    ['Lambda.UpdateFunctionConfiguration', { FunctionName }, row('lambda-invoke-pending')],
    ['Lambda.AddPermission', { FunctionName }, row('lambda-permission-concurrent')],
    ['Lambda.PublishVersion', { FunctionName }, UPDATING],
    ['S3.PutObject', { Bucket: 'b', Key: 'k', Body: 'x' }, ABORTED],
    [
      'DynamoDB.DeleteTable',
      { TableName: 't' },
      refusal('LimitExceededException', 'Too many operations for a given subscriber.'),
    ],
  ])('%s still waits', async (name, input, refused) => {
    expect((await services().call(name, input, (count) => count < 6 && refused)).ok).toBe(true);
  });
});

describe("behind the script's own change", () => {
  const method = (httpMethod: string) => ['APIGateway.PutMethod', { restApiId: 'api', resourceId: 'r', httpMethod }];
  const inline = (PolicyName: string) => ['IAM.PutRolePolicy', { RoleName: 'app', PolicyName, PolicyDocument: '{}' }];
  const configuration = (fields: object) => ['Lambda.UpdateFunctionConfiguration', { FunctionName, ...fields }];

  test('a configuration, then the code, then the configuration again all wait', async () => {
    const [aws, { change }] = [services(), lock(UPDATING)];
    for (const step of [
      configuration({ Timeout: 1 }),
      ['Lambda.UpdateFunctionCode', { FunctionName }],
      configuration({ Timeout: 2 }),
    ])
      expect(await success(change(aws, ...(step as [string, object])))).toBe('ok');
  });

  test.each([
    [
      'a timeout and a memory',
      UPDATING,
      [configuration({ Timeout: 1, Role: undefined }), configuration({ MemorySize: 256, Role: undefined })],
    ],
    [
      "a bucket's settings",
      ABORTED,
      ['Policy', 'Versioning', 'Tagging'].map((part) => [`S3.PutBucket${part}`, { Bucket: 'b' }]),
    ],
    ["an API's methods", CONCURRENT, ['GET', 'POST', 'PUT'].map(method)],
    ["a role's inline policies", CONCURRENT, ['a', 'b', 'c'].map(inline)],
    ['several parameters', TOO_MANY, ['a', 'b', 'c'].map((Name) => ['SSM.PutParameter', { Name, Value: Name }])],
    [
      "a queue's policy and its delay",
      CONCURRENT,
      [{ Policy: '{}' }, { DelaySeconds: '1' }].map((Attributes) => [
        'SQS.SetQueueAttributes',
        { QueueUrl: 'https://sqs.us-east-1.amazonaws.com/1/q', Attributes },
      ]),
    ],
  ])('%s pass in one Promise.all', async (_, refused, steps) => {
    const [aws, { change }] = [services(), lock(refused)];
    const ends = await success(Promise.all(steps.map(([name, input]) => change(aws, name as string, input as object))));
    expect(ends).toEqual(steps.map(() => 'ok'));
  });

  test('ten functions wait for one new role', async () => {
    const aws = services();
    await aws.write(...NEW_ROLE);
    const update = (i) =>
      aws.send(
        'Lambda.UpdateFunctionConfiguration',
        { FunctionName: `f${i}`, Role: ROLE },
        (count) => count < 3 + i && NO_ROLE,
      ).sent;
    expect(await success(many(10, update))).toHaveLength(10);
  });

  test.each([
    ['succeeds', undefined, 2],
    ['is refused', refusal('InvalidParameterValueException', 'No.'), 1],
  ])('a request is not sent again until a write that is in flight %s', async (_, answer, requests) => {
    const aws = services();
    const slow = aws.send('Lambda.UpdateFunctionCode', { FunctionName }, () => answer, {}, { latencyMs: 5000 });
    slow.sent.catch(() => {});
    const end = await aws.call(
      ...(configuration({ Timeout: 1 }) as [string, object]),
      (count) => count === 1 && UPDATING,
    );
    expect(end).toMatchObject({ ok: !answer, requests, ms: expect.toSatisfy((ms) => ms > 5000 && ms < 6500) });
  });
});

describe('a request that replaces a document', () => {
  const code = (version: number) => ({
    FunctionName,
    ...(version % 2 ? { S3Key: `v${version}` } : { ImageUri: `v${version}` }),
  });

  test.each([1, 2, 3, 4, 5, 6])('never takes the place of one that resolves after it began, case %d', async (shift) => {
    const [aws, { change, applied }] = [services(), lock(UPDATING, 5000 + 150 * shift)];
    const ends = await success(
      many(3, (i) => after(2000 * i).then(() => change(aws, 'Lambda.UpdateFunctionCode', code(i)))),
    );
    expect(ends.filter((end) => end === 'ok')).toHaveLength(2);
    expect(applied.at(-1)).toEqual(code(ends.lastIndexOf('ok')));
    expect(aws.events.at(-1)).toMatchObject({ type: 'gave-up', because: { operation: 'UpdateFunctionCode' } });
  });

  test("is sent again all the same under expect: ['busy']", async () => {
    const [aws, { change }] = [services({ expect: ['busy'] }), lock(UPDATING)];
    expect(await success(many(3, (i) => change(aws, 'Lambda.UpdateFunctionCode', code(i))))).toEqual([
      'ok',
      'ok',
      'ok',
    ]);
  });

  test('does not overwrite a field that a parallel request has set', async () => {
    const [aws, { change }] = [services(), lock(UPDATING)];
    const set = (i) =>
      change(aws, 'Lambda.UpdateFunctionConfiguration', {
        FunctionName,
        Environment: { Variables: { [`V${i}`]: '1' } },
      });
    expect(await success(many(2, set))).toEqual(['ok', UPDATING.code]);
  });

  test.each([100, 3000])(
    'gives way to a newer one while it waits for a role, if that takes %d ms',
    async (latencyMs) => {
      const aws = services({ expect: ['new-role'] });
      const policy = (Policy: string) => ({ Bucket: 'b', Policy });
      const noRole = refusal('MalformedPolicy', 'Invalid principal in policy');
      const older = aws.send('S3.PutBucketPolicy', policy('1'), (count) => count === 1 && noRole);
      const newer = after(200).then(
        () => aws.send('S3.PutBucketPolicy', policy('2'), undefined, {}, { latencyMs }).sent,
      );
      const ends = await success(Promise.allSettled([older.sent, newer]));
      expect([ends.map(({ status }) => status), older.bodies.length]).toEqual([['rejected', 'fulfilled'], 1]);
    },
  );
});
