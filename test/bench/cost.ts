import { execFileSync } from 'node:child_process';
import { CreateVolumeCommand, EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';
import { GetFunctionCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { getSettlePlugin, runInstances } from 'aws-settle';
import { createSimulator } from 'aws-settle/testing';
import { buildSync } from 'esbuild';
import { contenders } from './contenders.js';
import { waits } from './crowds.js';
import { launchInput, runOnce } from './measure.js';

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Real CPU time for two ways to make a call, in short alternating rounds, as the median round. */
async function compareCpu(...calls: (() => Promise<unknown>)[]) {
  const rounds: number[][] = [[], []];
  for (let round = 0; round < 200; round++) {
    for (const i of round % 2 ? [0, 1] : [1, 0]) {
      const before = cpuMs();
      for (let n = 0; n < 25; n++) await calls[i]();
      rounds[i].push((cpuMs() - before) / 25);
    }
  }
  const [bare, ours] = rounds.map(median);
  return { bare, ours };
}

/** Two clients whose handler answers at once. The second has the plugin. */
function clients<Client extends EC2Client | LambdaClient>(
  Client: new (config: object) => Client,
  answer: () => string,
) {
  const handle = async () => ({ response: { statusCode: 200, headers: {}, body: Buffer.from(answer()) } });
  const pair = [0, 1].map(() => new Client({ ...createSimulator().clientConfig, requestHandler: { handle } }));
  pair[1].middlewareStack.use(getSettlePlugin());
  return pair;
}

export async function cpuPerCall() {
  let id = 0;
  const [ec2] = clients(
    EC2Client,
    () =>
      '<RunInstancesResponse><instancesSet><item><instanceId>i-1</instanceId></item></instancesSet></RunInstancesResponse>',
  );
  const volumes = clients(
    EC2Client,
    () => `<CreateVolumeResponse><volumeId>vol-${id++}</volumeId></CreateVolumeResponse>`,
  );
  const lambdas = clients(LambdaClient, () => '{"Configuration":{"FunctionName":"f"}}');
  const Tags = ['Name', 'Team', 'Stage'].map((Key) => ({ Key, Value: 'web' }));
  const input = { ...launchInput('web'), TagSpecifications: [{ ResourceType: 'instance' as const, Tags }] };
  return {
    '`runInstances`': await compareCpu(
      () => ec2.send(new RunInstancesCommand(input)),
      () => runInstances(ec2, input),
    ),
    'the plugin on GetFunction': await compareCpu(
      ...lambdas.map((one) => () => one.send(new GetFunctionCommand({ FunctionName: 'f' }))),
    ),
    'the plugin on CreateVolume, which it takes note of': await compareCpu(
      ...volumes.map((one) => () => one.send(new CreateVolumeCommand({ Size: 1 }))),
    ),
  };
}

/** CPU and heap for each of many parallel calls, the SDK, the simulator and the virtual clock included. */
export async function growth(kind: 'launches' | 'waits', count: number) {
  const heap = () => (gc?.(), process.memoryUsage().heapUsed);
  const [heapBefore, cpuBefore] = [heap(), cpuMs()];
  let heapAtPeak = 0;
  const atPeak = () => void (heapAtPeak = heap());
  if (kind === 'waits') await waits(count, [6000, 8000], undefined, 0, atPeak)(1);
  else await runOnce({ launches: count, alone: true }, { propagationMs: 6000 }, contenders['aws-settle'], atPeak);
  return { cpuMs: (cpuMs() - cpuBefore) / count, kilobytes: (heapAtPeak - heapBefore) / count / 1000 };
}

/** In a new process, the time to import an SDK client, and then the time that an entry point of the build adds. */
export function startUp(client: string, entry: string) {
  const script = `const times = [performance.now()];
    for (const name of ['@aws-sdk/client-${client}', '${entry}']) await import(name), times.push(performance.now());
    console.log(JSON.stringify([times[1] - times[0], times[2] - times[1]]));`;
  const runs: number[][] = Array.from({ length: 7 }, () =>
    JSON.parse(String(execFileSync(process.execPath, ['--input-type=module', '-e', script]))),
  );
  return [0, 1].map((i) => median(runs.map((run) => run[i])));
}

/** What a minified handler grows by when it imports these names in place of a bare `send`. */
export function addedBytes(names: string, sdk: 'external' | 'bundled') {
  const size = (rest: string) =>
    buildSync({
      stdin: {
        contents: `export { EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2'; ${rest}`,
        resolveDir: '.',
      },
      bundle: true,
      minify: true,
      write: false,
      platform: 'node',
      format: 'esm',
      mainFields: ['module', 'main'],
      external: sdk === 'external' ? ['@aws-sdk/*'] : [],
    }).outputFiles[0].contents.length;
  return size(`export ${names} from './src/index.ts';`) - size('');
}
