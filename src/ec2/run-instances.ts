import { type EC2Client, type RunInstancesCommandInput, RunInstancesRequest$ } from '@aws-sdk/client-ec2';
import { withClient } from '../core/call.js';
import type { SettleOptions } from '../core/options.js';
import { finishLaunch, type LaunchOutput } from './launch/finish.js';
import { requestLaunch } from './launch/request.js';
import { readRequest, runIssues } from './launch/validate.js';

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
): Promise<LaunchOutput> {
  return withClient('create', 'EC2', ec2, options, async (call) => {
    const request = await readRequest(call, ec2, RunInstancesRequest$, input, runIssues);
    return finishLaunch(call, ec2, request, await requestLaunch(call, ec2, request));
  });
}
