// Compares the fields of a write with a later request's. A write keeps only hashes of them, as they may be users' data. Pure.
import { hash } from 'node:crypto';
import {
  FIELD_SUFFIX,
  isArn,
  isEc2Id,
  looksLikeIdentifier,
  ORDERED,
  readArn,
  SECRET_FIELD,
  WRAPPER,
} from '../rules/naming.js';
import { type Kind, kindOf, startsWith } from '../rules/words.js';
import { groupBy } from '../util/group-by.js';
import type { Leaf } from './names.js';

export interface Field {
  /** What the field is about, in words that are the same from one operation to the next. */
  key: string;
  value: string;
}

/** `PartitionValues` and `PartitionInput.Values` are both `value`, and a bare `Name` is the operation's noun. */
export function fieldOf({ path, value }: Leaf, noun: Kind): Field {
  const said = [path.at(-1)?.replace(FIELD_SUFFIX, ''), path.at(-2)?.replace(WRAPPER, '')].map((name) =>
    kindOf(name ?? ''),
  );
  const words = said.find(({ length }) => length > 0) ?? noun;
  const own = startsWith(words, noun) && words.length === noun.length + 1 ? words.slice(noun.length) : words;
  return { key: own.join(' '), value };
}

/** Whether a field is the call's own, and not a part of its settings. */
export const isShallow = ({ path }: Leaf, noun: Kind): boolean =>
  path.length === 1 || (path.length === 2 && startsWith(kindOf(path[0] ?? ''), noun));

/** A bound on a request with thousands of ids. It has room for a batch of a hundred partitions. */
export const MOST_FIELDS = 500;

/** The fields that may be compared. */
export function comparableIn(leaves: Leaf[], noun: Kind): Field[] {
  const all = leaves
    .filter(({ path, value }) => looksLikeIdentifier(value) && !SECRET_FIELD.test(path.at(-1) ?? ''))
    .slice(0, MOST_FIELDS)
    .map((leaf) => ({ key: fieldOf(leaf, noun).key, value: leaf.value, item: leaf.item }));
  const lists = groupBy(
    all.filter(({ key }) => key === ORDERED),
    ({ item }) => item,
  );
  const joined = [...lists.values()].map((list) => ({
    key: ORDERED,
    value: JSON.stringify(list.map(({ value }) => value)),
  }));
  return [...all.filter(({ key }) => key !== ORDERED), ...joined];
}

/** Hashed fields, as one string, which is the smallest form. */
export type Digest = string;

const hashOf = (text: string): string => hash('sha256', text.toLowerCase(), 'base64url').slice(0, 7);

/** An id and a name may be of one thing, so they are never compared. */
const keyOf = ({ key, value }: Field): string => ` ${hashOf(`${key} ${isEc2Id(value)}`)}=`;

/** A queue's URL counts as its name. An ARN is compared whole with another, and part by part with a plain name. */
function formsOf(value: string): { whole: string; parts: string[] } {
  if (!isArn(value)) return { whole: value.replace(/^https:.*\//, ''), parts: [] };
  const { names } = readArn(value);
  return { whole: value, parts: [...new Set([names.at(-1) ?? '', ...(names.at(-1)?.split(/[:/]/) ?? [])])] };
}

export function digestOf(fields: Field[]): Digest {
  const entries = fields.flatMap((field) => {
    const [key, { whole, parts }] = [keyOf(field), formsOf(field.value)];
    return [whole, ...parts.map((part) => `/${part}/`)].map((form) => key + hashOf(form));
  });
  return [...new Set(entries)].join('');
}

/** These give a test, since one field is compared with many writes. */
export type Test = (digest: Digest) => boolean;

function having(prefix: string, value: string): Test {
  const { whole, parts } = formsOf(value);
  const entries = [whole, `/${whole}/`, ...parts].map((form) => prefix + hashOf(form));
  return (digest) => entries.some((entry) => digest.includes(entry));
}

/** Whether the write gave any of these values, in any field. */
export function mentioning(values: string[]): Test {
  const tests = [...new Set(values)].map((value) => having('=', value));
  return (digest) => tests.some((test) => test(digest));
}

/** Whether the write gave this field, with any value. */
export function giving(field: Field): Test {
  const key = keyOf(field);
  return (digest) => digest.includes(key);
}

export const agreeing = (field: Field): Test => having(keyOf(field), field.value);

export function differing(field: Field): Test {
  const [gives, agrees] = [giving(field), agreeing(field)];
  return (digest) => gives(digest) && !agrees(digest);
}
