import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { success } from './world.js';

/** The first code block in a language under a heading of the manual. */
export function snippet(page: string, heading: string, language: string) {
  const section = readFileSync(`docs/${page}.md`, 'utf8')
    .split('\n## ')
    .find((text) => text.startsWith(heading))!;
  return new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'm').exec(section)![1];
}

let runs = 0;

/** Runs the code under a heading with these variables, and gives what it printed. */
export async function runSnippet(page: string, heading: string, variables: object) {
  const file = resolve(`.cache/recipes/${heading.replaceAll(' ', '-')}-${++runs}.ts`);
  mkdirSync('.cache/recipes', { recursive: true });
  writeFileSync(file, snippet(page, heading, 'ts'));
  for (const [name, value] of Object.entries(variables)) vi.stubGlobal(name, value);
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => (log.mockRestore(), void vi.unstubAllGlobals()));
  await success(import(file));
  return log.mock.calls.join('\n');
}
