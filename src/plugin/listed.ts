// Finds the writes that a listed rule names. It uses none of the inference, so a rule that is listed always works. Pure.
import type { ListedRule, ListedWrite } from '../rules/listed.js';
import { GLOBAL } from '../rules/naming.js';
import { differing, type Digest, mentioning } from './fields.js';
import { listedFieldsIn } from './listing.js';
import type { Memory } from './memory.js';
import { isSameRegion } from './names.js';
import type { Refusal } from './refusal.js';
import type { Evidence, Write } from './write.js';

/** The latest write that the rule names, to the thing that the refusal is about, unless a later one has undone it. */
export function writtenBefore({ place, leaves }: Refusal, memory: Memory, rule: ListedRule): Evidence[] {
  const { writes = [], undoneBy = [], sharing = [], wait } = rule;
  const given = listedFieldsIn(leaves);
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
