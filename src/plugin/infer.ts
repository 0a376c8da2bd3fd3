// The five inferences of docs/plugin.md. Each asks whether a refusal has its wording, and which write explains it.
import { nameOf } from '../iam/profile.js';
import {
  ABOUT_A_POLICY,
  ABOUT_A_ROLE,
  ABOUT_ACCESS,
  ASSUMING,
  BEING_DELETED,
  CANNOT_DELETE,
  DENIAL,
  DENIED_PRINCIPAL,
  DENIES_THE_CALLER,
  HELD_BY_EC2,
  IN_USE,
  LASTING_STATE,
  LATER,
  MALFORMED,
  MISSING_CODE,
  NAME_TAKEN,
  NEEDS_STOP,
  NEVER,
  NOT_BY_WAITING,
  OWN_STATE,
  UNDER_WAY,
  UNKNOWN_CREDENTIALS,
  WRONG_STATE,
} from '../rules/signs.js';
import { groupBy } from '../util/group-by.js';
import type { Memory, Note } from './memory.js';
import { endsWith, type Identifier, isArn, isUnique, type Kind, mayBeSame, singular, wordsOf } from './names.js';
import { isGlobal } from './place.js';
import { missingIn, namesIn, type Refusal } from './refusal.js';

/** A write that explains a refusal, and the name by which it does. */
export interface Evidence {
  note: Note;
  name: string;
}

