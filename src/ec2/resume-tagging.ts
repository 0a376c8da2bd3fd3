import type { EC2Client } from '@aws-sdk/client-ec2';
import { type Call, withClient, withPart } from '../core/call.js';
import { issue } from '../core/errors.js';
import { endedBy } from '../core/limit.js';
import type { SettleOptions } from '../core/options.js';
import { NO_TIME } from '../core/retry.js';
import { regionOf } from '../sdk/client.js';
import type { Time } from '../sdk/outcome.js';
import { listOf, quote } from '../util/text.js';
import { taggingError } from './tagging/error.js';
import { finishTagging } from './tagging/finish.js';
import { startJob, type Stop } from './tagging/job.js';
import { pendingIssues, type PendingTags } from './tagging/pending.js';

/**
 * Finishes each instance on its own, since one unknown id fails a whole request. The instances of a launch show
 * together, so once one is tagged, another that stays unknown for the grace time is gone, and leaves `pending`.
 */
async function finishEach(call: Call, ec2: EC2Client, pending: PendingTags): Promise<Stop | undefined> {
  let anyTagged = false;
  const instanceWait = (): Time => (anyTagged ? call.grace : call.propagation);
  const ends = await Promise.all(
    pending.instanceIds.map(async (id) => {
      const own = { ...structuredClone(pending), instanceIds: [id] };
      const finish = (part: Call): Promise<Stop | undefined> =>
        finishTagging(startJob({ call: part, ec2, pending: own, instanceWait }));
      const stop = await withPart(call, undefined, finish);
      anyTagged ||= !stop;
      return { id, own, stop };
    }),
  );
  const gone = ends.flatMap(({ id, stop }) => (anyTagged && stop?.unknownInstance ? id : []));
  const left = ends.filter(({ id, stop }) => stop && !gone.includes(id));
  pending.instanceIds = left.flatMap(({ own }) => own.instanceIds);
  if (gone.length === 0 || left.length > 0) return left[0]?.stop;
  return {
    cause: endedBy(
      'notFoundGraceMs',
      new Error(`EC2 no longer knows ${listOf(gone)}. The other instances are fully tagged.`),
    ),
  };
}

/**
 * Finishes the tagging that a {@link TaggingError} left, in this process or another. It is safe to repeat.
 *
 * @throws {@link TaggingError} with what is still left, if it is stopped again or an instance is gone.
 */
export function resumeTagging(ec2: EC2Client, pending: PendingTags, options: SettleOptions = {}): Promise<void> {
  return withClient('read', 'EC2', ec2, options, async (call) => {
    call.assertValid(pendingIssues(pending));
    const left = structuredClone(pending);
    const output = { $metadata: {}, Instances: left.instanceIds.map((InstanceId) => ({ InstanceId })) };
    const region = await regionOf(ec2, call.signal);
    if (region && left.region && region !== left.region) {
      const problem = `The instances are in ${quote(left.region)}, but the client is for ${quote(region)}.`;
      call.assertValid(issue('pending.region', problem, 'Use a client for their region.'));
    }

    const several = left.instanceIds.length > 1;
    const instanceWait = (): Time => (several ? NO_TIME : call.propagation);
    let stop = await finishTagging(startJob({ call, ec2, pending: left, instanceWait }));
    if (several && stop?.unknownInstance) stop = await finishEach(call, ec2, left);
    if (stop) throw taggingError(output, left, stop.cause);
  });
}
