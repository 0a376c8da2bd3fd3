import {
  CreateLaunchTemplateCommand,
  type CreateLaunchTemplateCommandInput,
  type CreateLaunchTemplateCommandOutput,
  CreateLaunchTemplateRequest$,
  type EC2Client,
} from '@aws-sdk/client-ec2';
import { checkClient, withCall } from '../core/call.js';
import { create } from '../core/create.js';
import type { SettleOptions } from '../core/options.js';
import { sendPaced } from '../core/retry.js';
import { isRepeatable, tokenFor } from '../core/token.js';
import { diagnoseProfile } from '../iam/diagnosis.js';
import { readInput } from '../input/read-input.js';
import { regionOf } from '../sdk/client.js';
import { partitionOf } from './partition.js';
import { withoutTags } from './tagging/plan.js';
import { launchIssues, specificationIssues, tokenIssues } from './validate.js';

const operation = 'CreateLaunchTemplate';

/** The API reference gives this call a longer limit than a launch. */
const LONGEST_TOKEN = 128;

/**
 * CreateLaunchTemplate, validated first and retried under one token. EC2 stores a template almost unchecked, so
 * without this a misshapen profile shows only much later, as instances without one.
 */
export function createLaunchTemplate(
  ec2: EC2Client,
  input: CreateLaunchTemplateCommandInput,
  options: SettleOptions = {},
): Promise<CreateLaunchTemplateCommandOutput> {
  return withCall('create', options, async (call) => {
    const { allowPlaceholders, idempotencyKey } = call.options;
    checkClient(call, ec2, 'EC2');
    const check = readInput(call, CreateLaunchTemplateRequest$, input);
    call.waitFor("the client's region");
    const partition = partitionOf(await regionOf(ec2, call.signal));
    const checked = check((template) => [
      ...launchIssues(template.LaunchTemplateData ?? {}, 'LaunchTemplateData.', { partition, allowPlaceholders }),
      ...specificationIssues(template.TagSpecifications, 'TagSpecifications', allowPlaceholders),
      ...tokenIssues(template.ClientToken, LONGEST_TOKEN),
    ]);
    const clientToken = tokenFor(operation, checked.ClientToken, idempotencyKey);
    const data = checked.LaunchTemplateData && withoutTags(checked.LaunchTemplateData);
    const request = { ...withoutTags(checked), LaunchTemplateData: data, ClientToken: clientToken };

    return create(call, {
      operation,
      clientToken,
      repeatable: isRepeatable(call, checked),
      diagnosis: diagnoseProfile(call, operation, data ?? {}),
      send: () => sendPaced(call, ec2, operation, new CreateLaunchTemplateCommand(request)),
    });
  });
}
