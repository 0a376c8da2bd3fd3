// The table of inferences. A row says which wording it is for, and finds the writes that explain it. Pure.
// It is closed to new rows: a race that it misses gets a listed rule, in rules/listed.ts.
import type { SettleBlockOptions } from '../core/options.js';
import * as naming from '../rules/naming.js';
import { endsWith, type Kind, kindOf, mayBeSame, wordsOf } from '../rules/words.js';
import { groupBy } from '../util/group-by.js';
import { agreeing, comparableIn, differing, fieldOf, isShallow, mentioning } from './fields.js';
import type { Memory } from './memory.js';
import { type Identifier, isOwn, isSameRegion } from './names.js';
import type { Refusal, Sign } from './refusal.js';
import { writesThatMayFree } from './teardown.js';
import type { Evidence, Note, Write } from './write.js';

type Explain = (refusal: Refusal, memory: Memory) => Evidence[];
type Find = (name: string) => Note | undefined;

/** Every name must be of a recent write, since one wrong id among new ones fails for ever. The oldest write ends the wait. */
function forAll(names: string[], find: Find): Evidence[] {
  const found: Evidence[] = [];
  for (const name of names) {
    const note = find(name);
    if (!note) return [];
    found.push({ write: note.write, name, effect: note.effect });
  }
  return found.sort((a, b) => a.write.serial - b.write.serial).slice(0, 1);
}

const asEvidence = (writes: Write[]): Evidence[] =>
  writes.map((write) => ({ write, name: write.notes[0]?.names[0] ?? '' }));

/** The values of each field. */
const byField = (identifiers: Identifier[]): string[][] =>
  [...groupBy(identifiers, ({ path }) => path.join()).values()].map((all) => all.map(({ value }) => value));

const isIn = ({ place }: Refusal, write: Write): boolean => write.place.service === place.service;

/** The latest write that made or changed an identity of one of these kinds. */
function identity({ place }: Refusal, memory: Memory, name: string, kinds: string[]): Evidence[] {
  const isIt = ({ write, kinds: [kind], isPart, effect }: Note): boolean =>
    write.place.service === 'IAM' &&
    !write.frees &&
    effect !== 'deleted' &&
    !isPart &&
    kinds.includes(kind?.at(-1) ?? '');
  const note = memory.find(name, place, isIt);
  return note
    ? [{ write: note.write, effect: note.effect, name: note.names.find((one) => !naming.isArn(one)) ?? name }]
    : [];
}

const newIdentity: Explain = (refusal, memory) => {
  const { message, names, denied, identities } = refusal;
  // Where the message names an identity, it is about that one.
  const named = (denied ? [denied] : names.filter(naming.isIamArn)).map((name) => ({ name, kinds: naming.IDENTITIES }));
  const meant =
    named.length > 0
      ? named
      : [...identities, ...names.map((name) => ({ name, kinds: naming.identitiesMeantBy(message) }))];
  return meant.flatMap(({ name, kinds }) => identity(refusal, memory, name, kinds));
};

const newKey: Explain = (refusal, memory) => identity(refusal, memory, refusal.place.accessKeyId ?? '', ['key']);

/** A request does not name the service-linked role that it needs, so any new one counts. */
const newLinkedRole: Explain = ({ place }, memory) =>
  asEvidence(memory.writes(place, ({ operation }) => operation === naming.MAKES_LINKED_ROLE));

/** One service has just let others use a thing of its own, which the request gives to another. */
const newPolicy: Explain = (refusal, memory) => {
  const { place, leaves, names, text } = refusal;
  const all = [...names, ...leaves.map(({ value }) => value)];
  const namesIt = mentioning(all.filter((name) => naming.looksLikeName(name) && !naming.isIamArn(name)));
  const isIt = (write: Write): boolean => {
    const { service } = write.place;
    if (isIn(refusal, write) || service === 'IAM' || !naming.GRANTS.test(write.operation)) return false;
    // The policy of a whole service, such as CloudWatch Logs, names nothing.
    return (
      namesIt(write.fields) ||
      (text.includes(wordsOf(service).join(' ')) && write.operation === naming.SETS_SERVICE_POLICY)
    );
  };
  return asEvidence(memory.writes(place, isIt));
};

/**
 * Whether a note is of another thing than the request's, by a field that identifies it: another parent, key or version.
 * Any field of a read or a delete does. In another call most fields are settings, and only a parent or a key does.
 */
