import {
  CreateLaunchTemplateVersionCommand,
  CreateSecurityGroupCommand,
  DescribeLaunchTemplateVersionsCommand,
  EC2Client,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SSMClient } from '@aws-sdk/client-ssm';
import { createAutoScalingGroup, createLaunchTemplate, getSettlePlugin, runInstances } from 'aws-settle';
import { expect, test } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED } from '../support/services.js';
import { runSnippet } from '../support/snippets.js';
import { plain, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

/** Runs a recipe with these variables, and with one plugin on the client. It gives what was printed. */
function run(heading: string, client: { middlewareStack }, variables: object) {
  client.middlewareStack.use(getSettlePlugin());
  return runSnippet('recipes', heading, variables);
}

/** A stage that starts when it is first asked about, and says whether it has lasted its time. */
function delay(ms: number) {
  let endsAt: number | undefined;
  return () => Date.now() >= (endsAt ??= Date.now() + ms);
}

const json = (body: unknown) => reply(200, JSON.stringify(body));
const scripted = (handle: (request) => unknown) => ({
  ...SELF_CONTAINED,
  requestHandler: { handle: async (request) => handle(request) } as never,
});

test('deploy and invoke a function', async () => {
  const [roleIsReady, isActive] = [delay(8000), delay(5000)];
  const refusal = 'The role defined for the function cannot be assumed by Lambda.';
  const lambda = new LambdaClient(
    scripted(({ method, path }) => {
      if (method === 'GET') return json({ Configuration: { State: isActive() ? 'Active' : 'Pending' } });
      if (path.endsWith('invocations')) return json(isActive() ? 'hello' : 'too early');
      return roleIsReady() ? json({}) : jsonError(400, 'InvalidParameterValueException', refusal);
    }),
  );
  const variables = { lambda, FunctionName: 'f', Role: 'arn:aws:iam::111122223333:role/f', ZipFile: Buffer.from('z') };
  expect(await run('Deploy and invoke a Lambda function', lambda, variables)).toBe('"hello"');
});

test('make an image and launch from it', async () => {
  const { aws, ec2, sent } = world({ images: { 'ami-0000beef': [{ DeviceName: '/dev/xvda', Ebs: {} }] } });
  const isAvailable = delay(900_000);
  aws.stub('CreateImage', () => ({ ImageId: 'ami-0000beef' }));
  aws.stub('DescribeImages', () => ({ Images: [{ State: isAvailable() ? 'available' : 'pending' }] }));
  const printed = await run('Make an image and launch from it', ec2, { ec2, InstanceId: 'i-1', input: plain });
  expect(aws.instances()).toMatchObject([{ InstanceId: printed, ImageId: 'ami-0000beef', State: { Name: 'running' } }]);
  expect(sent('RunInstances')[0].atMs).toBeGreaterThan(900_000);
});

test('run an SSM command', async () => {
  const [isOnline, shows, hasRun] = [delay(40_000), delay(2000), delay(6000)];
  const answers = {
    DescribeInstanceInformation: () => json({ InstanceInformationList: isOnline() ? [{ PingStatus: 'Online' }] : [] }),
    SendCommand: () => (isOnline() ? json({ Command: { CommandId: 'c-1' } }) : jsonError(400, 'InvalidInstanceId', '')),
    GetCommandInvocation: () =>
      shows()
        ? json(hasRun() ? { Status: 'Success', StandardOutputContent: 'up 1 min' } : { Status: 'InProgress' })
        : jsonError(400, 'InvocationDoesNotExist', ''),
  };
  const ssm = new SSMClient(scripted(({ headers }) => answers[headers['x-amz-target'].split('.')[1]]()));
  expect(await run('Run an SSM command', ssm, { ssm, InstanceId: 'i-1' })).toBe('up 1 min');
});

test('wait for a field', async () => {
  const { aws, ec2 } = world();
  const [{ InstanceId }] = (await success(runInstances(ec2, plain))).Instances;
  const printed = await run('Wait for a field', ec2, { ec2, InstanceId });
  expect(printed).toMatch(/^198\./);
  expect(aws.instances()).toMatchObject([{ PublicIpAddress: printed }]);
});

test('tear down', async () => {
  const { ec2, story } = world();
  const { GroupId } = await success(ec2.send(new CreateSecurityGroupCommand({ GroupName: 'web', Description: 'web' })));
  const input = { ...plain, SecurityGroupIds: [GroupId!] };
  const [{ InstanceId }] = (await success(runInstances(ec2, input, { until: 'running' }))).Instances;
  await run('Tear down', ec2, { ec2, InstanceId, GroupId });
  expect(story().slice(-2)).toEqual(['DeleteSecurityGroup: DependencyViolation', 'DeleteSecurityGroup']);
});

test('finish a teardown that another process began', async () => {
  const { aws, ec2: earlier, sent } = world({ releaseMs: 600_000 });
  const { GroupId } = await success(
    earlier.send(new CreateSecurityGroupCommand({ GroupName: 'web', Description: 'web' })),
  );
  const [{ InstanceId }] = (
    await success(runInstances(earlier, { ...plain, SecurityGroupIds: [GroupId!] }, { until: 'running' }))
  ).Instances;
  await success(earlier.send(new TerminateInstancesCommand({ InstanceIds: [InstanceId] })));
  const ec2 = new EC2Client(aws.clientConfig);
  await run('Finish a teardown that another process began', ec2, { ec2, GroupId });
  expect(
    sent('DeleteSecurityGroup')
      .map(({ outcome }) => outcome)
      .slice(-2),
  ).toEqual(['DependencyViolation', 'ok']);
});

test('wait until a group serves traffic', async () => {
  const { aws, autoScaling } = await groupWorld();
  await success(createAutoScalingGroup(autoScaling, { ...group, TargetGroupARNs: ['arn:web'] }));
  const [isHealthy, asked] = [delay(90_000), new Set<string>()];
  const balancer = new ElasticLoadBalancingV2Client(
    scripted(({ body }) => {
      for (const id of body.match(/i-\w+/g)) asked.add(id);
      const target = `<member><TargetHealth><State>${isHealthy() ? 'healthy' : 'initial'}</State></TargetHealth></member>`;
      const result = `<DescribeTargetHealthResult><TargetHealthDescriptions>${target}</TargetHealthDescriptions></DescribeTargetHealthResult>`;
      return reply(200, `<DescribeTargetHealthResponse>${result}</DescribeTargetHealthResponse>`);
    }),
  );
  await run('Wait until a group serves traffic', balancer, { autoScaling, balancer });
  expect(isHealthy()).toBe(true);
  expect([...asked]).toEqual(aws.instances().map(({ InstanceId }) => InstanceId));
});

test("make a template version with a new image, which keeps the data volume's snapshot", async () => {
  const { ec2 } = world({ images: { 'ami-0123456789abcdef0': [{ DeviceName: '/dev/xvda', Ebs: {} }] } });
  const [root, data] = ['/dev/xvda', '/dev/sdf'].map((DeviceName) => ({
    DeviceName,
    Ebs: { VolumeSize: 30, SnapshotId: 'snap-1' },
  }));
  const template = {
    LaunchTemplateName: 'web',
    LaunchTemplateData: { KeyName: 'ops', BlockDeviceMappings: [root, data] },
  };
  await success(createLaunchTemplate(ec2, template));
  for (let i = 0; i < 2; i++) await success(ec2.send(new CreateLaunchTemplateVersionCommand(template)));

  expect(await run('Make a template version', ec2, { ec2 })).toBe('4');
  const { LaunchTemplateVersions } = await success(
    ec2.send(new DescribeLaunchTemplateVersionsCommand({ LaunchTemplateName: 'web', Versions: ['4'] })),
  );
  expect(LaunchTemplateVersions![0].LaunchTemplateData).toEqual({
    ImageId: 'ami-0123456789abcdef0',
    KeyName: 'ops',
    BlockDeviceMappings: [{ ...root, Ebs: { VolumeSize: 30 } }, data],
  });
});
