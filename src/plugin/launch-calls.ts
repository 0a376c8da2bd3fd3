// The calls around a launch. They get the create protocol of the functions, in place of the SDK's retries.
import { clearImmediate, setImmediate } from 'node:timers';
import { leastOf } from '../core/block.js';
import { asDeadlineError, type Call, withCall } from '../core/call.js';
import { create, type Diagnosis, type Identity, nothingWas, unknownOutcome } from '../core/create.js';
import { OutcomeUnknownError } from '../core/errors.js';
import { timeLimitOf } from '../core/limit.js';
import { copyOptions } from '../core/options.js';
import { isRepeatable, tokenFor } from '../core/token.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { sizeIssues } from '../input/size.js';
import { pacerFor } from '../pacing/pacer.js';
import { isNetwork } from '../rules/classify.js';
import { fieldsOf } from '../rules/thrown.js';
import type { Advice, Failure, Outcome } from '../sdk/outcome.js';
import { FinalError } from '../sdk/final-error.js';
import {
  abortSignalIn,
  type Context,
  maxAttemptsIn,
  operationIn,
  ownRequestIn,
  serviceIn,
  setAttempts,
  valuesOf,
} from '../sdk/stack.js';
import { type Args, exchange, type Handler, type Result, transmit, type Wire } from '../sdk/wire.js';
import { copyPlain, extend } from '../util/plain.js';
import { abortable } from '../util/signals.js';
import { carrying, type LaunchCall, newState, type RequestState, stateIn } from './request.js';
import { optionsOf, type Settings } from './settings.js';
import { withoutToken } from './unanswered.js';
import { Waits } from './waits.js';

const WITH_TOKEN = ['RunInstances', 'RequestSpotInstances', 'CreateFleet'];

export const AROUND_A_LAUNCH: Record<string, string[]> = {
  EC2: [...WITH_TOKEN, 'CreateTags', 'AssociateIamInstanceProfile', 'ReplaceIamInstanceProfileAssociation'],
  AutoScaling: [
    'CreateLaunchConfiguration',
    'CreateAutoScalingGroup',
    'UpdateAutoScalingGroup',
    'StartInstanceRefresh',
    'PutLifecycleHook',
    'AttachLoadBalancerTargetGroups',
  ],
  IAM: ['AddRoleToInstanceProfile'],
};

export const isAroundLaunch = (context: Context): boolean =>
  !ownRequestIn(context) && Boolean(AROUND_A_LAUNCH[serviceIn(context)]?.includes(operationIn(context)));

/** The caller may edit its input while the call waits. One that cannot be copied is the SDK's to send or to refuse. */
function copyOf(input: Args['input']): Args['input'] {
  try {
    return sizeIssues(input).length > 0 ? input : copyPlain(input);
  } catch {
    return input;
  }
}

/** Runs the rest of the stack under the deadline, so that it covers slow credentials, and a logger that throws. */
export const underDeadline =
  (settings: Settings, context: Context, next: Handler): Handler =>
  (args) => {
    const state = newState();
    const work = async (call: Call): Promise<Result> => {
      call.abortWith(abortSignalIn(context));
      const input = copyOf(args.input);
      const launch: LaunchCall = { call, repeatable: isRepeatable(call, input), requests: 0 };
      call.describeWait("the client's credentials and endpoint");
      try {
        return await abortable(call.signal, next(carrying({ ...args, input }, { ...state, launch })));
      } catch (error) {
        const { loop, repeatable } = launch;
        if (!loop) throw asDeadlineError(error, nothingWas('created', repeatable));
        if (call.signal.aborted && error === call.signal.reason) return loop.result;
        // Other middleware may have thrown after a success, or in place of an unknown outcome.
        throw await loop.result.then(
          () => unknownOutcome(loop.identity, error),
          (own: unknown) => (own instanceof OutcomeUnknownError ? own : error),
        );
      }
    };
    // A block's timeoutMs does not cut off a first request, so the loop sets that deadline.
    const block = state.block && { ...state.block, timeouts: [] };
    return withCall('create', copyOptions(optionsOf(settings, block?.options)), work, block);
  };

/** The SDK would make a token of its own, but would not tell us, and an unknown outcome must carry it. */
export const withToken = (context: Context, next: Handler): Handler =>
  WITH_TOKEN.includes(operationIn(context))
    ? (args) => {
        const ClientToken = tokenFor(operationIn(context), args.input.ClientToken as string | undefined);
        return next({ ...args, input: extend(args.input, { ClientToken }) });
      }
    : next;

/** For the entry outside the SDK's retries, which must neither show our wrapper nor miscount the requests. */
export async function unwrap(settings: Settings, context: Context, next: Handler, args: Args): Promise<Result> {
  const state = stateIn(args);
  // A middleware further out has rebuilt the arguments.
  if (!state?.launch) return underDeadline(settings, context, (inner) => unwrap(settings, context, next, inner))(args);
  const { launch } = state;
  [launch.loop, launch.requests] = [undefined, 0];
  let ending: unknown;
  try {
    const result = await next({ ...args, input: extend(args.input, carrying({}, state)) });
    ending = result.output;
    return result;
  } catch (error) {
    throw (ending = FinalError.unwrap(error));
  } finally {
    setAttempts(ending, launch.requests);
  }
}

