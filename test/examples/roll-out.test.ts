import { AutoScalingClient, DescribeInstanceRefreshesCommand } from '@aws-sdk/client-auto-scaling';
import { DescribeLaunchTemplateVersionsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { createAutoScalingGroup } from 'aws-settle';
import { expect, test } from 'vitest';
import { createHandler } from '../../examples/roll-out.js';
import { group, groupWorld } from '../support/groups.js';
import { contextWith, refusal, success, useVirtualTime } from '../support/world.js';

useVirtualTime();

const EVENT = { deploymentId: 'd-1', groupName: 'web', templateName: 'base', imageId: 'ami-new' };
const disk = [{ DeviceName: '/dev/xvda', Ebs: {} }];

/** Its refresh takes about 150 s, and each invocation has a minute in a new process. */
async function deployed() {
  const w = await groupWorld({ images: { 'ami-12345678': disk, 'ami-new': disk } });
  await success(createAutoScalingGroup(w.autoScaling, { ...group, DefaultInstanceWarmup: 60 }, { until: 'running' }));
  const invoke = (more = {}) =>
    createHandler(new EC2Client(w.aws.clientConfig), new AutoScalingClient(w.aws.clientConfig))(
      { ...EVENT, ...more },
      contextWith(60_000),
    );
  return {
    ...w,
    invoke,
    /** Invokes it for as long as it says to, and gives each answer. */
    async rollOut() {
      const answers = [await success(invoke())];
      while (answers.at(-1)!.status === 'continue')
        answers.push(await success(invoke({ refreshId: answers.at(-1)!['refreshId'] })));
      return answers;
    },
    async expectOneRollOut() {
      const versions = await success(w.ec2.send(new DescribeLaunchTemplateVersionsCommand(group.LaunchTemplate)));
      const refreshes = await success(
        w.autoScaling.send(new DescribeInstanceRefreshesCommand({ AutoScalingGroupName: 'web' })),
      );
      expect([versions.LaunchTemplateVersions!.length, refreshes.InstanceRefreshes!.length]).toEqual([2, 1]);
      const live = w.aws.instances().filter(({ State }) => State?.Name === 'running');
      expect(live.map(({ ImageId }) => ImageId)).toEqual(['ami-new', 'ami-new']);
    },
  };
}

test('it goes on across three invocations', async () => {
  const { rollOut, expectOneRollOut } = await deployed();
  expect((await rollOut()).map(({ status }) => status)).toEqual(['continue', 'continue', 'done']);
  await expectOneRollOut();
});

test('an event that comes twice at once, and again afterwards, rolls out once', async () => {
  const { invoke, rollOut, expectOneRollOut } = await deployed();
  expect(await success(Promise.all([invoke(), invoke()]))).toMatchObject([
    { status: 'continue' },
    { status: 'continue' },
  ]);
  await rollOut();
  expect(await rollOut()).toMatchObject([{ status: 'done' }]);
  await expectOneRollOut();
});

test.each(['CreateLaunchTemplateVersion', 'StartInstanceRefresh'])(
  'a lost reply to %s rolls out once',
  async (action) => {
    const { aws, rollOut, expectOneRollOut } = await deployed();
    aws.inject({ action, effect: 'lost-reply' });
    expect((await rollOut()).at(-1)!.status).toBe('done');
    await expectOneRollOut();
  },
);

test("a refresh that fails is a failure, in AWS's words", async () => {
  const { aws, rollOut } = await deployed();
  aws.inject({
    action: 'ScalingActivity',
    effect: refusal('', 'Your quota allows for 0 more running instance(s)'),
    times: Infinity,
  });
  expect(await rollOut()).toMatchObject([
    { status: 'continue' },
    { status: 'failed', message: expect.stringMatching(/Failed.*Your quota/) },
  ]);
});
