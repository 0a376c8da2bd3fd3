import {
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  CreateFleetRequest$,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { checkClient, withCall } from '../core/call.js';
import { type InputIssue, issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { some } from '../core/text.js';
import { isRepeatable } from '../core/token.js';
import { itemsOf, readInput } from '../input/read-input.js';
import { regionOf } from '../sdk/client.js';
import { fleetIds, launchedCapacity, launchOf, neededCapacity } from './fleet/capacity.js';
import { fleetError, requestFleet } from './fleet/request.js';
import { partitionOf } from './partition.js';
import { withoutTags } from './tagging/plan.js';
import { untilRunning } from './until-running.js';
import { launchIssues, specificationIssues, tokenIssues } from './validate.js';
import { InstanceWait } from './wait.js';

function fleetIssues(
  { LaunchTemplateConfigs, TagSpecifications, ClientToken, Type }: CreateFleetCommandInput,
  { allowPlaceholders, until }: SettleOptions,
  partition: string | undefined,
): InputIssue[] {
  const problem = 'Only an instant fleet names its instances, so there are none to wait for.';
  const fix = "Give Type: 'instant', or leave out until.";
  return [
    ...itemsOf(LaunchTemplateConfigs, 'LaunchTemplateConfigs')
      .flatMap(([{ Overrides }, at]) => itemsOf(Overrides, `${at}.Overrides`))
      .flatMap(([override, at]) => launchIssues(override, `${at}.`, { partition, allowPlaceholders })),
    ...specificationIssues(TagSpecifications, 'TagSpecifications', allowPlaceholders),
    ...tokenIssues(ClientToken),
    ...(until === 'running' && Type !== 'instant' ? issue('options.until', problem, fix) : []),
  ];
}

/**
 * CreateFleet, validated and keyed like a launch. An instant fleet resolves only with its capacity, and an empty one is
 * tried again if its errors may pass. Once any instance exists, no other fleet is sent.
 *
 * @throws {@link FleetError} for an instant fleet that is empty or short; otherwise as {@link runInstances} does.
 */
export function createFleet(
  ec2: EC2Client,
  input: CreateFleetCommandInput,
  options: SettleOptions = {},
): Promise<CreateFleetCommandOutput> {
  return withCall('create', options, async (call) => {
    checkClient(call, ec2, 'EC2');
    const check = readInput(call, CreateFleetRequest$, input);
    call.waitFor("the client's region");
    const partition = partitionOf(await regionOf(ec2, call.signal));
    const request = withoutTags(check((copy) => fleetIssues(copy, call.options, partition)));

    const output = await requestFleet(call, ec2, request);
    const instanceIds = fleetIds(output);
    if (instanceIds.length === 0) return output;
    call.emit({ type: 'launched', instanceIds }, `Launched ${some(instanceIds)}.`);

    // A capacity that cannot be counted is NaN, and so never short. Weights are fractions, hence the tolerance.
    const [launched, needed] = [launchedCapacity(request, output), neededCapacity(request)];
    if (launched < needed - 1e-9) {
      throw fleetError(output, `The fleet launched a capacity of ${launched}, not ${needed}: ${some(instanceIds)}.`);
    }
    if (call.options.until === 'running') {
      const wait = new InstanceWait(call, ec2, instanceIds);
      const repeatable = isRepeatable(call, request);
      await untilRunning(wait, ({ InstanceId }) => launchOf(request, output, InstanceId), repeatable);
    }
    return output;
  });
}