export const watchWire =
  (next: Handler): Handler =>
  async (args) => {
    const wire = stateIn(args)?.launch?.wire;
    if (!wire) return next(args);
    let atOnce = true;
    const turn = setImmediate(() => (atOnce = false));
    try {
      return await transmit(wire, next, args);
    } catch (error) {
      // Older SDKs hide a call's abortSignal from us. If it had already aborted, the handler sent nothing.
      if (atOnce && wire.requests === 1 && fieldsOf(error).name === 'AbortError') wire.requests = 0;
      throw error;
    } finally {
      clearImmediate(turn);
    }
  };

/** Where the plugin's attempt entry is. */
export interface Route {
  /** What stands for the client, for pacing. */
  client: object;
  next: Handler;
  /** False if `next` still goes through the SDK's retries. */
  sendsOnce: boolean;
}

/** With `wait: false` a refusal is final, but for the tries that the SDK would have made. */
function firstRefusal({ reason }: Failure, tries: number): Advice | undefined {
  if (isNetwork(reason) || reason === 'stale-signature') return undefined;
  const budget = { key: reason, ms: Infinity, tries: reason === 'throttled' ? tries : 1 };
  return { budget, overrides: true, reason: 'throttled' };
}

const NO_DIAGNOSIS: Diagnosis = {
  note() {},
  isProfileWrong: () => false,
  explain: ({ error }) => Promise.resolve(error),
  stop() {},
};

async function run(
  settings: Settings,
  context: Context,
  route: Route,
  args: Args,
  identity: Identity,
): Promise<Result> {
  const state = stateIn(args) as RequestState & { launch: LaunchCall };
  const { launch } = state;
  const { call, repeatable } = launch;
  const { operation } = identity;
  const options = optionsOf(settings, state.block?.options);
  const waits = new Waits(settings.memory, options, context, args.input, 'launch', state.startedAfter);
  const tries = route.sendsOnce ? await maxAttemptsIn(context) : 1;
  const timeouts = state.block?.timeouts ?? [];
  const expire = (): (() => void) | undefined =>
    timeouts.length > 0 ? call.expireIn(leastOf(timeouts), 'timeoutMs') : undefined;
  // The block's deadline holds in the queue for the first request, and again once that has ended.
  const lift = leastOf(timeouts) > 0 ? expire() : undefined;
  let isFirst = true;

  const attempt = (wire: Wire): Promise<Result> => {
    wire.advisor = (failure) => () => (options.wait === false ? firstRefusal(failure, tries) : waits.advise(failure));
    wire.values = () => valuesOf(context, 'input', args.input);
    launch.wire = wire;
    launch.requests += Number(route.sendsOnce);
    return route.next(args);
  };
  const send = async (hold: () => Promise<void>): Promise<Outcome<Result>> => {
    lift?.();
    await hold();
    if (state.failure?.type === 'refused' && waits.mustHoldBack()) return { ...state.failure, unsent: true };
    state.failure = undefined;
    const outcome = await exchange(call.signal, attempt, ({ output }) => output);
    if (outcome.type === 'answered') return outcome;
    state.failure = outcome;
    call.retrying(outcome.error);
    if (isFirst) expire();
    isFirst = false;
    return outcome;
  };
  const { output } = await create(call, {
    operation,
    first: identity,
    repeatable,
    diagnosis: options.wait === false ? NO_DIAGNOSIS : diagnoseProfile(call, operation, args.input),
    send: (_attempt, _mayExist, hold) => pacerFor(call, route.client, operation).run(call, () => send(hold)),
    // "Already exists" is true whoever made the group, and code that was written for the bare SDK waits for it.
    recover: (failure) =>
      Promise.resolve(failure.reason === 'group-exists' ? { ...failure, type: 'disproved' } : failure),
    mayRepeat: identity.clientToken ? undefined : withoutToken(serviceIn(context), operation, tries),
  }).catch((error: unknown) => {
    waits.giveUp(state.startedAt, timeLimitOf(error));
    throw error;
  });
  return output;
}

/** For the entry inside the SDK's retries. */
export function createThrough(settings: Settings, context: Context, route: Route, args: Args): Promise<Result> {
  const state = stateIn(args);
  // A middleware has rebuilt the input too.
  if (!state?.launch) return unwrap(settings, context, (inner) => createThrough(settings, context, route, inner), args);
  const identity = { operation: operationIn(context), clientToken: args.input.ClientToken as string | undefined };
  state.launch.loop ??= { identity, result: run(settings, context, route, args, identity) };
  return state.launch.loop.result.catch((error: unknown) => Promise.reject(FinalError.wrap(error, state.failure)));
}
