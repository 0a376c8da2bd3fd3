import type { EC2Client } from '@aws-sdk/client-ec2';
import { type Call, checkClient, withCall } from '../core/call.js';
import { issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import type { PendingTags } from '../core/pending.js';
import { quote, some } from '../core/text.js';
import { regionOf } from '../sdk/client.js';
import { finishTagging, type Stop, taggingError } from './tagging/finish.js';
import { pendingIssues } from './tagging/pending.js';

/**
 * Finishes each instance on its own, since one unknown id fails a whole request. The instances of a launch show
 * together, so once one is tagged, another that stays unknown for the grace time is gone, and leaves `pending`.
 */
async function finishEach(call: Call, ec2: EC2Client, pending: PendingTags): Promise<Stop | undefined> {
  const options = { ...call.options, signal: call.signal, timeoutMs: undefined, lambdaContext: undefined };
  let anyTagged = false;
  const instanceWaitMs = (): number => (anyTagged ? call.notFoundGraceMs : call.propagationTimeoutMs);
  const ends = await Promise.all(
    pending.instanceIds.map(async (id) => {
      const own = { ...structuredClone(pending), instanceIds: [id] };
      const stop = await withCall('read', options, (part) => finishTagging(part, ec2, own, instanceWaitMs));
      anyTagged ||= !stop;
      return { id, own, stop };
    }),
  );
  const gone = ends.flatMap(({ id, stop }) => (anyTagged && stop?.unknownInstance ? id : []));
  const left = ends.filter(({ id, stop }) => stop && !gone.includes(id));
  pending.instanceIds = left.flatMap(({ own }) => own.instanceIds);
  if (gone.length === 0 || left.length > 0) return left[0]?.stop;
  return { cause: new Error(`EC2 no longer knows ${some(gone)}. The other instances are fully tagged.`) };
}

/**
 * Finishes the tagging that a {@link TaggingError} left, in this process or another. It is safe to repeat.
 *
 * @throws {@link TaggingError} with what is still left, if it is stopped again or an instance is gone.
 */
export function resumeTagging(ec2: EC2Client, pending: PendingTags, options: SettleOptions = {}): Promise<void> {
  return withCall('read', options, async (call) => {
    checkClient(call, ec2, 'EC2');
    call.refuse(pendingIssues(pending));
    const left = structuredClone(pending);
    const output = { $metadata: {}, Instances: left.instanceIds.map((InstanceId) => ({ InstanceId })) };
    const region = await regionOf(ec2, call.signal);
    if (region && left.region && region !== left.region) {
      const problem = `The instances are in ${quote(left.region)}, but the client is for ${quote(region)}.`;
      call.refuse(issue('pending.region', problem, 'Use a client for their region.'));
    }

    const several = left.instanceIds.length > 1;
    let stop = await finishTagging(call, ec2, left, () => (several ? 0 : call.propagationTimeoutMs));
    if (several && stop?.unknownInstance) stop = await finishEach(call, ec2, left);
    if (stop) throw taggingError(output, left, stop.cause);
  });
}
