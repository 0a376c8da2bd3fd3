import type { EC2Client, RunInstancesCommandInput, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { isRepeatable } from '../../core/token.js';
import { listOf } from '../../util/text.js';
import { idsOf, isDead, type KnownInstance } from '../instances/state.js';
import { InstanceWait } from '../instances/wait.js';
import { addMissingTags } from '../tagging/after-launch.js';
import type { Launched } from './request.js';
import { untilRunning } from './until-running.js';

/** The SDK's output, with the instances that it always has here. */
export interface LaunchOutput extends RunInstancesCommandOutput {
  Instances: KnownInstance[];
}

/** What follows once EC2 has the instances: the tags that the launch lacks, and the wait that `until` asks for. */
export async function finishLaunch(
  call: Call,
  ec2: EC2Client,
  request: RunInstancesCommandInput,
  { output, plan }: Launched,
): Promise<LaunchOutput> {
  const instances = output.Instances ?? [];
  const instanceIds = idsOf(instances);
  call.emit({ type: 'launched', instanceIds }, `Launched ${listOf(instanceIds)}.`);

  const wait = new InstanceWait(call, ec2, instanceIds, instances);
  if (!instances.every(isDead)) await addMissingTags(call, ec2, request, plan, output);
  wait.throwIfDead();
  if (call.options.until !== 'running') return output as LaunchOutput;
  const running = await untilRunning(wait, () => request, isRepeatable(call, request));
  return { ...output, Instances: running as KnownInstance[] };
}
