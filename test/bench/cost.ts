import { execFileSync } from 'node:child_process';
import { buildSync } from 'esbuild';
import { contenders } from './contenders.js';
import { waits } from './crowds.js';
import { runOnce } from './measure.js';

export const cpuPerCall = (rounds: number): Record<string, { bare: number; ours: number }> =>
  JSON.parse(String(execFileSync(process.execPath, ['--no-warnings', 'test/bench/cpu.js', String(rounds)])));

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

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
export function startUp(client: string, entry: string, length: number) {
  const script = `const times = [performance.now()];
    for (const name of ['@aws-sdk/client-${client}', '${entry}']) await import(name), times.push(performance.now());
    console.log(JSON.stringify([times[1] - times[0], times[2] - times[1]]));`;
  const runs: number[][] = Array.from({ length }, () =>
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
