import { pacerFor } from '../pacing/pacer.js';
import { Shared } from '../pacing/share.js';
import { type Client, isStubbed } from '../sdk/client.js';
import { answered, type Failure, type Outcome } from '../sdk/outcome.js';
import { type Command, send } from '../sdk/send.js';
import { now } from '../util/clock.js';
import { groupBy } from '../util/group-by.js';
import { abortable } from '../util/signals.js';
import type { Call } from './call.js';
import { type Policy, retry } from './retry.js';

export type Send = <Output>(command: Command<Output>) => Promise<Outcome<Output>>;

/** What a request for some ids gave. A `failure` beside `items` is the refusal of an id that is not among them. */
export interface Found<Item> {
  items: Item[];
  failure?: Failure | undefined;
}

/** A Describe call that takes several ids. */
export interface Lookup<Item> {
  operation: string;
  /** Calls share requests under the same operation and key. */
  key?: string;
  /** The most ids that one request takes. */
  size: number;
  /** The answer does not change, so calls that come later may have it too. */
  lasting?: boolean;
  idOf: (item: Item) => string | undefined;
  fetch(ids: string[], send: Send): Promise<Found<Item>>;
}

/** No ids give no chunk. That matters: a Describe call with an empty list describes the whole account. */
export const chunks = (ids: string[], size: number): string[][] =>
  Array.from({ length: Math.ceil(ids.length / size) }, (_, i) => ids.slice(i * size, (i + 1) * size));

/** Follows `NextToken`. A page can be short, or empty, and still have one. */
export async function allPages<Page extends { NextToken?: string | undefined }, Item>(
  page: (next: { NextToken?: string }) => Promise<Outcome<Page>>,
  itemsOf: (page: Page) => Item[] | undefined,
  isEnough?: (items: Item[]) => boolean,
): Promise<Found<Item>> {
  const items: Item[] = [];
  for (let next = {}; ;) {
    const outcome = await page(next);
    if (outcome.type !== 'answered') return { items: [], failure: outcome };
    // A stub gives nothing for a command that it does not know.
    const output = outcome.output ?? ({} as Page);
    items.push(...(itemsOf(output) ?? []));
    if (!output.NextToken || isEnough?.(items)) return { items };
    next = { NextToken: output.NextToken };
  }
}

/** The requests for the ids that calls have asked about since the last round. */
class Round<Item> {
  readonly ids = new Set<string>();
  readonly #replies = new Map<string, Promise<{ byId: Map<unknown, Item[]>; failure: Failure | undefined }>>();
  readonly #started: Promise<void>;
  readonly #requests: AbortController[] = [];
  #timer: NodeJS.Timeout | undefined;
  #askers = 0;
  state: 'open' | 'sent' | 'failed' = 'open';

  constructor(
    readonly sendsAt: number,
    lookup: Lookup<Item>,
    sender: (signal: AbortSignal) => Send,
  ) {
    // Even a round that is due waits a microtask, for the calls that started together with its first.
    const due = new Promise<void>((resolve) => {
      if (sendsAt > now()) this.#timer = setTimeout(resolve, sendsAt - now());
      else resolve();
    });
    this.#started = due.then(() => {
      this.state = 'sent';
      for (const ids of chunks([...this.ids], lookup.size)) {
        const request = new AbortController();
        this.#requests.push(request);
        const reply = lookup.fetch(ids, sender(request.signal)).then(({ items, failure }) => {
          if (failure) this.state = 'failed';
          return { byId: groupBy(items, lookup.idOf), failure };
        });
        // It rejects only when every call has left.
        reply.catch(() => {});
        for (const id of ids) this.#replies.set(id, reply);
      }
    });
  }

  async ask(signal: AbortSignal, ids: string[]): Promise<Found<Item>> {
    for (const id of ids) this.ids.add(id);
    this.#askers++;
    try {
      const all = this.#started.then(() => Promise.all(ids.flatMap((id) => this.#replies.get(id) ?? [])));
      const replies = await abortable(signal, all);
      const failures = replies.flatMap(({ byId, failure }, i) => (failure && !byId.has(ids[i]) ? failure : []));
      const failure = failures.find(({ reason }) => reason !== 'not-found') ?? failures[0];
      return { items: replies.flatMap(({ byId }, i) => byId.get(ids[i]) ?? []), failure };
    } finally {
      if (--this.#askers === 0) {
        if (signal.aborted) this.state = 'failed';
        clearTimeout(this.#timer);
        for (const request of this.#requests) request.abort();
      }
    }
  }
}

const rounds = new Shared<{ last?: Round<unknown> }>();

/** A lone call never waits for a round. A crowd gets one a second. */
const gapMs = (calls: number): number => Math.min(1000, 100 * (calls - 1));

/**
 * Describes ids in requests that the client's parallel calls share, with retries. It gives the items that were found,
 * and the failure that it ended on, if any. A call that leaves, or a bad id, harms no other call.
 */
export async function batch<Item>(
  call: Call,
  client: Client,
  lookup: Lookup<Item>,
  ids: string[],
  policy?: Policy,
): Promise<Found<Item>> {
  if (ids.length === 0) return { items: [] };
  const { operation, key = '', lasting } = lookup;
  const pacer = pacerFor(call, client, operation);
  const sender =
    (signal: AbortSignal): Send =>
    (command) =>
      pacer.run(signal, () => send(signal, client, command));
  // A stub expects each call's own request.
  const { state, calls } = rounds.join(call, isStubbed(client) ? call : client, operation + key, () => ({}));

  let items: Item[] = [];
  const attempt = async (): Promise<Outcome<void>> => {
    let round = state.last as Round<Item> | undefined;
    if (!round || !(round.state === 'open' || (round.state === 'sent' && lasting))) {
      const sendsAt = Math.max(now(), round ? round.sendsAt + gapMs(calls.size) : 0);
      state.last = round = new Round(sendsAt, lookup, sender);
    }
    let found = await round.ask(call.signal, ids);
    // A refusal such as "malformed id" may be about another call's id.
    if (found.failure?.reason === 'other' && round.ids.size > ids.length) {
      found = await new Round(0, lookup, sender).ask(call.signal, ids);
    }
    items = found.items;
    return found.failure ?? answered(undefined);
  };
  const outcome = await retry(call, operation, attempt, policy);
  return { items, failure: outcome.type === 'answered' ? undefined : outcome };
}

/** The items, unless the lookup failed. */
export function orThrow<Item>({ items, failure }: Found<Item>): Item[] {
  if (failure) throw failure.error;
  return items;
}
