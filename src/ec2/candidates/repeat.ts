// Takes an earlier call's launch for a repeat. Only EC2 can say whether the repeat has the same input, so where that is
// safe, the input is sent again under the launch's own token.
import {
  type Instance,
  RunInstancesCommand,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
} from '@aws-sdk/client-ec2';
import { type Call, withPart } from '../../core/call.js';
import { DEFAULT_GRACE_MS } from '../../core/options.js';
import { type Policy, request } from '../../core/retry.js';
import { tokenFor } from '../../core/token.js';
import { isNetwork } from '../../rules/classify.js';
import { codeOf } from '../../rules/thrown.js';
import type { Outcome } from '../../sdk/outcome.js';
import { isStubbed } from '../../sdk/stub.js';
import { idsOf, isDead, primaryInterface } from '../instances/state.js';
import { firstAttempt } from '../launch/attempt.js';
import { slotOf } from '../launch/blueprint.js';
import type { Launched } from '../launch/request.js';
import { candidateOf, candidateToken, possibleTokens } from '../launch/token.js';
import { leftOut, movable, type TagPlan, withoutTags } from '../tagging/plan.js';
import type { Earlier } from './earlier.js';
import { about } from './error.js';
import type { KeyLaunches } from './key-launches.js';
import type { Candidate } from './read.js';

/** The tags that an instance was launched without, which its token tells. */
function planOf(call: Call, input: RunInstancesCommandInput, { ClientToken = '' }: Instance): TagPlan {
  const { tagging, idempotencyKey } = call.options;
  const firsts = [
    input.ClientToken ?? '',
    ...(idempotencyKey
      ? [tokenFor('RunInstances', undefined, idempotencyKey), candidateToken(idempotencyKey, candidateOf(ClientToken))]
      : []),
  ];
  const types = firsts.flatMap((first) => possibleTokens(first).get(ClientToken) ?? []);
  const { plan } = firstAttempt(input, input.ClientToken ?? '', tagging === 'after-launch');
  const moved = [...plan.moved, ...movable(input, plan, types)];
  return { moved, skipped: types.filter((type) => !moved.some((one) => one === type)) };
}

/** Whether an input names the instance's zone. EC2 may hold a token for one zone only, and launch again in another. */
function staysInZone(
  { SubnetId, NetworkInterfaces, Placement }: RunInstancesCommandInput,
  instance: Instance,
): boolean {
  const primary = NetworkInterfaces?.find((one) => slotOf(one) === slotOf());
  return [
    [SubnetId ?? primary?.SubnetId, instance.SubnetId],
    [primary?.NetworkInterfaceId, primaryInterface(instance)?.NetworkInterfaceId],
    [Placement?.AvailabilityZone, instance.Placement?.AvailabilityZone],
    [Placement?.AvailabilityZoneId, instance.Placement?.AvailabilityZoneId],
  ].some(([asked, found]) => asked && asked === found);
}

/** A source that cannot be sent may be the true one, and then the others' mismatch would prove nothing. */
function canBeSent({ launch: { Instances }, sources }: Earlier, { all }: KeyLaunches): boolean {
  const [instance] = Instances;
  return (
    !Instances.some(isDead) &&
    all.filter((one) => one.Instances[0].ClientToken === instance.ClientToken).length === 1 &&
    sources.every(({ client, input }) => !isStubbed(client) && staysInZone(input, instance))
  );
}

const untilAnswered: Policy = ({ reason }, usual) => (reason === 'throttled' || isNetwork(reason) ? usual : undefined);

/** It gives nothing if time runs out. The launch exists, so this check must not hold up the call for long. */
function sendAgain(
  call: Call,
  { client, input }: Candidate,
  instance: Instance,
): Promise<Outcome<RunInstancesCommandOutput> | undefined> {
  const asLaunched = {
    ...withoutTags(input, leftOut(planOf(call, input, instance))),
    ClientToken: instance.ClientToken,
  };
  const command = (): RunInstancesCommand => new RunInstancesCommand(asLaunched);
  return withPart(call, DEFAULT_GRACE_MS, (part) =>
    request(part, client, 'RunInstances', command, untilAnswered),
  ).catch(() => undefined);
}

/** The launch that a call goes on with. `isNew` says that this call made it. */
export interface Choice {
  source: Candidate;
  launched: Launched;
  isNew: boolean;
}

/** Gives the earlier launch, unless EC2 says of every source that the launch had other input. */
export async function repeatLaunch(
  call: Call,
  candidates: Candidate[],
  earlier: Earlier,
  launches: KeyLaunches,
): Promise<Choice> {
  const { launch, sources } = earlier;
  const [instance] = launch.Instances;
  const choose = (source: Candidate, anew?: RunInstancesCommandOutput): Choice => ({
    source,
    launched: { output: anew ?? { ...launch, $metadata: {} }, plan: planOf(call, source.input, instance) },
    isNew: anew !== undefined,
  });
  if (!canBeSent(earlier, launches)) return choose(sources[0]);

  const mismatches: unknown[] = [];
  for (const source of sources) {
    const outcome = await sendAgain(call, source, instance);
    if (outcome?.type === 'answered') {
      // Other instances mean that EC2 had forgotten the token.
      const ids = idsOf(outcome.output?.Instances);
      return choose(source, ids.length > 0 && !ids.includes(instance.InstanceId ?? '') ? outcome.output : undefined);
    }
    if (codeOf(outcome?.error) !== 'IdempotentParameterMismatch') return choose(source);
    mismatches.push(outcome?.error);
  }
  throw about(call, candidates.indexOf(sources[0]), mismatches[0]);
}
