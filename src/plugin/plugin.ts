import { InvalidInputError } from '../core/errors.js';
import { copyOptions, DEFAULT_PROPAGATION_MS, optionIssues, type SettleOptions } from '../core/options.js';
import { WRITES } from '../rules/writes.js';
import type { Budget } from '../sdk/outcome.js';
import {
  addToStack,
  type Context,
  EVERY_PLACE,
  type Middleware,
  operationIn,
  ownRequestIn,
  type Place,
  serviceIn,
  settingsIn,
  type Stack,
} from '../sdk/stack.js';
import type { Args, Handler } from '../sdk/wire.js';
import { createThrough, isLaunchCall, underDeadline, watchWire, withToken } from './launch-calls.js';
import { budgetFor, type Settings } from './match.js';
import { Memory } from './memory.js';
import { countRefusals, waitOutRaces } from './other-calls.js';
import { ruleIssues, type SettleRule } from './user-rules.js';

const NOT_TAKEN = ['idempotencyKey', 'tagging', 'until', 'ifExists', 'allowPlaceholders'];

/** The options that apply to retries. Each holds for every covered call, from that call's start. */
export type SettlePluginOptions = Omit<
  SettleOptions,
  'idempotencyKey' | 'tagging' | 'until' | 'ifExists' | 'allowPlaceholders'
> & {
  /**
   * Refusals of your own to wait out. They come before the built-in rules.
   * @defaultValue none
   */
  rules?: SettleRule[] | undefined;
};

/** What `client.middlewareStack.use` takes. */
export interface SettlePlugin {
  /** @hidden */
  applyToStack(stack: Stack): void;
}

/** The latest plugin on each stack. Middleware looks it up for each call, since `cacheMiddleware` keeps the first's. */
const latest = new WeakMap<Stack, Settings>();

/** Gives a call the handling of its kind, and takes note of what it writes. */
function settle(settings: Settings, stack: Stack, context: Context, next: Handler, pastRetries?: Handler): Handler {
  const [service, operation] = [serviceIn(context), operationIn(context)];
  const [own, isLaunch] = [ownRequestIn(context), isLaunchCall(context)];
  const budget = ({ input }: Args, error: unknown): Budget | undefined =>
    budgetFor(settings, { service, operation, region: settingsIn(context).region, input, error }, isLaunch || !!own);

  // One of our functions has its own loop, which is only told what the plugin knows.
  const advise: Handler = (args) =>
    next(args).catch((error: unknown) => {
      if (typeof own === 'object') own.budget = budget(args, error);
      throw error;
    });
  let handler = own ? advise : waitOutRaces(settings, context, next, budget);
  if (isLaunch) {
    handler = createThrough(settings, context, {
      client: stack,
      next: pastRetries ?? next,
      sendsOnce: !!pastRetries,
      budgetFor: budget,
    });
  }

  const write = WRITES[service]?.[operation];
  if (!write) return handler;
  return (args) =>
    handler(args).then((result) => {
      settings.memory.note(settingsIn(context).region, write, args.input, result.output);
      return result;
    });
}

/**
 * Makes any SDK v3 client wait for what was just made: a new role, a function that is still updating, or an id that
 * one of its clients has just created. Give the same plugin object to all the clients of a script. It does not validate
 * input or move tags; docs/plugin.md lists what it covers.
 */
export function getSettlePlugin(options: SettlePluginOptions = {}): SettlePlugin {
  const isObject = typeof options === 'object' && options !== null;
  const { rules, ...rest } = isObject ? options : {};
  const issues = [...optionIssues(isObject ? rest : options, NOT_TAKEN), ...ruleIssues(rules)];
  if (issues.length > 0) throw new InvalidInputError(issues);
  const settings: Settings = {
    // Read for each call, so that a program can set `lambdaContext` or `signal` on its object.
    options: () => copyOptions(options),
    rules: (rules ?? []).map((rule) => ({ ...rule })),
    memory: new Memory(() => options.propagationTimeoutMs ?? DEFAULT_PROPAGATION_MS),
  };

  return {
    applyToStack(stack) {
      const isAdded = latest.has(stack);
      latest.set(stack, settings);
      if (isAdded) return;
      const current = (): Settings => latest.get(stack) ?? settings;
      // A stack is resolved from the inside out, so this is set before it is read.
      let inner: Handler | undefined;
      const middleware: Record<Place, Middleware> = {
        outermost: (next, context) =>
          isLaunchCall(context) ? (args) => underDeadline(current(), context, next)(args) : next,
        beforeSerializing: (next, context) => (isLaunchCall(context) ? withToken(context, next) : next),
        beforeRetries(next, context) {
          const pastRetries = inner;
          inner = undefined;
          return (args) => settle(current(), stack, context, next, pastRetries)(args);
        },
        pastRetries(next) {
          inner = next;
          return countRefusals(next);
        },
        innermost: (next, context) => (isLaunchCall(context) ? watchWire(next) : next),
      };
      addToStack(stack, middleware, (context) =>
        isLaunchCall(context) ? EVERY_PLACE : ['beforeRetries', 'pastRetries'],
      );
    },
  };
}
