// Carries the final error of a loop of ours past the SDK's retries, which would otherwise repeat the whole loop.
import { fieldsOf, shownOf } from '../rules/thrown.js';
import type { Failure } from './outcome.js';

/** It has no `cause`, since the SDK's retries also read an error's cause. */
export class FinalError extends Error {
  readonly #error: unknown;

  constructor(error: unknown) {
    super(shownOf(error));
    this.#error = error;
  }

  /** The SDK leaves AWS's ordinary refusals alone, so other middleware can see those as they are. */
  static wrap(error: unknown, last: Failure | undefined): unknown {
    const { httpStatusCode, clockSkewCorrected } = fieldsOf(error).$metadata ?? {};
    const isRefusal = last?.type === 'refused' && last.error === error && Number(httpStatusCode) < 500;
    const isOrdinary =
      isRefusal && !/^(throttled|contention|quota|retryable|stale-signature)$/.test(last.reason) && !clockSkewCorrected;
    return isOrdinary ? error : new FinalError(error);
  }

  static unwrap(error: unknown): unknown {
    return error instanceof FinalError ? error.#error : error;
  }
}
