import { type InputIssue, issue } from '../core/errors.js';
import { quote } from '../util/text.js';

/** AWS's deepest request has fewer than ten levels, and a large one a few thousand values. */
const MAX_DEPTH = 32;
const MAX_VALUES = 100_000;

export const pathTo = (path: string, key: string): string =>
  /^\w{1,100}$/.test(key) ? (path ? `${path}.${key}` : key) : `${path}[${quote(key)}]`;

/** Finds input that is too deep, as every cycle is, or too large. The other checks can then take it as finite. */
export function sizeIssues(input: unknown): InputIssue[] {
  let values = 0;
  const find = (value: unknown, depth: number): string[] | undefined => {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return undefined;
    values += Array.isArray(value) ? value.length : Object.keys(value).length;
    if (depth > MAX_DEPTH || values > MAX_VALUES) return [];
    for (const [key, inner] of Object.entries(value)) {
      const path = find(inner, depth + 1);
      if (path) return [key, ...path];
    }
    return undefined;
  };
  const keys = find(input, 1);
  if (!keys) return [];
  const [path, problem] =
    values > MAX_VALUES
      ? ['input', 'This has more than 100,000 values.']
      : [
          keys.slice(0, 4).reduce(pathTo, ''),
          `This refers to itself, or is nested more than ${MAX_DEPTH} levels deep.`,
        ];
  return issue(path, problem, 'Give plain request data.');
}
