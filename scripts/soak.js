// Runs the fault property on fresh seeds: npm run soak -- COUNT [FIRST_SEED]
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';

const [count, first = String(randomInt(2 ** 30))] = process.argv.slice(2);
if (![count, first].every((text) => /^\d+$/.test(text))) {
  console.error('Usage: npm run soak -- COUNT [FIRST_SEED]');
  process.exit(2);
}
console.log(`Seeds ${first} to ${Number(first) + Number(count) - 1}.`);
const args = ['node_modules/vitest/vitest.mjs', 'run', '--project', 'unit', 'test/faults/'];
const env = { ...process.env, SOAK_COUNT: count, SOAK_FIRST: first };
process.exitCode = spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status ?? 1;
