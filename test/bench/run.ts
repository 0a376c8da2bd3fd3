// Prints the figures of docs/performance.md, and fails if a target is missed.
// --full adds what is slow and has no target: the peers, thousands of parallel calls, and more samples of each cost.
// --write does too, and updates the rows that the page has.
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { promisify } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { drawChart, type Panel } from './chart.js';
import { contenders } from './contenders.js';
import { addedBytes, cpuPerCall, growth, startUp } from './cost.js';
import { crowds, type Figures } from './crowds.js';
import { REQUEST_CAP, type Result } from './measure.js';
import { scenarios } from './scenarios.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
const write = process.argv.includes('--write');
const full = write || process.argv.includes('--full');

const figure = (value: number, digits = value < 5 ? 2 : value < 100 ? 1 : 0) =>
  value.toLocaleString('en', { maximumFractionDigits: digits });
const table = ([head, ...rows]: string[][]) =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');

function cell(result: Result | null) {
  if (!result) return 'not run';
  const { seconds, requests, failedShare, stopped } = result;
  if (stopped) return `stopped at ${figure(REQUEST_CAP)} requests`;
  const parts = [seconds && `${figure(seconds)} s`, failedShare && `**${figure(failedShare * 100, 0)}% fail**`];
  return `${parts.filter(Boolean).join(', ')} / ${figure(requests)}`;
}

const labels = full ? Object.keys(contenders) : ['aws-settle'];
const [crowdRows, ...columns]: [Figures[][], ...(Result | null)[][]] = await Promise.all(
  ['crowds', ...labels].map(async (label) => {
    const { stdout } = await promisify(execFile)(process.execPath, [
      ...process.execArgv,
      'test/bench/column.ts',
      label,
      full ? '--peers' : '',
    ]);
    return JSON.parse(stdout);
  }),
);

const missed = [];
const rows = [['Scenario', ...labels]];
const panels: Panel[] = [];
for (const [i, { name, target, charted }] of scenarios.entries()) {
  const results = columns.map((column) => column[i]);
  rows.push([name, ...results.map(cell)]);
  if (results[0]?.failedShare !== 0 || target?.(results[0]) === false) missed.push(name);
  const bars = results.flatMap((result, j) => {
    if (result?.failedShare !== 0) return [];
    const note = `${figure(result.seconds)} s on ${figure(result.requests, 0)} requests`;
    return { label: labels[j], seconds: result.seconds, note };
  });
  if (charted) panels.push({ title: name, bars });
}

const crowdTable = [['Scenario', 'Who', 'Time', 'Requests']];
for (const [i, { name, late, peers = {}, target }] of crowds.entries()) {
  if (target?.(crowdRows[i][0]) === false) missed.push(name);
  for (const [j, { seconds, ...requests }] of crowdRows[i].entries()) {
    const who = ['aws-settle', ...Object.keys(peers)][j];
    const counts = Object.entries(requests).map(([action, count]) => `${figure(count, 0)} ${action}`);
    crowdTable.push([j === 0 ? name : '', who, `${figure(seconds)} s${late ? ' late' : ''}`, counts.join(', ')]);
  }
}

execFileSync(process.execPath, ['scripts/build.js']);
const costs = [['Cost', 'Figure']];
for (const [what, { bare, ours }] of Object.entries(cpuPerCall(full ? 300 : 60))) {
  const more = `${figure((ours / bare - 1) * 100, 1)}% more`;
  costs.push([
    `CPU for one call: ${what}`,
    `${figure(ours)} ms, ${more} than the ${figure(bare)} ms of a bare \`send\``,
  ]);
}
for (const kind of ['launches', 'waits'] as const) {
  for (const count of full ? [3000, 30_000] : []) {
    const { cpuMs, kilobytes } = await growth(kind, count);
    costs.push([
      `CPU and heap for each of ${figure(count)} parallel ${kind}`,
      `${figure(cpuMs, 1)} ms, ${figure(kilobytes, 1)} KB`,
    ]);
  }
}
for (const [client, entry] of [
  ['ec2', 'aws-settle'],
  ['ec2', 'aws-settle/ec2'],
  ['auto-scaling', 'aws-settle/auto-scaling'],
  ['lambda', 'aws-settle/plugin'],
  ['lambda', 'aws-settle/wait'],
]) {
  const [alone, added] = startUp(client, entry, full ? 7 : 1).map((ms) => `${figure(ms, 0)} ms`);
  costs.push([`Start-up: \`${entry}\``, `adds ${added} to the ${alone} of client-${client}`]);
}
for (const [what, names, sdk] of [
  ['`runInstances`, SDK left out', '{ runInstances }', 'external'],
  ['`getSettlePlugin`, SDK left out', '{ getSettlePlugin }', 'external'],
  ['`waitUntil`, SDK left out', '{ waitUntil }', 'external'],
  ['everything, SDK left out', '*', 'external'],
  ['`runInstances`, SDK bundled', '{ runInstances }', 'bundled'],
] as const) {
  costs.push([`Added to a bundle: ${what}`, `${figure(addedBytes(names, sdk) / 1000, 1)} KB`]);
}

const sections = { times: rows, crowds: crowdTable, costs };
const machine = `Measured with Node ${process.versions.node} on ${cpus().length} cores of ${cpus()[0].model.trim()}.`;
console.log(await format([...Object.values(sections).map(table), machine].join('\n\n'), { parser: 'markdown' }));

if (write) {
  const filepath = 'docs/performance.md';
  let page = readFileSync(filepath, 'utf8');
  for (const [name, all] of Object.entries(sections)) {
    // A peer's row has no name, and goes with the one above it.
    const shown = all.filter((_, i) => page.includes(`| ${all.findLast(([cell], j) => cell && j <= i)![0]} `));
    const text = table(shown) + (name === 'costs' ? `\n\n${machine}` : '');
    page = page.replace(
      new RegExp(`(<!-- ${name} -->)[^]*(<!-- /${name} -->)`),
      (_, open, close) => `${open}\n\n${text}\n\n${close}`,
    );
  }
  writeFileSync(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
  writeFileSync('docs/performance.svg', drawChart(panels));
}
if (missed.length > 0) throw new Error(`Targets missed: ${missed.join('; ')}`);
