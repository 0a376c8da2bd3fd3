// The calls around a launch. They get the create protocol of the functions, in place of the SDK's retries.
import { clearImmediate, setImmediate } from 'node:timers';
import { asDeadlineError, type Call, withCall } from '../core/call.js';
import { create, type Identity, nothingWas, unknownOutcome } from '../core/create.js';
import { OutcomeUnknownError } from '../core/errors.js';
import { copyOptions } from '../core/options.js';
import { isRepeatable, tokenFor } from '../core/token.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { sizeIssues } from '../input/size.js';
import { pacerFor } from '../pacing/pacer.js';
import { fieldsOf } from '../rules/thrown.js';
import type { Outcome } from '../sdk/outcome.js';
import { runOnce } from '../sdk/final-error.js';
import { abortSignalIn, type Context, maxAttemptsIn, operationIn, ownRequestIn, serviceIn } from '../sdk/stack.js';
import { type Args, exchange, type Handler, type Result, transmit, type Wire } from '../sdk/wire.js';
import { copyPlain } from '../util/plain.js';
import { abortable } from '../util/signals.js';
import { adviceFor } from './advice.js';
import type { Settings } from './settings.js';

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

/** One call on its way through the stack. It travels in the arguments, since `cacheMiddleware` shares the context. */
interface Visit {
  call: Call;
  repeatable: boolean;
  started?: { identity: Identity; result: Promise<Result> };
}
const VISIT = Symbol('aws-settle');
type VisitArgs = Args & { [VISIT]?: Visit };

/** Runs the rest of the stack under the deadline, so that it covers slow credentials, and a logger that throws. */
export const underDeadline =
  (settings: Settings, context: Context, next: Handler): Handler =>
  (args) =>
    withCall('create', copyOptions(settings.options), async (call) => {
      call.abortWith(abortSignalIn(context));
      const input = sizeIssues(args.input).length > 0 ? args.input : copyPlain(args.input);
      const visit: Visit = { call, repeatable: isRepeatable(call, input) };
      const inner: VisitArgs = { ...args, input, [VISIT]: visit };
      call.describeWait("the client's credentials and endpoint");
      try {
        return await abortable(call.signal, next(inner));
      } catch (error) {
        const { started, repeatable } = visit;
        if (!started) throw asDeadlineError(error, nothingWas('created', repeatable));
        if (call.signal.aborted && error === call.signal.reason) return started.result;
        // Other middleware may have thrown after a success, or in place of an unknown outcome.
        throw await started.result.then(
          () => unknownOutcome(started.identity, error),
          (own: unknown) => (own instanceof OutcomeUnknownError ? own : error),
        );
      }
    });

/** The SDK would make a token of its own, but would not tell us, and an unknown outcome must carry it. */
export const withToken = (context: Context, next: Handler): Handler =>
  WITH_TOKEN.includes(operationIn(context))
    ? (args) => {
        const ClientToken = tokenFor(operationIn(context), args.input.ClientToken as string | undefined);
        return next({ ...args, input: { ...args.input, ClientToken } });
      }
    : next;

/** The attempts under way, each by its own copy of the input. */
const attempts = new WeakMap<object, Wire>();

export const watchWire =
  (next: Handler): Handler =>
  async (args) => {
    const wire = attempts.get(args.input);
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

export function createThrough(settings: Settings, context: Context, route: Route, outer: Args): Promise<Result> {
  const operation = operationIn(context);
  let requests = 0;

  const run = async ({ call, repeatable }: Visit, identity: Identity, args: Args): Promise<Result> => {
    const send = async (): Promise<Outcome<Result>> => {
      const attempt = (wire: Wire): Promise<Result> => {
        const input = { ...args.input };
        attempts.set(input, wire);
        requests += Number(route.sendsOnce);
        return route.next({ ...args, input });
      };
      const outcome = await exchange(call.signal, attempt, ({ output }) => output);
      return outcome.type === 'refused'
        ? { ...outcome, advice: adviceFor(settings, context, args.input, outcome) }
        : outcome;
    };
    const tries = route.sendsOnce ? await maxAttemptsIn(context) : 1;
    const { output } = await create(call, {
      operation,
      first: identity,
      repeatable,
      diagnosis: diagnoseProfile(call, operation, args.input),
      send: () => pacerFor(call, route.client, operation).run(call.signal, send),
      // "Already exists" is true whoever made the group, and code that was written for the bare SDK waits for it.
      recover: (failure) =>
        Promise.resolve(failure.reason === 'group-exists' ? { ...failure, type: 'disproved' } : failure),
      maxUnanswered: identity.clientToken ? undefined : tries,
    });
    return output;
  };

  const handler = (args: VisitArgs): Promise<Result> => {
    const visit = args[VISIT];
    // A middleware in between has rebuilt the arguments.
    if (!visit) return underDeadline(settings, context, handler)(args);
    const identity = { operation, clientToken: args.input.ClientToken as string | undefined };
    visit.started = { identity, result: run(visit, identity, args) };
    return visit.started.result;
  };
  return runOnce(outer, () => ({ result: handler(outer), attempts: () => requests }));
}
