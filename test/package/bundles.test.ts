// Minified bundles, SDK included, each in a process of its own, over HTTP to a simulator that has no delays.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createSimulator, type Simulator } from 'aws-settle/testing';
import { build, type BuildOptions } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { environmentFor, serve } from '../support/http.js';
import { plain, PROFILE_REFUSAL } from '../support/world.js';

const INSTANT = { profiles: ['web'], propagationMs: 0, latencyMs: 0, idDelayMs: 0, volumeDelayMs: 0 };

/** Gives a function that runs a script beside the bundle. `afterRequest` can withhold a reply by returning true. */
async function deploy(aws: Simulator, entry: BuildOptions, afterRequest = () => false) {
  const cwd = mkdtempSync(join(tmpdir(), 'aws-settle-'));
  await build({ ...entry, bundle: true, minify: true, platform: 'node', outfile: join(cwd, 'index.js') });
  const { url, stop } = await serve(async (body) => {
    const { response } = await aws.clientConfig['requestHandler'].handle({ body });
    // With AWS's clock a minute ahead, findInstances takes each launch for old, and so does not watch it in real time.
    const headers = { date: new Date(Date.now() + 60_000).toUTCString() };
    return afterRequest() ? undefined : { ...response, headers };
  });
  onTestFinished(() => (stop(), rmSync(cwd, { recursive: true })));
  return (script: string) => promisify(execFile)(process.execPath, ['-e', script], { cwd, env: environmentFor(url) });
}

async function deployLambda(aws: Simulator, afterRequest?: () => boolean) {
  const run = await deploy(aws, { entryPoints: ['examples/lambda-deployer.ts'] }, afterRequest);
  return (fields = {}, leftMs = 60_000) => {
    const event = { deploymentId: 'd-1', imageId: 'ami-12345678', instanceProfile: 'web', ...fields };
    return run(`require('./index.js').handler(${JSON.stringify(event)}, { getRemainingTimeInMillis: () => ${leftMs} })
      .then((result) => console.log(JSON.stringify(result)))`);
  };
}

test('the Lambda deployer answers each kind of error, and finishes tags that are pending', async () => {
  const aws = createSimulator({ ...INSTANT, bootMs: 0, tagsAtLaunch: 'refused' });
  const invoke = await deployLambda(aws);
  const answer = async (...args: Parameters<typeof invoke>) => JSON.parse((await invoke(...args)).stdout);
  expect((await answer({ deploymentId: '${id}' })).status).toBe('failed');
  expect((await answer({}, 100)).status).toBe('try-again');

  aws.inject({ action: 'CreateTags', effect: 'denied' });
  const { status, pending, instanceIds } = await answer();
  expect(status).toBe('tags-pending');
  expect(await answer({ pending })).toEqual({ status: 'deployed', instanceIds });
  expect(aws.tagsOf(instanceIds[0])).toEqual({ Deployment: 'd-1' });
});

test('the Lambda deployer says `deployed` only for an instance that runs as the event asked', async () => {
  const aws = createSimulator({ ...INSTANT, volumeDelayMs: 400, bootMs: 60_000 });
  const invoke = await deployLambda(aws);
  const answer = async (...args: Parameters<typeof invoke>) => JSON.parse((await invoke(...args)).stdout);
  const last = () => [aws.instances().at(-1)!.InstanceId];
  for (const misspelt of [{ instanceProfile: undefined }, { subnetID: 'subnet-a' }])
    expect((await answer(misspelt)).status).toBe('failed');
  expect(aws.requests).toEqual([]);

  expect(await answer({}, 2000)).toMatchObject({ status: 'try-again', instanceIds: last() });
  aws.inject({ action: 'Boot', effect: { code: 'Client.InternalError', message: 'Client error on launch' } });
  expect(await answer({ deploymentId: 'd-2' })).toMatchObject({ status: 'failed', instanceIds: last() });
  expect((await answer({ deploymentId: 'd-2' })).status).toBe('failed');
});

test('the Lambda deployer, killed in mid-launch and invoked again, leaves one tagged instance', async () => {
  const aws = createSimulator({ ...INSTANT, bootMs: 0, tagsAtLaunch: 'refused' });
  const invoke = await deployLambda(aws, () => aws.instances().length > 0 && first.child.kill('SIGKILL'));

  const first = invoke();
  await expect(first).rejects.toMatchObject({ signal: 'SIGKILL' });
  const [{ InstanceId, BlockDeviceMappings = [] }] = aws.instances();
  expect(aws.tagsOf(InstanceId)).toEqual({});

  expect(JSON.parse((await invoke()).stdout)).toEqual({ status: 'deployed', instanceIds: [InstanceId] });
  expect(aws.instances()).toHaveLength(1);
  const ids = [InstanceId, ...BlockDeviceMappings.map(({ Ebs }) => Ebs?.VolumeId)];
  expect(ids.map(aws.tagsOf)).toEqual(Array(3).fill({ Deployment: 'd-1' }));
});

test('the plugin survives minification', async () => {
  const aws = createSimulator(INSTANT);
  aws.inject({ effect: PROFILE_REFUSAL });
  const contents = `
    import { EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
    import { getSettlePlugin } from './src/index.js';
    const ec2 = new EC2Client();
    ec2.middlewareStack.use(getSettlePlugin());
    ec2.send(new RunInstancesCommand(${JSON.stringify(plain)}));`;
  const run = await deploy(aws, { stdin: { contents, resolveDir: '.' } });
  await run(`require('./index.js')`);
  expect(aws.requests.map(({ outcome }) => outcome)).toEqual([PROFILE_REFUSAL.code, 'ok']);
});

