// Installs the package as users do, outside the checkout. The git URL gives the last commit, not the working tree.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };

const root = mkdtempSync(join(tmpdir(), 'aws-settle-'));
const tarball = join(root, `aws-settle-${manifest.version}.tgz`);
const peers = Object.keys(manifest.peerDependencies).map((name) => `${name}@${manifest.devDependencies[name]}`);

/** `npm run` leaves variables that would point a nested npm back at the checkout. */
const env = { ...process.env, npm_config_local_prefix: undefined, npm_config_prefix: undefined };
const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;

beforeAll(() => run('.', 'npm', 'pack', '--pack-destination', root));
afterAll(() => rmSync(root, { recursive: true }));

test('publint and attw find nothing', async () => {
  expect(await run('.', 'npx', 'publint', 'run', '--strict', tarball)).not.toMatch(/Errors|Warnings/);
  expect(await run('.', 'npx', 'attw', tarball)).toContain('No problems found');
});

describe.each([
  ['tarball', tarball],
  ['git', `git+${pathToFileURL('.').href.replace(/\/$/, '')}`],
])('installed from %s', (name, source) => {
  const app = join(root, name);
  const node = (...args: string[]) => run(app, process.execPath, '--no-experimental-require-module', ...args);

  beforeAll(async () => {
    mkdirSync(app);
    writeFileSync(join(app, 'package.json'), '{}');
    for (const script of ['main-job.cjs', 'fake-timers.cjs', 'blocks.cjs'])
      cpSync(`test/package/${script}`, join(app, script));
    await run(app, 'npm', 'install', '--no-audit', '--no-fund', source, ...peers);
  });

  test.each(['import', 'require'])('does the main job through %s', async (how) => {
    expect(JSON.parse(await node('main-job.cjs', how))).toEqual({
      tags: { Name: 'web' },
      outcomes: ['InvalidParameterValue', 'UnsupportedOperation', 'ok', 'ok', 'ok', 'ok'],
    });
  });

  test('a block from any entry point and format reaches the functions of any other', async () => {
    expect(JSON.parse(await node('blocks.cjs'))).toEqual({ pairs: 40, missed: [], inTesting: false });
  });

  test.each(['mts', 'cts'])('has exact types in a .%s file', async (extension) => {
    cpSync('test/package/types.ts', join(app, `types.${extension}`));
    const options = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
    const tsc = [resolve('node_modules/typescript/bin/tsc'), '--typeRoots', resolve('node_modules/@types')];
    expect(await node(...tsc, ...options, `types.${extension}`).catch(({ stdout }) => stdout || 'failed')).toBe('');
  });

  test.each(['import', 'require'])('loads through %s only the clients that an entry point needs', async (how) => {
    const clientsOf = async (entry: string) => {
      const script = `(async () => { await ${how}('${entry}'); console.log(Object.keys(require.cache).join()); })()`;
      return [entry, [...new Set((await node('-e', script)).match(/(?<=@aws-sdk\/client-)[\w-]+/g))].sort()];
    };
    const expected = {
      'aws-settle': ['auto-scaling', 'ec2'],
      'aws-settle/ec2': ['ec2'],
      'aws-settle/auto-scaling': ['auto-scaling'],
      'aws-settle/plugin': [],
      'aws-settle/wait': [],
    };
    expect(Object.fromEntries(await Promise.all(Object.keys(expected).map(clientsOf)))).toEqual(expected);
  });

  test.each(['import', 'require'])(
    'asks IAM in time under fake timers, though it loads it late, through %s',
    async (how) => {
      expect(JSON.parse(await node('fake-timers.cjs', how))).toEqual({ reason: 'not-found', inTime: true });
    },
  );

  test('and under a module loader, with a fake clock that runs until it has no timer', async () => {
    const script = `import { IAMClient } from '@aws-sdk/client-iam';
      import { waitForInstanceProfile } from 'aws-settle/ec2';
      import { createSimulator } from 'aws-settle/testing';
      import { install } from '${pathToFileURL(resolve('node_modules/@sinonjs/fake-timers/src/fake-timers-src.js')).href}';
      const clock = install({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
      const iam = new IAMClient(createSimulator({ profiles: ['web'] }).clientConfig);
      const [profile] = await Promise.all([waitForInstanceProfile(iam, 'web'), clock.runAllAsync()]);
      console.log(profile.InstanceProfileName);`;
    const tsx = pathToFileURL(resolve('node_modules/tsx/dist/loader.mjs')).href;
    expect(await node('--import', tsx, '--input-type=module', '-e', script)).toContain('web');
  });

  test.each([`export * from 'aws-settle'`, `module.exports = require('aws-settle')`])(
    'keeps the simulator out of a bundle of: %s',
    async (contents) => {
      const { metafile, outputFiles } = await build({
        stdin: { contents, resolveDir: app },
        bundle: true,
        write: false,
        metafile: true,
        platform: 'node',
        external: ['@aws-sdk/*'],
      });
      const files = Object.keys(metafile.inputs).join('\n');
      expect(outputFiles[0].text).toContain('function runInstances');
      expect(files).not.toContain('testing/');
    },
  );
});
