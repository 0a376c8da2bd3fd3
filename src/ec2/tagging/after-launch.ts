import type { EC2Client, RunInstancesCommandInput, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { tagValue } from '../../input/tags.js';
import { classifyError } from '../../rules/classify.js';
import { regionOf } from '../../sdk/client.js';
import type { Time } from '../../sdk/outcome.js';
import { mayNotTakeTags } from '../launch/partition.js';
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
  const possible = doubtAbout(request, plan, instances);
  const doubt = possible && (await mayNotTakeTags(ec2, call.signal)) ? possible : undefined;
  const repairs = doubt === 'dropped' || (doubt && tagging !== 'at-launch') ? movable(request, plan) : [];
  const types = MOVABLE.filter((type) => plan.moved.includes(type) || repairs.includes(type));
  if (types.length === 0) return;

  // A repeat of this call judges by the instances' own tags whether all arrived, so a repair sets those last.
  if (doubt === 'dropped') types.push(...types.splice(0, 1));
  // Tags that may not have been dropped at all go last, so that a denial of them does not stop the others.
  const precautions = doubt === 'unconfirmed' ? repairs : [];
  types.sort((a, b) => Number(precautions.includes(a)) - Number(precautions.includes(b)));
  const pending = pendingFor(request, types, instances, await regionOf(ec2, call.signal));
  if (tagging === 'at-launch') {
    throw taggingError(output, pending, new Error("EC2 dropped the tags, and tagging is 'at-launch'."));
  }
  if (doubt) {
    const message = `Tags at launch are ${doubt}; these will be sent again: ${repairs.join(', ')}.`;
    call.emit({ type: 'tag-fallback', resourceTypes: repairs, reason: doubt }, message);
  }
  // AWS has just given us the instances' ids, so "not found" is certainly a delay.
  const instanceWait = (): Time => call.propagation;
  const stop = await finishTagging(startJob({ call, ec2, pending, instanceWait, launched: instances }));
  if (stop) {
    const resourceTypes = pending.tags.map(({ resourceType }) => resourceType);
    const isPrecaution = resourceTypes.every((type) => precautions.includes(type));
    if (!isPrecaution || classifyError(stop.cause).reason !== 'denied') {
      throw taggingError(output, pending, stop.cause, isPrecaution ? 'may be' : 'are');
    }
    const message = `EC2 accepted the tags at launch, and sending them again was denied, so these are unconfirmed: ${resourceTypes.join(', ')}.`;
    call.emit({ type: 'tags-unconfirmed', resourceTypes }, message);
  }

  // The response reads as it would have, had the tags gone with the launch.
  const added = types.includes('instance') ? tagsFor(request, 'instance') : [];
  for (const instance of added.length > 0 ? instances : []) {
    const others = (instance.Tags ?? []).filter(({ Key }) => tagValue(added, Key) === undefined);
    instance.Tags = [...others, ...added.map(({ Key, Value = '' }) => ({ Key, Value }))];
  }
}
