// Finds the writes that a listed rule names. It uses none of the inference, so a rule that is listed always works. Pure.
import { hasFields, type KnownRace, type ListedWrite, listedWrites } from '../rules/known.js';
import { GLOBAL, looksLikeIdentifier } from '../rules/naming.js';
import { differing, type Digest, digestOf, type Field, mentioning, MOST_FIELDS } from './fields.js';
import type { Evidence } from './infer.js';
import type { Memory, Write } from './memory.js';
import { isSameRegion, type Leaf, leavesOf } from './names.js';
import type { Refusal } from './refusal.js';

/** What is kept of a write that a rule names: which of the rules' writes it is, and hashes of its input and output. */
export interface Listing {
  as: ListedWrite[];
  values: Digest;
}

/** A number, such as a version or a size, is no thing's name. */
const fieldsIn = (leaves: Leaf[]): Field[] =>
  leaves.flatMap(({ path, value }) =>
    looksLikeIdentifier(value) && !/^\d+$/.test(value) ? { key: path.at(-1) ?? '', value } : [],
  );

export function listingOf(service: string, operation: string, input: object, output: object): Listing | undefined {
  const as = listedWrites(service, operation).filter(([, fields]) => hasFields(input, fields));
  if (as.length === 0) return undefined;
  return { as, values: digestOf([input, output].flatMap((data) => fieldsIn(leavesOf(data)).slice(0, MOST_FIELDS))) };
}

/** The latest write that the rule names, to the thing that the refusal is about, unless a later one has undone it. */
export function writtenBefore({ place, leaves }: Refusal, memory: Memory, rule: KnownRace): Evidence[] {
  const { writes = [], undoneBy = [], sharing = [], wait } = rule;
  const given = fieldsIn(leaves);
  // Each thing must be shared, by any of its values.
  const things = sharing.map((field) => given.filter(({ key }) => key === field));
  // What holds a thing need not name it, so for a teardown it is enough that the write named no other.
  const tests = things.map((fields) =>
    wait === 'teardown'
      ? (values: Digest): boolean => !fields.some((field) => differing(field)(values))
      : mentioning(fields.map(({ value }) => value)),
  );
  const is = (list: ListedWrite[], { listing }: Write): boolean =>
    Boolean(listing?.as.some((one) => list.includes(one)));
  const [write] = memory.writes(
    place,
    (one) =>
      (is(writes, one) || is(undoneBy, one)) &&
      (isSameRegion(one.place, place) || GLOBAL.test(place.service)) &&
      tests.every((test) => test(one.listing?.values ?? '')),
  );
  if (!write || !is(writes, write)) return [];
  const shared = things.flat().findLast(({ value }) => mentioning([value])(write.listing?.values ?? ''));
  return [{ write, name: shared?.value ?? write.notes[0]?.names[0] ?? '' }];
}
