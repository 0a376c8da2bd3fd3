// What a launch does when EC2 accepts it and attaches no profile.
import * as EC2 from '@aws-sdk/client-ec2';
import { runInstances } from 'aws-settle/ec2';
import { expect, test, vi } from 'vitest';
import { failure, outcome, success, useVirtualTime, withProfile, world } from '../support/world.js';

useVirtualTime();

const ready = { profiles: ['web'], propagationMs: 0 };
const keyed = { idempotencyKey: 'k' };

test('a reply without the profile makes the call go on until the instance runs with it', async () => {
  const { ec2 } = world({ ...ready, profileAtLaunch: 'dropped' });
  expect((await success(runInstances(ec2, withProfile()))).Instances).toMatchObject([
    { State: { Name: 'running' }, IamInstanceProfile: { Arn: expect.stringMatching(/web$/) } },
  ]);
});

test('if that cannot be done, the error has the ids', async () => {
  const { aws, ec2 } = world({ ...ready, profileAtLaunch: 'dropped' });
  aws.inject({ action: 'AssociateIamInstanceProfile', effect: 'denied' });
  const { error } = await failure(runInstances(ec2, withProfile()));
  expect(error).toMatchObject({ reason: 'no-profile', instanceIds: [aws.instances()[0].InstanceId] });
});

test("a fake's bare reply, and any stub's, resolves at once", async () => {
  const { aws, ec2, story } = world();
  aws.stub('RunInstances', () => ({ Instances: [{ InstanceId: 'i-1', State: { Name: 'pending' } }] }));
  await success(runInstances(ec2, withProfile()));
  expect(story()).toEqual(['RunInstances']);

  const send = vi.fn(async () => ({ Instances: [{ InstanceId: 'i-1', LaunchTime: new Date(), Placement: {} }] }));
  await success(runInstances({ send } as never, withProfile()));
  expect(send).toHaveBeenCalledTimes(1);
});

test.each([
  ['launched', undefined],
  ['running', 'no-profile'],
] as const)(
  'a repeat until %s does not put back a profile that was removed, even after a start',
  async (until, reason) => {
    const { ec2, sent } = world(ready);
    const { Instances } = await success(runInstances(ec2, withProfile(), { ...keyed, until: 'running' }));
    const InstanceIds = [Instances[0].InstanceId];
    const found = await success(ec2.send(new EC2.DescribeIamInstanceProfileAssociationsCommand({})));
    await success(
      ec2.send(new EC2.DisassociateIamInstanceProfileCommand(found.IamInstanceProfileAssociations![0] as never)),
    );
    await success(ec2.send(new EC2.StopInstancesCommand({ InstanceIds })));
    await vi.advanceTimersByTimeAsync(600_000);
    await success(ec2.send(new EC2.StartInstancesCommand({ InstanceIds })));

    expect((await outcome(runInstances(ec2, withProfile(), { ...keyed, until }))).error?.reason).toBe(reason);
    expect(sent('AssociateIamInstanceProfile')).toEqual([]);
  },
);
