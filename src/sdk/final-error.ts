// Runs a loop of our own inside the SDK's retries, which then must neither repeat it nor miscount it.
import { fieldsOf, messageOf } from '../rules/thrown.js';
import { failureOf } from './failure.js';
import type { Args, Handler, Result } from './wire.js';

/** Carries a final error past the SDK's retries. It has no `cause`, since they would look there too. */
class FinalError extends Error {
  readonly #error: unknown;

  constructor(error: unknown) {
    super(messageOf(error));
    this.#error = error;
  }

  static unwrap(error: unknown): unknown {
    return error instanceof FinalError ? error.#error : error;
  }
}

/** The SDK leaves AWS's ordinary refusals alone, so other middleware can see those as they are. */
function isLeftAlone(error: unknown): boolean {
  const { $metadata } = fieldsOf(error);
  const { type, reason } = failureOf(error);
  const isOrdinary =
    type === 'refused' && !/^(throttled|contention|quota)$/.test(reason) && !$metadata?.clockSkewCorrected;
  return isOrdinary && Number($metadata?.httpStatusCode) < 500;
}

/** By request. A retry strategy of the user's may repeat any error, and then gets the same result again. */
const loops = new WeakMap<object, { result: Promise<Result>; attempts: () => number }>();

export function setAttempts(outputOrError: unknown, attempts: number): void {
  const { $metadata } = fieldsOf(outputOrError);
  if ($metadata && attempts > 0) $metadata.attempts = attempts;
}

/** For the entry inside the SDK's retries. */
export function runOnce(args: Args, start: () => { result: Promise<Result>; attempts: () => number }): Promise<Result> {
  const { request = {} } = args;
  const loop = loops.get(request) ?? start();
  loops.set(request, loop);
  return loop.result.catch((error: unknown) => Promise.reject(isLeftAlone(error) ? error : new FinalError(error)));
}

/** For the entry outside them. */
export const unwrapping =
  (next: Handler): Handler =>
  async (args) => {
    const { request = {} } = args;
    let ending: unknown;
    try {
      const result = await next(args);
      ending = result.output;
      return result;
    } catch (error) {
      throw (ending = FinalError.unwrap(error));
    } finally {
      setAttempts(ending, loops.get(request)?.attempts() ?? 0);
      loops.delete(request);
    }
  };
