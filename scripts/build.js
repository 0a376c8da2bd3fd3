// Builds dist/esm and dist/cjs file by file, so that all entry points of a format share their classes and state.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buildSync } from 'esbuild';

const { resolve } = createRequire(import.meta.url);

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [resolve('typescript/bin/tsc'), '-p', 'scripts/tsconfig.build.json'], {
  stdio: 'inherit',
});

cpSync('dist/esm', 'dist/cjs', { recursive: true, filter: (path) => !path.endsWith('.js') });
buildSync({ format: 'cjs', platform: 'node', target: 'node20', entryPoints: ['dist/esm/**/*.js'], outdir: 'dist/cjs' });
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
