import { borrowed, type Failure, isAnswer, type Outcome } from '../sdk/outcome.js';
import { now } from '../util/clock.js';
import { until } from '../util/signals.js';
import { type Bucket, Rate } from './rate.js';
import { type Member, Shared } from './share.js';

/** Stands for the requests of any service's waiters, which share one pace on a client. */
export const WAITERS = 'waiters';

/** The buckets that EC2 documents. Auto Scaling documents none, so its figures are assumed. */
function bucketOf(operation: string): Bucket {
  // The limit is unknown, and may be as low as one request a second.
  if (operation === WAITERS) return { burst: 5, perSecond: 1, opening: 10 };
  // A mistake in 300 parallel launches then costs 25 requests, and 300 good ones take four round trips.
  if (operation === 'RunInstances') return { burst: 5, perSecond: 2, opening: 25 };
  if (operation === 'CreateTags') return { burst: 100, perSecond: 10 };
  if (operation.includes('Scaling')) return { burst: 40, perSecond: 20 };
  return operation.startsWith('Describe') ? { burst: 100, perSecond: 20 } : { burst: 25, perSecond: 2 };
}

/** Throttles with nothing in between for this long will not lift. */
const STALL_MS = 600_000;
/** A throttled call tries again sooner than this, so after a longer gap the earlier throttles say nothing. */
const LONGEST_GAP_MS = 120_000;

/** A call that waits for its turn. If it has no deadline, it fails once the client has been throttled for `STALL_MS`. */
type Sender = Pick<Member, 'signal'> & { readonly hasDeadline?: boolean };
type Queue = Map<(stall?: Failure) => void, Sender>;

/** Hands out turns to send one operation on one client. */
export class Pacer {
  /** Two queues take turns, so that launches whose profile was refused cannot hold up the others, nor the reverse. */
  readonly #queues: readonly [Queue, Queue] = [new Map(), new Map()];
  readonly #rate: Rate;
  #credits: number;
  #countedAt = now();
  #turns = 0;
  #inFlight = 0;
  /** The first and the latest of the throttles in a row. */
  #throttled: { since: number; lastAt: number } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(bucket: Bucket) {
    this.#rate = new Rate(bucket);
    this.#credits = bucket.opening ?? bucket.burst;
  }

  /** Makes an attempt when its turn comes, and learns from the outcome. */
  async run<T>(sender: Sender, attempt: () => Promise<Outcome<T>>, queue: 0 | 1 = 0): Promise<Outcome<T>> {
    const queuedAt = now();
    this.#serve();
    if (this.#credits >= 1) this.#credits--;
    else {
      const stall = await this.#wait(sender, this.#queues[queue]);
      if (stall) return stall;
    }

    const sentAt = now();
    this.#inFlight++;
    const outcome = await attempt().finally(() => this.#inFlight--);
    this.#serve();
    const failure = outcome.type === 'answered' ? undefined : outcome;
    if (failure?.unsent) this.#credits++;
    else if (failure?.reason === 'throttled' || failure?.reason === 'contention') {
      if (this.#rate.throttled(sentAt, now())) this.#credits = 0;
    } else {
      this.#rate.accepted(sentAt, this.#waiting() > 0, this.#inFlight);
      if (this.#rate.doubling) this.#credits += this.#waiting() > 0 ? 2 : 1;
    }
    if (failure?.reason === 'throttled') this.#throttled = { since: this.#throttledSince(), lastAt: now() };
    else if (isAnswer(outcome)) this.#throttled = undefined;
    const isStalled = failure?.reason === 'throttled' && this.isStalled();
    if (isStalled)
      this.#dismiss({ type: 'refused', unsent: true, reason: 'throttled', error: failure.error, isStalled });
    this.#serve();
    return failure ? { ...failure, queuedMs: sentAt - queuedAt, isStalled } : outcome;
  }

  isStalled(): boolean {
    return now() - this.#throttledSince() >= STALL_MS;
  }

  #throttledSince(): number {
    return this.#throttled && now() - this.#throttled.lastAt <= LONGEST_GAP_MS ? this.#throttled.since : now();
  }

  #dismiss(stall: Failure): void {
    for (const queue of this.#queues) {
      for (const [go, { hasDeadline = true }] of queue) if (!hasDeadline && queue.delete(go)) go(borrowed(stall));
    }
  }

  #waiting(): number {
    return this.#queues[0].size + this.#queues[1].size;
  }

  #wait(sender: Sender, queue: Queue): Promise<Failure | undefined> {
    return until<Failure | undefined>(sender.signal, (go) => {
      queue.set(go, sender);
      this.#serve();
      return () => queue.delete(go) && this.#waiting() === 0 && clearTimeout(this.#timer);
    });
  }

  #serve(): void {
    const { perSecond, bucket, doubling } = this.#rate;
    const credits = this.#credits + ((now() - this.#countedAt) / 1000) * perSecond;
    if (credits >= bucket.burst && !doubling && this.#waiting() === 0) this.#rate.rested();
    this.#credits = Math.max(this.#credits, Math.min(bucket.burst, credits));
    this.#countedAt = now();

    while (this.#credits >= 1 && this.#waiting() > 0) {
      const queue = this.#queues[this.#turns++ % 2];
      const [go] = queue?.keys() ?? [];
      if (!go) continue;
      this.#credits--;
      queue?.delete(go);
      go();
    }
    clearTimeout(this.#timer);
    if (this.#waiting() === 0) return;
    this.#timer = setTimeout(() => this.#serve(), Math.ceil(((1 - this.#credits) / perSecond) * 1000));
  }
}

const pacers = new Shared<Pacer>();

/** The pacer that a client's parallel calls share for an operation. A call waits only among many calls, or after a throttle. */
export const pacerFor = (call: Member, client: object, operation: string): Pacer =>
  pacers.join(call, client, operation, () => new Pacer(bucketOf(operation))).state;
