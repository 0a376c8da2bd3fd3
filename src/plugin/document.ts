// Says which document a request replaces, and whether another request replaces the same one. Pure.
import { documentWriteFor } from '../rules/documents.js';
import { readable } from '../util/plain.js';
import { agreeing, type Digest, digestOf, type Field } from './fields.js';

/** What is kept of a request that replaces a document: hashes of the fields that name it, and the parts that it sets. */
export interface Document {
  name: Digest;
  parts: string[];
}

/** The same, with the values of the fields that name it. */
export function readDocument(
  service: string,
  operation: string,
  input: object,
): { naming: Field[]; parts: string[] } | undefined {
  const listed = documentWriteFor(service, operation, input);
  if (!listed) return undefined;
  const set = readable(input).filter(([, value]) => value != null);
  return {
    naming: set.flatMap(([key, value]) => (listed.naming.includes(key) ? { key, value: String(value) } : [])),
    parts: listed.isByField ? set.map(([key]) => key).filter((key) => !listed.naming.includes(key)) : ['whole'],
  };
}

export function documentOf(service: string, operation: string, input: object): Document | undefined {
  const read = readDocument(service, operation, input);
  return read && { name: digestOf(read.naming), parts: read.parts };
}

/** Gives a test of whether another request of the same operation replaces any part that this one does. */
export function overlapping(naming: Field[], parts: string[]): (other: Document | undefined) => boolean {
  const tests = naming.map(agreeing);
  return (other) =>
    other !== undefined && tests.every((test) => test(other.name)) && parts.some((part) => other.parts.includes(part));
}
