// Builds dist/esm and dist/cjs in shared chunks: few files to read on a cold start, and one copy of each class and state.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buildSync } from 'esbuild';

const { resolve } = createRequire(import.meta.url);

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [resolve('typescript/bin/tsc'), '-p', 'scripts/tsconfig.build.json'], {
  stdio: 'inherit',
});
cpSync('dist/esm', 'dist/cjs', { recursive: true });

const node = { platform: 'node', target: 'node20' };
const entryPoints = ['', 'ec2/', 'auto-scaling/', 'plugin/', 'wait/', 'testing/'].map(
  (folder) => `src/${folder}index.ts`,
);
const chunked = { ...node, entryPoints, bundle: true, splitting: true, format: 'esm', chunkNames: 'chunks/[hash]' };
buildSync({ ...chunked, outdir: 'dist/esm', packages: 'external' });

// p-retry is ESM-only, and Lambda switches off require() of ES modules. So the CommonJS build carries a copy of it.
buildSync({ ...chunked, outdir: 'dist/cjs', external: ['@aws-sdk/*'] });
for (const name of ['p-retry', 'is-network-error']) cpSync(`node_modules/${name}/license`, `dist/cjs/licenses/${name}`);
// esbuild splits only ES modules, so the chunks are converted afterwards. import() becomes require(), which Jest needs.
const inPlace = { entryPoints: ['dist/cjs/**/*.js'], outdir: 'dist/cjs', allowOverwrite: true };
buildSync({ ...node, ...inPlace, format: 'cjs', supported: { 'dynamic-import': false } });
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
