import {
  type EC2Client,
  RunInstancesCommand,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
} from '@aws-sdk/client-ec2';
import { batch, orThrow } from '../core/batch.js';
import type { Call } from '../core/call.js';
import { now } from '../core/clock.js';
import { create, type Creation, type Recovery } from '../core/create.js';
import { InvalidInputError, issue } from '../core/errors.js';
import { pacerFor } from '../core/pacer.js';
import { AGAIN, poll } from '../core/poll.js';
import { onlyThrottles } from '../core/retry.js';
import { relay } from '../core/text.js';
import { isRepeatable, tokenFor } from '../core/token.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { describeTemplate } from '../iam/source.js';
import { isAboutTags } from '../rules/classify.js';
import { answered, type Failure, noAnswer, type Outcome } from '../sdk/outcome.js';
import { send } from '../sdk/send.js';
import { RESERVATIONS_BY_TOKEN } from './describe.js';
import { tokenNaming, tokenWithout, typesNamedBy } from './launch-token.js';
import { gateFor } from './pacing/gate.js';
import { carries, leftOut, type Movable, movable, refusedTypes, type TagPlan, withoutTags } from './tagging/plan.js';

type Output = RunInstancesCommandOutput;

const operation = 'RunInstances';

/** The resource types whose tags each client has had refused. Without it, a crowd's launches would take twice as long. */
const refusedBefore = new WeakMap<EC2Client, string[]>();

/**
 * Looks for the reservation under a token that is about to be given up, since another replica may have accepted it.
 * After an unanswered request it allows the grace time, and must be able to look. For the sake of an earlier call with
 * the same key it looks once, and needs no permission to.
 */
function findLaunch(
  call: Call,
  ec2: EC2Client,
  { MaxCount = 1 }: RunInstancesCommandInput,
  token: string,
  mayExist: boolean,
): Promise<Output | undefined> {
  const endsAt = now() + call.notFoundGraceMs;
  return poll(call.signal, async () => {
    const isLast = now() >= endsAt;
    const found = await batch(call, ec2, RESERVATIONS_BY_TOKEN, [token], mayExist ? undefined : onlyThrottles);
    const reservations = mayExist ? orThrow(found) : found.items;
    const Instances = reservations.flatMap((reservation) => reservation.Instances ?? []);
    if (Instances.length === 0) return isLast || !mayExist ? undefined : AGAIN;
    return isLast || Instances.length >= MaxCount ? { ...reservations[0], Instances, $metadata: {} } : AGAIN;
  });
}

function templateError({ LaunchTemplate = {} }: RunInstancesCommandInput, cause: unknown): InvalidInputError {
  const problem = `The tags in ${describeTemplate(LaunchTemplate)}, were refused, and tags inside a template cannot be moved: ${relay(cause)}`;
  const fix = "Take them out of the template, and give them in this request's TagSpecifications.";
  return new InvalidInputError(issue('LaunchTemplate', problem, fix), cause);
}

/** Gets the instances launched, once, with as many of their tags as EC2 takes. The plan says which it did not. */
export async function launch(
  call: Call,
  ec2: EC2Client,
  input: RunInstancesCommandInput,
): Promise<{ output: Output; plan: TagPlan }> {
  const { tagging = 'auto', idempotencyKey } = call.options;
  const [gate, pacer] = [gateFor(call, ec2, input), pacerFor(call, ec2, operation)];
  const repeatable = isRepeatable(call, input);
  let firstToken = tokenFor(operation, input.ClientToken, idempotencyKey);
  const plan: TagPlan = { moved: [], skipped: [] };
  plan.moved = movable(input, plan, tagging === 'after-launch' ? undefined : typesNamedBy(firstToken));
  let movedAtFirst = plan.moved.length;
  const token = (): string =>
    leftOut(plan).length === movedAtFirst ? firstToken : tokenWithout(firstToken, leftOut(plan));

  const move = (resourceTypes: Movable[]): void => {
    plan.moved.push(...resourceTypes);
    const message = `Tags at launch are refused here; these will follow it: ${resourceTypes.join(', ')}.`;
    call.emit({ type: 'tag-fallback', resourceTypes, reason: 'refused' }, message);
  };

  const sendOnce = async (mayExist: boolean): Promise<Outcome<Output>> => {
    // A call that can be repeated must pick the same token in a process that remembers nothing.
    const recalled = tagging === 'auto' && !repeatable && !mayExist ? (refusedBefore.get(ec2) ?? []) : [];
    const toMove = movable(input, plan, recalled);
    if (toMove.length > 0) {
      move(toMove);
      creation.clientToken = firstToken = tokenNaming(plan.moved);
      movedAtFirst = plan.moved.length;
    }
    const command = new RunInstancesCommand({ ...withoutTags(input, leftOut(plan)), ClientToken: token() });
    const outcome = await send(call.signal, ec2, command);
    if (outcome.type !== 'answered') return outcome;
    // A stubbed `send` gives no status, and may give what it likes.
    const { Instances, ReservationId, $metadata } = outcome.output;
    return Instances?.length || ReservationId || !$metadata?.httpStatusCode ? outcome : noAnswer('a reservation');
  };

  const leaveOutRefusedTags = async (failure: Failure, mayExist: boolean): Promise<Recovery<Output>> => {
    const { reason, resourceType, error } = failure;
    if (!isAboutTags(reason)) return failure;
    if (!carries(input, plan, failure)) {
      return input.LaunchTemplate && !mayExist ? { ...failure, error: templateError(input, error) } : failure;
    }
    const skipped = reason === 'nothing-to-tag' && resourceType;
    const moved = tagging === 'at-launch' ? [] : movable(input, plan, refusedTypes(failure));
    if (!skipped && moved.length === 0) return failure;

    const found = (mayExist || repeatable) && (await findLaunch(call, ec2, input, token(), mayExist));
    if (found) return answered(found);
    if (skipped) {
      plan.skipped.push(skipped);
      const message = `The launch creates no ${skipped}, so there is none to tag.`;
      call.emit({ type: 'tags-skipped', resourceType: skipped }, message);
    } else {
      move(moved);
      refusedBefore.set(ec2, [...new Set([...(refusedBefore.get(ec2) ?? []), ...refusedTypes(failure)])]);
    }
    return { type: 'resend' };
  };

  const creation: Creation<Output> = {
    operation,
    clientToken: firstToken,
    repeatable,
    diagnosis: diagnoseProfile(call, operation, input),
    send: (mayExist) => gate.pass(call, pacer, () => sendOnce(mayExist)),
    recover: leaveOutRefusedTags,
  };
  return { output: await create(call, creation), plan };
}
