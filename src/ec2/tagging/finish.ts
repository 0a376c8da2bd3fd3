import { tagAttached } from './attached.js';
import { type Tagger, taggerFor } from './create-tags.js';
import type { Job, Stop } from './job.js';

async function tagInstances({ pending, launchedAt, instanceWait }: Job, tagger: Tagger): Promise<Stop | undefined> {
  const failure = await tagger.tag(pending.instanceIds, launchedAt, instanceWait);
  return failure && { cause: failure.error, unknownInstance: failure.reason === 'not-found' };
}

/** Works through the job's `pending`, which it uses up, and says what stopped it, if anything did. */
export async function finishTagging(job: Job): Promise<Stop | undefined> {
  const { call, ec2, pending } = job;
  try {
    for (const step of [...pending.tags]) {
      const { resourceType } = step;
      call.describeWait(`every ${resourceType} to be tagged`);
      const tagger = taggerFor(call, ec2, step);
      const stop = await (resourceType === 'instance'
        ? tagInstances(job, tagger)
        : tagAttached(job, tagger, resourceType));
      if (stop) return stop;
      pending.tags.shift();
    }
    return undefined;
  } catch (cause) {
    return { cause };
  }
}
