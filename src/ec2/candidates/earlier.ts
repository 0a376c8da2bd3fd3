import type { EC2Client, Instance, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { asDeadlineError, type Call } from '../../core/call.js';
import { nothingWas } from '../../core/create.js';
import { InvalidInputError, issue } from '../../core/errors.js';
import { tokenFor } from '../../core/token.js';
import { isStubbed } from '../../sdk/client.js';
import { groupBy } from '../../util/group-by.js';
import { sleep } from '../../util/signals.js';
import { listOf } from '../../util/text.js';
import { idsOf } from '../instances/state.js';
import { firstAttempt } from '../launch/attempt.js';
import { byPrecedence, findLaunches, type FoundLaunch, isOld, SAME_SECOND_MS } from '../launch/find.js';
import type { Launched } from '../launch/request.js';
import { candidateOf, candidateToken, possibleTokens, tokensOfKey } from '../launch/token.js';
import { movable, type TagPlan } from '../tagging/plan.js';
import { about } from './error.js';
import type { Candidate } from './read.js';

const ownTokensOf = ({ input: { ClientToken } }: Candidate): string[] =>
  ClientToken ? [...possibleTokens(ClientToken).keys()] : [];

/** Whether an instance can have come from an input, by what candidates differ in. */
function fits(input: RunInstancesCommandInput, instance: Instance): boolean {
  const pairs = [
    [input.ImageId?.startsWith('ami-') ? input.ImageId : undefined, instance.ImageId],
    [input.InstanceType, instance.InstanceType],
    [input.SubnetId ?? input.NetworkInterfaces?.[0]?.SubnetId, instance.SubnetId],
    [input.Placement?.AvailabilityZone, instance.Placement?.AvailabilityZone],
    [input.InstanceMarketOptions?.MarketType, instance.InstanceLifecycle],
  ];
  return pairs.every(([asked, found]) => !asked || !found || asked === found);
}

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
  return { ...plan, moved: [...plan.moved, ...movable(input, plan, types)] };
}

/** Each client, with the tokens under which any call with this key, or these candidates' own tokens, can have launched. */
export function tokensByClient(
  { options: { idempotencyKey } }: Call,
  candidates: Candidate[],
): [EC2Client, string[]][] {
  return [...groupBy(candidates, ({ client }) => client)].map(([ec2, its]) => [
    ec2,
    [...its.flatMap(ownTokensOf), ...(idempotencyKey ? tokensOfKey(idempotencyKey) : [])],
  ]);
}

interface Earlier {
  ec2: EC2Client;
  launch: FoundLaunch;
  first: Instance;
  candidate: number;
}

/**
 * Looks, on every client, for what an earlier call launched under the same key or tokens. The launch is taken as
 * described and is not sent again: EC2 may have forgotten its token, or the list may have been reordered.
 */
export async function findEarlier(
  call: Call,
  candidates: Candidate[],
): Promise<{ candidate: number; launched: Launched } | undefined> {
  const ownTokens = candidates.map((candidate) => new Set(ownTokensOf(candidate)));
  /** The one that the token names, or else the first that fits. */
  const indexOf = (ec2: EC2Client, instance: Instance): number => {
    const named = ownTokens.findIndex((tokens) => tokens.has(instance.ClientToken ?? ''));
    const mayBe = (i: number): boolean => candidates[i]?.client === ec2 && fits(candidates[i].input, instance);
    return mayBe(named) ? named : candidates.findIndex((_, i) => mayBe(i));
  };

  const lookOn = async (ec2: EC2Client, tokens: string[]): Promise<Earlier[]> => {
    const sizeOf = (instance: Instance): number => candidates[indexOf(ec2, instance)]?.input.MaxCount ?? 1;
    const launches = await findLaunches(call, ec2, { tokens, mayBeNew: false, sizeOf }).catch((error: unknown) => {
      throw about(
        call,
        candidates.findIndex(({ client }) => client === ec2),
        asDeadlineError(error, nothingWas('created', true)),
      );
    });
    return launches.map((launch) => ({
      ec2,
      launch,
      first: launch.Instances[0],
      candidate: indexOf(ec2, launch.Instances[0]),
    }));
  };
  const clients = tokensByClient(call, candidates);
  const look = async (): Promise<Earlier[]> => {
    const looks = clients.map(([ec2, tokens]) => lookOn(ec2, tokens));
    try {
      return (await Promise.all(looks)).flat();
    } catch (error) {
      // The other regions' looks must not outlive the call.
      call.abort(error);
      await Promise.allSettled(looks);
      throw error;
    }
  };

  call.describeWait('any earlier launch under this key to show');
  const found = await look();
  // A new launch may yet lose its place to one in the same second, and its caller is then told to terminate it.
  if (candidates.length > 1 && found.some(({ ec2, first }) => !isStubbed(ec2) && !isOld(call, ec2, first))) {
    await sleep(call.signal, SAME_SECOND_MS);
    found.unshift(...(await look()));
  }
  // Two clients of one region both show the launch, so the one that the token names comes first.
  const rank = ({ first, candidate }: Earlier): number =>
    Number(ownTokens[candidate]?.has(first.ClientToken ?? '') ?? -1);
  const [best] = found.sort((a, b) => byPrecedence(a.launch, b.launch) || rank(b) - rank(a));
  if (!best) return undefined;

  const { launch, first, candidate } = best;
  const input = candidates[candidate]?.input;
  if (input) return { candidate, launched: { output: { ...launch, $metadata: {} }, plan: planOf(call, input, first) } };
  const problem = `An earlier call with this key launched ${listOf(idsOf(launch.Instances))}, which none of these would launch.`;
  throw new InvalidInputError(issue('candidates', problem, 'Give the same candidates, or a new key.'));
}