export interface Inference {
  type: 'identity' | 'not-found' | 'busy' | 'in-use';
  evidence: Evidence;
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

function newIdentity(refusal: Refusal, memory: Memory): Evidence | undefined {
  const { text, message, code, place, names, leaves } = refusal;
  const identity = (name: string, kinds: RegExp): Evidence | undefined => {
    const note = memory
      .about(name, place)
      .find(
        ({ write, kinds: [kind], isPart }) =>
          write.place.service === 'IAM' && !write.frees && !isPart && kinds.test(kind?.join(' ') ?? ''),
      );
    return note && { note, name: note.names.find((one) => !isArn(one)) ?? name };
  };
  if (UNKNOWN_CREDENTIALS.test(text)) return identity(place.accessKeyId ?? '', /^access key$/);
  // IAM speaks of roles in all its refusals. Only a principal in a policy is checked against a slower copy.
  const isIam = place.service === 'IAM';
  const isAboutAccess = (isIam ? /principal/ : ABOUT_ACCESS).test(text);
  if (!(isAboutAccess || (!isIam && ABOUT_A_POLICY.test(message))) || MALFORMED.test(text)) return undefined;

  const ANY = /(role|instance profile|user)$/;
  const isIamArn = (name: string): boolean => /^arn:[\w-]+:(iam|sts):/.test(name);
  const kindsIn = (words: string): RegExp | undefined =>
    /role/i.test(words)
      ? /(role|instance profile)$/
      : /profile/i.test(words)
        ? /instance profile$/
        : /user|principal/i.test(words)
          ? ANY
          : undefined;
  const inRequest = leaves
    .filter(({ value }) => isAboutAccess || value.includes('{'))
    .flatMap(({ path, value }) => {
      // An ARN may be anywhere, such as in a policy's JSON. A plain name counts only in a field for an identity.
      const arns = value.match(/arn:[\w-]{1,20}:iam::\d{12}:[\w+=,.@/-]{1,600}/g) ?? [];
      const kinds = isIam || isArn(value) ? undefined : kindsIn(path.join());
      return [...arns.map((arn) => identity(arn, ANY)), kinds && identity(nameOf(value), kinds)].filter(
        (one) => one !== undefined,
      );
    });

  // Under another code, a service relays the denial of a role that it was given.
  const [principal] = namesIn(refusal, DENIED_PRINCIPAL.exec(message)?.[0] ?? '');
  if (principal && !ASSUMING.test(text)) return DENIAL.test(code) ? undefined : identity(principal, ANY);
  const mayBeUnrelated = DENIAL.test(code) || MISSING_CODE.test(code) || DENIES_THE_CALLER.test(message);
  if ((mayBeUnrelated && !ABOUT_A_ROLE.test(message)) || /pass role/.test(message)) return undefined;
  // Where the message names an identity, it is about that one.
  if (names.some(isIamArn)) return newest(names.filter(isIamArn).map((arn) => identity(arn, ANY)));
  const kinds = kindsIn(message);
  return newest([...inRequest, ...names.map((name) => kinds && identity(name, kinds))]);
}

/** Other services refer to these services' things by their plain names. */
const NAMED_ELSEWHERE = /^(EC2|S3|KMS)$/;

/** These calls need their thing to exist, so a refusal that names no kind is about the thing in their name. */
const NEEDS_ITS_NOUN = /^(get|describe|head|delete|remove|update|modify|detach|disassociate|revoke|deregister|cancel)$/;
const NEVER_MISSING = /^(item|record|tag|attribute|summary|status|detail)$/;

function newThing(refusal: Refusal, memory: Memory): Evidence | undefined {
  const { verb, noun, place, given, text } = refusal;
  const missing = missingIn(refusal);
  if (!missing) return undefined;
  const implied = NEEDS_ITS_NOUN.test(verb) && !NEVER_MISSING.test(noun.at(-1) ?? 'item') ? [noun] : [];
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
  const { text, message, verb, noun, place, given, names } = refusal;
  if (!(WRONG_STATE.test(text) || UNDER_WAY.test(text)) || LASTING_STATE.test(text)) return undefined;
  // What blocks a delete is usually another thing, and a write to this one does not move that.
  const isBlocked = verb === 'delete' && (IN_USE.test(message) || CANNOT_DELETE.test(message));
  if (isBlocked && !OWN_STATE.test(message)) return undefined;
  const find: Find = (name) =>
    memory.about(name, place).find(({ write, effect, kinds }) => {
      const isNamesake = isCreate(refusal) && effect === 'made' && String(kinds[0]) === String(noun);
      const helps = !NEEDS_STOP.test(text) || write.operation.startsWith('Stop');
      return (
        !isNamesake && helps && (write.place.service === place.service || (isUnique(name) && !isGlobal(write.place)))
      );
    });

  // It is about the things that the message names, or else those of a kind that it mentions, or else any.
  const named = names.filter((name) => isUnique(name) || given.some(({ value }) => value === name));
  const words = new Set(wordsOf(text).map(singular));
  const mentioned = given.filter(({ kind }) => words.has(kind.at(-1) ?? ''));
  const byPrefix = [...groupBy(named, (name) => name.split('-', 1)[0]).values()];
  const groups = named.length > 0 ? byPrefix : byField(mentioned.length > 0 ? mentioned : given);
  return newest(groups.map((group) => forAll(group, find)));
}

function stillInUse({ text, message, verb, place }: Refusal, memory: Memory): Evidence | undefined {
  if (!IN_USE.test(text) && !(verb === 'delete' && (UNDER_WAY.test(text) || CANNOT_DELETE.test(text))))
    return undefined;
  const mayHold = (service: string): boolean =>
    service === place.service || place.service === 'EC2' || (service === 'EC2' && HELD_BY_EC2.test(message));
  const note = memory.teardowns(place).find(({ write }) => mayHold(write.place.service));
  return note && { note, name: note.names[0] ?? '' };
}

const isMistake = (refusal: Refusal): boolean =>
  NEVER.test(refusal.text) || (isCreate(refusal) && NAME_TAKEN.test(refusal.text));

/** The inferences that a write supports, however long ago it was. */
export function infer(refusal: Refusal, memory: Memory): Inference[] {
  if (isMistake(refusal)) return [];
  const all = { identity: newIdentity, 'not-found': newThing, busy: busyThing, 'in-use': stillInUse };
  return Object.entries(all).flatMap(([type, explain]) => {
    const evidence = explain(refusal, memory);
    return evidence ? { type: type as Inference['type'], evidence } : [];
  });
}

/** The inference that needs no write. A throttle or a server error also says "later", but those are the SDK's to retry. */
export function saysItWillPass(refusal: Refusal, mayBeLater: boolean): boolean {
  const { text } = refusal;
  if (isMistake(refusal)) return false;
  return (
    UNDER_WAY.test(text) ||
    (isCreate(refusal) && BEING_DELETED.test(text)) ||
    (mayBeLater && LATER.test(text) && !NOT_BY_WAITING.test(text))
  );
}

/** The latest write of this sort to a thing that the request names. */
export function writtenBefore({ given, place }: Refusal, memory: Memory, after: RegExp): Evidence | undefined {
  const isIt = ({ write }: Note): boolean => write.place.service === place.service && after.test(write.summary);
  return newest(given.map(({ value }) => forAll([value], (name) => memory.about(name, place).find(isIt))));
}
