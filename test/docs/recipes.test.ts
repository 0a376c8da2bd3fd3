import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { CreateSecurityGroupCommand, EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SSMClient } from '@aws-sdk/client-ssm';
import { createAutoScalingGroup, getSettlePlugin, runInstances } from 'aws-settle';
import { expect, onTestFinished, test, vi } from 'vitest';
import { group, groupWorld } from '../support/groups.js';
import { reply } from '../support/proxy.js';
import { jsonError, SELF_CONTAINED } from '../support/services.js';
import { plain, success, useVirtualTime, world } from '../support/world.js';

useVirtualTime();

const sections = readFileSync('docs/recipes.md', 'utf8').split('\n## ').slice(1);

/** Runs the code under a heading with these variables, and with one plugin on the client. It gives what was printed. */
async function run(heading: string, client: { middlewareStack }, variables: object) {
  const [, code] = /^```ts\n([^]*?)^```/m.exec(sections.find((text) => text.startsWith(heading))!)!;
  const file = resolve(`.cache/recipes/${heading.replaceAll(' ', '-')}.ts`);
  mkdirSync('.cache/recipes', { recursive: true });
  writeFileSync(file, code);
  client.middlewareStack.use(getSettlePlugin());
  for (const [name, value] of Object.entries(variables)) vi.stubGlobal(name, value);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => (log.mockRestore(), void vi.unstubAllGlobals()));
  await success(import(file));
  return log.mock.calls.join('\n');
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
  expect(await run('Deploy and invoke a function', lambda, variables)).toBe('"hello"');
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
