// Reads a call for the listed rules.
import { hasFields, listedWrites } from '../rules/listed.js';
import { looksLikeIdentifier, NAMING, NAMING_ALONE } from '../rules/naming.js';
import { digestOf, type Field, MOST_FIELDS } from './fields.js';
import { type Leaf, leavesOf } from './names.js';
import type { Listing } from './write.js';

/** A number counts only in a field for a name. Elsewhere it is a version or a size, which many things share. */
export const listedFieldsIn = (leaves: Leaf[]): Field[] =>
  leaves
    .map(({ path, value }) => ({ key: path.at(-1) ?? '', value }))
    .filter(
      ({ key, value }) =>
        looksLikeIdentifier(value) && (/\D/.test(value) || NAMING.test(key) || NAMING_ALONE.test(key)),
    );

export function listingOf(service: string, operation: string, input: object, output: object): Listing | undefined {
  const as = listedWrites(service, operation).filter(([, fields]) => hasFields(input, fields));
  if (as.length === 0) return undefined;
  const fields = [input, output].flatMap((data) => listedFieldsIn(leavesOf(data)).slice(0, MOST_FIELDS));
  return { as, values: digestOf(fields) };
}
