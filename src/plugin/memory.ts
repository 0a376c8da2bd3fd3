import { type Arn, isArn, isUnique, readArn } from '../rules/naming.js';
import { mayBeSame } from '../rules/words.js';
import type { Place } from '../sdk/stack.js';
import { now } from '../util/clock.js';
import { isSameAccount, isSameRegion } from './names.js';
import { effectsOf, sizeAfter, type Thing } from './writes.js';

/** A successful call. */
export interface Write {
  operation: string;
  /** The operation and the names of its input's fields, for a rule's `after`. */
  summary: string;
  place: Place;
  at: number;
  frees: boolean;
}

/** What one write did to one thing. */
export interface Note extends Thing {
  write: Write;
  effect: 'made' | 'changed' | 'freed';
  owner?: Note | undefined;
  /** The thing has been deleted since, or a later write has taken this note's place. */
  dropped?: 'deleted' | 'replaced';
  size?: number | undefined;
}

/** Some thousands of writes. An error about a name that has been forgotten comes at once. */
const MOST_BYTES = 5_000_000;
const bytesOf = ({ names }: Note): number => names.reduce((sum, name) => sum + 120 + 2 * name.length, 800);

/** Under this name are the writes that free something, whatever they named. */
const TEARDOWNS = '';

/** A parsed string can be a view of its whole reply, which may hold a secret, and would keep that alive. */
const detached = (text: string): string => Buffer.from(text).toString();

/** What a plugin's clients have written, by identifier. It holds no timer: a note's age says whether it counts. */
export class Memory {
  readonly #byName = new Map<string, Note[]>();
  /** Oldest first. The largest of these makes room, so that a flood of one operation pushes out no other's notes. */
  readonly #byOperation = new Map<string, { notes: Set<Note>; bytes: number }>();
  #bytes = 0;

