import type { EC2Client, RunInstancesCommandInput, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { tagValue } from '../../input/tags.js';
import { hasCustomEndpoint, regionOf } from '../../sdk/client.js';
import { partitionOf } from '../launch/partition.js';
import { taggingError } from './error.js';
import { finishTagging } from './finish.js';
import { startJob } from './job.js';
import { pendingFor } from './pending.js';
import { doubtAbout, MOVABLE, movable, type TagPlan, tagsFor } from './plan.js';

/** Adds the tags that a launch left out, or that EC2 may have dropped, to the resources and to the response. */
export async function addMissingTags(
  call: Call,
  ec2: EC2Client,
  request: RunInstancesCommandInput,
  plan: TagPlan,
  output: RunInstancesCommandOutput,
): Promise<void> {
  const { tagging } = call.options;
  const instances = output.Instances ?? [];
  const region = await regionOf(ec2, call.signal);
  const mayDropTags = (region !== undefined && partitionOf(region) !== 'aws') || hasCustomEndpoint(ec2);
  const doubt = mayDropTags ? doubtAbout(request, plan, instances) : undefined;
  const repairs = doubt === 'dropped' || (doubt && tagging !== 'at-launch') ? movable(request, plan) : [];
  const types = MOVABLE.filter((type) => plan.moved.includes(type) || repairs.includes(type));
  if (types.length === 0) return;

  // A repeat of this call judges by the instances' own tags whether all arrived, so a repair sets those last.
  if (doubt === 'dropped') types.push(...types.splice(0, 1));
  const pending = pendingFor(request, types, instances, region);
  if (tagging === 'at-launch') {
    throw taggingError(output, pending, new Error("EC2 dropped the tags, and tagging is 'at-launch'."));
  }
  if (doubt) {
    const message = `Tags at launch are ${doubt}; these will be sent again: ${repairs.join(', ')}.`;
    call.emit({ type: 'tag-fallback', resourceTypes: repairs, reason: doubt }, message);
  }
  // AWS has just given us the instances' ids, so "not found" is certainly a delay.
  const instanceWaitMs = (): number => call.propagationTimeoutMs;
  const stop = await finishTagging(startJob({ call, ec2, pending, instanceWaitMs, launched: instances }));
  if (stop) throw taggingError(output, pending, stop.cause);

  // The response reads as it would have, had the tags gone with the launch.
  const added = types.includes('instance') ? tagsFor(request, 'instance') : [];
  for (const instance of added.length > 0 ? instances : []) {
    const others = (instance.Tags ?? []).filter(({ Key }) => tagValue(added, Key) === undefined);
    instance.Tags = [...others, ...added.map(({ Key, Value = '' }) => ({ Key, Value }))];
  }
}
