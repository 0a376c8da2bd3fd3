// Reads what a successful call did from its verb, and from the identifiers in its input and output. Pure.
import { BY_PRODUCT, CREATES, DELETES, DETACHES, NOT_NEW, readOperation } from '../rules/naming.js';
import { endsWith, type Kind, kindOf, startsWith } from '../rules/words.js';
import { groupBy } from '../util/group-by.js';
import { type Identifier, identifiersIn, isOwn, leavesOf } from './names.js';

/** A thing, by all the names that one call gave it. */
export interface Thing {
  names: string[];
  kinds: Kind[];
  /** It has no name of its own, as a bucket's policy has none. `names` are its owner's. */
  isPart?: boolean;
  /** It goes when this does, as an instance's interface does. */
  owner?: Thing | undefined;
}

export interface Effects {
  made: Thing[];
  changed: Thing[];
  deleted: Thing[];
  /** Something was deleted, detached or terminated, so what it held may soon be free. */
  frees: boolean;
}

/** Route 53 gives an id as `/hostedzone/Z1`, and takes it as `Z1` too. */
const valuesOf = (identifiers: Identifier[]): string[] => [
  ...new Set(
    identifiers.flatMap(({ path, value }) => [value, ...(path.at(-1) === 'Id' ? value.split('/').slice(-1) : [])]),
  ),
];

function thingsMade(service: string, noun: Kind, given: Identifier[], input: object, output: object): Thing[] {
  const shown = identifiersIn(leavesOf(output, service === 'EC2' ? 4 : 2));
  const known = new Set(leavesOf(input).map(({ value }) => value));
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
  if (byItem.size === 0 && named.length > 0) byItem.set(output, []);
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

export function effectsOf(service: string, operation: string, input: Record<string, unknown>, output: object): Effects {
  const { verb, noun } = readOperation(operation);
  // Deeper down are references and users' own maps, such as a function's environment.
  const given = identifiersIn(leavesOf(input, 2)).filter(
    (one) => one.path.length === 1 || (startsWith(kindOf(one.path[0] ?? ''), noun) && isOwn(one, noun)),
  );
  const own = given.filter((one) => isOwn(one, noun));
  const each = (identifiers: Identifier[]): Thing[] =>
    identifiers.map((one) => ({ names: [one.value], kinds: [isOwn(one, noun) ? noun : one.kind] }));
  const effects: Effects = {
    made: [],
    changed: each(given),
    deleted: [],
    frees: DELETES.test(verb) || DETACHES.test(verb),
  };

  if (CREATES.test(verb)) {
    // A cluster is busy with its new snapshot, but a subnet is not changed by a new instance.
    const parents = given.filter((one) => !own.includes(one) && startsWith(noun, one.kind));
    return { ...effects, made: thingsMade(service, noun, given, input, output), changed: each(parents) };
  }
  if (verb === 'put') return { ...effects, made: thingsMade(service, noun, given, input, output) };
  // With a qualifier, it deletes only a version.
  if (DELETES.test(verb) && !input.Qualifier) {
    // The call may name its thing by a word of its own, as DeleteKeyPair does with KeyName.
    const deleted = (own.length > 0 ? own : given).map(({ value }) => ({
      names: [value],
      kinds: [noun],
      isPart: own.length === 0,
    }));
    return { ...effects, deleted, changed: each(given.filter((one) => !own.includes(one))) };
  }
  // Any other verb makes something if it gives an id that it was not given, as StartExecution does.
  const made = own.length > 0 || effects.frees ? [] : thingsMade(service, noun, [], input, output);
  return { ...effects, made: made.filter(({ isPart }) => !isPart) };
}

/** The size that a call gives a group or a service, from the size before. It is nothing if the call sets none. */
export function sizeAfter(input: Record<string, unknown>, before: number): number | undefined {
  const {
    desiredCount,
    DesiredCapacity = desiredCount,
    MinSize,
    MaxSize,
  } = input as Record<string, number | undefined>;
  if (DesiredCapacity !== undefined || (MinSize === undefined && MaxSize === undefined)) return DesiredCapacity;
  return Math.max(MinSize ?? 0, Math.min(before, MaxSize ?? Infinity));
}