  /** The notes on what a name or an ARN means at a place, newest first. A plain name may be any service's. */
  about(name: string, asking: Place): Note[] {
    const exact = this.#named(name).filter(({ write: { place } }) => {
      // An access key's id is unique too, and is asked about under that very key.
      if (isArn(name) || name === asking.accessKeyId) return true;
      return isSameRegion(place, asking) && (isUnique(name) || isSameAccount(place, asking));
    });
    return [...exact, ...(isArn(name) ? this.#namedIn(readArn(name), asking) : [])].sort(
      (a, b) => b.write.at - a.write.at,
    );
  }

  /** The latest writes that freed something in this account and region, newest first. */
  teardowns(asking: Place): Note[] {
    const isHere = ({ write: { place } }: Note): boolean =>
      isSameAccount(place, asking) &&
      (place.service === asking.service ? isSameRegion(place, asking) : place.region === asking.region);
    return (this.#byName.get(TEARDOWNS) ?? []).filter(isHere).reverse();
  }

  note(operation: string, given: Place, input: Record<string, unknown>, output: object): void {
    const { made, changed, deleted, frees } = effectsOf(given.service, operation, input, output);
    const ownArn = made[0]?.isPart ? undefined : made[0]?.names.find(isArn);
    const place = { ...given, account: given.account ?? (ownArn && detached(readArn(ownArn).account)) };
    const write: Write = {
      operation,
      summary: `${operation} ${Object.keys(input).join(' ')}`,
      place,
      at: now(),
      frees,
    };
    const earlier = ({ names: [name = ''] }: Thing): Note[] =>
      this.about(name, place).filter((note) => note.write.place.service === place.service || isUnique(name));
    const same = (thing: Thing): Note[] =>
      earlier(thing).filter(({ kinds }) => kinds.some((kind) => mayBeSame(kind, thing.kinds[0] ?? [])));

    let shrinks = false;
    for (const thing of changed) {
      const before = same(thing).filter(({ isPart }) => !isPart);
      const sizeBefore = before.find(({ size }) => size !== undefined)?.size ?? Infinity;
      const size = /^(group|service)$/.test(thing.kinds[0]?.at(-1) ?? '') ? sizeAfter(input, sizeBefore) : undefined;
      // Where the size before is not known, any new size may be a smaller one.
      shrinks ||= made.length === 0 && size !== undefined && size < sizeBefore;
      // It keeps its other names, and so its ARN.
      const names = [...new Set([...thing.names, ...(before[0]?.names ?? [])])];
      this.#add({ ...thing, names, owner: before[0]?.owner, write, effect: 'changed', size });
    }
    const notes = new Map<Thing | undefined, Note>();
    for (const thing of made) {
      const note: Note = { ...thing, owner: notes.get(thing.owner), write, effect: 'made', size: sizeAfter(input, 0) };
      notes.set(thing, this.#add(note));
    }
    for (const thing of deleted) {
      const parts = thing.isPart ? [] : earlier(thing).filter(({ isPart }) => isPart);
      for (const note of [...same(thing), ...parts]) this.#drop(note, 'deleted');
    }
    if (frees || shrinks) {
      this.#add({ names: [...deleted, ...changed][0]?.names.slice(0, 1) ?? [], kinds: [], write, effect: 'freed' });
    }
  }

  #named(name: string): Note[] {
    // Only IAM's names ignore case.
    return (this.#byName.get(name.toLowerCase()) ?? []).filter(
      ({ names, owner, write }) =>
        owner?.dropped !== 'deleted' && (write.place.service === 'IAM' || names.includes(name)),
    );
  }

  /** A write may have given only the plain name of what an ARN now stands for. */
  #namedIn({ service, region, account, kind, names }: Arn, asking: Place): Note[] {
    return names
      .flatMap((name) => this.#named(name))
      .filter(({ kinds, isPart, write: { place } }) => {
        const isKind =
          kind.length > 0 && !isPart
            ? kinds.some((one) => mayBeSame(one, kind))
            : place.service.toLowerCase() === service;
        const isAccount =
          account && place.account ? account === place.account : !account || isSameAccount(place, asking);
        return isKind && isAccount && (!region || region === place.region);
      });
  }

  #keysOf({ effect, names }: Note): string[] {
    return effect === 'freed' ? [TEARDOWNS] : names.map((name) => name.toLowerCase());
  }

  #add(note: Note): Note {
    const { write, effect, kinds } = note;
    note.names = note.names.map(detached);
    const isRepeat = (old: Note): boolean =>
      old.write.summary === write.summary &&
      old.effect === effect &&
      String(old.kinds) === String(kinds) &&
      old.write.place.service === write.place.service &&
      old.write.place.region === write.place.region &&
      isSameAccount(old.write.place, write.place);
    const keys = this.#keysOf(note);
    for (const old of this.#byName.get(keys[0] ?? TEARDOWNS)?.filter(isRepeat) ?? []) this.#drop(old, 'replaced');
    for (const key of keys) this.#byName.set(key, (this.#byName.get(key) ?? []).concat(note));

    const group = this.#byOperation.get(write.operation) ?? { notes: new Set(), bytes: 0 };
    this.#byOperation.set(write.operation, group);
    group.notes.add(note);
    group.bytes += bytesOf(note);
    this.#bytes += bytesOf(note);
    if (this.#bytes > MOST_BYTES) this.#makeRoom();
    return note;
  }

  #drop(note: Note, why: Note['dropped']): void {
    const group = this.#byOperation.get(note.write.operation);
    if (!group?.notes.delete(note)) return;
    note.dropped = why;
    group.bytes -= bytesOf(note);
    this.#bytes -= bytesOf(note);
    for (const key of this.#keysOf(note)) {
      const rest = this.#byName.get(key)?.filter((other) => other !== note) ?? [];
      if (rest.length > 0) this.#byName.set(key, rest);
      else this.#byName.delete(key);
    }
  }

  #makeRoom(): void {
    const { notes } = [...this.#byOperation.values()].reduce((a, b) => (b.bytes > a.bytes ? b : a));
    for (const note of [...notes].slice(0, Math.ceil(notes.size / 4))) this.#drop(note, 'replaced');
  }
}