test('waitUntil survives minification, and still names its operation', async () => {
  const contents = `
    import { EC2Client, waitUntilImageAvailable } from '@aws-sdk/client-ec2';
    import { waitUntil } from './src/wait/index.js';
    const wait = (id) => waitUntil(new EC2Client(), waitUntilImageAvailable, { ImageIds: [id] }, { timeoutMs: 3000 });
    wait('ami-12345678').then(({ Images }) => console.log(Images[0].State)).then(() => wait('ami-failed')).catch(({ message }) => console.log(message));`;
  const aws = createSimulator(INSTANT);
  aws.stub('DescribeImages', ({ ImageIds }) => ({
    Images: [{ State: ImageIds[0] === 'ami-failed' ? 'failed' : 'available' }],
  }));
  const run = await deploy(aws, { stdin: { contents, resolveDir: '.' } });
  expect((await run(`require('./index.js')`)).stdout).toMatch(/^available\nDescribeImages .* State is "failed"/);
});

test('the custom resource leaves no instance over, through repeats, updates and the rollback of an unknown outcome', async () => {
  const aws = createSimulator({ ...INSTANT, bootMs: 0 });
  let loseLaunches = false;
  const run = await deploy(
    aws,
    { entryPoints: ['examples/custom-resource.ts'] },
    () => loseLaunches && aws.requests.at(-1)?.action === 'RunInstances',
  );
  const responses: { Status: string; PhysicalResourceId: string; Reason?: string; Data: { InstanceId: string } }[] = [];
  const cloudFormation = await serve(async (body) => (responses.push(JSON.parse(body)), { statusCode: 200, body: '' }));
  onTestFinished(cloudFormation.stop);

  const small = { ImageId: 'ami-12345678', InstanceProfile: 'web' };
  async function deliver(RequestType: string, RequestId: string, fields = {}, leftMs = 60_000) {
    const names = { StackId: 'stack', LogicalResourceId: 'Web', ResponseURL: cloudFormation.url };
    const event = { RequestType, RequestId, ...names, ResourceProperties: small, ...fields };
    await run(`require('./index.js').handler(${JSON.stringify(event)}, { getRemainingTimeInMillis: () => ${leftMs} })`);
    return responses.at(-1)!;
  }
  const alive = () => aws.instances().flatMap(({ InstanceId, State }) => (State?.Name === 'running' ? InstanceId : []));

  for (const ResourceProperties of [{ ImageId: small.ImageId }, { ...small, SubnetID: 'subnet-a' }]) {
    expect((await deliver('Create', '0', { ResourceProperties })).Status).toBe('FAILED');
    expect(aws.requests).toEqual([]);
  }

  const created = await deliver('Create', '1');
  expect(created.Status).toBe('SUCCESS');
  expect(await deliver('Create', '1')).toEqual(created);
  expect(alive()).toEqual([created.Data.InstanceId]);

  const old = { PhysicalResourceId: created.PhysicalResourceId, OldResourceProperties: small };
  expect(await deliver('Update', '2', { ...old, ResourceProperties: { ...small, ServiceTimeout: '60' } })).toEqual({
    ...created,
    RequestId: '2',
  });
  const change = { ...old, ResourceProperties: { ...small, InstanceType: 't3.large' } };
  const updated = await deliver('Update', '3', change);
  expect(await deliver('Update', '3', change)).toEqual(updated);
  expect(alive()).toHaveLength(2);
  for (let i = 0; i < 2; i++) expect((await deliver('Delete', '4', old)).Status).toBe('SUCCESS');
  expect(alive()).toEqual([updated.Data.InstanceId]);
  await deliver('Delete', '5', { PhysicalResourceId: updated.PhysicalResourceId });

  loseLaunches = true;
  const { Status, Reason, PhysicalResourceId } = await deliver('Create', '6', {}, 1500);
  expect(Status).toBe('FAILED');
  expect(Reason).toContain('OutcomeUnknownError');
  expect(alive()).toHaveLength(1);
  expect((await deliver('Delete', '7', { PhysicalResourceId, ResourceProperties: {} })).Status).toBe('SUCCESS');
  expect(alive()).toEqual([]);
});

test("a bundle of runInstances has no other service's rules, and one of the plugin has no EC2 or Auto Scaling client", async () => {
  const bundle = async (contents: string) => {
    const options = {
      bundle: true,
      write: false,
      platform: 'node',
      format: 'esm',
      external: ['@aws-sdk/*'],
    } satisfies BuildOptions;
    return (await build({ ...options, stdin: { contents, resolveDir: '.' } })).outputFiles[0].text;
  };
  const [launch, plugin] = [
    await bundle("export { runInstances } from './src/index.ts'"),
    await bundle("export * from './src/plugin/index.ts'"),
  ];
  expect([launch, plugin].map((text) => /QueueDeletedRecently|CreateFunction/.test(text))).toEqual([false, true]);
  expect([launch, plugin].map((text) => /client-(ec2|auto-scaling)/.test(text))).toEqual([true, false]);
});
