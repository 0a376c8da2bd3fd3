// The table of inferences. A row says which wording it is for, and finds the write that explains it. Pure.
import { nameOf } from '../iam/profile.js';
import {
  GLOBAL,
  iamArnsIn,
  IDENTITIES,
  identitiesMeantBy,
  isArn,
  isIamArn,
  isUnique,
  NAMED_ELSEWHERE,
  needsItsNoun,
} from '../rules/naming.js';
import { endsWith, type Kind, kindOf, mayBeSame, wordsOf } from '../rules/words.js';
import { groupBy } from '../util/group-by.js';
import type { Memory, Note } from './memory.js';
import type { Identifier } from './names.js';
import type { Refusal, Sign } from './refusal.js';

/** A write that explains a refusal, and the name by which it does. */
export interface Evidence {
  note: Note;
  name: string;
}

interface Inference {
  name: string;
  /** It is for a refusal with any of these signs, and none of `unless`. */
  when: Sign[];
  unless: Sign[];
  /** Without this, the wording is enough. */
  evidence?: (refusal: Refusal, memory: Memory) => Evidence | undefined;
  time?: 'teardown';
}

type Find = (name: string) => Note | undefined;

/** A wrong id beside a new one is a mistake, so every name needs its note. The wait ends with the oldest. */
function forAll(names: string[], find: Find): Evidence | undefined {
  let oldest: Evidence | undefined;
  for (const name of names) {
    const note = find(name);
    if (!note) return undefined;
    if (!oldest || note.write.at < oldest.note.write.at) oldest = { note, name };
  }
  return oldest;
}

const newest = (all: (Evidence | undefined)[]): Evidence | undefined =>
  all.filter((one) => one !== undefined).sort((a, b) => b.note.write.at - a.note.write.at)[0];

/** The values of each field. */
const byField = (identifiers: Identifier[]): string[][] =>
  [...groupBy(identifiers, ({ path }) => path.join()).values()].map((all) => all.map(({ value }) => value));

const isCreate = ({ verb }: Refusal): boolean => verb === 'create';

/** The latest write that made or changed an identity of one of these kinds. */
function identity({ place }: Refusal, memory: Memory, name: string, kinds: string[]): Evidence | undefined {
  const note = memory
    .about(name, place)
    .find(
      ({ write, kinds: [kind], isPart }) =>
        write.place.service === 'IAM' && !write.frees && !isPart && kinds.includes(kind?.at(-1) ?? ''),
    );
  return note && { note, name: note.names.find((one) => !isArn(one)) ?? name };
}

/** An ARN may be anywhere, such as in a policy's JSON. A plain name counts only in a field for an identity. */
const identitiesIn = ({ leaves, signs, place }: Refusal): { name: string; kinds: string[] }[] =>
  leaves
    .filter(({ value }) => signs.has('access') || value.includes('{'))
    .flatMap(({ path, value }) => {
      const kinds = place.service === 'IAM' || isArn(value) ? [] : identitiesMeantBy(path.join());
      return [
        ...iamArnsIn(value).map((name) => ({ name, kinds: IDENTITIES })),
        ...(kinds.length > 0 ? [{ name: nameOf(value), kinds }] : []),
      ];
    });

function newIdentity(refusal: Refusal, memory: Memory): Evidence | undefined {
  const { message, names, denied } = refusal;
  // Where the message names an identity, it is about that one.
  const named = (denied ? [denied] : names.filter(isIamArn)).map((name) => ({ name, kinds: IDENTITIES }));
  const meant =
    named.length > 0
      ? named
      : [...identitiesIn(refusal), ...names.map((name) => ({ name, kinds: identitiesMeantBy(message) }))];
  return newest(meant.map(({ name, kinds }) => identity(refusal, memory, name, kinds)));
}

const newKey = (refusal: Refusal, memory: Memory): Evidence | undefined =>
  identity(refusal, memory, refusal.place.accessKeyId ?? '', ['key']);

