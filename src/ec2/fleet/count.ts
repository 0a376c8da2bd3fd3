import {
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  DescribeFleetsCommand,
  type EC2Client,
  type FleetData,
} from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { endedBy } from '../../core/limit.js';
import { AGAIN, poll } from '../../core/poll.js';
import { type Policy, request } from '../../core/retry.js';
import { isStubbed } from '../../sdk/stub.js';
import { outputOf } from '../../sdk/outcome.js';
import { listOf, relay } from '../../util/text.js';
import { type Capacity, type Demand, demandsOn, fleetIds, launchedCapacity } from './capacity.js';
import { fleetError } from './error.js';

export async function describeFleet(call: Call, ec2: EC2Client, id: string, policy?: Policy): Promise<FleetData> {
  const command = (): DescribeFleetsCommand => new DescribeFleetsCommand({ FleetIds: [id] });
  return outputOf(await request(call, ec2, 'DescribeFleets', command, policy))?.Fleets?.[0] ?? {};
}

/** EC2's own count. The fleet has instances, so a count of zero is stale. */
function fulfilledCapacity(call: Call, ec2: EC2Client, id: string): Promise<Capacity> {
  call.describeWait(`EC2 to count the capacity of fleet ${id}`);
  return poll(call, async (grace) => {
    const { FulfilledCapacity: total, FulfilledOnDemandCapacity = 0 } = await describeFleet(call, ec2, id);
    if (total) return { total, spot: total - FulfilledOnDemandCapacity };
    if (grace.isOver() || isStubbed(ec2))
      throw endedBy(call.grace.limit, new Error('DescribeFleets shows no capacity.'));
    return AGAIN;
  });
}

/** Weights are fractions, hence the tolerance. */
const isShort = ({ launched, needed }: Demand): boolean => launched < needed - 1e-9;

/** A fleet stops short at its `MaxTotalPrice`, and it is not known that it then reports an error. */
const mayBeShort = (
  { SpotOptions, OnDemandOptions }: CreateFleetCommandInput,
  { Errors }: CreateFleetCommandOutput,
): boolean => Boolean(Errors?.length || SpotOptions?.MaxTotalPrice || OnDemandOptions?.MaxTotalPrice);

/** Throws unless a fleet that has instances has its capacity. */
export async function assertCapacity(
  call: Call,
  ec2: EC2Client,
  input: CreateFleetCommandInput,
  output: CreateFleetCommandOutput,
): Promise<void> {
  const ids = listOf(fleetIds(output));
  let demands = demandsOn(input, launchedCapacity(input, output));
  if (mayBeShort(input, output) && !demands.some(isShort) && demands.some(({ launched }) => Number.isNaN(launched))) {
    const counted = await fulfilledCapacity(call, ec2, output.FleetId ?? '').catch((cause: unknown) => {
      const summary = `The fleet launched ${ids}, and may be short. Its capacity could not be counted, which takes the permission ec2:DescribeFleets.`;
      throw fleetError(output, `${summary} ${relay(cause)}`, cause);
    });
    demands = demandsOn(input, counted);
  }
  const short = demands.filter(isShort).map(({ what, launched, needed }) => `${what} of ${launched}, not ${needed}`);
  if (short.length > 0) throw fleetError(output, `The fleet launched ${short.join(', and ')}: ${ids}.`);
}
