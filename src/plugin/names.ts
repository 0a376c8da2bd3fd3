// Finds the names in a request or a reply, and says where they hold.
import { GLOBAL, isUnique, looksLikeIdentifier, NAMING, NAMING_ALONE, SECRET_FIELD, WRAPPER } from '../rules/naming.js';
import { endsWith, type Kind, kindOf, startsWith } from '../rules/words.js';
import type { Place } from '../sdk/stack.js';
import { isPlain, readable } from '../util/plain.js';

/** A string or a number in an input or an output. */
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
    if (typeof value === 'string' || typeof value === 'number') leaves.push({ path, value: String(value), item });
    else if (Array.isArray(value)) for (const one of inList ? [] : value) visit(one, path, item, true);
    else if (isPlain(value) && path.length < depth) {
      for (const [key, inner] of readable(value)) visit(inner, [...path, key], path.length === 1 ? value : item, false);
    }
  };
  for (const [key, inner] of readable(top)) visit(inner, [key], top, false);
  return leaves;
}

/** A name, id, ARN or URL. `kind` is what its field says that it names, which for a bare `Name` is nothing. */
export interface Identifier extends Leaf {
  kind: Kind;
}

export function identifiersIn(leaves: Leaf[]): Identifier[] {
  return leaves.flatMap((leaf) => {
    const field = leaf.path.at(-1) ?? '';
    const isNamed = NAMING.test(field) || NAMING_ALONE.test(field) || isUnique(leaf.value);
    if (!isNamed || SECRET_FIELD.test(field) || !looksLikeIdentifier(leaf.value)) return [];
    return { path: leaf.path, value: leaf.value, item: leaf.item, kind: kindOf(field.replace(NAMING, '')) };
  });
}

/** Whether an identifier names the thing in the operation's name, and not a parent or something that it refers to. */
export function isOwn({ path, kind }: Identifier, noun: Kind): boolean {
  if (kind.length > 0) return endsWith(noun, kind);
  const holder = kindOf(path.at(-2)?.replace(WRAPPER, '') ?? '');
  return holder.length === 0 || startsWith(holder, noun) || endsWith(noun, holder);
}

/** Where an account is not known, only the same credentials show that it is the same. */
export const isSameAccount = (a: Place, b: Place): boolean =>
  a.account && b.account ? a.account === b.account : a.accessKeyId === b.accessKeyId;

export const isSameRegion = (written: Place, asking: Place): boolean =>
  GLOBAL.test(written.service) || written.region === asking.region;