function newThing(refusal: Refusal, memory: Memory): Evidence | undefined {
  const { verb, noun, place, given, text, missing } = refusal;
  if (!missing) return undefined;
  const implied = needsItsNoun(verb, noun) ? [noun] : [];
  const kinds = missing.kinds.length > 0 || missing.names.length > 0 ? missing.kinds : implied;
  const isKind = (kind: Kind): boolean => kinds.some((one) => mayBeSame(one, kind));

  const isIt = (name: string, note: Note): boolean => {
    const { service } = note.write.place;
    if (note.effect !== 'made') return false;
    if (note.isPart) return service === place.service && !isCreate(refusal) && String(note.kinds[0]) === String(noun);
    if (kinds.length === 0) return service === place.service || (isUnique(name) && missing.names.length > 0);
    // An id's prefix says what it is, as in "AMI 'ami-1'".
    if (isUnique(name) || service === place.service) return [...note.kinds, name.split('-', 1)].some(isKind);
    const isInFull = note.kinds.some((kind) => kinds.some((one) => endsWith(one, kind.slice(-2))));
    return isInFull && (NAMED_ELSEWHERE.test(service) || text.includes(`${wordsOf(service).join(' ')} `));
  };
  const find: Find = (name) => memory.about(name, place).find((note) => isIt(name, note));
  if (missing.names.length > 0) return forAll(missing.names, find);

  const ofKind = given.filter(({ kind, path }) => isKind(kind.length === 0 && path.length === 1 ? noun : kind));
  return newest(byField(ofKind.length > 0 ? ofKind : given).map((names) => forAll(names, find)));
}

function busyThing(refusal: Refusal, memory: Memory): Evidence | undefined {
  const { text, signs, noun, place, given, names } = refusal;
  const find: Find = (name) =>
    memory.about(name, place).find(({ write, effect, kinds }) => {
      const isNamesake = isCreate(refusal) && effect === 'made' && String(kinds[0]) === String(noun);
      const helps = !signs.has('needs-stop') || write.operation.startsWith('Stop');
      return (
        !isNamesake &&
        helps &&
        (write.place.service === place.service || (isUnique(name) && !GLOBAL.test(write.place.service)))
      );
    });

  // It is about the things that the message names, or else those of a kind that it mentions, or else any.
  const named = names.filter((name) => isUnique(name) || given.some(({ value }) => value === name));
  const words = new Set(kindOf(text));
  const mentioned = given.filter(({ kind }) => words.has(kind.at(-1) ?? ''));
  const byPrefix = [...groupBy(named, (name) => name.split('-', 1)[0]).values()];
  const groups = named.length > 0 ? byPrefix : byField(mentioned.length > 0 ? mentioned : given);
  return newest(groups.map((group) => forAll(group, find)));
}

function stillInUse({ signs, place }: Refusal, memory: Memory): Evidence | undefined {
  const mayHold = (service: string): boolean =>
    service === place.service || place.service === 'EC2' || (service === 'EC2' && signs.has('held-by-ec2'));
  const note = memory.teardowns(place).find(({ write }) => mayHold(write.place.service));
  return note && { note, name: note.names[0] ?? '' };
}

const MISTAKE: Sign[] = ['final', 'taken', 'no-room'];

// prettier-ignore
export const INFERENCES: Inference[] = [
  { name: 'new-identity', when: ['identity'], unless: [...MISTAKE, 'unknown-credentials', 'malformed', 'caller-denied', 'other-thing-missing'], evidence: newIdentity },
  { name: 'new-key', when: ['unknown-credentials'], unless: MISTAKE, evidence: newKey },
  { name: 'new-thing', when: ['missing'], unless: MISTAKE, evidence: newThing },
  { name: 'busy-thing', when: ['wrong-state', 'under-way'], unless: [...MISTAKE, 'lasting-state', 'delete-blocked'], evidence: busyThing },
  { name: 'still-in-use', when: ['held'], unless: MISTAKE, evidence: stillInUse, time: 'teardown' },
  { name: 'will-pass', when: ['will-pass'], unless: MISTAKE },
];

/** The latest write of this sort to a thing that the request names. */
export function writtenBefore({ given, place }: Refusal, memory: Memory, after: RegExp): Evidence | undefined {
  const isIt = ({ write }: Note): boolean => write.place.service === place.service && after.test(write.summary);
  return newest(given.map(({ value }) => forAll([value], (name) => memory.about(name, place).find(isIt))));
}
