// How AWS names operations and fields, which is all that the plugin knows of a service.
import { isPlain } from '../util/plain.js';

/** A kind of thing, in lower-case singular words, such as `['security', 'group']`. */
export type Kind = string[];

export const wordsOf = (text: string): string[] =>
  (text.match(/[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+/g) ?? []).map((word) => word.toLowerCase());

export const singular = (word: string): string =>
  word.replace(/ies$/, 'y').replace(/(?<=ss|alias|status)es$|(?<!s|u|alia)s$/, '');

export const startsWith = (kind: Kind, start: Kind): boolean =>
  start.length > 0 && start.every((word, i) => kind[i] === word);
export const endsWith = (kind: Kind, end: Kind): boolean => startsWith(kind.toReversed(), end.toReversed());

/** A "group" may be a security group, but a placement group is none. */
export const mayBeSame = (a: Kind, b: Kind): boolean =>
  a.length > 0 && a.at(-1) === b.at(-1) && (a.length < 2 || b.length < 2 || a.at(-2) === b.at(-2));

/** `AddRoleToInstanceProfile` is `add` and `['role']`, and `ScheduleKeyDeletion` is `delete` and `['key']`. */
export function readOperation(operation: string): { verb: string; noun: Kind } {
  const plain = operation
    .replace(/^(Batch|Admin|Transact)(?=[A-Z])|V\d$/g, '')
    .replace(/^Schedule(\w+)Deletion$/, 'Delete$1')
    .replace(/(?<=[a-z])(To|From|In|For|With|By)[A-Z].*/, '');
  const [verb = '', ...noun] = wordsOf(plain);
  return { verb, noun: noun.map(singular) };
}

export const onlyReads = (operation: string): boolean =>
  /^(Batch)?(Describe|Get|List|Head|Query|Scan|Search|Lookup)/.test(operation);

export const isArn = (text: string): boolean => text.startsWith('arn:');

/** An ARN or an id like EC2's means one thing, whichever service it is given to. */
export const isUnique = (text: string): boolean =>
  isArn(text) || /^([a-z]{1,12}(-[a-z]{1,8})?-[\da-f]{8,17}|(i|sg|subnet|ami|snap)-[\da-f]+)$/.test(text);

/** A string in an input or an output. */
export interface Leaf {
  /** The fields that lead to it, through any lists. */
  path: string[];
  value: string;
  /** The object that it lies in or below, one level down from the top: one of a launch's instances, say. */
  item: object;
}

/** Enough for any real request or reply, and a bound on one that is huge or refers to itself. */
const [MAX_DEPTH, MAX_VALUES] = [8, 200_000];

export function leavesOf(top: object, depth = MAX_DEPTH): Leaf[] {
  const leaves: Leaf[] = [];
  let left = MAX_VALUES;
  const visit = (value: unknown, path: string[], item: object, inList: boolean): void => {
    if (left-- <= 0) return;
    if (typeof value === 'string') leaves.push({ path, value, item });
    else if (Array.isArray(value)) for (const one of inList ? [] : value) visit(one, path, item, true);
    else if (isPlain(value) && path.length < depth) {
      for (const key in value) visit(value[key], [...path, key], path.length === 1 ? value : item, false);
    }
  };
  visit({ ...top }, [], top, false);
  return leaves;
}

/** A name, id, ARN or URL. `kind` is what its field says that it names, which for a bare `Name` is nothing. */
export interface Identifier extends Leaf {
  kind: Kind;
}

const NAMING = /(^(name|id|arn|url|identifier)|Name|Id|ID|Arn|ARN|Url|URL|Identifier)s?$/;
const NAMING_ALONE = /^(S3)?Bucket$|^(cluster|service|PublicIp)$/;
const SECRET_FIELD = /External|Token|Password|Session|Presigned|^Value$|^Secret(String)?$/i;

/** No identifier is this long, spans lines, or is a URL with a signature or a password in it. */
const looksLikeIdentifier = (value: string): boolean =>
  value !== '' && value.length <= 300 && !/[\r\n]|:\/\/.*[?@]/.test(value);

export function identifiersIn(leaves: Leaf[]): Identifier[] {
  return leaves.flatMap((leaf) => {
    const field = leaf.path.at(-1) ?? '';
    const isNamed = NAMING.test(field) || NAMING_ALONE.test(field) || isUnique(leaf.value);
    if (!isNamed || SECRET_FIELD.test(field) || !looksLikeIdentifier(leaf.value)) return [];
    return { ...leaf, kind: wordsOf(field.replace(NAMING, '')).map(singular) };
  });
}
