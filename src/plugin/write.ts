// What the plugin keeps of a call that changed something.
import type { ListedWrite } from '../rules/listed.js';
import type { Kind } from '../rules/words.js';
import type { Place } from '../sdk/stack.js';
import type { Document } from './document.js';
import type { Digest } from './fields.js';
import type { Thing } from './effects.js';

/** What is known of a write before AWS has answered it. */
export interface SentWrite {
  operation: string;
  fields: Digest;
  place: Place;
  /** The document that it replaces, if it is listed as replacing one. */
  document: Document | undefined;
}

/** A write that has succeeded. */
export interface Write extends SentWrite {
  verb: string;
  noun: Kind;
  /** The operation, and the names of the fields that its input set. */
  summary: string;
  at: number;
  /** Orders the writes, where several have one time. */
  serial: number;
  /** Something was deleted, detached or shrunk, so what it held may soon be free. */
  frees: boolean;
  notes: Note[];
  /** Set if a listed rule names the write. */
  listing: Listing | undefined;
  /** One of its names is a secret, so none is shown. */
  isSecret: boolean;
}

/** What one write did to one thing. */
export interface Note extends Thing {
  write: Write;
  effect: 'made' | 'changed' | 'deleted';
  /** The size of a group or a service. */
  size?: number | undefined;
}

/** Which of the listed rules' writes a call was, and hashes of its input and output. */
export interface Listing {
  as: ListedWrite[];
  values: Digest;
}

/** A write that explains a refusal, the name by which it does, and what it did to that thing. */
export interface Evidence {
  write: Write;
  name: string;
  effect?: Note['effect'];
}
