import {
  type CreateFleetCommandInput,
  type CreateFleetCommandOutput,
  CreateFleetRequest$,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { withClient } from '../core/call.js';
import { type InputIssue, issue } from '../core/errors.js';
import type { SettleOptions } from '../core/options.js';
import { isRepeatable } from '../core/token.js';
import { itemsOf } from '../input/read-input.js';
import { listOf } from '../util/text.js';
import { fleetIds } from './fleet/capacity.js';
import { assertCapacity } from './fleet/count.js';
import { launchesOf } from './fleet/overrides.js';
import { requestFleet } from './fleet/request.js';
import { InstanceWait } from './instances/wait.js';
import { untilRunning } from './launch/until-running.js';
import { launchIssues, readRequest, specificationIssues, type Surroundings, tokenIssues } from './launch/validate.js';
import { withoutTags } from './tagging/plan.js';

function fleetIssues(
  { LaunchTemplateConfigs, TagSpecifications, ClientToken, Type }: CreateFleetCommandInput,
  surroundings: Surroundings,
  until: SettleOptions['until'],
): InputIssue[] {
  const problem = 'Only an instant fleet names its instances, so there are none to wait for.';
  const fix = "Give Type: 'instant', or leave out until.";
  return [
    ...itemsOf(LaunchTemplateConfigs, 'LaunchTemplateConfigs')
      .flatMap(([{ Overrides }, at]) => itemsOf(Overrides, `${at}.Overrides`))
      .flatMap(([override, at]) => launchIssues(override, `${at}.`, surroundings)),
    ...specificationIssues(TagSpecifications, 'TagSpecifications', surroundings.allowPlaceholders),
    ...tokenIssues(ClientToken),
    ...(until === 'running' && Type !== 'instant' ? issue('options.until', problem, fix) : []),
  ];
}

/**
 * CreateFleet, validated and keyed like a launch. An instant fleet resolves only with its capacity, and an empty one is
 * tried again if its errors may pass. Once any instance exists, no other fleet is sent.
 *
 * @throws {@link FleetError} for an instant fleet that is empty, short or cannot be counted; otherwise as {@link runInstances} does.
 */
export function createFleet(
  ec2: EC2Client,
  input: CreateFleetCommandInput,
  options: SettleOptions = {},
): Promise<CreateFleetCommandOutput> {
  return withClient('create', 'EC2', ec2, options, async (call) => {
    const checked = await readRequest(call, ec2, CreateFleetRequest$, input, (fleet, surroundings) =>
      fleetIssues(fleet, surroundings, call.options.until),
    );
    const request = withoutTags(checked);

    const output = await requestFleet(call, ec2, request);
    const instanceIds = fleetIds(output);
    if (instanceIds.length === 0) return output;
    call.emit({ type: 'launched', instanceIds }, `Launched ${listOf(instanceIds)}.`);

    await assertCapacity(call, ec2, request, output);
    if (call.options.until === 'running') {
      const wait = new InstanceWait(call, ec2, instanceIds);
      const repeatable = isRepeatable(call, request);
      await untilRunning(wait, (instance) => launchesOf(request, output, instance), repeatable);
    }
    return output;
  });
}
