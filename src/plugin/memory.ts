import { now } from '../core/clock.js';
import type { Thing } from '../rules/races/rule.js';
import type { Write } from '../rules/writes.js';

/** Some megabytes at most. Beyond it the oldest names are forgotten, and their errors come at once. */
const MOST_NAMES = 50_000;

/** IAM's names hold in every region, and ignore case. A bucket's name holds in every region too. */
const GLOBAL: Thing[] = ['role', 'profile', 'policy', 'user', 'bucket'];

/** The strings at a path, which goes through lists. */
export const stringsAt = (root: object, path: string): string[] =>
  path
    .split('.')
    .reduce<unknown[]>((values, key) => values.flatMap((value) => (value as Record<string, unknown>)?.[key]), [root])
    .filter((value) => typeof value === 'string');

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

/** What a plugin's clients have just created and torn down. It holds no timer: old notes go as new ones come. */
export class Memory {
  readonly #notes = new Map<string, Note>();

  constructor(readonly keepMs: () => number) {}

  isNew(region: string, thing: Thing, name: string): boolean {
    return this.#isFresh(this.#notes.get(keyOf(region, thing, name)));
  }

  sawTeardown(region: string): boolean {
    return this.#isFresh(this.#notes.get(`${region} teardown`));
  }

  note(region: string, write: Write, input: Record<string, unknown>, output: object): void {
    if ((write.onlyWith && !input[write.onlyWith]) || (write.notWith && input[write.notWith])) return;
    const keysOf = (names: Write['creates'] = []): string[] =>
      names.flatMap(([thing, path]) => stringsAt({ input, output }, path).map((name) => keyOf(region, thing, name)));
    const created = { at: now() };
    for (const key of keysOf(write.creates)) this.#set(key, created);
    for (const key of keysOf(write.launches?.map((path) => ['id', path]))) this.#set(key, { at: now() });
    for (const key of keysOf(write.deletes)) {
      Object.assign(this.#notes.get(key) ?? {}, { at: -Infinity });
    }
    if (write.tearsDown || (write.resizes && this.#shrinks(region, write, input))) {
      this.#set(`${region} teardown`, { at: now() });
    }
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

  #set(key: string, note: Note): void {
    this.#notes.delete(key);
    for (const [oldest, its] of this.#notes) {
      if (this.#notes.size < MOST_NAMES && this.#isFresh(its)) break;
      this.#notes.delete(oldest);
    }
    this.#notes.set(key, note);
  }
}
