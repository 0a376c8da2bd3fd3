import { pacerFor } from '../pacing/pacer.js';
import { Shared } from '../pacing/share.js';
import { type Client, destinationOf } from '../sdk/client.js';
import { answered, type Outcome } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import { groupBy } from '../util/group-by.js';
import { abortable } from '../util/signals.js';
import type { Call } from './call.js';
import { sendHedged } from './hedge.js';
import { chunks, type Found, type Lookup, type Send } from './lookup.js';
import { type Answers, withoutOthers } from './own-answers.js';
import { type Policy, retry } from './retry.js';

/** The requests for the ids that calls have asked about since the last round. */
class Round<Item> {
  readonly ids = new Set<string>();
  readonly #replies = new Map<string, Promise<(id: string) => Found<Item>>>();
  readonly #started: Promise<void>;
  readonly #stop = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #askers = 0;
  state: 'open' | 'sent' | 'answered' | 'failed' = 'open';

  constructor(
    readonly sendsAt: number,
    lookup: Lookup<Item>,
    sender: (signal: AbortSignal) => Send,
  ) {
    // Even a round that is due waits a microtask, so that calls which start in the same tick can join it.
    const due = new Promise<void>((resolve) => {
      if (sendsAt > now()) this.#timer = setTimeout(resolve, sendsAt - now());
      else resolve();
    });
    this.#started = due.then(() => {
      this.state = 'sent';
      for (const ids of chunks([...this.ids], lookup.size)) {
        const reply = lookup.fetch(ids, sender(this.#stop.signal)).then(({ items, failure }) => {
          this.state = failure ? 'failed' : 'answered';
          const byId = groupBy(items, lookup.idOf);
          return (id: string): Found<Item> => ({
            items: byId.get(id) ?? [],
            failure: byId.has(id) ? undefined : failure,
          });
        });
        // It rejects only when every call has left.
        reply.catch(() => {});
        for (const id of ids) this.#replies.set(id, reply);
      }
    });
  }

  async ask(signal: AbortSignal, ids: string[]): Promise<Answers<Item>> {
    for (const id of ids) this.ids.add(id);
    this.#askers++;
    try {
      const all = this.#started.then(() => Promise.all(ids.flatMap((id) => this.#replies.get(id) ?? [])));
      return (await abortable(signal, all)).map((answerFor, i) => [ids[i] ?? '', answerFor(ids[i] ?? '')]);
    } finally {
      if (--this.#askers === 0) {
        if (signal.aborted) this.state = 'failed';
        clearTimeout(this.#timer);
        this.#stop.abort();
      }
    }
  }

  /** Whether a call may join. If the answer never changes, it may also join a round that is answered or was just sent. */
  takesMore(lasting = false): boolean {
    const isRecent = this.state === 'sent' && now() - this.sendsAt < 1000;
    return this.state === 'open' || (lasting && (this.state === 'answered' || isRecent));
  }
}

const rounds = new Shared<{ last?: Round<unknown> }>();

/** The least time between rounds: none for a single call, and up to a second for many. */
const gapMs = (calls: number): number => Math.min(1000, 100 * (calls - 1));

export interface BatchOptions {
  policy?: Policy | undefined;
  /** Sends a request for this call only. It is for a call that will conclude from the answer that a thing does not exist. */
  alone?: boolean;
}

/**
 * Describes ids in requests that the client's parallel calls share, with retries. It gives the items that were found,
 * and the failure that it ended on, if any. A call that leaves, a bad id or a slow request harms no other call.
 */
export async function batch<Item>(
  call: Call,
  client: Client,
  lookup: Lookup<Item>,
  ids: string[],
  { policy, alone }: BatchOptions = {},
): Promise<Found<Item>> {
  if (ids.length === 0) return { items: [] };
  const { operation, key = '', lasting } = lookup;
  const pacer = pacerFor(call, client, operation);
  const sender =
    (signal: AbortSignal): Send =>
    (command) =>
      sendHedged(signal, client, pacer, command);
  const askAlone = (some: string[]): Promise<Answers<Item>> => new Round(0, lookup, sender).ask(call.signal, some);
  const { sharer, region } = await destinationOf(client, call);
  const { state, calls } = rounds.join(call, sharer, `${region} ${operation} ${key}`, () => ({}));

  const askTogether = async (some: string[]): Promise<Answers<Item>> => {
    let round = state.last as Round<Item> | undefined;
    if (!round?.takesMore(lasting)) {
      const sendsAt = Math.max(now(), round ? round.sendsAt + gapMs(calls.size) : 0);
      state.last = round = new Round(sendsAt, lookup, sender);
    }
    const answers = withoutOthers(await round.ask(call.signal, some), round.ids, some);
    // A refusal such as "malformed id" may be about another call's id.
    const doubted = answers.flatMap(([id, { failure }]) => (failure?.reason === 'other' ? id : []));
    return doubted.length > 0 && round.ids.size > some.length ? [...answers, ...(await askAlone(doubted))] : answers;
  };

  const latest = new Map<string, Found<Item>>();
  const attempt = async (): Promise<Outcome<void>> => {
    const left = ids.filter((id) => !latest.has(id) || latest.get(id)?.failure);
    for (const [id, answer] of await (alone ? askAlone : askTogether)(left)) latest.set(id, answer);
    const failures = [...latest.values()].flatMap(({ failure }) => failure ?? []);
    return failures.find(({ reason }) => reason !== 'not-found') ?? failures[0] ?? answered(undefined);
  };
  const outcome = await retry(call, operation, attempt, policy);
  return {
    items: ids.flatMap((id) => latest.get(id)?.items ?? []),
    failure: outcome.type === 'answered' ? undefined : outcome,
  };
}
