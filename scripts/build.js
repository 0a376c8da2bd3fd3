// Builds dist/esm and dist/cjs file by file, so that all entry points of a format share their classes and state.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';

const { resolve } = createRequire(import.meta.url);

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [resolve('typescript/bin/tsc'), '-p', 'scripts/tsconfig.build.json'], {
  stdio: 'inherit',
});

const commonJs = { format: 'cjs', platform: 'node', target: 'node20' };
cpSync('dist/esm', 'dist/cjs', { recursive: true, filter: (path) => !path.endsWith('.js') });
buildSync({ ...commonJs, entryPoints: ['dist/esm/**/*.js'], outdir: 'dist/cjs' });
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');

// p-retry is ESM-only and Lambda cannot require() that, so the one file that imports it takes it in, with its licences.
const licences = ['p-retry', 'is-network-error'].map(
  (name) => `/* ${name}\n\n${readFileSync(join(dirname(resolve(name)), 'license'), 'utf8')}*/`,
);
buildSync({
  ...commonJs,
  entryPoints: ['dist/esm/core/poll.js'],
  outfile: 'dist/cjs/core/poll.js',
  bundle: true,
  footer: { js: licences.join('\n') },
});