function isAnother({ operation, verb, noun, leaves }: Refusal): (name: string) => (note: Note) => boolean {
  const onlyAddresses = naming.onlyReads(operation) || naming.DELETES.test(verb);
  const given = leaves.filter(
    (leaf) => verb !== 'create' && isShallow(leaf, noun) && !naming.DEFAULT_VERSION.test(leaf.value),
  );
  const fields = comparableIn(given, noun).filter(({ key }) =>
    onlyAddresses ? !naming.NO_ADDRESS.test(key) : naming.PARENT.test(key) || naming.KEY.test(key),
  );
  // A refusal can name hundreds of ids, so the fields are hashed once for all of them.
  const tests = fields.map((field) => {
    const agrees = agreeing(field);
    // A version that has this label would have been given it by the write.
    const fails = naming.LABEL.test(field.key) ? (digest: string) => !agrees(digest) : differing(field);
    return { ...field, fails };
  });
  const byKey = [...groupBy(tests, ({ key }) => key)];

  return (name) => {
    const keys = byKey.map(([key, ofKey]) => ({ ofKey, isOwnField: agreeing({ key, value: name }) }));
    // The thing's own name has matched already, perhaps in another field.
    return ({ write, names, isPart }) =>
      keys.some(
        ({ ofKey, isOwnField }) =>
          (isPart || !isOwnField(write.fields)) &&
          ofKey.some(({ value, fails }) => fails(write.fields) && (isPart || !names.includes(value))),
      );
  };
}

const newThing: Explain = (refusal, memory) => {
  const { verb, noun, place, given, text, missing = { kinds: [], names: [] } } = refusal;
  const implied = naming.needsItsNoun(verb, noun) ? [noun] : [];
  const kinds = missing.kinds.length > 0 || missing.names.length > 0 ? missing.kinds : implied;
  const isKind = (kind: Kind): boolean => kinds.some((one) => mayBeSame(one, kind));

  const isIt = (name: string, note: Note): boolean => {
    const { service } = note.write.place;
    if (note.isPart) return service === place.service && verb !== 'create' && String(note.kinds[0]) === String(noun);
    if (kinds.length === 0) return service === place.service || (naming.isUnique(name) && missing.names.length > 0);
    // An id's prefix says what it is, as in "AMI 'ami-1'".
    if (naming.isUnique(name) || service === place.service) return [...note.kinds, name.split('-', 1)].some(isKind);
    const isInFull = note.kinds.some((kind) => kinds.some((one) => endsWith(one, kind.slice(-2))));
    return isInFull && (naming.NAMED_ELSEWHERE.test(service) || text.includes(`${wordsOf(service).join(' ')} `));
  };
  const isAnotherThan = isAnother(refusal);
  const find: Find = (name) => {
    const differs = isAnotherThan(name);
    return memory.find(
      name,
      place,
      (note) => note.effect === 'made' && !(isIn(refusal, note.write) && differs(note)) && isIt(name, note),
    );
  };
  if (missing.names.length > 0) return forAll(missing.names, find);

  const ofKind = given.filter(({ kind, path }) => isKind(kind.length === 0 && path.length === 1 ? noun : kind));
  return byField(ofKind.length > 0 ? ofKind : given).flatMap((names) => forAll(names, find));
};

const busyThing: Explain = (refusal, memory) => {
  const { text, signs, verb, noun, place, given, names } = refusal;
  const find: Find = (name) => {
    const isOfIt = ({ write, effect }: Note): boolean =>
      effect !== 'deleted' &&
      (isIn(refusal, write) || (naming.isUnique(name) && !naming.GLOBAL.test(write.place.service)));
    // The latest create, start or stop says which state the thing is going to.
    const turn = memory.find(
      name,
      place,
      (note) => isOfIt(note) && (note.effect === 'made' || naming.STARTS_OR_STOPS.test(note.write.verb)),
    );
    const isStopping = turn?.write.verb === 'stop' && String(turn.kinds[0]) === String(turn.write.noun);
    const needsRunning = signs.has('needs-running') && !naming.WORKS_WHEN_STOPPED.test(verb);
    if (isStopping ? needsRunning : signs.has('needs-stop')) return undefined;

    return memory.find(name, place, (note) => {
      const isNamesake = verb === 'create' && String(note.kinds[0]) === String(noun);
      return isOfIt(note) && (note.effect === 'changed' || !(isNamesake || signs.has('needs-disabling')));
    });
  };

  // It is about the things that the message names, or else those of a kind that it mentions, or else any.
  const named = names.filter((name) => naming.isUnique(name) || given.some(({ value }) => value === name));
  const words = new Set(kindOf(text));
  const mentioned = given.filter(({ kind }) => words.has(kind.at(-1) ?? ''));
  const byPrefix = [...groupBy(named, (name) => name.split('-', 1)[0]).values()];
  const groups = named.length > 0 ? byPrefix : byField(mentioned.length > 0 ? mentioned : given);
  return groups.flatMap((group) => forAll(group, find));
};

