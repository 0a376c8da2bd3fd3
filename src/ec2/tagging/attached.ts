import type { Instance } from '@aws-sdk/client-ec2';
import { endedBy } from '../../core/limit.js';
import { AGAIN, type Look, poll } from '../../core/poll.js';
import { awsTime } from '../../sdk/client.js';
import { now } from '../../util/clock.js';
import { listOf, seconds } from '../../util/text.js';
import { describeVisible } from '../instances/describe.js';
import { idsOf, isDead, isPending, isSettled, reasonOf } from '../instances/state.js';
import { type Blueprint, ownInterfaces, ownVolumes, showsAllInterfaces, showsAllVolumes } from '../launch/blueprint.js';
import type { Step, Tagger } from './create-tags.js';
import type { Job, Stop } from './job.js';

/** For each type that hangs on an instance: the launch's own resources that show, and whether those are all. */
type Finder = (instance: Instance, blueprint: Blueprint) => [ids: (string | undefined)[], all: boolean];
const FINDERS: Record<Exclude<Step['resourceType'], 'instance'>, Finder> = {
  volume: (instance, blueprint) => [
    ownVolumes(instance, blueprint).map(({ Ebs }) => Ebs?.VolumeId),
    showsAllVolumes(instance, blueprint),
  ],
  'network-interface': (instance, blueprint) => [
    ownInterfaces(instance, blueprint).map(({ NetworkInterfaceId }) => NetworkInterfaceId),
    showsAllInterfaces(instance, blueprint) && !isDead(instance),
  ],
  'spot-instances-request': ({ SpotInstanceRequestId: id, InstanceLifecycle }) => [
    [id],
    id !== undefined || InstanceLifecycle !== 'spot',
  ],
};

/** Tags the volumes, interfaces or Spot requests that a launch created, as they show. */
export function tagAttached(job: Job, tagger: Tagger, type: keyof typeof FINDERS): Promise<Stop | undefined> {
  const { call, ec2, pending, launched, launchedAt, instanceWait, blueprintOf } = job;
  const waiting = new Set<string | undefined>(pending.instanceIds);
  const [looked, tagged] = [new Set<string | undefined>(), new Set<string | undefined>([undefined])];
  let fromLaunch = launched;

  return poll(call, async (grace): Promise<Look<Stop | undefined>> => {
    const hasUnseen = (): boolean => [...waiting].some((id) => !looked.has(id));
    const isOverdue = !fromLaunch && hasUnseen() && grace.isOver(instanceWait().ms);
    const instances = fromLaunch ?? (await describeVisible(call, ec2, [...waiting] as string[], isOverdue));
    const seenAt = fromLaunch ? launchedAt : now();
    const isLast = grace.isOver(call.propagation.ms);
    const ids: string[] = [];
    const dead: Instance[] = [];
    for (const instance of instances.filter(({ InstanceId }) => waiting.has(InstanceId))) {
      const [found, all] = FINDERS[type](instance, await blueprintOf(instance));
      // If an instance is already old at the first look, a missing resource has been detached, and will not show later.
      const done =
        all || (!looked.has(instance.InstanceId) && !isPending(instance) && isSettled(instance, awsTime(ec2)));
      if (!all && isDead(instance)) dead.push(instance);
      // A single call tags each volume as it shows. Among parallel calls it waits for the last volume, to save requests.
      else if (done || isLast || !tagger.hasParallelCalls())
        ids.push(...found.filter((id): id is string => !tagged.has(id)));
      looked.add(instance.InstanceId);
      if (done) waiting.delete(instance.InstanceId);
    }
    fromLaunch = undefined;
    // AWS has just given us these ids, so "not found" is certainly a delay.
    const failure = await tagger.tag(ids, seenAt, () => call.propagation);
    if (failure) return { cause: failure.error };
    ids.forEach((id) => tagged.add(id));

    if (dead[0]) {
      pending.instanceIds = pending.instanceIds.filter((id) => !idsOf(dead).includes(id));
      return { cause: new Error(`${listOf(idsOf(dead))} died before every ${type} showed: ${reasonOf(dead[0])}`) };
    }
    if (waiting.size === 0) return undefined;
    const unknownInstance = isOverdue && hasUnseen();
    if (!isLast && !unknownInstance) return AGAIN;
    const { limit } = unknownInstance ? instanceWait() : call.propagation;
    const message = `After ${seconds(grace.waitedMs())} (${limit}), not every ${type} of ${listOf([...waiting] as string[])} had shown.`;
    return { cause: endedBy(limit, new Error(message)), unknownInstance };
  });
}
