// Reads what a successful call did from its verb, and from the identifiers in its input and output. Pure.
import {
  BY_PRODUCT,
  CREATES,
  DELETES,
  DETACHES,
  ENDS_ITS_THING,
  isArn,
  isWrite,
  NOT_NEW,
  readArn,
  readOperation,
  RENAMING,
} from '../rules/naming.js';
import { endsWith, type Kind, startsWith } from '../rules/words.js';
import { groupBy } from '../util/group-by.js';
import { readable } from '../util/plain.js';
import { comparableIn, type Digest, digestOf, isShallow } from './fields.js';
import { type Identifier, identifiersIn, isOwn, type Leaf, leavesOf } from './names.js';

/** A thing, by all the names that one call gave it. */
export interface Thing {
  names: string[];
  kinds: Kind[];
  /** It has no name of its own, as a bucket's policy has none. `names` are its owner's. */
  isPart?: boolean | undefined;
  /** It goes when this does, as an instance's interface does. */
  owner?: Thing | undefined;
}

interface Things {
  made: Thing[];
  changed: Thing[];
  deleted: Thing[];
}

export interface Effects extends Things {
  verb: string;
  noun: Kind;
  summary: string;
  fields: Digest;
  frees: boolean;
  /** The size that the call gives a group or a service, from the size before, if it sets one. */
  sizeAfter: ((before: number) => number) | undefined;
}

/** A call, as read once. */
interface Reading {
  service: string;
  verb: string;
  noun: Kind;
  input: Leaf[];
  /** The identifiers in the output. */
  shown: Identifier[];
}

/** Route 53 gives an id as `/hostedzone/Z1`, and takes it as `Z1` too. */
const valuesOf = (identifiers: Identifier[]): string[] => [
  ...new Set(
    identifiers.flatMap(({ path, value }) => [value, ...(path.at(-1) === 'Id' ? value.split('/').slice(-1) : [])]),
  ),
];

function thingsMade({ service, noun, input, shown }: Reading, given: Identifier[]): Thing[] {
  const known = new Set(input.map(({ value }) => value));
  let named = given.filter((one) => isOwn(one, noun));
  let own = shown.filter((one) => one.path.length <= 2 && isOwn(one, noun));
  // Such as the AllocationId of an address.
  const isNews = ({ path, kind, value }: Identifier): boolean =>
    path.length === 1 &&
    !known.has(value) &&
    !startsWith(noun, kind.length < noun.length ? kind : []) &&
    !NOT_NEW.test(kind[0] ?? '');
  if (own.length + named.length === 0) own = shown.filter(isNews);
  // Such as the KeyName of a key pair.
  if (own.length > 0 && named.length === 0)
    named = given.filter(({ path, kind }) => path[0]?.endsWith('Name') && startsWith(noun, kind));

  const byItem = groupBy(own, ({ item }) => item);
  if (byItem.size === 0 && named.length > 0) byItem.set(input, []);
  const things = new Map<object, Thing>();
  for (const [item, identifiers] of byItem) {
    const others = identifiers.map(({ kind }) => kind).filter((kind) => kind.length > 0 && !endsWith(noun, kind));
    things.set(item, {
      names: valuesOf([...(things.size === 0 ? named : []), ...identifiers]),
      kinds: [noun, ...others],
    });
  }

  const [first] = things.values();
  const owned = new Set(own);
  const byProducts = shown
    .filter(
      (one) => service === 'EC2' && BY_PRODUCT.test(one.path.at(-1) ?? '') && !owned.has(one) && !known.has(one.value),
    )
    .map(({ value, kind, item }): Thing => ({ names: [value], kinds: [kind], owner: things.get(item) ?? first }));
  const part: Thing[] = first ? [] : [{ names: valuesOf(given), kinds: [noun], isPart: true }];
  return [...things.values(), ...byProducts, ...part];
}

