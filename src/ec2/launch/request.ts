import {
  type EC2Client,
  RunInstancesCommand,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
} from '@aws-sdk/client-ec2';
import { type Call, replyOf, withPart } from '../../core/call.js';
import { create, type Identity } from '../../core/create.js';
import { InvalidInputError, issue } from '../../core/errors.js';
import { onlyThrottles } from '../../core/retry.js';
import { isRepeatable, tokenFor } from '../../core/token.js';
import { diagnoseProfile } from '../../iam/diagnosis.js';
import { describeTemplate, profileSource } from '../../iam/source.js';
import { gateFor } from '../../pacing/gate.js';
import { pacerFor } from '../../pacing/pacer.js';
import { isAboutTags } from '../../rules/classify.js';
import { regionOf } from '../../sdk/client.js';
import { answered, noAnswer, type Outcome } from '../../sdk/outcome.js';
import { send } from '../../sdk/send.js';
import { isSurelyReal } from '../../sdk/stub.js';
import { relay } from '../../util/text.js';
import { carries, leftOut, type Movable, movable, refusedTypes, type TagPlan, withoutTags } from '../tagging/plan.js';
import { firstAttempt, type LaunchAttempt, leavingOut, startingWithout } from './attempt.js';
import { findLaunches, launchesUnder } from './find.js';
import { mayNotTakeTags } from './partition.js';
import { possibleTokens } from './token.js';

type Input = RunInstancesCommandInput;
type Output = RunInstancesCommandOutput;

const operation = 'RunInstances';

/** The resource types whose tags each client has had refused. Without this, each of many launches would take two requests. */
const refusedBefore = new WeakMap<EC2Client, string[]>();

function templateError({ LaunchTemplate = {} }: Input, cause: unknown): InvalidInputError {
  const problem = `The tags in ${describeTemplate(LaunchTemplate)}, were refused, and tags inside a template cannot be moved: ${relay(cause)}`;
  const fix = "Take them out of the template, and give them in this request's TagSpecifications.";
  return new InvalidInputError(issue('LaunchTemplate', problem, fix), cause);
}

/** A launch that EC2 has accepted. The plan says which tags it went without. */
export interface Launched {
  output: Output;
  plan: TagPlan;
}

function announceFallback(call: Call, resourceTypes: Movable[]): void {
  const message = `Tags at launch are refused here; these will follow it: ${resourceTypes.join(', ')}.`;
  call.emit({ type: 'tag-fallback', resourceTypes, reason: 'refused' }, message);
}

const inputFor = (input: Input, { plan, token }: LaunchAttempt): Input => ({
  ...withoutTags(input, leftOut(plan)),
  ClientToken: token,
});

/** `revise` may choose another attempt. It runs as middleware, and so only if the client is no stub. */
async function sendAttempt(
  call: Call,
  ec2: EC2Client,
  input: Input,
  attempt: LaunchAttempt,
  revise?: () => Promise<LaunchAttempt>,
): Promise<Outcome<Output> & { attempt: LaunchAttempt }> {
  const command = new RunInstancesCommand(inputFor(input, attempt));
  if (revise) {
    command.middlewareStack.add(
      (next) => async (args) => next({ ...args, input: inputFor(args.input, (attempt = await revise())) }),
      { step: 'initialize' },
    );
  }
  const outcome = await send(call.signal, ec2, command);
  if (outcome.type !== 'answered') return { ...outcome, attempt };
  // A stubbed `send` gives no status, and may give what it likes.
  const { Instances, ReservationId, $metadata } = replyOf(call, operation, outcome.output);
  const isReservation = Instances?.length || ReservationId || !$metadata?.httpStatusCode;
  return { ...(isReservation ? outcome : noAnswer('a reservation')), attempt };
}

/** Leaves out the tags that the client has had refused. */
function withoutRemembered(call: Call, ec2: EC2Client, input: Input, attempt: LaunchAttempt): LaunchAttempt {
  const moved = movable(input, attempt.plan, refusedBefore.get(ec2) ?? []);
  if (moved.length === 0) return attempt;
  announceFallback(call, moved);
  return startingWithout(attempt, moved);
}

/** A look that only guards against a rare case must not hold up the launch for long. */
const LOOK_MS = 3000;

/**
 * An earlier call with this key may have fallen back, under another token, where EC2 would now take the tags. This call
 * then goes under that token too, so that EC2 gives the same instances, and still checks the input.
 */
