import { borrowed, type Failure, type Outcome } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import { until } from '../util/signals.js';
import type { Pacer } from './pacer.js';
import { type Member, Shared } from './share.js';

/** After EC2 has once accepted a profile, a refusal is probably one stale replica. This many in a row are not. */
const REFUSALS_TO_CLOSE_AGAIN = 5;

/** A probe whose request has had no answer for this long is replaced. */
const PROBE_SILENCE_MS = 5000;

/**
 * Saves requests when many launches use one profile. While EC2 refuses the profile, the gate is closed: one call, the
 * probe, goes on sending, and each of the others gets a copy of the probe's refusal for its own retry loop.
 */
class Gate {
  readonly #waiting = new Set<(refusal: Failure | undefined) => void>();
  #refusalsToClose = 1;
  /** The latest refusal, while the gate is closed. */
  #closedBy: Failure | undefined;
  #probe: Member | undefined;

  async pass<T>(call: Member, pacer: Pacer, send: () => Promise<Outcome<T>>): Promise<Outcome<T>> {
    const arrivedAt = now();
    while (this.#stops(call)) {
      const refusal = await until<Failure | undefined>(call.signal, (wake) => {
        this.#waiting.add(wake);
        return () => this.#waiting.delete(wake);
      });
      if (refusal) return { ...borrowed(refusal), queuedMs: now() - arrivedAt };
    }
    const attempt = async (): Promise<Outcome<T>> => {
      // The gate may have closed while this call was queued.
      const refusal = this.#stops(call);
      if (refusal) return borrowed(refusal);
      const silence = this.#probe === call ? setTimeout(() => this.resign(call), PROBE_SILENCE_MS) : undefined;
      const outcome = await send().finally(() => clearTimeout(silence));
      this.#note(call, outcome, pacer);
      return outcome;
    };
    return pacer.run(call, attempt, this.#closedBy ? 1 : 0);
  }

  /** The probing call ended or failed for another reason, so the next call probes. */
  resign(call: Member): void {
    if (this.#probe !== call) return;
    this.#probe = undefined;
    const [next] = this.#waiting;
    if (next && this.#waiting.delete(next)) next(undefined);
  }

  #stops(call: Member): Failure | undefined {
    return this.#closedBy && (this.#probe ??= call) !== call ? this.#closedBy : undefined;
  }

  #note(call: Member, outcome: Outcome<unknown>, pacer: Pacer): void {
    let shared: Failure | undefined;
    if (outcome.type === 'answered') {
      [this.#refusalsToClose, this.#closedBy, this.#probe] = [REFUSALS_TO_CLOSE_AGAIN, undefined, undefined];
    } else if (outcome.reason === 'profile' || outcome.reason === 'throttled') {
      // The other calls have sent nothing, whatever became of this request.
      const { reason, error, profile, retryAfterMs, tookMs, advise } = borrowed(outcome);
      const isStalled = reason === 'throttled' && pacer.isStalled();
      shared = { type: 'refused', unsent: true, reason, error, profile, retryAfterMs, tookMs, isStalled, advise };
      if (outcome.reason === 'profile' && --this.#refusalsToClose <= 0) {
        this.#closedBy = shared;
        this.#probe ??= call;
      }
    } else return this.resign(call);
    for (const wake of this.#waiting) wake(shared);
    this.#waiting.clear();
  }
}

const gates = new Shared<Gate>();

/** The gate that a client's parallel launches share, where they get their profile from the same `source`. */
export function gateFor(call: Member, client: object, source: string): Gate {
  const { state: gate } = gates.join(call, client, source, () => new Gate());
  call.defer(() => gate.resign(call));
  return gate;
}
