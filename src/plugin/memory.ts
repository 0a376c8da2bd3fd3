import { hash } from 'node:crypto';
import { listedWrites } from '../rules/listed.js';
import { type Arn, isArn, isUnique, isWrite, readArn, SCALED } from '../rules/naming.js';
import { mayBeSame, startsWith } from '../rules/words.js';
import type { Place } from '../sdk/stack.js';
import { now } from '../util/clock.js';
import { documentOf } from './document.js';
import { effectsOf, type Thing } from './effects.js';
import { listingOf } from './listing.js';
import { isSameAccount, isSameRegion } from './names.js';
import type { Note, SentWrite, Write } from './write.js';

/** A write whose call has not ended. It is read only if another request is refused meanwhile, since that takes time. */
export interface OpenWrite {
  operation: string;
  place: Place;
  input: object;
  /** False while its call pauses after a refusal, so that two refused requests cannot explain each other. */
  isInFlight: () => boolean;
  read?: SentWrite;
}

let lastSerial = 0;

/** The serial number of the latest write, through any plugin. */
export const latestSerial = (): number => lastSerial;

/** A wait that used all its time and still ended in a refusal. The same refusal is then not waited on again for a while. */
export interface WaitInVain {
  /** The last write before it began. */
  serial: number;
  endedAt: number;
  /** The time that its rule allowed. */
  ms: number;
  /** The operations that were its evidence, or that of an earlier wait on the same refusal. */
  operations: string[];
}

/** Some thousands of writes. An error about a name that has been forgotten comes at once. */
const MOST_BYTES = 5_000_000;
const MOST_WAITS_IN_VAIN = 500;
/** Thousands of things can share a name, each under its own parent. Only the newest are followed to their other names. */
const MOST_NAMESAKES = 20;
const bytesOf = ({ notes, fields, listing }: Write): number =>
  notes.reduce(
    (sum, { names }) => sum + 200 + 180 * names.length + names.join().length,
    670 + fields.length + (listing?.values.length ?? 0),
  );

/** A parsed string can be a view of its whole reply, which may hold a secret, and would keep that alive. */
const detached = (text: string): string => Buffer.from(text).toString();

const isLater = (a: Note, b: Note): boolean => a.write.serial > b.write.serial;

/** Whether two notes under one name are of one thing, or `earlier` is of a part that goes with `later`'s thing. */
function isSameThing(name: string, later: Note, earlier: Note): boolean {
  const [kind = []] = later.kinds;
  if (later.write.place.service !== earlier.write.place.service && !isUnique(name)) return false;
  // DeleteBucketLifecycle undoes PutBucketLifecycleConfiguration.
  if (earlier.isPart && (!later.isPart || startsWith(earlier.kinds[0] ?? [], kind))) return true;
  return earlier.kinds.some((one) => mayBeSame(one, kind));
}

export const isNoted = (service: string, operation: string): boolean =>
  isWrite(operation) || listedWrites(service, operation).length > 0;

/** What a plugin's clients have written. It holds no timer: a write's age says whether it counts. */
export class Memory {
  readonly #byName = new Map<string, Note[]>();
  /** Each operation's writes, oldest first. When memory is full, the operation with the most loses its oldest. */
  readonly #byOperation = new Map<string, { writes: Map<string, Write>; bytes: number }>();
  readonly #inVain = new Map<string, WaitInVain>();
  #bytes = 0;
  readonly open = new Set<OpenWrite>();

