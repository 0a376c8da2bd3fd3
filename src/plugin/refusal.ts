// Reads a refusal once, apart from what the script has done. Pure.
import { hash } from 'node:crypto';
import { nameOf } from '../iam/profile.js';
import { type ListedRule, listedRuleFor } from '../rules/listed.js';
import { DENIAL, type Missing, MISSING_CODE, missingIn } from '../rules/missing.js';
import {
  CREATES,
  iamArnsIn,
  IDENTITIES,
  identitiesMeantBy,
  isArn,
  looksLikeName,
  readOperation,
} from '../rules/naming.js';
import { DENIED_PRINCIPAL, signsIn, type WordingSign } from '../rules/signs.js';
import { fieldsOf } from '../rules/thrown.js';
import { type Kind, kindOf, mayBeSame, namesIn, readWording, STATE, type Wording } from '../rules/words.js';
import type { Failure } from '../sdk/outcome.js';
import type { Place } from '../sdk/stack.js';
import { isPlain, readable } from '../util/plain.js';
import { type Identifier, identifiersIn, type Leaf, leavesOf } from './names.js';

interface Reading extends Wording {
  operation: string;
  verb: string;
  noun: Kind;
  place: Place;
  failure: Failure;
  input: object;
  leaves: Leaf[];
  /** The identifiers in the request. */
  given: Identifier[];
  missing: Missing | undefined;
  /** The identity that the message says was denied. */
  denied: string | undefined;
  listed: ListedRule | undefined;
}

export interface Refusal extends Reading {
  signs: Set<Sign>;
  /** The roles, profiles and users in the request, with the kinds that each may be. */
  identities: { name: string; kinds: string[] }[];
  /** What the refusal is about. The key is the same for the same refusal of the same things, in any request. */
  subject: { names: string[]; key: string };
  /** On a call around a launch, even an id that the plugin has not seen gets `notFoundGraceMs`. */
  getsGrace: boolean;
  /** Refusals with the same key are one race, and share one wait. It does not depend on any write, so none renews it. */
  key: string;
}

export type Sign = WordingSign | keyof ReturnType<typeof inContext>;

/** The signs that depend on the call as well as on the words. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- its keys are the type of a sign
function inContext({ verb, code, place, failure, missing, denied }: Reading, has: (sign: WordingSign) => boolean) {
  const [creates, deletes] = [verb === 'create', verb === 'delete'];
  const { type, reason } = failure;
  // The denial of a HEAD request has no body, and so no code.
  const isDenial =
    DENIAL.test(code) || (code === 'Unknown' && fieldsOf(failure.error).$metadata?.httpStatusCode === 403);
  const isBusy = has('own-state') || has('under-way');
  return {
    taken: has('exists') || (creates && has('name-in-use')),
    namesake:
      CREATES.test(verb) && (['exists', 'name-in-use', 'being-deleted', 'leaving', 'scheduled'] as const).some(has),
    'no-room': reason === 'capacity' || reason === 'not-here',
    missing: missing !== undefined,
    // A throttle or a server error also says "later", but those are the SDK's to retry.
    'will-pass':
      has('under-way') ||
      (creates && has('being-deleted')) ||
      (has('later') && !has('needs-action') && type === 'refused' && reason === 'other'),
    // IAM speaks of roles in all its refusals. Only a principal in a policy is checked against a slower copy.
    identity: place.service === 'IAM' ? has('principal') : has('access') || has('policy'),
    // Under another code, a service relays the denial of a role that it was given.
    'caller-denied': denied ? isDenial : has('pass-role') || ((isDenial || has('denies-you')) && !has('role')),
    'caller-named': denied ? isDenial : has('pass-role') || has('denies-you'),
    'other-thing-missing': !denied && MISSING_CODE.test(code) && !has('role'),
    held: has('in-use') || (deletes && (has('under-way') || has('cannot-delete'))),
    'only-held': has('says-in-use') && !isBusy,
    'only-busy': isBusy && !has('says-in-use'),
    'identity-missing': place.service === 'IAM' && missing !== undefined && (has('role') || has('policy')),
    // The SDK takes every LimitExceededException for a throttle, but most are quotas.
    throttled: reason === 'throttled' || (reason === 'contention' && !has('quota')),
    // What blocks a delete is usually another thing, and a write to this one does not move that.
    'delete-blocked': deletes && has('says-in-use') && !has('own-state') && !has('needs-disabling'),
  };
}

/** Some fields hold a name and do not say so, as `Rule` does. They are only looked up, and never kept. */
function mayBeNames(input: object, leaves: Leaf[]): Identifier[] {
  const { RequestItems } = Object.fromEntries(readable(input));
  const tables = isPlain(RequestItems) ? Object.keys(RequestItems) : [];
  const words = leaves.filter(({ path, value }) => path.length === 1 && looksLikeName(value) && !STATE.test(value));
  return [
    ...words
      .filter((leaf) => identifiersIn([leaf]).length === 0)
      .map((leaf) => ({ ...leaf, kind: kindOf(leaf.path.join()) })),
    // DynamoDB's batches have their tables as keys.
    ...tables.map((value) => ({ path: ['RequestItems'], value, item: {}, kind: ['table'] })),
  ];
}

