/** One of AWS's token buckets, as documented. It is only a first guess: limits can be raised, or shared. */
export interface Bucket {
  burst: number;
  perSecond: number;
  /** The requests sent before any answer, where that is not `burst`. */
  opening?: number;
}

const SLOWEST_PER_SECOND = 0.25;
const SHARPEST_SLOWDOWN = 0.7;

/**
 * Learns how fast a bucket refills. A bucket is empty at each throttle, so the requests accepted between two throttles
 * measure its rate. In between the rate creeps up: a little too fast costs a few throttles, and too slow costs time.
 */
export class Rate {
  perSecond: number;
  /** Until a throttle, the rate is not in use: the flow doubles with each round trip. */
  doubling = true;
  #accepted = 0;
  #inARow = 0;
  #throttledSentAt = -Infinity;
  #changedAt = -Infinity;

  constructor(readonly bucket: Bucket) {
    this.perSecond = bucket.perSecond;
  }

  /** `waiting` says that requests are queued. Without a queue the rate has not been put to the test. */
  accepted(sentAt: number, waiting: boolean, inFlight: number): void {
    this.#accepted++;
    if (this.doubling || !waiting || sentAt <= this.#changedAt) return;
    // Below the documented rate, other clients have had the bucket, and may have finished.
    const catchUp = Math.max(0, this.bucket.perSecond - this.perSecond) * 0.15;
    this.perSecond += catchUp + (this.perSecond * Math.min(0.25, ++this.#inARow * 0.01)) / (1 + inFlight);
  }

  /** Says whether the rate changed. Requests that were under way at the last change say nothing about the new rate. */
  throttled(sentAt: number, at: number): boolean {
    if (sentAt <= this.#changedAt) return false;
    const { burst, perSecond } = this.bucket;
    const measured = this.#accepted / ((sentAt - this.#throttledSentAt) / 1000);
    this.perSecond = this.doubling
      ? perSecond * Math.min(5, Math.max(1, this.#accepted / burst))
      : Math.max(SLOWEST_PER_SECOND, this.perSecond * SHARPEST_SLOWDOWN, Math.min(this.perSecond, measured));
    [this.doubling, this.#accepted, this.#throttledSentAt, this.#changedAt] = [false, 0, sentAt, at];
    this.#inARow = 0;
    return true;
  }

  /** The client has sent less than its rate for long enough to fill the bucket, whose size may be anything. */
  rested(): void {
    [this.doubling, this.#accepted] = [true, 0];
  }
}
