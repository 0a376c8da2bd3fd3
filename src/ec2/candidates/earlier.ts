import type { EC2Client, Instance, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import { asDeadlineError, type Call } from '../../core/call.js';
import { nothingWas } from '../../core/create.js';
import { InvalidInputError, issue } from '../../core/errors.js';
import { isStubbed } from '../../sdk/stub.js';
import { sleep } from '../../util/signals.js';
import { listOf } from '../../util/text.js';
import { idsOf } from '../instances/state.js';
import { findLaunches, type FoundLaunch, isOld, rivalsShowWithinMs } from '../launch/find.js';
import { about } from './error.js';
import { type KeyLaunches, ownTokensOf } from './key-launches.js';
import type { Candidate } from './read.js';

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

/** The candidates on these clients that an instance can have come from. The one that its token names is first. */
function fitting(candidates: Candidate[], clients: EC2Client[], instance: Instance): Candidate[] {
  const all = candidates.filter(({ client, input }) => clients.includes(client) && fits(input, instance));
  const named = all.filter((candidate) => ownTokensOf(candidate).includes(instance.ClientToken ?? ''));
  return [...new Set([...named, ...all])];
}

async function lookEverywhere(call: Call, candidates: Candidate[], launches: KeyLaunches): Promise<void> {
  const looks = launches.searches.map(async ([ec2, tokens]) => {
    const sizeOf = (instance: Instance): number => fitting(candidates, [ec2], instance)[0]?.input.MaxCount ?? 1;
    try {
      launches.add(ec2, await findLaunches(call, ec2, { tokens, mayBeNew: false, sizeOf }));
    } catch (error) {
      const index = candidates.findIndex(({ client }) => client === ec2);
      throw about(call, index, asDeadlineError(error, nothingWas('created', true)));
    }
  });
  try {
    await Promise.all(looks);
  } catch (error) {
    // The other regions' looks must not outlive the call.
    call.abort(error);
    await Promise.allSettled(looks);
    throw error;
  }
}

/** A launch of an earlier call, and the candidates that it can have come from, the likeliest first. */
export interface Earlier {
  launch: FoundLaunch;
  sources: [Candidate, ...Candidate[]];
}

/** Looks, on every client, for what an earlier call launched under the same key or tokens. */
export async function findEarlier(
  call: Call,
  candidates: Candidate[],
  launches: KeyLaunches,
): Promise<Earlier | undefined> {
  const isNew = (launch: FoundLaunch): boolean =>
    launches.clientsOf(launch).some((ec2) => !isStubbed(ec2) && !isOld(call, ec2, launch.Instances[0]));

  call.describeWait('any earlier launch under this key to show');
  await lookEverywhere(call, candidates, launches);
  // A new launch may yet lose its place to one in the same second, and its caller is then told to terminate it.
  const fresh = candidates.length > 1 && launches.all.find(isNew);
  if (fresh) {
    await sleep(call.signal, rivalsShowWithinMs(fresh)).catch((error: unknown) =>
      Promise.reject(asDeadlineError(error, nothingWas('created', true))),
    );
    await lookEverywhere(call, candidates, launches);
  }
  const [launch] = launches.all;
  if (!launch) return undefined;
  await launches.reportAllBut(launch);

  const [likeliest, ...others] = fitting(candidates, launches.clientsOf(launch), launch.Instances[0]);
  if (likeliest) return { launch, sources: [likeliest, ...others] };
  const problem = `An earlier call with this key launched ${listOf(idsOf(launch.Instances))}, which none of these would launch.`;
  throw new InvalidInputError(issue('candidates', problem, 'Give the same candidates, or a new key.'));
}