async function asLaunchedBefore(
  call: Call,
  ec2: EC2Client,
  input: Input,
  first: LaunchAttempt,
): Promise<LaunchAttempt> {
  const hasTags = movable(input, first.plan).length > 0 && call.options.tagging !== 'at-launch';
  if (!hasTags || !(await mayNotTakeTags(ec2, call.signal))) return first;
  const tokens = possibleTokens(first.token);
  const look = withPart(call, LOOK_MS, (part) =>
    launchesUnder(part, ec2, [...tokens.keys()], { policy: onlyThrottles }),
  );
  const [launch] = (await look.catch(() => undefined))?.items ?? [];
  const types = tokens.get(launch?.Instances[0].ClientToken ?? '') ?? [];
  if (types.length === 0) return first;
  const moved = movable(input, first.plan, types);
  if (moved.length > 0) announceFallback(call, moved);
  const known: string[] = [...leftOut(first.plan), ...moved];
  return leavingOut(first, { moved, skipped: types.filter((type) => !known.includes(type)) });
}

/** Gets the instances launched, once, with as many of their tags as EC2 takes. For a `candidate`, the look for an earlier launch has been made. */
export async function requestLaunch(
  call: Call,
  ec2: EC2Client,
  input: Input,
  candidate?: Pick<Identity, 'howToSettle'>,
): Promise<Launched> {
  const { tagging = 'auto', idempotencyKey } = call.options;
  const { profile, origin } = profileSource(input);
  const gate = gateFor(call, ec2, `${await regionOf(ec2, call.signal)} ${profile ?? origin}`);
  const pacer = pacerFor(call, ec2, operation);
  const repeatable = isRepeatable(call, input);
  const first = firstAttempt(input, tokenFor(operation, input.ClientToken, idempotencyKey), tagging === 'after-launch');
  let looked: Promise<LaunchAttempt> | undefined;
  const look = (): Promise<LaunchAttempt> => (looked ??= asLaunchedBefore(call, ec2, input, first));
  const mustLook = repeatable && !candidate;

  const { output, attempt } = await create<Output, LaunchAttempt>(call, {
    operation,
    // A stub expects no look. Where the client may be one, the look is made once its request proves to be real.
    first: mustLook && isSurelyReal(ec2) ? await look() : first,
    repeatable,
    howToSettle: candidate?.howToSettle,
    diagnosis: diagnoseProfile(call, operation, input),

    send: (planned, mayExist, hold) =>
      gate.pass(call, pacer, async () => {
        await hold();
        // A call that can be repeated must pick the same token in a process that remembers nothing.
        const mayRemember = tagging === 'auto' && !repeatable && !mayExist;
        const attempt = mayRemember ? withoutRemembered(call, ec2, input, planned) : planned;
        return sendAttempt(call, ec2, input, attempt, mustLook && !looked ? look : undefined);
      }),

    async recover(failure, attempt, mayExist) {
      const { reason, resourceType, error } = failure;
      if (!isAboutTags(reason)) return failure;
      if (!carries(input, attempt.plan, failure)) {
        return input.LaunchTemplate && !mayExist ? { ...failure, error: templateError(input, error) } : failure;
      }
      const skipped = reason === 'nothing-to-tag' && resourceType;
      const moved = tagging === 'at-launch' ? [] : movable(input, attempt.plan, refusedTypes(failure));
      if (!skipped && moved.length === 0) return failure;

      // The next request goes under a new token, so first check that the old token launched nothing. After an unanswered
      // request that check must succeed. If only an earlier call can have used the token, we look once and ignore a denial.
      const search = {
        tokens: [attempt.token],
        mayBeNew: mayExist,
        optional: !mayExist,
        sizeOf: () => input.MaxCount ?? 1,
      };
      const [found] = mayExist || repeatable ? await findLaunches(call, ec2, search) : [];
      if (found) return answered({ ...found, $metadata: {} });
      if (skipped) {
        const message = `The launch creates no ${skipped}, so there is none to tag.`;
        call.emit({ type: 'tags-skipped', resourceType: skipped }, message);
        return { type: 'resend', attempt: leavingOut(attempt, { skipped: [skipped] }) };
      }
      announceFallback(call, moved);
      refusedBefore.set(ec2, [...new Set([...(refusedBefore.get(ec2) ?? []), ...refusedTypes(failure)])]);
      return { type: 'resend', attempt: leavingOut(attempt, { moved }) };
    },
  });
  return { output, plan: attempt.plan };
}