function thingsOf(reading: Reading): Things {
  const { verb, noun, input } = reading;
  // Deeper down are references and users' own maps, such as a function's environment.
  const given = identifiersIn(input.filter((leaf) => isShallow(leaf, noun))).filter(
    (one) => one.path.length === 1 || isOwn(one, noun),
  );
  const own = given.filter((one) => isOwn(one, noun));
  // An earlier write may have known it only by its plain name.
  const namesOf = (value: string): string[] => (isArn(value) ? [value, ...readArn(value).names] : [value]);
  const each = (identifiers: Identifier[]): Thing[] =>
    identifiers.map((one) =>
      own.includes(one) ? { names: namesOf(one.value), kinds: [noun] } : { names: [one.value], kinds: [one.kind] },
    );
  const things: Things = { made: [], changed: each(given), deleted: [] };

  if (CREATES.test(verb)) {
    // A cluster is busy with its new snapshot, but a subnet is not changed by a new instance.
    const parents = given.filter((one) => !own.includes(one) && startsWith(noun, one.kind));
    return { ...things, made: thingsMade(reading, given), changed: each(parents) };
  }
  if (verb === 'put') return { ...things, made: thingsMade(reading, given) };
  // With a qualifier, it deletes only a version.
  if (DELETES.test(verb) && !input.some(({ path }) => path[0] === 'Qualifier')) {
    // The call may name its thing by a word of its own, as DeleteKeyPair does with KeyName.
    const deleted =
      own.length > 0 ? each(own) : given.map(({ value }) => ({ names: namesOf(value), kinds: [noun], isPart: true }));
    return { ...things, deleted, changed: each(given.filter((one) => !own.includes(one))) };
  }
  for (const { path, value } of given.filter(({ path }) => RENAMING.test(path.join()))) {
    const field = path.join().replace(RENAMING, '').toLowerCase();
    const old = own.filter((one) => one.path.join().toLowerCase() === field && one.value !== value);
    if (old.length > 0) return { ...things, deleted: each(old), made: [{ names: [value], kinds: [noun] }] };
  }
  // Any other verb makes something if it gives an id that it was not given, as StartExecution does.
  const made = own.length > 0 || DELETES.test(verb) || DETACHES.test(verb) ? [] : thingsMade(reading, []);
  return { ...things, made: made.filter(({ isPart }) => !isPart) };
}

function sizeIn({
  desiredCount,
  DesiredCapacity = desiredCount,
  MinSize,
  MaxSize,
}: Record<string, unknown>): Effects['sizeAfter'] {
  if (DesiredCapacity !== undefined) return () => Number(DesiredCapacity);
  if (MinSize === undefined && MaxSize === undefined) return undefined;
  return (before) => Math.max(Number(MinSize ?? 0), Math.min(before, Number(MaxSize ?? Infinity)));
}

export function effectsOf(service: string, operation: string, input: object, output: object): Effects {
  const { verb, noun } = readOperation(operation);
  // A call that is noted only for a listed rule tells the inference nothing.
  if (!isWrite(operation))
    return {
      made: [],
      changed: [],
      deleted: [],
      verb,
      noun,
      summary: operation,
      fields: '',
      frees: false,
      sizeAfter: undefined,
    };
  const [top, leaves, reply] = [readable(input), leavesOf(input), leavesOf(output, service === 'EC2' ? 4 : 2)];
  const shown = identifiersIn(reply);
  const compared = [
    ...leaves.filter((leaf) => isShallow(leaf, noun)),
    ...reply.filter(({ path }) => path.length === 1 && path[0]?.includes('Version')),
    ...shown.filter(({ path }) => path.length <= 2),
    ...identifiersIn(leaves.filter((leaf) => !isShallow(leaf, noun))),
  ];
  const { made, changed, deleted } = thingsOf({ service, verb, noun, input: leaves, shown });
  return {
    made,
    changed,
    deleted,
    verb,
    noun,
    summary: `${operation} ${top.flatMap(([key, value]) => (value === undefined || value === false ? [] : key)).join(' ')}`,
    fields: digestOf(comparableIn(compared, noun)),
    frees: DELETES.test(verb) || DETACHES.test(verb) || operation === ENDS_ITS_THING,
    sizeAfter: sizeIn(Object.fromEntries(top)),
  };
}
