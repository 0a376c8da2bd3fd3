import type { EC2Client, Instance, RunInstancesCommandInput, RunInstancesCommandOutput } from '@aws-sdk/client-ec2';
import type { Call } from '../../core/call.js';
import { isRepeatable } from '../../core/token.js';
import { profileSource } from '../../iam/source.js';
import { isStubbed } from '../../sdk/stub.js';
import { listOf } from '../../util/text.js';
import { idsOf, isDead, isSettled, type KnownInstance } from '../instances/state.js';
import { InstanceWait } from '../instances/wait.js';
import { addMissingTags } from '../tagging/after-launch.js';
import type { Launched } from './request.js';
import { untilRunning } from './until-running.js';

/** The SDK's output, with the instances that it always has here. */
export interface LaunchOutput extends RunInstancesCommandOutput {
  Instances: KnownInstance[];
}

/** Whether EC2 has launched without the profile. A stub, or a fake that gives little more than an id, may just not show it. */
function lacksProfile({ call, ec2 }: InstanceWait, request: RunInstancesCommandInput, instance: Instance): boolean {
  const isDescribed = !isStubbed(ec2) && Boolean(instance.LaunchTime && instance.Placement);
  // Someone may have removed the profile of an earlier call's instance on purpose.
  const isOld = isRepeatable(call, request) && isSettled(instance, call.startedOn(ec2));
  return Boolean(profileSource(request).profile) && !instance.IamInstanceProfile && isDescribed && !isOld;
}

/** What follows once EC2 has the instances: the tags that the launch lacks, `check`, and the wait for them to run. */
export async function finishLaunch(
  call: Call,
  ec2: EC2Client,
  request: RunInstancesCommandInput,
  { output, plan }: Launched,
  check?: (wait: InstanceWait) => Promise<void>,
): Promise<LaunchOutput> {
  const instances = output.Instances ?? [];
  const instanceIds = idsOf(instances);
  call.emit({ type: 'launched', instanceIds }, `Launched ${listOf(instanceIds)}.`);

  const wait = new InstanceWait(call, ec2, instanceIds, instances);
  if (!instances.every(isDead)) await addMissingTags(call, ec2, request, plan, output);
  wait.throwIfDead();
  await check?.(wait);
  const mustRun = call.options.until === 'running' || instances.some((one) => lacksProfile(wait, request, one));
  if (!mustRun) return output as LaunchOutput;
  const running = await untilRunning(wait, () => [request], isRepeatable(call, request));
  return { ...output, Instances: running as KnownInstance[] };
}
