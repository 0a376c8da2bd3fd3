/** What shared state needs of a call. */
export interface Member {
  readonly signal: AbortSignal;
  defer(cleanUp: () => void): void;
}

export interface Share<State, Call> {
  state: State;
  /** The calls that use the state now. */
  calls: Set<Call>;
}

/** State that the calls on one client share under a key. It is made for the first, and dropped when the last has ended. */
export class Shared<State, Call extends Member = Member> {
  readonly #clients = new WeakMap<object, Map<string, Share<State, Call>>>();

  /** A call may join any number of times. */
  join(call: Call, client: object, key: string, open: (calls: Set<Call>) => State): Share<State, Call> {
    const shares = this.#clients.get(client) ?? new Map<string, Share<State, Call>>();
    let share = shares.get(key);
    if (!share) {
      const calls = new Set<Call>();
      share = { calls, state: open(calls) };
      this.#clients.set(client, shares.set(key, share));
    }
    if (!share.calls.has(call)) call.defer(() => this.leave(call, client, key));
    share.calls.add(call);
    return share;
  }

  /** Leaves before the call ends. It says whether this was the last call. */
  leave(call: Call, client: object, key: string): boolean {
    const shares = this.#clients.get(client);
    const calls = shares?.get(key)?.calls;
    return Boolean(calls?.delete(call) && calls.size === 0 && shares?.delete(key));
  }
}
