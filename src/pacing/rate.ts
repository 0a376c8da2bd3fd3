/** One of AWS's token buckets, as documented. It is only a first guess: limits can be raised, or shared. */
export interface Bucket {
  burst: number;
  perSecond: number;
  /** The requests sent before any answer, where that is not `burst`. */
  opening?: number;
}

const SHARPEST_SLOWDOWN = 0.7;

/**
 * Learns how fast a bucket refills. A bucket is empty at each throttle, so the requests accepted between two throttles
 * measure its rate. In between the rate creeps up: a little too fast costs a few throttles, and too slow costs time.
 */
export class Rate {
  perSecond: number;
  /** Until the first throttle, `perSecond` is not used, and the number of requests doubles with each round trip. */
  doubling = true;
  #accepted = 0;
  #acceptedAt = -Infinity;
  #inARow = 0;
  #throttledSentAt = -Infinity;
  #changedAt = -Infinity;

  constructor(readonly bucket: Bucket) {
    this.perSecond = bucket.perSecond;
  }

  /** `waiting` says that requests are queued. Without a queue the rate has not been put to the test. */
  accepted(sentAt: number, waiting: boolean, inFlight: number): void {
    this.#accepted++;
    this.#acceptedAt = sentAt;
    if (this.doubling || sentAt <= this.#changedAt) return;
    // Below the documented rate, other clients have had the bucket, and may have finished.
    this.perSecond += Math.max(0, this.bucket.perSecond - this.perSecond) / 2;
    if (waiting) this.perSecond *= 1 + Math.min(0.25, ++this.#inARow * 0.01) / (1 + inFlight);
  }

  /** Says whether the rate changed. Requests that were under way at the last change say nothing about the new rate. */
  throttled(sentAt: number, at: number): boolean {
    if (sentAt <= this.#changedAt) return false;
    const { burst, perSecond } = this.bucket;
    // While some requests get through, others share the bucket. Backing off far would leave it idle when they finish.
    const slowest = at - this.#acceptedAt < 15_000 ? 1 : 0.25;
    const measured = this.#accepted / ((sentAt - this.#throttledSentAt) / 1000);
    this.perSecond = this.doubling
      ? perSecond * Math.min(5, Math.max(1, this.#accepted / burst))
      : Math.max(slowest, this.perSecond * SHARPEST_SLOWDOWN, Math.min(this.perSecond, measured));
    [this.doubling, this.#accepted, this.#throttledSentAt, this.#changedAt] = [false, 0, sentAt, at];
    this.#inARow = 0;
    return true;
  }

  /** The client has sent less than its rate for long enough to fill the bucket, whose size may be anything. */
  rested(): void {
    [this.doubling, this.#accepted] = [true, 0];
  }
}