/** An ARN may be anywhere, such as in a policy's JSON. A plain name counts only in a field for an identity. */
const identitiesIn = ({ leaves, place }: Reading, signs: Set<Sign>): Refusal['identities'] =>
  leaves
    .filter(({ value }) => signs.has('identity') && (signs.has('access') || value.includes('{')))
    .flatMap(({ path, value }) => {
      const kinds = place.service === 'IAM' || isArn(value) ? [] : identitiesMeantBy(path.join());
      const inside = iamArnsIn(value).map((name) => ({ name, kinds: IDENTITIES }));
      return kinds.length > 0 ? [...inside, { name: nameOf(value), kinds }] : inside;
    });

/** What a refusal is about, such as the one wrong role of ten functions. If that is not clear, it is all that the request names. */
function subjectOf(reading: Reading, identities: string[]): Refusal['subject'] {
  const { place, operation, text, names, missing, given } = reading;
  const about = [identities, missing?.names ?? []].find(({ length }) => length > 0) ?? given.map(({ value }) => value);
  const all = [...new Set([...about, ...names])].sort();
  const where = [place.service, place.region, place.account ?? place.accessKeyId];
  return { names: all, key: hash('sha256', JSON.stringify([where, text, all.length > 0 ? all : operation]), 'base64') };
}

export function readRefusal(
  operation: string,
  place: Place,
  input: object,
  failure: Failure,
  isAroundLaunch: boolean,
): Refusal {
  const { error, reason } = failure;
  const leaves = leavesOf(input);
  const given = [...identifiersIn(leaves), ...mayBeNames(input, leaves)];
  const wording = readWording(error, new Set(given.map(({ value }) => value)));
  const said = new Set(signsIn(wording));

  const missing = missingIn(wording);
  // S3 names the bucket in a field of the error, which matters where a copy has two.
  for (const { kind, value } of identifiersIn(leavesOf(fieldsOf(error), 1))) {
    if (missing?.kinds.some((one) => mayBeSame(one, kind))) missing.names.push(value);
  }
  const [denied] = said.has('assuming') ? [] : namesIn(wording, DENIED_PRINCIPAL.exec(wording.message)?.[0] ?? '');
  const listed = listedRuleFor(place.service, operation, input, error, reason);
  const reading = {
    ...wording,
    ...readOperation(operation),
    operation,
    place,
    failure,
    input,
    leaves,
    given,
    missing,
    denied,
    listed,
  };

  const more = Object.entries(inContext(reading, (sign) => said.has(sign)));
  const signs = new Set([...said, ...more.flatMap(([sign, holds]) => (holds ? (sign as Sign) : []))]);
  const key = [wording.code, listed?.wait, signs.has('will-pass'), missing?.kinds].map(String).join(' ');
  const identities = identitiesIn(reading, signs);
  const subject = subjectOf(reading, signs.has('role') ? identities.map(({ name }) => name) : []);
  return { ...reading, signs, key, identities, subject, getsGrace: isAroundLaunch && reason === 'not-found' };
}
