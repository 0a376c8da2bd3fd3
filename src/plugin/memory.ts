import type { Thing } from '../rules/races/rule.js';
import type { Write } from '../rules/writes.js';
import { now } from '../util/clock.js';

/** A few megabytes at most. An error about a name that has been forgotten comes at once. */
const MOST_NAMES = 20_000;

/** IAM's names hold in every region, and ignore case. A bucket's name holds in every region too. */
const GLOBAL: Thing[] = ['role', 'profile', 'policy', 'user', 'bucket'];

/** The strings at a path, which goes through lists. Every write comes through here, so it makes no lists on the way. */
export function stringsAt(root: object, path: string): string[] {
  const [keys, found]: [string[], string[]] = [path.split('.'), []];
  const visit = (value: unknown, depth: number): void => {
    const key = keys[depth];
    if (Array.isArray(value)) for (const item of value) visit(item, depth);
    else if (key && value) visit((value as Record<string, unknown>)[key], depth + 1);
    else if (!key && typeof value === 'string') found.push(value);
  };
  visit(root, 0);
  return found;
}

function keyOf(region: string, thing: Thing, name: string): string {
  if (GLOBAL.includes(thing)) return `${thing} ${name.toLowerCase()}`;
  // These two can be given by ARN, and a function with a qualifier.
  const bare =
    thing === 'function'
      ? name.split('function:').at(-1)?.split(':')[0]
      : thing === 'key'
        ? name.split('/').at(-1)
        : name;
  return `${region} ${thing} ${bare}`;
}

/** All the names of one thing share a note, so that deleting it by one name forgets the others. */
interface Note {
  at: number;
  size?: number;
}

/** What a plugin's clients have just created and torn down. It holds no timer: a note's age says if it counts. */
export class Memory {
  #notes = new Map<string, Note>();

  constructor(readonly keepMs: () => number) {}

  isNew(region: string, thing: Thing, name: string): boolean {
    return this.#isFresh(this.#notes.get(keyOf(region, thing, name)));
  }

  sawTeardown(region: string): boolean {
    return this.#isFresh(this.#notes.get(`${region} teardown`));
  }

  note(region: string, write: Write, input: Record<string, unknown>, output: object): void {
    if ((write.onlyWith && !input[write.onlyWith]) || (write.notWith && input[write.notWith])) return;
    const [call, created] = [{ input, output }, { at: now() }];
    const { at } = created;
    for (const [thing, path] of write.creates ?? []) {
      for (const name of stringsAt(call, path)) this.#set(keyOf(region, thing, name), created);
    }
    for (const path of write.launches ?? []) {
      for (const id of stringsAt(call, path)) this.#set(keyOf(region, 'id', id), { at });
    }
    for (const [thing, path] of write.deletes ?? []) {
      for (const name of stringsAt(call, path))
        Object.assign(this.#notes.get(keyOf(region, thing, name)) ?? {}, { at: -Infinity });
    }
    if (write.tearsDown || (write.resizes && this.#shrinks(region, write, input)))
      this.#set(`${region} teardown`, { at });
  }

  /** Where the size before is not known, any new size may be a smaller one. */
  #shrinks(region: string, { creates }: Write, input: Record<string, unknown>): boolean {
    const key = `${region} size ${input.AutoScalingGroupName as string}`;
    const before = creates ? 0 : (this.#notes.get(key)?.size ?? Infinity);
    const { DesiredCapacity, MinSize = 0, MaxSize = Infinity } = input as Record<string, number | undefined>;
    const size = DesiredCapacity ?? Math.max(MinSize, Math.min(before, MaxSize));
    this.#set(key, { at: now(), size });
    return size < before;
  }

  #isFresh(note: Note | undefined): boolean {
    return note !== undefined && now() - note.at < this.keepMs();
  }

  /** When the memory is full, its older half goes. */
  #set(key: string, note: Note): void {
    this.#notes.delete(key);
    this.#notes.set(key, note);
    if (this.#notes.size > MOST_NAMES) this.#notes = new Map([...this.#notes].slice(MOST_NAMES / 2));
  }
}
