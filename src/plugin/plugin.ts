import {
  addToStack,
  type Context,
  type Entries,
  operationIn,
  ownRequestIn,
  placeOf,
  serviceIn,
  type Stack,
  valuesOf,
} from '../sdk/stack.js';
import type { Args, Handler, Result } from '../sdk/wire.js';
import { createThrough, isAroundLaunch, underDeadline, unwrap, watchWire, withToken } from './launch-calls.js';
import { isNoted } from './memory.js';
import { countRefusals, openRequest, waitOutRaces } from './other-calls.js';
import { type RequestState, stateIn } from './request.js';
import { readSettings, type Settings, type SettlePluginOptions } from './settings.js';
import { adviseFunctions, debug } from './waits.js';

/** What `client.middlewareStack.use` takes. */
export interface SettlePlugin {
  /** @hidden */
  applyToStack(stack: Stack): void;
}

/** The plugin that was last added to each stack. */
const latest = new WeakMap<Stack, Settings>();

/** Gives a call the handling of its kind, outside the SDK's retries. */
function handle(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  const own = ownRequestIn(context);
  if (isAroundLaunch(context)) return unwrap(settings, context, next, args);
  if (!own) return waitOutRaces(settings, context, next, args);
  // One of our functions has its own loop, which is only told what the plugin knows.
  own.advisor = (failure) => adviseFunctions(settings, context, args.input, failure);
  return next(args);
}

/** AWS has accepted the write, so the caller must get its result, whatever the input or the output holds. */
function note({ memory }: Settings, context: Context, { input }: Args, { output }: Result): void {
  try {
    const secrets = [...valuesOf(context, 'input', input).secret, ...valuesOf(context, 'output', output).secret];
    memory.note(operationIn(context), placeOf(context), input, output, new Set(secrets));
  } catch {
    debug('%s could not be noted', operationIn(context));
  }
}

/** Other requests can see a write while it is in flight, and then, with no gap, as one that has succeeded. */
async function handleWrite(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  let state: RequestState | undefined;
  const open = {
    operation: operationIn(context),
    place: placeOf(context),
    input: args.input,
    isInFlight: () => !state?.failure,
  };
  settings.memory.open.add(open);
  try {
    const result = await handle(settings, context, (inner) => ((state = stateIn(inner)), next(inner)), args);
    note(settings, context, args, result);
    return result;
  } finally {
    settings.memory.open.delete(open);
  }
}

function entriesFor(settings: Settings, stack: Stack): Entries {
  // `cacheMiddleware` keeps a handler for ever, so one that was made before the plugin was replaced follows the new one.
  const follower = (): (() => Settings) => {
    const whenMade = latest.get(stack);
    return () => (latest.get(stack) === whenMade ? settings : (latest.get(stack) ?? settings));
  };
  return {
    call(next, context) {
      if (ownRequestIn(context)) return next;
      if (!isAroundLaunch(context)) return openRequest(context, next);
      const current = follower();
      return (args) => underDeadline(current(), context, next)(args);
    },
    token: (next, context) => (isAroundLaunch(context) ? withToken(context, next) : next),
    wait(next, context) {
      const [current, operation] = [follower(), operationIn(context)];
      if (!isNoted(serviceIn(context), operation)) return (args) => handle(current(), context, next, args);
      return (args) => handleWrite(current(), context, next, args);
    },
    attempt: (sendsOnce) => (next, context) => {
      const [current, counting] = [follower(), countRefusals(context, next)];
      // Our own requests are marked further out, and so only after this entry has been made.
      return (args) =>
        isAroundLaunch(context)
          ? createThrough(current(), context, { client: stack, next, sendsOnce }, args)
          : counting(args);
    },
    wire: (next, context) => (isAroundLaunch(context) ? watchWire(next) : next),
  };
}

/**
 * Makes any SDK v3 client wait out races with what the script has just done: a new role, a new thing that is not found
 * or is busy, or a deleted one that still holds another. Give the same plugin object to all the clients of a script. It
 * does not validate input or move tags; docs/plugin.md says what it covers.
 */
export function getSettlePlugin(options: SettlePluginOptions = {}): SettlePlugin {
  const settings = readSettings(options);
  return {
    applyToStack(stack) {
      latest.set(stack, settings);
      addToStack(stack, entriesFor(settings, stack));
    },
  };
}
