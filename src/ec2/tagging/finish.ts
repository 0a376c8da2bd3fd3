import type { EC2Client, Instance, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { now } from '../../core/clock.js';
import { TaggingError } from '../../core/errors.js';
import type { PendingTags } from '../../core/pending.js';
import { AGAIN, type Look, poll } from '../../core/poll.js';
import { relay, seconds, some } from '../../core/text.js';
import { awsTime } from '../../sdk/client.js';
import { type Blueprint, ownInterfaces, ownVolumes, showsAllInterfaces, showsAllVolumes } from '../blueprint.js';
import { describeVisible } from '../describe.js';
import { idsOf, isDead, isPending, isSettled, reasonOf } from '../instance.js';
import { readBlueprint } from '../read-blueprint.js';
import { type Step, type Tagger, taggerFor } from './create-tags.js';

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

/** Why tagging stopped. `unknownInstance` says that EC2 does not know one of the instances. */
export interface Stop {
  cause: unknown;
  unknownInstance?: boolean;
}

/** Works through `pending`, which it uses up, and says what stopped it, if anything did. */
export async function finishTagging(
  call: Call,
  ec2: EC2Client,
  pending: PendingTags,
  /** How long an instance may stay not found. */
  instanceWaitMs: () => number,
  /** The launch's own response, which saves the first Describe call. */
  launched?: Instance[],
): Promise<Stop | undefined> {
  const launchedAt = now();
  const needsImage = pending.tags.some(({ resourceType }) => resourceType === 'volume');
  let blueprint: Blueprint | undefined;
  // The AMI and the template only sharpen the search, so tagging goes on where they are gone or may not be read.
  const blueprintOf = async ({ ImageId }: Instance): Promise<Blueprint> =>
    (blueprint ??= await readBlueprint(
      call,
      ec2,
      pending.launch,
      needsImage ? ImageId : undefined,
      ({ unsent }) => !unsent,
    ));

  const tagInstances = async (tagger: Tagger): Promise<Stop | undefined> => {
    const failure = await tagger.tag(pending.instanceIds, launchedAt, instanceWaitMs);
    return failure && { cause: failure.error, unknownInstance: failure.reason === 'not-found' };
  };

  const tagAttached = (tagger: Tagger, type: keyof typeof FINDERS): Promise<Stop | undefined> => {
    const startedAt = now();
    const waiting = new Set<string | undefined>(pending.instanceIds);
    const [looked, tagged] = [new Set<string | undefined>(), new Set<string | undefined>([undefined])];
    let fromLaunch = launched;

    return poll(call.signal, async (): Promise<Look<Stop | undefined>> => {
      const instances = fromLaunch ?? (await describeVisible(call, ec2, [...waiting] as string[]));
      const [seenAt, waitedMs] = [fromLaunch ? launchedAt : now(), now() - startedAt];
      const isLast = waitedMs >= call.propagationTimeoutMs;
      const ids: string[] = [];
      const dead: Instance[] = [];
      for (const instance of instances.filter(({ InstanceId }) => waiting.has(InstanceId))) {
        const [found, all] = FINDERS[type](instance, await blueprintOf(instance));
        // What an instance that is old at the first look does not show has been detached, not delayed.
        const done =
          all || (!looked.has(instance.InstanceId) && !isPending(instance) && isSettled(instance, awsTime(ec2)));
        if (!all && isDead(instance)) dead.push(instance);
        // Alone, a call tags each volume as it shows. In a crowd it saves requests, and waits for the last.
        else if (done || isLast || !tagger.inCrowd()) ids.push(...found.filter((id): id is string => !tagged.has(id)));
        looked.add(instance.InstanceId);
        if (done) waiting.delete(instance.InstanceId);
      }
      fromLaunch = undefined;
      // AWS has just given us these ids, so "not found" is certainly a delay.
      const failure = await tagger.tag(ids, seenAt, () => call.propagationTimeoutMs);
      if (failure) return { cause: failure.error };
      ids.forEach((id) => tagged.add(id));

      if (dead[0]) {
        pending.instanceIds = pending.instanceIds.filter((id) => !idsOf(dead).includes(id));
        return { cause: new Error(`${some(idsOf(dead))} died before every ${type} showed: ${reasonOf(dead[0])}`) };
      }
      if (waiting.size === 0) return undefined;
      const unknownInstance = [...waiting].some((id) => !looked.has(id)) && waitedMs >= instanceWaitMs();
      if (!isLast && !unknownInstance) return AGAIN;
      const message = `After ${seconds(waitedMs)}, not every ${type} of ${some([...waiting] as string[])} had shown.`;
      return { cause: new Error(message), unknownInstance };
    });
  };

  try {
    for (const step of [...pending.tags]) {
      const { resourceType } = step;
      call.waitFor(`every ${resourceType} to be tagged`);
      const tagger = taggerFor(call, ec2, step);
      const stop = await (resourceType === 'instance' ? tagInstances(tagger) : tagAttached(tagger, resourceType));
      if (stop) return stop;
      pending.tags.shift();
    }
    return undefined;
  } catch (cause) {
    return { cause };
  }
}

export function taggingError(output: RunInstancesCommandOutput, pending: PendingTags, cause: unknown): TaggingError {
  const ids = some(idsOf(output.Instances));
  const types = pending.tags.map(({ resourceType }) => resourceType).join(', ');
  const advice = pending.instanceIds.length > 0 ? ' Finish with resumeTagging(ec2, error.pending).' : '';
  const message = `Launched ${ids}, but tags are missing (${types}). ${relay(cause)}${advice}`;
  return new TaggingError(message, output, pending, cause);
}