  /**
   * The newest note that passes `test`, on what a name or an ARN means at a place. A plain name may be any service's.
   * The latest write says where a thing is going: a delete voids what came before it, and a create voids a delete.
   */
  find(name: string, asking: Place, test: (note: Note) => boolean): Note | undefined {
    const direct = this.#about(name, asking);
    const made = direct.filter(({ effect, isPart }) => effect === 'made' && !isPart).slice(-MOST_NAMESAKES);
    // A later write may know the thing by another of its names.
    const aliased = made.flatMap((note) =>
      note.names
        .filter((other) => other !== name)
        .flatMap((other) =>
          this.#about(other, note.write.place).filter((one) => isLater(one, note) && isSameThing(other, one, note)),
        ),
    );
    const owners = made.flatMap(({ owner, write }) => (owner ? this.#about(owner.names[0] ?? '', write.place) : []));
    const all = [...direct, ...aliased].sort((a, b) => b.write.serial - a.write.serial);
    const isVoid = (note: Note): boolean => {
      const voids = (one: Note): boolean =>
        isLater(one, note) && one.effect === (note.effect === 'deleted' ? 'made' : 'deleted');
      return owners.some(voids) || all.some((one) => voids(one) && isSameThing(name, one, note));
    };
    return all.find((note) => test(note) && !isVoid(note));
  }

  /** The writes in this account that pass `test`, newest first. */
  writes(asking: Place, test: (write: Write) => boolean): Write[] {
    return [...this.#byOperation.values()]
      .flatMap(({ writes }) => [...writes.values()])
      .filter((write) => isSameAccount(write.place, asking) && test(write))
      .sort((a, b) => b.serial - a.serial);
  }

  /** Whether a write in this account that passes `test` has been sent, and not yet answered. */
  isInFlight(asking: Place, test: (write: SentWrite) => boolean): boolean {
    return [...this.open].some((write) => {
      const { operation, place, input } = write;
      if (!write.isInFlight() || !isSameAccount(place, asking)) return false;
      write.read ??= {
        operation,
        place,
        fields: effectsOf(place.service, operation, input, {}).fields,
        document: documentOf(place.service, operation, input),
      };
      return test(write.read);
    });
  }

  note(operation: string, given: Place, input: object, output: object, secrets = new Set<string>()): void {
    const { service, region, accessKeyId } = given;
    const { made, changed, deleted, sizeAfter, verb, noun, summary, fields, frees } = effectsOf(
      service,
      operation,
      input,
      output,
    );
    const ownArn = made[0]?.isPart ? undefined : made[0]?.names.find(isArn);
    // These objects are spelt out, since V8 gives each result of a spread a layout of its own, which takes memory and time.
    const place = {
      service,
      region,
      accessKeyId,
      account: given.account ?? (ownArn && detached(readArn(ownArn).account)),
    };
    const write: Write = {
      operation,
      verb,
      noun,
      summary,
      fields,
      frees,
      place,
      at: now(),
      serial: ++lastSerial,
      notes: [],
      listing: listingOf(service, operation, input, output),
      document: documentOf(service, operation, input),
      isSecret: [...made, ...changed, ...deleted].some(({ names }) => names.some((name) => secrets.has(name))),
    };
    const add = (thing: Thing, effect: Note['effect'], size?: number): void => {
      const { kinds, isPart, owner } = thing;
      thing.names = thing.names.map(detached);
      write.notes.push({ names: thing.names, kinds, isPart, owner, write, effect, size });
    };

    for (const thing of deleted) add(thing, 'deleted');
    for (const thing of made) add(thing, 'made', sizeAfter?.(0));
    for (const thing of changed) {
      if (!sizeAfter || !SCALED.test(thing.kinds[0]?.at(-1) ?? '')) {
        add(thing, 'changed');
        continue;
      }
      const isSized = (note: Note): boolean => note.size !== undefined && note.write.place.service === place.service;
      // Where the size before is not known, any new size may be a smaller one.
      const before = this.find(thing.names[0] ?? '', place, isSized)?.size ?? Infinity;
      const size = sizeAfter(before);
      write.frees ||= made.length === 0 && size < before;
      add(thing, 'changed', size);
    }
    this.#add(write);
  }

  waitInVain(key: string): WaitInVain | undefined {
    return this.#inVain.get(key);
  }

  noteWaitInVain(key: string, wait: WaitInVain): void {
    this.#inVain.delete(key);
    const [oldest = ''] = this.#inVain.set(key, wait).keys();
    if (this.#inVain.size > MOST_WAITS_IN_VAIN) this.#inVain.delete(oldest);
  }

  #about(name: string, asking: Place): Note[] {
    const exact = this.#named(name).filter(({ write: { place } }) => {
      // An access key's id is unique too, and is asked about under that very key.
      if (isArn(name) || name === asking.accessKeyId) return true;
      return isSameRegion(place, asking) && (isUnique(name) || isSameAccount(place, asking));
    });
    return isArn(name) ? [...exact, ...this.#namedIn(readArn(name), asking)] : exact;
  }

  #named(name: string): Note[] {
    // Only IAM's names ignore case.
    return (this.#byName.get(name.toLowerCase()) ?? []).filter(
      ({ names, write }) => write.place.service === 'IAM' || names.includes(name),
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

  #add(write: Write): void {
    const { operation, summary, fields, place, notes, frees, listing, document } = write;
    const group = this.#byOperation.get(operation) ?? { writes: new Map<string, Write>(), bytes: 0 };
    this.#byOperation.set(operation, group);
    // An identical earlier write is replaced.
    const text = JSON.stringify([summary, fields, listing, document, place, frees, notes.map(({ names }) => names)]);
    const signature = hash('sha256', text, 'base64');
    this.#forget(group, [signature]);

    for (const note of notes) {
      for (const key of keysOf(note)) if (!this.#byName.get(key)?.push(note)) this.#byName.set(key, [note]);
    }
    group.writes.set(signature, write);
    group.bytes += bytesOf(write);
    this.#bytes += bytesOf(write);
    while (this.#bytes > MOST_BYTES) {
      const largest = [...this.#byOperation.values()].reduce((a, b) => (b.bytes > a.bytes ? b : a));
      this.#forget(largest, [...largest.writes.keys()].slice(0, Math.ceil(largest.writes.size / 4)));
    }
  }

  #forget(group: { writes: Map<string, Write>; bytes: number }, signatures: string[]): void {
    const gone = new Set(signatures.flatMap((signature) => group.writes.get(signature) ?? []));
    for (const signature of signatures) group.writes.delete(signature);
    const bytes = [...gone].reduce((sum, write) => sum + bytesOf(write), 0);
    group.bytes -= bytes;
    this.#bytes -= bytes;
    for (const key of new Set([...gone].flatMap(({ notes }) => notes.flatMap(keysOf)))) {
      const rest = this.#byName.get(key)?.filter(({ write }) => !gone.has(write)) ?? [];
      if (rest.length > 0) this.#byName.set(key, rest);
      else this.#byName.delete(key);
    }
  }
}

const keysOf = ({ names }: Note): string[] => names.map((name) => name.toLowerCase());
