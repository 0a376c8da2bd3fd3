// Every other call. It keeps the SDK's retries, and until its refusal looks like a race, it is as if we were not there.
import { TimeUp, withCall } from '../core/call.js';
import { unknownOutcome } from '../core/create.js';
import { copyOptions } from '../core/options.js';
import { type Backoff, NEARLY_FLAT, retry } from '../core/retry.js';
import { onlyReads } from '../rules/naming.js';
import { failureOf } from '../sdk/failure.js';
import { answered, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { abortSignalIn, attemptsOf, bodyBytes, type Context, operationIn, setAttempts } from '../sdk/stack.js';
import type { Args, Handler, Result } from '../sdk/wire.js';
import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { carrying, newState, type RequestState, stateIn } from './request.js';
import type { Settings } from './settings.js';
import { Waits } from './waits.js';

/** Sits inside the SDK's retries, which would otherwise hide a lost reply behind a later refusal. */
export const countRefusals =
  (next: Handler): Handler =>
  (args) => {
    const state = stateIn(args);
    if (!state) return next(args);
    if (state.hasEnded) return Promise.reject(new Error('The call has ended.'));
    return next(args).catch((error: unknown) => {
      state.failure = failureOf(error);
      state.refused = (state.refused ?? 0) + Number(state.failure.type === 'refused');
      throw error;
    });
  };

/** Prompt at first, and slow in a long teardown. A large body adds a second for each megabyte. */
const backoffFor = (bytes: number): Backoff => ({
  minTimeout: Math.min(10_000, Math.max(NEARLY_FLAT.minTimeout, bytes / 1000)),
  factor: 1.02,
  maxTimeout: 15_000,
});

/** Repeats the request as it was serialised, and so under the same token, for as long as its refusal may pass. */
function waitOut(
  settings: Settings,
  context: Context,
  next: Handler,
  args: Args,
  state: RequestState,
  firstError: unknown,
): Promise<Result> {
  const operation = operationIn(context);
  const bytes = bodyBytes(args);
  let race: Failure | undefined;
  let attempts = 0;
  const waits = new Waits(settings, context, args.input);
  const judge = (error: unknown): Failure => {
    const { failure: seen, refused = 1 } = state;
    state.refused = undefined;
    const failure = seen && seen.error === error ? seen : failureOf(error);
    // Only if AWS refused every attempt behind this error can a repeat do nothing twice.
    const wasRefused = failure.type === 'refused' && refused >= attemptsOf(error);
    setAttempts(error, (attempts += attemptsOf(error)));
    // Our own repeats may be what is throttled, so a throttle does not end a wait.
    if (!race || failure.reason !== 'throttled') race = failure;
    const advice = (wasRefused || onlyReads(operation)) && bytes !== undefined ? waits.advise(race) : undefined;
    return { ...failure, advise: () => advice };
  };
  let first: Failure | undefined = judge(firstError);
  const { ms, until } = first.advise?.()?.budget ?? {};
  if (!ms && !until) throw firstError;

  const options = copyOptions(settings.options);
  const timeoutMs = options.timeoutMs && Math.max(0, options.timeoutMs - (now() - state.startedAt));
  return withCall('read', { ...options, timeoutMs }, async (call) => {
    call.abortWith(abortSignalIn(context));
    const attempt = async (): Promise<Outcome<Result>> => {
      const known = first;
      first = undefined;
      try {
        return known ?? answered(await abortable(call.signal, next(args)));
      } catch (error) {
        if (!call.signal.aborted || error !== call.signal.reason) return judge(error);
        state.hasEnded = true;
        throw onlyReads(operation) ? error : unknownOutcome({ operation }, error);
      }
    };
    try {
      const result = outputOf(
        await retry(call, operation, attempt, (_, __, advice) => advice?.budget, backoffFor(bytes ?? 0)),
      );
      setAttempts(result.output, attempts + attemptsOf(result.output));
      return result;
    } catch (error) {
      // Code that was written for the bare SDK expects AWS's error, whichever limit ended the wait.
      throw error instanceof TimeUp ? race?.error : error;
    }
  });
}

export function waitOutRaces(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  const state = newState();
  const inner = carrying(args, state);
  return next(inner).catch((error: unknown) => waitOut(settings, context, next, inner, state, error));
}
