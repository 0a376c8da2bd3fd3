// Every other call. It keeps the SDK's retries, and until a rule matches its refusal, it is as if we were not there.
import { TimeUp, withCall } from '../core/call.js';
import { unknownOutcome } from '../core/create.js';
import { retry } from '../core/retry.js';
import { fieldsOf } from '../rules/classify.js';
import { failureOf } from '../sdk/failure.js';
import { answered, type Budget, type Failure, type Outcome, outputOf } from '../sdk/outcome.js';
import { abortSignalIn, canResend, type Context, operationIn } from '../sdk/stack.js';
import type { Args, Handler, Result } from '../sdk/wire.js';
import { now } from '../util/clock.js';
import { abortable } from '../util/signals.js';
import { optionsFor, type Settings } from './match.js';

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

const onlyReads = (operation: string): boolean => /^(Describe|Get|List|Head)/.test(operation);

/** Whether AWS refused every attempt behind this error, so that a repeat cannot do anything twice. */
function wasRefused({ request = {} }: Args, { type, error }: Failure, operation: string): boolean {
  const refused = refusals.get(request) ?? 1;
  refusals.delete(request);
  return type === 'refused' && (onlyReads(operation) || refused >= (fieldsOf(error).$metadata?.attempts ?? 1));
}

/** Repeats the request as it was serialised, and so under the same token, while a rule holds for its refusal. */
export function waitOutRaces(
  settings: Settings,
  context: Context,
  next: Handler,
  budgetFor: (args: Args, error: unknown) => Budget | undefined,
): Handler {
  const wait = (args: Args, startedAt: number, firstError: unknown): Promise<Result> => {
    const operation = operationIn(context);
    let race = firstError;
    const judge = (error: unknown): Failure => {
      const failure = failureOf(error);
      // Our own repeats may be what is throttled, so a throttle does not end a wait.
      if (failure.reason !== 'throttled') race = error;
      return {
        ...failure,
        budget: wasRefused(args, failure, operation) && canResend(args) ? budgetFor(args, race) : undefined,
      };
    };
    let first: Failure | undefined = judge(firstError);
    if (!first.budget) throw firstError;

    const options = optionsFor(settings, abortSignalIn(context));
    const timeoutMs = options.timeoutMs && Math.max(0, options.timeoutMs - (now() - startedAt));
    return withCall('read', { ...options, timeoutMs }, async (call) => {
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
        return outputOf(await retry(call, operation, attempt, ({ budget }) => budget));
      } catch (error) {
        // Code that was written for the bare SDK expects AWS's error, whichever limit ended the wait.
        throw error instanceof TimeUp ? race : error;
      }
    });
  };

  return (args) => {
    const startedAt = now();
    return next(args).catch((error: unknown) => wait(args, startedAt, error));
  };
}
