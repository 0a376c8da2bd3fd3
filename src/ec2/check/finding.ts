// Compares a request with what EC2 shows, by a table that has a row for each field. Pure.
import { isPlain } from '../../util/plain.js';

/** One way in which an instance is not what was asked for. */
export interface Difference {
  /** Such as `InstanceType`, `Tags[Name]` or `BlockDeviceMappings[/dev/sdf].Ebs.VolumeSize`. */
  path: string;
  /** A list, such as of security groups, is given as its items with commas between. */
  expected: string | number | boolean;
  /** `undefined` for something that is not there. */
  actual: string | number | boolean | undefined;
}

/** Something that was asked for and was not compared. */
export interface Unverified {
  path: string;
  reason: string;
}

export type Finding = Difference | Unverified;
export type Value = Difference['actual'];

/** `undefined` means that the field matches. */
export type Verdict = Omit<Difference, 'path'> | Omit<Unverified, 'path'> | undefined;

/** Judges one field that the request sets. */
export type Row<Subject> = (asked: never, subject: Subject, field: string) => Verdict;

/** Rows by the path of their field in the request, such as `Placement.Tenancy`. */
export type Table<Subject> = Record<string, Row<Subject>>;

export const NOT_SHOWN = { reason: "EC2's reply does not show this field." };
const NO_ROW = { reason: 'This version of aws-settle does not know this field.' };

export const isSet = (value: unknown): boolean =>
  Array.isArray(value) || isPlain(value) ? Object.values(value).some(isSet) : value !== undefined && value !== '';

export const valueAt = (subject: unknown, path: string): unknown =>
  path.split('.').reduce((holder, key) => (holder as Record<string, unknown> | undefined)?.[key], subject);

/** EC2 gives an empty string for some things that are not there. */
export const differs = (expected: NonNullable<Value>, actual: Value): Verdict =>
  expected === actual ? undefined : { expected, actual: actual === '' ? undefined : actual };

/** For a field that EC2 always shows, so that a reply without it proves nothing. */
export const ifShown = (expected: NonNullable<Value>, actual: Value): Verdict =>
  actual === undefined ? NOT_SHOWN : differs(expected, actual);

/** EC2 always shows the field: under the same path, or else under `at`. */
export const shown =
  (at?: string): Row<unknown> =>
  (asked: string, subject, field) =>
    ifShown(asked, valueAt(subject, at ?? field) as Value);

/** EC2 leaves the field out, though not what holds it, to mean "none". A request can ask for that as `none`. */
export const optional =
  (at?: string, none?: Value): Row<unknown> =>
  (asked: string, subject, field) => {
    const holder = (at ?? field).split('.').slice(0, -1).join('.');
    if (holder && !valueAt(subject, holder)) return NOT_SHOWN;
    return differs(asked, (valueAt(subject, at ?? field) as Value) ?? none);
  };

/** Judges each field that is set. One without a row is named, and never its value, which may be a secret. */
export function byTable<Subject>(table: Table<Subject>, asked: object, subject: Subject, prefix = ''): Finding[] {
  const within = (fields: object, above: string): Finding[] =>
    Object.entries(fields).flatMap(([key, value]: [string, unknown]) => {
      const field = above + key;
      if (!isSet(value)) return [];
      const hasRowsBelow = isPlain(value) && Object.keys(table).some((path) => path.startsWith(`${field}.`));
      if (hasRowsBelow) return within(value, `${field}.`);
      const verdict = Object.hasOwn(table, field) ? table[field]?.(value as never, subject, field) : NO_ROW;
      return verdict ? { path: prefix + field, ...verdict } : [];
    });
  return within(asked, '');
}
