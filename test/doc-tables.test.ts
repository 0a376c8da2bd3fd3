import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LAUNCH_CALLS } from '../src/plugin/launch-calls.js';
import { RACES } from '../src/rules/races/index.js';
import { SERVICES } from '../src/testing/services.js';

/** The rows of the table whose heading has these cells. */
function tableIn(page: string, ...head: string[]) {
  const tables = readFileSync(page, 'utf8')
    .split('\n\n')
    .map((block) =>
      block
        .trim()
        .split('\n')
        .map((line) =>
          line
            .split('|')
            .slice(1, -1)
            .map((cell) => cell.trim()),
        ),
    );
  return tables.find(([first]) => String(first) === String(head))?.slice(2);
}

test("the plugin's page lists every rule, and each rule has a source", () => {
  const rows = Object.entries(RACES).flatMap(([service, races]) => {
    const distinct = new Map(races.map(({ about, wait }) => [about, `\`${wait}\``]));
    return [...distinct].map((row, i) => [i === 0 ? service : '', ...row]);
  });
  expect(tableIn('docs/plugin.md', 'Client', 'Refusal', 'Wait')).toEqual(rows);
  expect(
    Object.values(RACES)
      .flat()
      .filter(({ source }) => !source.startsWith('https://')),
  ).toEqual([]);
});

test("the plugin's page lists the calls around a launch", () => {
  expect(tableIn('docs/plugin.md', 'Client', 'Calls')).toEqual(
    Object.entries(LAUNCH_CALLS).map(([service, calls]) => [service, calls.join(', ')]),
  );
});

test("the simulator's page lists its actions, under their service", () => {
  const listed = tableIn('docs/testing.md', 'Service', 'About', 'Actions')?.flatMap(([service, , actions]) =>
    actions.split(', ').map((action) => `${service} ${action}`),
  );
  const known = Object.values(SERVICES).flatMap(({ name, actions }) =>
    Object.keys(actions).map((action) => `${name} ${action}`),
  );
  expect(listed?.sort()).toEqual(known.sort());
});
