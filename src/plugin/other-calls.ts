// Every other call. It keeps the SDK's retries, and until its refusal looks like a race, it is as if we were not there.
import { type Call, TimeUp, withCall } from '../core/call.js';
import { unknownOutcome } from '../core/create.js';
import { endedBy, timeLimitOf } from '../core/limit.js';
import { copyOptions } from '../core/options.js';
import { type Backoff, holdLateRepeat, NEARLY_FLAT, type Policy, retry } from '../core/retry.js';
import { onlyReads } from '../rules/naming.js';
import { codeOf } from '../rules/thrown.js';
import { failureOf } from '../sdk/failure.js';
import { FinalError } from '../sdk/final-error.js';
import { answered, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import {
  abortSignalIn,
  attemptsOf,
  bodyBytes,
  type Context,
  operationIn,
  setAttempts,
  valuesOf,
} from '../sdk/stack.js';
import type { Args, Handler, Result } from '../sdk/wire.js';
import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { carrying, newState, type RequestState, stateIn } from './request.js';
import { optionsOf, type Settings } from './settings.js';
import { Waits } from './waits.js';

const failureIn = (context: Context, { input }: Args, error: unknown, sentAt?: number): Failure =>
  failureOf(error, { requests: 1, sentAt, values: () => valuesOf(context, 'input', input) });

/**
 * Sits inside the SDK's retries, which would otherwise hide a lost reply behind a later refusal. It keeps from them what
 * our loop repeats, since their quota is the whole client's, and a long wait would leave none for its other calls.
 */
export const countRefusals =
  (context: Context, next: Handler): Handler =>
  (args) => {
    const state = stateIn(args);
    if (!state) return next(args);
    if (state.hasEnded) return Promise.reject(new Error('The call has ended.'));
    const sentAt = now();
    state.failure = undefined;
    return next(args).catch((error: unknown) => {
      const failure = (state.failure = failureIn(context, args, error, sentAt));
      state.refused = (state.refused ?? 0) + Number(failure.type === 'refused');
      // After an unanswered attempt, the SDK goes on as it would without us.
      if (failure.type === 'unknown') state.isOurs = undefined;
      throw state.isOurs?.(failure) ? FinalError.wrap(error, failure) : error;
    });
  };

/**
 * Prompt at first, and slow in a long teardown. A large body adds a second for each megabyte. A throttled service needs
 * room sooner.
 */
const backoffFor = (bytes: number, isThrottled: boolean): Backoff => ({
  minTimeout: Math.min(10_000, Math.max(NEARLY_FLAT.minTimeout, bytes / 1000)),
  factor: isThrottled ? 1.2 : 1.02,
  maxTimeout: 15_000,
});

/**
 * If the refusal may pass, it gives a function that repeats the request as it was serialised, and so under the same
 * token, for as long as that is so.
 */
function planWait(
  settings: Settings,
  context: Context,
  next: Handler,
  args: Args,
  firstError: unknown,
): (() => Promise<Result>) | undefined {
  const state = stateIn(args) as RequestState;
  const operation = operationIn(context);
  const bytes = bodyBytes(args);
  let race: Failure | undefined;
  let [attempts, obstacle]: [number, string | undefined] = [0, undefined];
  const options = optionsOf(settings, state.block?.options);
  const waits = new Waits(settings.memory, options, context, args.input, 'plugin', state.startedAfter);
  const judge = (thrown: unknown): Failure => {
    const error = FinalError.unwrap(thrown);
    const { failure: seen, refused = 1 } = state;
    state.refused = undefined;
    const failure = seen && seen.error === error ? seen : failureIn(context, args, error);
    // Only if AWS refused every attempt behind this error can a repeat do nothing twice.
    const wasRefused = failure.type === 'refused' && refused >= attemptsOf(thrown);
    setAttempts(error, (attempts += attemptsOf(thrown)));
    // Our own repeats may be what is throttled, so a throttle does not end a wait.
    if (!race || failure.reason !== 'throttled') race = failure;
    obstacle =
      bytes === undefined
        ? 'its body is a stream, which cannot be sent twice'
        : wasRefused || onlyReads(operation)
          ? undefined
          : 'an attempt may have been carried out';
    return withAdvice(failure);
  };
  const withAdvice = (failure: Failure): Failure => {
    const advice = waits.advise(race ?? failure, obstacle);
    return { ...failure, advise: () => advice };
  };
  let latest = judge(firstError);
  const advice = latest.advise?.();
  if (!advice) return void waits.giveUp(state.startedAt);

  const repeat = async (call: Call): Promise<Result> => {
    call.abortWith(abortSignalIn(context));
    let [turns, refusalMs] = [0, 0];
    const attempt = async (): Promise<Outcome<Result>> => {
      // The loop starts from the refusal that has already come.
      if (turns++ === 0) return latest;
      if (!onlyReads(operation)) await holdLateRepeat(call, refusalMs);
      if (waits.mustHoldBack()) return withAdvice(latest);
      state.failure = undefined;
      state.isOurs = ({ reason, error }) => reason === 'throttled' || codeOf(error) === codeOf(race?.error);
      try {
        return answered(await abortable(call.signal, next(args)));
      } catch (error) {
        if (!call.signal.aborted || error !== call.signal.reason) return (latest = judge(error));
        state.hasEnded = true;
        throw onlyReads(operation) ? error : unknownOutcome({ operation }, error);
      }
    };
    const policy: Policy = ({ tookMs = 0 }, _, advised) => {
      refusalMs = tookMs;
      return advised?.budget;
    };
    try {
      const result = outputOf(
        await retry(call, operation, attempt, policy, backoffFor(bytes ?? 0, advice.reason === 'throttled')),
      );
      setAttempts(result.output, attempts + attemptsOf(result.output));
      return result;
    } catch (error) {
      waits.giveUp(state.startedAt, timeLimitOf(error));
      // Code that was written for the bare SDK expects AWS's error, whichever limit ended the wait.
      throw error instanceof TimeUp ? endedBy(error.limit, race?.error) : error;
    }
  };
  const timeoutMs = options.timeoutMs && Math.max(0, options.timeoutMs - (now() - state.startedAt));
  return () => withCall('read', { ...copyOptions(options), timeoutMs }, repeat, state.block);
}

/** For the outermost entry. A wait inside an S3 redirect would keep the client's other calls in that region, so it runs here. */
export const openRequest =
  (context: Context, next: Handler): Handler =>
  (args) => {
    const state = newState();
    const inner = carrying(args, state);
    return next(inner).catch(async (error: unknown) => {
      if (!state.resume) throw error;
      state.result = await state.resume();
      // The middleware in between has yet to see the result, which it gets with no request.
      context.__s3RegionRedirect = undefined;
      return next(inner);
    });
  };

/** For the entry outside the SDK's retries. */
export function waitOutRaces(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  const state = stateIn(args);
  // A middleware further out has rebuilt the arguments.
  if (!state) return openRequest(context, (inner) => waitOutRaces(settings, context, next, inner))(args);
  if (state.result) return Promise.resolve(state.result);
  state.refused = state.isOurs = undefined;
  return next(args).catch((error: unknown) => {
    const wait = planWait(settings, context, next, args, error);
    if (wait && !context.__s3RegionRedirect) return wait();
    state.resume = wait;
    throw error;
  });
}
