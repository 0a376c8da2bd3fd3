import type { EC2Client, Instance, Reservation } from '@aws-sdk/client-ec2';
import { batch } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { orThrow } from '../../core/lookup.js';
import { AGAIN, poll } from '../../core/poll.js';
import { onlyThrottles } from '../../core/retry.js';
import { awsTime, isStubbed } from '../../sdk/client.js';
import { RESERVATIONS_BY_TOKEN } from '../instances/describe.js';
import { filterValueOf } from './token.js';

export interface Search {
  /** Tokens, or the filter value for a key's candidates. */
  tokens: string[];
  /** Whether a launch may have been made moments ago, so that "none" needs the grace time. */
  mayBeNew: boolean;
  /** The most instances that a launch can have, where that is known. */
  sizeOf?: (instance: Instance) => number | undefined;
  /** A look that is refused counts as "none". */
  optional?: boolean;
}

/**
 * Finds the instances that were launched under some tokens, dead ones too, in one reservation. A launch shows bit by
 * bit, so unless it is known to be whole, it is watched until it is as old as the grace time.
 */
export function findLaunch(
  call: Call,
  ec2: EC2Client,
  search: Search,
): Promise<Reservation & { Instances: Instance[] }> {
  const { tokens, mayBeNew, sizeOf, optional } = search;
  const values = [...new Set(tokens.map(filterValueOf))];
  const seen = new Map<unknown, Instance>();
  let reservation: Reservation | undefined;
  const isOld = ({ LaunchTime }: Instance): boolean =>
    // A stub that gives no time has no delays either.
    LaunchTime ? awsTime(ec2) - Number(LaunchTime) >= call.notFoundGraceMs : isStubbed(ec2);

  return poll(call, async (grace) => {
    const isLast = grace.isOver();
    const options = { alone: isLast || !mayBeNew, policy: optional ? onlyThrottles : undefined };
    const found = await batch(call, ec2, RESERVATIONS_BY_TOKEN, values, options);
    for (const one of optional ? found.items : orThrow(found)) {
      // The filter for one candidate's token finds the others' too.
      const instances = one.Instances?.filter(
        ({ ClientToken = '' }) => tokens.includes(ClientToken) || tokens.includes(filterValueOf(ClientToken)),
      );
      for (const instance of instances ?? []) seen.set(instance.InstanceId, instance);
      if (instances?.length) reservation ??= one;
    }
    const Instances = [...seen.values()];
    const [first] = Instances;
    const isWhole = first ? Instances.length >= (sizeOf?.(first) ?? Infinity) || Instances.every(isOld) : !mayBeNew;
    return isWhole || isLast ? { ...reservation, Instances } : AGAIN;
  });
}