/** A create is refused because the deleted thing of the same name is not gone yet. */
const nameReused: Explain = (refusal, memory) => {
  const { noun, place, given, signs } = refusal;
  const fields = given
    .filter((one) => isShallow(one, noun))
    .map((one) => ({ ...fieldOf(one, noun), isOwn: isOwn(one, noun) }));
  const ownTests = fields.filter((field) => field.isOwn).map(agreeing);
  const parentTests = fields.filter(({ key }) => naming.PARENT.test(key)).map(differing);
  const isOfIt = (write: Write): boolean =>
    isIn(refusal, write) &&
    isSameRegion(write.place, place) &&
    write.notes.some(
      ({ effect, isPart, kinds: [kind = []] }) => effect !== 'changed' && !isPart && mayBeSame(kind, noun),
    ) &&
    ownTests.some((test) => test(write.fields)) &&
    !parentTests.some((test) => test(write.fields));
  const [latest] = memory.writes(place, isOfIt);
  // Unless it was forced, a delete that was scheduled holds the name for days.
  return latest?.frees && (!signs.has('scheduled') || naming.FORCED.test(latest.summary)) ? asEvidence([latest]) : [];
};

const stillInUse: Explain = (refusal, memory) => asEvidence(writesThatMayFree(refusal, memory));

export interface Inference {
  name: string;
  /** It is for a refusal with any of these signs, and none of `unless`. */
  when: Sign[];
  unless: Sign[];
  /** What backs the wait: the writes that this finds, the wording alone, or nothing but the caller's `expect`. */
  evidence: Explain | 'wording' | 'caller';
  time?: 'teardown';
  /** If this row finds no write, the refusal is probably an ordinary mistake, so no `gave-up` event is emitted for it. */
  isQuiet?: boolean;
  /** The kind of `expect` under which this row needs no write. Its `unless` rules out more wordings, as a write would have. */
  expected?: { kind: NonNullable<SettleBlockOptions['expect']>[number]; unless?: Sign[] };
}

const FINAL: Sign[] = ['final', 'relayed', 'no-room'];
const MISTAKE: Sign[] = [...FINAL, 'taken'];
const NOT_ABOUT_ACCESS: Sign[] = [...MISTAKE, 'malformed', 'unknown-credentials'];

// prettier-ignore
export const INFERENCES: Inference[] = [
  { name: 'new-identity', when: ['identity'], unless: [...NOT_ABOUT_ACCESS, 'caller-denied', 'other-thing-missing'], evidence: newIdentity,
    expected: { kind: 'new-role', unless: ['says-in-use'] } },
  { name: 'new-key', when: ['unknown-credentials'], unless: MISTAKE, evidence: newKey },
  { name: 'new-linked-role', when: ['linked-role'], unless: [...MISTAKE, 'caller-named'], evidence: newLinkedRole },
  { name: 'new-policy', when: ['access', 'policy'], unless: [...NOT_ABOUT_ACCESS, 'caller-named'], evidence: newPolicy, isQuiet: true },
  { name: 'new-thing', when: ['missing'], unless: MISTAKE, evidence: newThing,
    expected: { kind: 'not-found', unless: ['unknown-credentials', 'caller-denied'] } },
  { name: 'busy-thing', when: ['wrong-state', 'under-way', 'needs-disabling'], unless: [...MISTAKE, 'lasting-state', 'delete-blocked'], evidence: busyThing,
    expected: { kind: 'busy', unless: ['only-held'] } },
  { name: 'still-in-use', when: ['held'], unless: MISTAKE, evidence: stillInUse, time: 'teardown',
    expected: { kind: 'in-use', unless: ['only-busy'] } },
  // This row applies only if no row above it has found a write.
  { name: 'will-pass', when: ['will-pass'], unless: MISTAKE, evidence: 'wording', expected: { kind: 'busy' } },
  { name: 'name-reused', when: ['namesake'], unless: FINAL, evidence: nameReused, time: 'teardown', isQuiet: true },
  { name: 'new-grant', when: ['caller-denied', 'identity-missing'], unless: MISTAKE, evidence: 'caller', expected: { kind: 'new-role' } },
  { name: 'throttled', when: ['throttled'], unless: ['relayed'], evidence: 'caller', expected: { kind: 'throttled' } },
];
