import {
  type EC2Client,
  RunInstancesCommand,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
} from '@aws-sdk/client-ec2';
import { type Call, replyOf } from '../../core/call.js';
import { create } from '../../core/create.js';
import { InvalidInputError, issue } from '../../core/errors.js';
import { isRepeatable, tokenFor } from '../../core/token.js';
import { diagnoseProfile } from '../../iam/diagnosis.js';
import { describeTemplate, profileSource } from '../../iam/source.js';
import { gateFor } from '../../pacing/gate.js';
import { pacerFor } from '../../pacing/pacer.js';
import { isAboutTags } from '../../rules/classify.js';
import { regionOf } from '../../sdk/client.js';
import { answered, noAnswer, type Outcome } from '../../sdk/outcome.js';
import { send } from '../../sdk/send.js';
import { relay } from '../../util/text.js';
import { carries, leftOut, type Movable, movable, refusedTypes, type TagPlan, withoutTags } from '../tagging/plan.js';
import { firstAttempt, type LaunchAttempt, leavingOut, startingWithout } from './attempt.js';
import { findLaunch } from './find.js';

type Input = RunInstancesCommandInput;
type Output = RunInstancesCommandOutput;

const operation = 'RunInstances';

/** The resource types whose tags each client has had refused. Without it, a crowd's launches would take twice as long. */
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

async function sendAttempt(
  call: Call,
  ec2: EC2Client,
  input: Input,
  { plan, token }: LaunchAttempt,
): Promise<Outcome<Output>> {
  const command = new RunInstancesCommand({ ...withoutTags(input, leftOut(plan)), ClientToken: token });
  const outcome = await send(call.signal, ec2, command);
  if (outcome.type !== 'answered') return outcome;
  // A stubbed `send` gives no status, and may give what it likes.
  const { Instances, ReservationId, $metadata } = replyOf(call, operation, outcome.output);
  return Instances?.length || ReservationId || !$metadata?.httpStatusCode ? outcome : noAnswer('a reservation');
}

/** Leaves out the tags that the client has had refused. */
function withoutRemembered(call: Call, ec2: EC2Client, input: Input, attempt: LaunchAttempt): LaunchAttempt {
  const moved = movable(input, attempt.plan, refusedBefore.get(ec2) ?? []);
  if (moved.length === 0) return attempt;
  announceFallback(call, moved);
  return startingWithout(attempt, moved);
}

/** Gets the instances launched, once, with as many of their tags as EC2 takes. */
export async function requestLaunch(call: Call, ec2: EC2Client, input: Input, howToSettle?: string): Promise<Launched> {
  const { tagging = 'auto', idempotencyKey } = call.options;
  const { profile, origin } = profileSource(input);
  const gate = gateFor(call, ec2, `${await regionOf(ec2, call.signal)} ${profile ?? origin}`);
  const pacer = pacerFor(call, ec2, operation);
  const repeatable = isRepeatable(call, input);

  const { output, attempt } = await create<Output, LaunchAttempt>(call, {
    operation,
    first: firstAttempt(input, tokenFor(operation, input.ClientToken, idempotencyKey), tagging === 'after-launch'),
    repeatable,
    howToSettle,
    diagnosis: diagnoseProfile(call, operation, input),

    send: (planned, mayExist) =>
      gate.pass(call, pacer, async () => {
        // A call that can be repeated must pick the same token in a process that remembers nothing.
        const mayRemember = tagging === 'auto' && !repeatable && !mayExist;
        const attempt = mayRemember ? withoutRemembered(call, ec2, input, planned) : planned;
        return { ...(await sendAttempt(call, ec2, input, attempt)), attempt };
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

      // Another replica may have accepted the token that is about to be given up. After an unanswered request we must
      // be able to look. For the sake of an earlier call with the same key we look once, and need no permission to.
      const search = {
        tokens: [attempt.token],
        mayBeNew: mayExist,
        optional: !mayExist,
        sizeOf: () => input.MaxCount ?? 1,
      };
      const found = mayExist || repeatable ? await findLaunch(call, ec2, search) : undefined;
      if (found?.Instances.length) return answered({ ...found, $metadata: {} });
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
