import type { EC2Client, RunInstancesCommandInput, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import { batch, orThrow } from '../../core/batch.js';
import type { Call } from '../../core/call.js';
import { AGAIN, poll } from '../../core/poll.js';
import { onlyThrottles } from '../../core/retry.js';
import { now } from '../../util/clock.js';
import { RESERVATIONS_BY_TOKEN } from '../instances/describe.js';

/**
 * Looks for the reservation under a token that is about to be given up, since another replica may have accepted it.
 * After an unanswered request it allows the grace time, and must be able to look. For the sake of an earlier call with
 * the same key it looks once, and needs no permission to.
 */
export function findLaunch(
  call: Call,
  ec2: EC2Client,
  { MaxCount = 1 }: RunInstancesCommandInput,
  token: string,
  mayExist: boolean,
): Promise<RunInstancesCommandOutput | undefined> {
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
