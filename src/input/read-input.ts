import { types } from 'node:util';
import type { Call } from '../core/call.js';
import type { InputIssue } from '../core/errors.js';
import { type Shape, shapeOf } from '../sdk/schema.js';
import { pathTo, sizeIssues } from './size.js';
import { fixForKey } from './unknown-key.js';

/** Names a value's type, never its content, which may be UserData. */
const typeOf = (value: unknown): string =>
  Array.isArray(value) ? 'list' : Object.prototype.toString.call(value).slice(8, -1).toLowerCase();

function wanted(shape: Shape): string {
  if (shape.kind === 'list') return `a list, each item ${wanted(shapeOf(shape.item))}`;
  if (shape.kind !== 'object') return shape.kind === 'date' ? 'a Date' : `a ${shape.kind}`;
  const names = [...shape.members.keys()];
  return `an object like { ${names.slice(0, 5).join(', ')}${names.length > 5 ? ', ...' : ''} }`;
}

/** The value in the type that the schema asks for, if the SDK would send both alike: it sends `8` and `'8'` as text. */
function scalar(kind: Shape['kind'], value: unknown): unknown {
  if (kind === 'date') return types.isDate(value) && !Number.isNaN(value.getTime()) ? value : undefined;
  if (!['string', 'number', 'boolean', 'bigint'].includes(typeof value) || Number.isNaN(value)) return undefined;
  const text = String(value);
  if (kind === 'number') return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : undefined;
  if (kind === 'boolean') return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
  return kind === 'string' ? text : undefined;
}

/** Checks the copy of an input by `rules`, throws one error with every problem, and else gives the copy. */
export type Checker<Input> = (rules: (input: Input) => InputIssue[]) => Input;

/**
 * Copies an input at once, in its declared types, and compares it with the installed SDK's own schema. The rules can
 * follow after an `await`. They see the copy, with the misshapen parts left empty.
 */
export function readInput<Input>(call: Call, schema: unknown, input: Input): Checker<Input> {
  call.assertValid(sizeIssues(input));
  const issues: InputIssue[] = [];
  const gappy: unknown[][] = [];

  const copyObject = (members: Map<string, unknown>, value: Record<string, unknown>, path: string): object => {
    const copy: Record<string, unknown> = {};
    for (const [key, member] of members) {
      if (value[key] == null) continue;
      const [at, isProfile] = [pathTo(path, key), key === 'IamInstanceProfile'];
      const inner = (copy[key] = isProfile && value[key] === '' ? {} : copyOf(shapeOf(member), value[key], at));
      // Real programs write this for "no profile". An unset variable looks the same.
      if (isProfile && inner && !Object.values(inner).some(Boolean)) {
        call.emit({ type: 'empty-profile', path: at }, `${at}.Name and Arn are empty, so it gives no profile.`);
      }
    }
    for (const [key, inner] of Object.entries(value)) {
      if (members.has(key) || inner == null || (Array.isArray(inner) && inner.length === 0)) continue;
      const at = pathTo(path, key);
      const fix = fixForKey(key, members);
      if (fix) {
        issues.push({ path: at, problem: 'The SDK would silently drop this field.', fix });
      } else {
        copy[key] = inner;
        call.emit({ type: 'unknown-field', path: at }, `The installed SDK does not know ${at}, and will not send it.`);
      }
    }
    return copy;
  };

  const copyOf = (shape: Shape, value: unknown, path: string): unknown => {
    if (shape.kind === 'unknown') return structuredClone(value);
    if (shape.kind === 'list' && Array.isArray(value)) {
      const item = shapeOf(shape.item);
      const list = Array.from(value, (inner, i) => (inner == null ? undefined : copyOf(item, inner, `${path}[${i}]`)));
      if (list.includes(undefined)) gappy.push(list);
      return list;
    }
    if (shape.kind === 'object' && typeOf(value) === 'object') {
      return copyObject(shape.members, value as Record<string, unknown>, path);
    }
    const copy = scalar(shape.kind, value);
    if (copy !== undefined) return copy;
    const problem = `This ${typeOf(value)} would be dropped or garbled on its way to AWS.`;
    issues.push({ path: path || 'input', problem, fix: `Give ${wanted(shape)}.` });
    return undefined;
  };

  const copy = (copyOf(shapeOf(schema), input, '') ?? {}) as Input;
  return (rules) => {
    const misshapen = new Set(issues.map(({ path }) => path));
    call.assertValid([...issues, ...rules(copy).filter(({ path }) => !misshapen.has(path))]);
    // Empty items have stayed in their lists until now, to keep the rules' paths true.
    for (const list of gappy) {
      for (const item of list.splice(0)) if (item !== undefined) list.push(item);
    }
    return copy;
  };
}

/** The items of a list with their paths, less any gaps. */
export const itemsOf = <Item>(list: (Item | undefined)[] | undefined, path: string): [Item, string][] =>
  (list ?? []).flatMap((item, i): [Item, string][] => (item === undefined ? [] : [[item, `${path}[${i}]`]]));
