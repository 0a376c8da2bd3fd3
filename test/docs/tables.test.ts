import { readdirSync, readFileSync } from 'node:fs';
import * as settle from 'aws-settle';
import * as testing from 'aws-settle/testing';
import { expect, test } from 'vitest';
import { AROUND_A_LAUNCH } from '../../src/plugin/launch-calls.js';
import { LISTED_RULES, type ListedRule } from '../../src/rules/listed.js';
import { SERVICES } from '../../src/testing/services.js';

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

test("the plugin's page lists each client that has a rule, under that rule's time", () => {
  const clientsWith = (holds: (race: ListedRule) => boolean) =>
    [...new Set(LISTED_RULES.filter(holds).map(({ service }) => service))]
      .sort((a, b) => a.localeCompare(b))
      .join(', ');
  expect(tableIn('docs/plugin-rules.md', 'Refusal', 'Clients', 'For')?.map(([, clients]) => clients)).toEqual([
    clientsWith(({ wait }) => wait === 'short'),
    clientsWith(({ wait }) => wait === 'long'),
    clientsWith(({ wait }) => wait === 'after'),
    clientsWith(({ wait }) => wait === 'teardown'),
    clientsWith(({ wait }) => wait === 'job'),
  ]);
});

test("the plugin's page lists the calls around a launch", () => {
  expect(tableIn('docs/plugin.md', 'Client', 'Calls')).toEqual(
    Object.entries(AROUND_A_LAUNCH).map(([service, calls]) => [service, calls.join(', ')]),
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

test('each export has a heading, and each function a signature and an example under it', () => {
  const sections = readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .flatMap((name) => readFileSync(`docs/${name}`, 'utf8').split(/^#+ /m));
  const isDocumented = (name: string) =>
    sections.some(
      (text) =>
        text.startsWith(`${name}\n`) &&
        (/^[A-Z]/.test(name) || (text.includes(`\`\`\`text\n${name}(`) && text.includes('```ts'))),
    );
  expect(Object.keys({ ...settle, ...testing }).filter((name) => !isDocumented(name))).toEqual([]);
});
