// Says which writes can free a thing that is in use. Pure.
import * as holders from '../rules/holders.js';
import { ATTACHES, DELETES, DETACHES, GLOBAL, isEc2Id, PARENT, UPDATES } from '../rules/naming.js';
import { kindOf, startsWith } from '../rules/words.js';
import { type Field, fieldOf, giving, isShallow, mentioning } from './fields.js';
import type { Memory } from './memory.js';
import { isOwn, isSameRegion } from './names.js';
import type { Refusal } from './refusal.js';
import type { Write } from './write.js';

/** The thing that is in use: the one that a delete is for, or else one that both the request and the message name. */
function heldIn({ verb, noun, given, names }: Refusal, holder: holders.Holder): Field[] {
  const frees = DELETES.test(verb) || DETACHES.test(verb);
  return given
    .filter(
      (one) =>
        (frees && isShallow(one, noun) && isOwn(one, noun)) ||
        (names.includes(one.value) && !holder.names.includes(one.value)),
    )
    .map((one) => fieldOf(one, noun));
}

/** Whether a write's service and kind can hold such a thing at all. */
function canHold({ place, text, message }: Refusal, write: Write, { words }: holders.Holder): boolean {
  const { service } = write.place;
  if (place.service === 'EC2' && !holders.NOT_OF_A_NETWORK.test(text))
    return !holders.OUTSIDE_NETWORKS.test(`${service} ${write.operation}`);
  return (
    service === place.service ||
    (holders.RUNS_INSTANCES.test(service) && (place.service === 'EC2' || holders.MAY_BE_EC2_INSTANCE.test(message))) ||
    words.join('').includes(service.toLowerCase())
  );
}

/** Whether a write was to a thing of the holder's kind, or to what may own it. */
function mayBeToHolder({ noun }: Refusal, write: Write, { words, names }: holders.Holder): boolean {
  const written = write.notes.flatMap((note) => note.names);
  const said = [...kindOf(write.place.service), ...kindOf(write.operation).slice(1)].filter(
    (word) => !noun.includes(word),
  );
  const isKind = words.some((word) => said.some((one) => one.startsWith(word)));
  // Names that can be compared, and differ, show that it was to another one.
  const isOwnKind = words.includes(write.noun.at(-1) ?? '');
  const prefix = (name: string): string | undefined =>
    isEc2Id(name) ? name.split('-', 1)[0] : isOwnKind ? '' : undefined;
  if (names.some((name) => prefix(name) !== undefined && written.some((one) => prefix(one) === prefix(name))))
    return false;

  const shrinks = write.frees && !DELETES.test(write.verb) && !DETACHES.test(write.verb);
  const mayOwn = shrinks || (write.frees && holders.OWNS_OTHERS.test(write.operation));
  return words.length === 0 || isKind || isOwnKind || (mayOwn && !words.includes(holders.HAS_NO_OWNER));
}

/** Newest first. */
export function writesThatMayFree(refusal: Refusal, memory: Memory): Write[] {
  const { place, operation, verb, noun } = refusal;
  const holder = holders.holderIn(refusal);
  const held = heldIn(refusal, holder);
  const namesIt = mentioning(held.map(({ value }) => value));
  const namesHolder = mentioning(holder.names);
  const ofItsKind = held.flatMap((field) => [field, { ...field, key: noun.join(' ') }]);
  const kindTests = held.map(giving);
  const holdsItsKind =
    noun.join(' ') === holders.REFERS_TO_ITS_KIND || (!holder.verb && holder.words.includes(noun.at(-1) ?? ''));

  /** An update lets a thing go by naming another in its place, as the API reference of ACM's DeleteCertificate advises. */
  const referenceTests = ofItsKind.filter(({ key }) => !PARENT.test(key)).map(giving);
  const letsGo = (write: Write): boolean =>
    verb === 'delete' &&
    UPDATES.test(write.verb) &&
    !startsWith(write.noun, noun) &&
    !namesIt(write.fields) &&
    (referenceTests.some((test) => test(write.fields)) ||
      (write.place.service !== place.service && place.service !== 'EC2'));

  const [, elsewhere] = holders.HELD_ELSEWHERE.find(([kind]) => kind.test(noun.join(' '))) ?? [];
  const canFree = (write: Write): boolean => {
    const detaches = DETACHES.test(write.verb);
    if (holder.verb && holder.verb !== 'remove' && (holder.verb === 'detach') !== detaches) return false;
    const isToIt = namesIt(write.fields);
    if (isToIt && detaches && String(write.noun) === String(noun)) return true;
    if (write.place.service !== place.service && elsewhere?.test(write.operation)) return true;
    if (!canHold(refusal, write, holder)) return false;
    if (namesHolder(write.fields) || write.notes.some(({ names }) => names.some((name) => holder.names.includes(name))))
      return true;

    if (write.frees && write.place.service === place.service) {
      if (place.service === holders.NEVER_CASCADES && held.length > 0 && !isToIt) return false;
      // In a sweep, the deletes of earlier items free nothing: those are the same operation, or were for another thing of this kind.
      const isForAnother = write.operation === operation || (!isToIt && kindTests.some((test) => test(write.fields)));
      if (isForAnother && !holdsItsKind) return false;
    }
    return mayBeToHolder(refusal, write, holder);
  };

  // A write counts for nothing if the held thing was made or attached after it, or what it deleted was made again.
  const attached = memory.writes(place, (write) => !write.frees && ATTACHES.test(write.verb) && namesIt(write.fields));
  const madeAt = held.map(
    ({ value }) =>
      memory.find(
        value,
        place,
        ({ effect, isPart, write }) =>
          effect === 'made' && !isPart && write.place.service === place.service && startsWith(write.noun, noun),
      )?.write.serial ?? 0,
  );
  const isUndone = ({ serial, noun: kind, notes: [first], place: where }: Write): boolean =>
    madeAt.some((made) => made > serial) ||
    attached.some((one) => one.serial > serial && String(one.noun) === String(kind)) ||
    (first?.effect === 'deleted' &&
      !first.isPart &&
      !memory.find(first.names[0] ?? '', where, (note) => note === first));

  const isHere = ({ place: where }: Write): boolean => isSameRegion(where, place) || GLOBAL.test(place.service);
  const found = new Map<string, Write>();
  for (const write of memory.writes(place, (one) => isHere(one) && (one.frees || letsGo(one)))) {
    if (!found.has(write.operation) && canFree(write) && !isUndone(write)) found.set(write.operation, write);
  }
  return [...found.values()];
}
