import { type EC2Client, type RunInstancesCommandInput, RunInstancesRequest$ } from '@aws-sdk/client-ec2';
import { batch } from '../core/batch.js';
import { withClient } from '../core/call.js';
import { textIssues } from '../core/errors.js';
import { orThrow } from '../core/lookup.js';
import type { SettleOptions } from '../core/options.js';
import { AGAIN, poll } from '../core/poll.js';
import { notFoundUpTo } from '../core/retry.js';
import { readInput } from '../input/read-input.js';
import { awsTime } from '../sdk/client.js';
import type { Failure } from '../sdk/outcome.js';
import { withoutEmpty } from '../util/plain.js';
import { quote } from '../util/text.js';
import { compare, type InstanceCheck } from './check/compare.js';
import { readActual } from './check/read-actual.js';
import { INSTANCES } from './instances/describe.js';
import { isPending, isSettled } from './instances/state.js';
import { type Blueprint, showsAllVolumes } from './launch/blueprint.js';
import { readBlueprint } from './launch/read-blueprint.js';
import { launchIssues } from './launch/validate.js';

const isGone = ({ reason }: Failure): boolean => reason === 'not-found' || reason === 'image-unavailable';

/**
 * Says whether an instance is still what a request, with its template, asked for. A field that EC2 does not show, or
 * that the caller may not read, is listed as `unverified`. It only reads. Called straight after a launch, it waits for
 * the instance and its volumes to show. A stopped instance can match.
 *
 * @throws AWS's own error for a denial, and for an instance that is still not found after `notFoundGraceMs`.
 */
export function checkInstance(
  ec2: EC2Client,
  instanceId: string,
  input: RunInstancesCommandInput,
  options: SettleOptions = {},
): Promise<InstanceCheck> {
  return withClient('read', 'EC2', ec2, options, (call) => {
    call.assertValid(textIssues(instanceId, 'instanceId', 'an id', "Give one instance id, such as 'i-0123abcd'."));
    const surroundings = { partition: undefined, allowPlaceholders: call.options.allowPlaceholders };
    const asked = readInput(call, RunInstancesRequest$, input)((copy) => launchIssues(copy, '', surroundings));
    call.describeWait(`instance ${quote(instanceId)} and its volumes to show`);
    let blueprint: Blueprint | undefined;

    return poll(call, async (grace) => {
      const shared = await batch(call, ec2, INSTANCES, [instanceId]);
      if (shared.failure && shared.failure.reason !== 'not-found') throw shared.failure.error;
      if (shared.items.length === 0 && !shared.failure && !grace.isOver()) return AGAIN;
      const own = { alone: true, policy: notFoundUpTo({ ...call.grace, ms: 0 }) };
      const instance = shared.items[0] ?? orThrow(await batch(call, ec2, INSTANCES, [instanceId], own))[0];
      // EC2 answers with an empty list for an instance that was terminated a while ago.
      const differences = [{ path: 'State', expected: 'not terminated', actual: undefined }];
      if (!instance) return { matches: false, differences, unverified: [] };
      // The instance's own AMI, so that a request for another is one difference, and not one for each volume too.
      blueprint ??= await readBlueprint(call, ec2, withoutEmpty(asked), instance.ImageId, isGone);
      if (isPending(instance) && !showsAllVolumes(instance, blueprint)) {
        grace.renew();
        if (call.elapsedMs() < call.propagation.ms) return AGAIN;
        throw call.timeUp('propagationTimeoutMs');
      }
      const result = compare(blueprint, await readActual(call, ec2, instance, blueprint));
      // On a young instance, something absent may only be late.
      const mayShow =
        !isSettled(instance, awsTime(ec2)) && result.differences.some(({ actual }) => actual === undefined);
      return mayShow && !grace.isOver() ? AGAIN : result;
    });
  });
}
