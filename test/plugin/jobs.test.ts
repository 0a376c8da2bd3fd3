// The plugin runs nothing twice, and its waits leave the client's other calls alone.
import * as AS from '@aws-sdk/client-auto-scaling';
import { CreateTableCommand, DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { createAutoScalingGroup, withSettleOptions } from 'aws-settle';
import { describe, expect, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { behind, networkError, reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED, services } from '../support/services.js';
import {
  failure,
  many,
  outcome,
  plugged,
  PROFILE_REFUSAL,
  refusal,
  success,
  useVirtualTime,
} from '../support/world.js';

useVirtualTime();

const web = { AutoScalingGroupName: 'web' };

async function withGroup(options = {}) {
  const w = await groupWorld();
  await success(createAutoScalingGroup(w.autoScaling, group, { until: 'running' }));
  plugged(w.autoScaling, options);
  const send = (command) => w.autoScaling.send(command);
  return {
    ...w,
    send,
    start: () => send(new AS.StartInstanceRefreshCommand(web)),
    refreshes: async () =>
      (await success(w.autoScaling.send(new AS.DescribeInstanceRefreshesCommand(web)))).InstanceRefreshes!,
  };
}

describe('after a lost reply', () => {
  test.each([
    ['its own refresh', {}, undefined, 2],
    ['its own refresh, which the caller expects', { expect: ['busy'] }, undefined, 2],
    ['its own refresh, which a rule names', { rules: [{ code: 'InstanceRefreshInProgress' }] }, undefined, 2],
    ['throttles', { expect: ['throttled'] }, 'throttled', 3],
    ['a stale replica', {}, PROFILE_REFUSAL, 2],
  ])('StartInstanceRefresh meets %s, and ends as unknown', async (_, options, effect, requests) => {
    const { aws, start, sent, refreshes } = await withGroup(options);
    aws.inject({ effect: 'lost-reply' });
    if (effect) aws.inject({ action: 'StartInstanceRefresh', effect: effect as never, times: 100 });
    expect((await failure(start())).error.name).toBe('OutcomeUnknownError');
    expect(sent('StartInstanceRefresh')).toHaveLength(requests);
    expect(await refreshes()).toHaveLength(1);
  });

  test('StartInstanceRefresh is not sent again after a silence, in which its refresh may have ended', async () => {
    const { aws, start, refreshes } = await withGroup();
    aws.inject({ effect: 'hung-reply' });
    expect((await failure(start())).error.name).toBe('OutcomeUnknownError');
    expect(await refreshes()).toMatchObject([{ Status: 'Successful' }]);
  });

  test.each([
    ['AutoScaling.UpdateAutoScalingGroup', PROFILE_REFUSAL, undefined],
    [
      'AutoScaling.UpdateAutoScalingGroup',
      refusal('ScalingActivityInProgress', 'Scaling activity is in progress.'),
      'OutcomeUnknownError',
    ],
    ['EC2.CreateTags', refusal('InvalidInstanceID.NotFound', "The instance ID 'i-1' does not exist"), undefined],
    ['EC2.ReplaceIamInstanceProfileAssociation', refusal('InvalidAssociationID.NotFound', ''), 'OutcomeUnknownError'],
    [
      'Lambda.UpdateFunctionCode',
      refusal('ResourceConflictException', 'An update is in progress for resource: f'),
      'ResourceConflictException',
    ],
  ])('%s meets %j, and ends in %s', async (name, refused, ending) => {
    const { error } = await services().call(name, { FunctionName: 'f' }, (count) =>
      count === 1 ? 'lost' : count < 6 && refused,
    );
    expect(error?.name).toBe(ending);
  });
});

describe('a job that is running already', () => {
  const tenStarts = async (start) =>
    (await success(many(10, () => start().catch(({ name }) => name)))).filter(
      (end) => end === 'InstanceRefreshInProgressFault',
    );

  test('is the answer', async () => {
    const { start, refreshes, events } = await withGroup();
    expect(await tenStarts(start)).toHaveLength(9);
    expect(await refreshes()).toHaveLength(1);
    expect(events).toEqual([]);
  });

  test('is waited for once the script has cancelled it, by one call only', async () => {
    const { start, send, refreshes } = await withGroup();
    await success(start());
    await vi.advanceTimersByTimeAsync(3000);
    await success(send(new AS.CancelInstanceRefreshCommand(web)));
    expect(await tenStarts(start)).toHaveLength(9);
    expect(await refreshes()).toMatchObject([
      { Status: expect.stringMatching(/Pending|InProgress/) },
      { Status: 'Cancelled' },
    ]);
  });

  test.each([
    ['busy', true],
    ['in-use', false],
  ] as const)('is waited for under expect %s: %s', async (kind, ok) => {
    const { start } = await withGroup();
    await success(start());
    expect((await outcome(withSettleOptions({ expect: [kind] }, start))).ok).toBe(ok);
  });
});

test("calls that wait leave the client's retry quota to the others", async () => {
  let [isBusy, puts] = [true, 0];
  async function handle({ headers }) {
    if (headers['x-amz-target'].endsWith('PutItem'))
      return ++puts === 1 ? jsonError(500, 'InternalServerError', '') : reply(200, '{}');
    return isBusy
      ? jsonError(400, 'LimitExceededException', 'Too many operations for a given subscriber.')
      : reply(200, '{}');
  }
  const client = plugged(new DynamoDBClient({ ...SELF_CONTAINED, requestHandler: { handle } as never }));
  const tables = many(10, (i) => client.send(new CreateTableCommand({ TableName: `t${i}` } as never)));
  await vi.advanceTimersByTimeAsync(60_000);
  await success(client.send(new PutItemCommand({ TableName: 'other', Item: {} })));
  isBusy = false;
  expect((await success(tables))[0].$metadata.attempts).toBeGreaterThan(30);
});

test('after a lost reply, a connection that cannot be opened costs no try', async () => {
  const { aws, autoScaling } = behind(await withGroup(), ({ count }) => {
    if (count === 2) throw networkError('ECONNREFUSED');
  });
  aws.inject({ effect: 'lost-reply', times: 2 });
  const sent = plugged(autoScaling).send(new AS.UpdateAutoScalingGroupCommand({ ...web, MaxSize: 9 }));
  expect((await outcome(sent)).ok).toBe(true);
});
