// Every other call. It keeps the SDK's retries, and until its refusal looks like a race, it is as if we were not there.
import { TimeUp, withCall } from '../core/call.js';
import { unknownOutcome } from '../core/create.js';
import { copyOptions } from '../core/options.js';
import { type Backoff, NEARLY_FLAT, retry } from '../core/retry.js';
import { fieldsOf } from '../rules/thrown.js';
import { failureOf } from '../sdk/failure.js';
import { answered, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { setAttempts } from '../sdk/final-error.js';
import { abortSignalIn, bodyBytes, type Context, operationIn } from '../sdk/stack.js';
import type { Args, Handler, Result } from '../sdk/wire.js';
import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { adviceFor } from './advice.js';
import { onlyReads } from './names.js';
import type { Settings } from './settings.js';

/** By request: how many of the SDK's own attempts AWS refused, and whether the call has ended. */
const refusals = new WeakMap<object, number>();
const ended = new WeakSet<object>();

/** Sits inside the SDK's retries, which would otherwise hide a lost reply behind a later refusal. */
export const countRefusals =
  (next: Handler): Handler =>
  (args) => {
    const { request = {} } = args;
    if (ended.has(request)) return Promise.reject(new Error('The call has ended.'));
    return next(args).catch((error: unknown) => {
      if (failureOf(error).type === 'refused') refusals.set(request, (refusals.get(request) ?? 0) + 1);
      throw error;
    });
  };

/** Whether AWS refused every attempt behind this error, so that a repeat cannot do anything twice. */
function wasRefused({ request = {} }: Args, { type, error }: Failure): boolean {
  const refused = refusals.get(request) ?? 1;
  refusals.delete(request);
  return type === 'refused' && refused >= attemptsOf(error);
}

const attemptsOf = (outputOrError: unknown): number => fieldsOf(outputOrError).$metadata?.attempts ?? 1;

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
  startedAt: number,
  firstError: unknown,
): Promise<Result> {
  const operation = operationIn(context);
  const bytes = bodyBytes(args);
  let race: Failure | undefined;
  let attempts = 0;
  const judge = (error: unknown): Failure => {
    const failure = failureOf(error);
    const isSafe = (wasRefused(args, failure) || onlyReads(operation)) && bytes !== undefined;
    setAttempts(error, (attempts += attemptsOf(error)));
    // Our own repeats may be what is throttled, so a throttle does not end a wait.
    if (!race || failure.reason !== 'throttled') race = failure;
    return { ...failure, advice: isSafe ? adviceFor(settings, context, args.input, race) : undefined };
  };
  let first: Failure | undefined = judge(firstError);
  if (!first.advice) throw firstError;

  const options = copyOptions(settings.options);
  const timeoutMs = options.timeoutMs && Math.max(0, options.timeoutMs - (now() - startedAt));
  return withCall('read', { ...options, timeoutMs }, async (call) => {
    call.abortWith(abortSignalIn(context));
    const attempt = async (): Promise<Outcome<Result>> => {
      const known = first;
      first = undefined;
      try {
        return known ?? answered(await abortable(call.signal, next(args)));
      } catch (error) {
        if (!call.signal.aborted || error !== call.signal.reason) return judge(error);
        ended.add(args.request ?? {});
        throw onlyReads(operation) ? error : unknownOutcome({ operation }, error);
      }
    };
    try {
      const result = outputOf(await retry(call, operation, attempt, ({ advice }) => advice, backoffFor(bytes ?? 0)));
      setAttempts(result.output, attempts + attemptsOf(result.output));
      return result;
    } catch (error) {
      // Code that was written for the bare SDK expects AWS's error, whichever limit ended the wait.
      throw error instanceof TimeUp ? race?.error : error;
    }
  });
}

export function waitOutRaces(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  const startedAt = now();
  return next(args).catch((error: unknown) => waitOut(settings, context, next, args, startedAt, error));
}
