import {
  type EC2Client,
  type RunInstancesCommandInput,
  type RunInstancesCommandOutput,
  RunInstancesRequest$,
} from '@aws-sdk/client-ec2';
import { checkClient, withCall } from '../core/call.js';
import type { SettleOptions } from '../core/options.js';
import { some } from '../core/text.js';
import { isRepeatable } from '../core/token.js';
import { readInput } from '../input/read-input.js';
import { regionOf } from '../sdk/client.js';
import { idsOf, isDead } from './instance.js';
import { launch } from './launch.js';
import { partitionOf } from './partition.js';
import { addMissingTags } from './tagging/after-launch.js';
import { untilRunning } from './until-running.js';
import { countIssues, launchIssues, tokenIssues } from './validate.js';
import { InstanceWait } from './wait.js';

/**
 * RunInstances that resolves only when the instances exist: once, with their profile, with their tags. It validates the
 * input, retries propagation errors and lost replies under one token, and falls back to CreateTags where it must. The
 * instances are still `pending` then, unless you give `until: 'running'`.
 *
 * @throws {@link InvalidInputError}, {@link InstanceProfileError} or {@link DeadlineError} when nothing was launched;
 * {@link TaggingError} or {@link InstanceStateError} when instances were; {@link OutcomeUnknownError} when they may
 * have been. Any other error is AWS's own.
 */
export function runInstances(
  ec2: EC2Client,
  input: RunInstancesCommandInput,
  options: SettleOptions = {},
): Promise<RunInstancesCommandOutput> {
  return withCall('create', options, async (call) => {
    const { allowPlaceholders, until } = call.options;
    checkClient(call, ec2, 'EC2');
    const check = readInput(call, RunInstancesRequest$, input);
    call.waitFor("the client's region");
    const region = await regionOf(ec2, call.signal);
    const request = check((copy) => [
      ...launchIssues(copy, '', { partition: partitionOf(region), allowPlaceholders }),
      ...countIssues(copy),
      ...tokenIssues(copy.ClientToken),
    ]);

    const { output, plan } = await launch(call, ec2, request);
    const instances = output.Instances ?? [];
    const instanceIds = idsOf(instances);
    call.emit({ type: 'launched', instanceIds }, `Launched ${some(instanceIds)}.`);

    const wait = new InstanceWait(call, ec2, instanceIds, instances);
    if (!instances.every(isDead)) await addMissingTags(call, ec2, request, plan, output, region);
    wait.refuseDead();
    if (until !== 'running') return output;
    return { ...output, Instances: await untilRunning(wait, () => request, isRepeatable(call, request)) };
  });
}
