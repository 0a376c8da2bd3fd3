import { shapeOf } from '../sdk/schema.js';

const fold = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** Whether one letter added, lost, changed or swapped with its neighbour turns `a` into `b`. */
function isTypo(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 1) return false;
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  const swapped = a[i] === b[i + 1] && a[i + 1] === b[i] && a.slice(i + 2) === b.slice(i + 2);
  return swapped || a.slice(i + 1) === b.slice(i + 1) || a.slice(i + 1) === b.slice(i) || a.slice(i) === b.slice(i + 1);
}

interface Index {
  names: [folded: string, name: string][];
  /** The nearest path below the members that ends in each folded name. */
  below: Map<string, string>;
}

/** An index is made once for each structure, since an input may hold thousands of unknown keys. */
const indexes = new WeakMap<object, Index>();

function indexOf(members: Map<string, unknown>): Index {
  const below = new Map<string, string>();
  const queue = [...members];
  for (const [path, schema] of queue) {
    const shape = shapeOf(schema);
    if (shape.kind === 'list') queue.push([`${path}[]`, shape.item]);
    if (shape.kind !== 'object' || path.split('.').length > 3) continue;
    for (const [member, inner] of shape.members) {
      if (!below.has(fold(member))) below.set(fold(member), `${path}.${member}`);
      queue.push([`${path}.${member}`, inner]);
    }
  }
  const index: Index = { names: [...members.keys()].map((name) => [fold(name), name]), below };
  indexes.set(members, index);
  return index;
}

/** How to mend a key that the SDK does not know, or nothing if it may well be a field of a newer SDK. */
export function fixForKey(key: string, members: Map<string, unknown>): string | undefined {
  const name = fold(key);
  const { names, below } = indexes.get(members) ?? indexOf(members);
  if (name === 'tags' && members.has('TagSpecifications')) {
    return 'Use TagSpecifications: [{ ResourceType, Tags: [{ Key, Value }] }].';
  }
  const meant = names.find(([known]) => known === name) ?? names.find(([known]) => isTypo(name, known));
  if (meant) return `Write ${meant[1]}.`;
  if (below.has(name)) return `Move it to ${below.get(name)}.`;
  const near = names.flatMap(([known, spelt]) => (name.length > 3 && known.includes(name) ? spelt : []));
  if (near.length > 0) return `Write ${near.join(' or ')}.`;
  // A tag has had the same two fields for ever, so anything else in one is a map of tags.
  const couldBeNew = /^[A-Z][A-Za-z0-9]*$/.test(key) && !members.has('Key');
  return couldBeNew ? undefined : `Remove it, or use one of: ${[...members.keys()].join(', ')}.`;
}
